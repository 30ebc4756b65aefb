tiered_kernels += ['labels/numbering']
plain_kernels += {'labels/tally': []}
