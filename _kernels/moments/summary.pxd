# The mergeable state of one column, and of a pair of columns. Header only: no Python, no vectors.

from libc.math cimport INFINITY, fabs, isnan, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    SUMMARY_FIELDS = 13

# All zeros is the empty summary. With u = x / scale and w = weight / weight_unit, the mean of u is
# pivot + m1 / weight. Both units are powers of two, and are 1 unless a power would leave float64's range.
# Python sees a summary as a float64 array of these fields, in this order.
cdef struct Summary:
    double count        # rows of positive weight
    double weight       # sum of w
    double squares      # sum of w^2
    double pairs        # sum of w_i w_j over i < j: (weight^2 - squares) / 2 without the cancellation
    double weight_unit
    double scale
    double pivot        # near the mean, with few significant bits, so that integers stay exact
    double m1           # sum of w (u - pivot)
    double m2, m3, m4   # sums of w (u - mean)^k. NaN if not kept, or if a value is not finite
    double lowest, highest  # of x. NaN once a NaN has been taken in

cdef struct Pair:
    Summary x, y
    double comoment  # sum of w (u - mean u) (v - mean v)


cdef inline void clear(Summary* summary) noexcept nogil:
    memset(summary, 0, sizeof(Summary))


cdef inline double unit_for(double magnitude, double limit) noexcept nogil:
    """1 for a magnitude within 1 / limit .. limit, zero or not finite; else a power of two near it."""
    cdef uint64_t pattern
    if 1 / limit <= magnitude <= limit or not 0 < magnitude < INFINITY:
        return 1
    memcpy(&pattern, &magnitude, 8)
    pattern &= <uint64_t>0x7FF << 52
    memcpy(&magnitude, &pattern, 8)
    return min(max(magnitude, 2.0 ** -1000), 2.0 ** 1000)


cdef inline double scale_for(double lowest, double highest) noexcept nogil:
    return unit_for(max(-lowest, highest), 2.0 ** 128)


cdef inline double weight_unit_for(double heaviest) noexcept nogil:
    return unit_for(heaviest, 2.0 ** 64)


cdef inline double snapped(double value, double span) noexcept nogil:
    """`value` rounded to a multiple of a power of two that is about span / 1000."""
    cdef double large = fabs(span) * 2.0 ** 42
    return (value + large) - large


cdef inline void set_scale(Summary* s, double scale) noexcept nogil:
    cdef double r = s.scale / scale
    s.scale, s.pivot, s.m1 = scale, s.pivot * r, s.m1 * r
    s.m2, s.m3, s.m4 = s.m2 * r * r, s.m3 * r * r * r, s.m4 * r * r * r * r


cdef inline void set_weight_unit(Summary* s, double unit) noexcept nogil:
    cdef double r = s.weight_unit / unit
    s.weight_unit, s.weight, s.squares, s.pairs = unit, s.weight * r, s.squares * r * r, s.pairs * r * r
    s.m1, s.m2, s.m3, s.m4 = s.m1 * r, s.m2 * r, s.m3 * r, s.m4 * r


cdef inline double merge(Summary* total, const Summary* part) noexcept nogil:
    """Adds `part` to `total`, by the formulas of Chan, Golub and LeVeque, and of Pebay.

    Returns the part's mean less the old mean, in the new scale.
    """
    if part.count == 0:
        return 0
    if total.count == 0:
        total[0] = part[0]
        return 0
    cdef Summary a = total[0], b = part[0]
    total.count = a.count + b.count
    total.lowest = a.lowest if a.lowest < b.lowest or isnan(a.lowest) else b.lowest
    total.highest = a.highest if a.highest > b.highest or isnan(a.highest) else b.highest
    if a.scale != b.scale:
        total.scale = scale_for(total.lowest, total.highest)
        set_scale(&a, total.scale)
        set_scale(&b, total.scale)
    cdef double gap = (b.pivot - a.pivot) + (b.m1 / b.weight - a.m1 / a.weight)
    if a.weight_unit != b.weight_unit:
        total.weight_unit = max(a.weight_unit, b.weight_unit)
        set_weight_unit(&a, total.weight_unit)
        set_weight_unit(&b, total.weight_unit)

    cdef double weight = a.weight + b.weight, p = a.weight / weight, q = b.weight / weight
    cdef double between = gap * gap * (a.weight * q)
    total.weight = weight
    total.squares = a.squares + b.squares
    total.pairs = a.pairs + b.pairs + a.weight * b.weight
    total.m2 = a.m2 + (b.m2 + between)
    total.m3 = a.m3 + (b.m3 + gap * (between * (p - q) + 3 * (p * b.m2 - q * a.m2)))
    total.m4 = a.m4 + (b.m4 + gap * (4 * (p * b.m3 - q * a.m3) + gap * (
        between * (p * p - p * q + q * q) + 6 * (p * p * b.m2 + q * q * a.m2))))

    # The heavier pivot serves until it is far from the mean, next to the spread or to the mean itself.
    cdef double pivot = a.pivot if p >= q else b.pivot
    cdef double drift = (a.m1 + b.m1 + (b.pivot - a.pivot) * (b.weight if p >= q else -a.weight)) / weight
    if 16 * drift * drift * weight > total.m2 or fabs(drift) > fabs(pivot + drift):
        pivot = snapped(pivot + drift, drift)
    total.pivot = pivot
    total.m1 = (a.m1 + (a.pivot - pivot) * a.weight) + (b.m1 + (b.pivot - pivot) * b.weight)
    return gap


cdef inline void add_value(Summary* total, double value, double weight) noexcept nogil:
    """Adds one value with a finite weight that is not negative. Many are faster by `summarise_values`."""
    cdef Summary one
    if weight == 0:
        return
    one.count, one.pairs, one.weight_unit = 1, 0, weight_unit_for(weight)
    one.weight = weight / one.weight_unit
    one.squares = one.weight * one.weight
    one.lowest = one.highest = value
    one.scale = scale_for(value, value)
    one.pivot = value / one.scale
    one.m1 = one.m2 = one.m3 = one.m4 = value - value  # NaN unless the value is finite
    merge(total, &one)


# What the merge of one column does to its co-moments: C = C_a k k' + C_b t t' + g g'.
cdef struct Blend:
    double kept, taken, gap


cdef inline Blend blend(Summary* total, const Summary* part) noexcept nogil:
    """Merges, and returns this column's k, t and g."""
    cdef Summary a = total[0], b = part[0]
    cdef Blend result
    result.kept, result.taken, result.gap = a.count != 0, b.count != 0, merge(total, part)
    if a.count != 0 and b.count != 0:
        a.weight_unit /= total.weight_unit
        b.weight_unit /= total.weight_unit
        result.kept = a.scale / total.scale * sqrt(a.weight_unit)
        result.taken = b.scale / total.scale * sqrt(b.weight_unit)
        result.gap *= sqrt(a.weight * a.weight_unit * (b.weight * b.weight_unit / total.weight))
    return result


cdef inline double blended(double kept, double taken, Blend x, Blend y) noexcept nogil:
    return kept * x.kept * y.kept + (taken * x.taken * y.taken + x.gap * y.gap)


cdef inline void merge_pair(Pair* total, const Pair* part) noexcept nogil:
    cdef Blend x = blend(&total.x, &part.x), y = blend(&total.y, &part.y)
    total.comoment = blended(total.comoment, part.comoment, x, y)
