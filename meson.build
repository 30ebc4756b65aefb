project(
  'statkern',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'cpp_std=c++17'],
)

py = import('python').find_installation(pure: false)

subdir('_kernels')

install_subdir('src/statkern', install_dir: py.get_install_dir(), exclude_directories: ['__pycache__'])
