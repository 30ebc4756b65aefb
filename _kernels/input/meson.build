tiered_kernels += ['input/loader', 'input/scan']
plain_kernels += {'input/readers': []}
