plain_kernels += {'coding/prefix_code': []}
