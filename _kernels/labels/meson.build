tiered_kernels += ['labels/numbering']
plain_kernels += {'labels/margins': [], 'labels/ordering': [], 'labels/tally': []}
