tiered_kernels += ['mixture/expectation']
