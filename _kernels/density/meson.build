tiered_kernels += ['density/binning', 'density/gaussian_sum']
