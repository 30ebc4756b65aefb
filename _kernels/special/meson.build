tiered_kernels += ['special/elementary_probe', 'special/ufunc', 'special/gamma_family']
