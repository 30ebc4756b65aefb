"""Ufuncs of the vector functions that only kernels call, so that their error can be measured."""

cimport statkern._kernels.special.gamma_family as family
from statkern._kernels.simd.elementary cimport vector_exp, vector_expm1, vector_log, vector_log1p
from statkern._kernels.simd.vector cimport f64v
from statkern._kernels.special.ufunc cimport Batch, BatchFunction, make_ufunc, map1, map2, map3


cdef void log_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_log)


cdef void log1p_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_log1p)


cdef void exp_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_exp)


cdef void expm1_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_expm1)


cdef void stirling_remainder_batch(const Batch* batch) noexcept nogil:
    map1(batch, family.stirling_remainder)


cdef f64v vector_deviance(f64v x, f64v m) noexcept nogil:
    return family.deviance(x, m, x - m)


cdef void deviance_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_deviance)


cdef f64v vector_poisson_log_mass(f64v k, f64v m) noexcept nogil:
    return family.poisson_log_mass(k, m)


cdef void poisson_log_mass_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_poisson_log_mass)


cdef f64v vector_beta_log_density(f64v a, f64v b, f64v x) noexcept nogil:
    return family.beta_log_density(a, b, x, 1.0 - x)


cdef void beta_log_density_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_beta_log_density)


cdef f64v vector_binomial_log_mass(f64v k, f64v n, f64v p) noexcept nogil:
    return family.binomial_log_mass(k, n, p, 1.0 - p)


cdef void binomial_log_mass_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_binomial_log_mass)


cdef object probe(BatchFunction function, int arguments, const char* name):
    return make_ufunc(function, arguments, 2, "statkern._kernels.special.probes", name, "")


log = probe(log_batch, 1, "log")
log1p = probe(log1p_batch, 1, "log1p")
exp = probe(exp_batch, 1, "exp")
expm1 = probe(expm1_batch, 1, "expm1")
stirling_remainder = probe(stirling_remainder_batch, 1, "stirling_remainder")
deviance = probe(deviance_batch, 2, "deviance")
poisson_log_mass = probe(poisson_log_mass_batch, 2, "poisson_log_mass")
beta_log_density = probe(beta_log_density_batch, 3, "beta_log_density")
binomial_log_mass = probe(binomial_log_mass_batch, 3, "binomial_log_mass")
