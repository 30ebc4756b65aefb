tiered_kernels += [
  'special/elementary_probe',
  'special/ufunc',
  'special/gamma_family',
  'special/normal_integral',
  'special/incomplete',
]
