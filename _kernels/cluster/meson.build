tiered_kernels += ['cluster/direct', 'cluster/labelling', 'cluster/centroids', 'cluster/seeding']
