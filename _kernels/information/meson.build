tiered_kernels += ['information/measures']
