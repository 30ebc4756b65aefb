tiered_kernels += ['distributions/densities', 'distributions/formulas', 'distributions/likelihoods']
