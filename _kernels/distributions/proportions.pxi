# The ends of normal-approximation intervals for k successes in n trials.

cdef inline f64v wilson_at(f64v k, f64v n, f64v z) noexcept nogil:
    # The ends are the roots of (n + z^2) p^2 - (2 k + z^2) p + k^2 / n. The low one comes from their product,
    # since the quadratic formula would cancel.
    cdef f64v square = z * z, p = k / n, zero = splat(0.0)
    cdef f64v root = square_root(square * mul_add(square, splat(0.25), p * (n - k)))
    cdef f64v far = mul_add(square, splat(0.5), k) + root
    cdef mask low = less(z, zero)
    cdef f64v end = select(low, k * p, far) / select(low, far, n + square)
    return select(~low & equal(p, splat(1.0)), p, minimum(splat(1.0), end))


cdef inline f64v wald_at(f64v k, f64v n, f64v z) noexcept nogil:
    cdef f64v p = k / n
    return maximum(splat(0.0), minimum(splat(1.0), mul_add(z, square_root(p * (n - k)) / n, p)))


cdef void wilson_batch(const Batch* batch) noexcept nogil:
    map3(batch, wilson_at)


cdef void wald_batch(const Batch* batch) noexcept nogil:
    map3(batch, wald_at)


cdef inline f64v rate_difference_at(f64v k, f64v n, f64v j, f64v m) noexcept nogil:
    # k / n - j / m. Rates from many trials agree in their leading digits.
    return cross_difference(k, m, j, n) / (n * m)


cdef void rate_difference_batch(const Batch* batch) noexcept nogil:
    map4(batch, rate_difference_at)
