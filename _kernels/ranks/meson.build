tiered_kernels += ['ranks/ranking']
plain_kernels += {'ranks/common_rows': []}
