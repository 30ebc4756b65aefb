tiered_kernels += ['ranks/ranking', 'ranks/common_rows']
