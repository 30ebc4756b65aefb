tiered_kernels += ['input/loader', 'input/scan']
