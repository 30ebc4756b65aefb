plain_kernels += {'selection/dependence': []}
