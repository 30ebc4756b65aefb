tiered_kernels += [
  'special/ufunc',
  'special/gamma_family',
  'special/normal_integral',
  'special/incomplete',
  'special/probes',
]
