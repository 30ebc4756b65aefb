plain_kernels += {'labels/encoder': [], 'labels/tally': []}
