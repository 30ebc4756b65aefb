tiered_kernels += ['bayes/beta_mixtures', 'bayes/contest', 'bayes/thompson']
