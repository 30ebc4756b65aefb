tiered_kernels += ['decomposition/projection']
