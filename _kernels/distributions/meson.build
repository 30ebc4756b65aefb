tiered_kernels += ['distributions/densities', 'distributions/likelihoods']
