tiered_kernels += ['bayes/contest', 'bayes/thompson']
