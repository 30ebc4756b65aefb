plain_kernels += {'embedding/interface': []}

py.install_sources('capi.pxd', subdir: 'statkern')
py.install_sources('../statkern.h', subdir: 'statkern/include')
