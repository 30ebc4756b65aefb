tiered_kernels += []
