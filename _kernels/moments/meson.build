tiered_kernels += ['moments/summarise', 'moments/comoments']
plain_kernels += {'moments/states': []}
