tiered_kernels += ['groups/grouped']
plain_kernels += {'groups/moving': []}
