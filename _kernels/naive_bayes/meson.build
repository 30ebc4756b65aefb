tiered_kernels += ['naive_bayes/evidence']
