tiered_kernels += ['distance/space']
