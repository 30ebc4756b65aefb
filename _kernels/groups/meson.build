tiered_kernels += ['groups/grouped']
