tiered_kernels += ['neighbors/search']
plain_kernels += {'neighbors/votes': []}
