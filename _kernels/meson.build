# Each topic's meson.build lists its kernels: <topic>/<name>.pyx, imported as statkern._kernels.<topic>.<name>.
# A name is used once in the whole tree.
tiered_kernels = []  # compiled once for each instruction set
plain_kernels = {}  # compiled once, with their C++ sources: vector instructions would gain them nothing

foreach topic : [
  'runtime',
  'input',
  'distance',
  'moments',
  'ranks',
  'information',
  'labels',
  'groups',
  'coding',
  'density',
  'special',
  'distributions',
  'bayes',
  'neighbors',
  'cluster',
  'mixture',
  'decomposition',
  'selection',
  'naive_bayes',
  'embedding',
]
  subdir(topic)
endforeach

tier_flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mbmi', '-mbmi2']
  tier_flags += {
    'avx2': avx2_flags,
    'avx512': avx2_flags + [
      '-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mavx512vnni',
      '-mprefer-vector-width=512',
    ],
  }
endif

tiers = []
foreach tier, _ : tier_flags
  if tier in get_option('tiers')
    tiers += tier
  endif
endforeach

cpp = meson.get_compiler('cpp')
flags = [
  # Error bounds and tie-breaks count roundings, so only mul_add may fuse.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-strict-aliasing',
  # `cdef inline` always inlines: constant arguments specialise a loop, and vectors stay in registers.
  '-DCYTHON_INLINE=inline __attribute__((always_inline))',
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
  '-DSTATKERN_TIERS="@0@"'.format(' '.join(tiers)),
  '-DSTATKERN_VERSION="@0@"'.format(meson.project_version()),
] + cpp.get_supported_arguments('-Wno-psabi', '-Wno-attributes', '-Wno-unused-function')

numpy_headers = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)
common = declare_dependency(
  compile_args: flags + ['-isystem', numpy_headers.stdout().strip()],
  include_directories: '.',
  dependencies: dependency('threads'),
)

# Meson precompiles a header for each target, which gains nothing here, so these are shared by hand. GCC
# reads the plain header if the flags differ. A compiler cache does better without them.
preludes = {}
if cpp.get_id() == 'gcc' and cpp.cmd_array().length() == 1 and get_option('optimization') == '3'
  foreach tier, instruction_flags : tier_flags
    header = configure_file(input: 'simd/prelude.h', output: f'prelude_@tier@.h', copy: true)
    precompiled = custom_target(
      input: header,
      output: f'prelude_@tier@.h.gch',
      command: cpp.cmd_array() + get_option('cpp_args') + flags + instruction_flags + [
        '-std=' + get_option('cpp_std'), '-O3', '-fPIC', '-pthread', '-DNDEBUG', '-D_FILE_OFFSET_BITS=64',
        '-fvisibility=hidden', '-I', py.get_path('include'), '-x', 'c++-header', '@INPUT@', '-o', '@OUTPUT@',
      ],
      build_by_default: false,
    )
    # A precompiled header forgets the pragmas that hush these in GCC's own intrinsics.
    included = ['-Wno-uninitialized', '-Wno-maybe-uninitialized']
    included += ['-include', meson.current_build_dir() / f'prelude_@tier@.h']
    preludes += {tier: declare_dependency(sources: precompiled, compile_args: included)}
  endforeach
endif

# Cython finds a .pxd by its dotted name, so it must see this folder as statkern/_kernels.
package_root = meson.current_build_dir() / 'package'
run_command('mkdir', '-p', package_root / 'statkern', check: true)
run_command('ln', '-sfn', meson.current_source_dir(), package_root / 'statkern/_kernels', check: true)

checked = get_option('debug') ? 'True' : 'False'
cython = [
  # Collecting garbage takes a sixth of Cython's time.
  py, '-c', 'import gc, runpy; gc.disable(); runpy.run_module("cython", run_name="__main__")',
  '-3', '--cplus', '--depfile', '-I', package_root,
  '-X', f'boundscheck=@checked@,wraparound=False,cdivision=True,initializedcheck=@checked@',
  '-X', 'auto_pickle=False,binding=False',
]

foreach kernel : tiered_kernels + plain_kernels.keys()
  topic = kernel.split('/')[0]
  name = kernel.split('/')[1]
  translated = custom_target(
    input: kernel + '.pyx',
    output: name + '.cpp',
    depfile: name + '.cpp.dep',
    command: cython + ['--module-name', f'statkern._kernels.@topic@.@name@', '@INPUT@', '-o', '@OUTPUT@'],
  )
  builds = {}
  if kernel in plain_kernels
    builds += {name: 'baseline'}
  else
    foreach tier : tiers
      builds += {f'@name@_@tier@': tier}
    endforeach
  endif
  foreach module, tier : builds
    py.extension_module(
      module,
      [translated, plain_kernels.get(kernel, [])],
      cpp_args: tier_flags[tier],
      dependencies: [common, preludes.get(tier, [])],
      install: true,
      subdir: 'statkern/_kernels' / topic,
    )
  endforeach
endforeach
