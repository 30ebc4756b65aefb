// The system headers that every kernel reads. Parsing them once for each tier saves a third of the build.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif
