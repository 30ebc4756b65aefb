tiered_kernels += ['special/elementary_probe']
