# Power sums about a guessed centre, and the test of whether the guess was good enough. Header only.
#
# A block is summed about the centre of the block before it. If that is within a standard deviation of
# its mean, centring the sums afterwards loses at most one bit. If not, the sums give a better centre and
# the block, now in cache, is summed again: the corrected two-pass algorithm.

from libc.math cimport INFINITY, NAN, fabs, isnan

from statkern._kernels.moments.summary cimport Summary, clear, scale_for, snapped

cdef enum:
    SNAPPED_ATTEMPTS = 3
    # Each later attempt gains about 50 bits, and only weights that differ by as much need another.
    MAX_ATTEMPTS = 32

# Sums are of d = (x - origin) / scale - pivot. The loader subtracts the origin, from 64-bit integers alone.
cdef struct Frame:
    double origin, scale, pivot

cdef struct Sums:
    double count, weight, squares, pairs
    double s1, s2, s3, s4   # sums of w d^k
    double lowest, highest  # of x - origin, NaN aside


cdef inline void reset(Frame* frame) noexcept nogil:
    frame.origin, frame.scale, frame.pivot = 0, 1, 0


cdef inline bint recentre(Frame* frame, const Sums* sums, bint snap) noexcept nogil:
    """Moves the pivot to the mean, and says whether it moved. Constant data gets its value exactly."""
    cdef double lowest = sums.lowest, highest = sums.highest, drift = sums.s1 / sums.weight
    cdef double before = frame.pivot, mean = before + drift
    if frame.scale != 1:
        lowest, highest = lowest / frame.scale, highest / frame.scale
    if snap:
        mean = snapped(mean, min(fabs(drift), highest - lowest))
    frame.pivot = min(max(mean, lowest), highest)
    return frame.pivot != before


cdef inline bint refit(Frame* frame, const Sums* sums, int attempt) noexcept nogil:
    """Improves a frame that did not suit the values. True if they must be summed again."""
    if sums.count == 0 or attempt >= MAX_ATTEMPTS:
        return False
    cdef double scale = scale_for(sums.lowest, sums.highest)
    if scale != frame.scale:
        frame.scale, frame.pivot = scale, 0
        return True
    if not 2 * sums.s1 * sums.s1 > sums.weight * sums.s2:
        return False
    return recentre(frame, sums, attempt < SNAPPED_ATTEMPTS) or recentre(frame, sums, False)


cdef inline void follow(Frame* frame, const Sums* sums) noexcept nogil:
    """Keeps the pivot near the mean, for the next block."""
    if 16 * sums.s1 * sums.s1 > sums.weight * sums.s2:
        recentre(frame, sums, True)


cdef inline bint move_origin(Frame* frame, const Sums* sums) noexcept nogil:
    """For 64-bit integers: true if they were rounded on loading, and must be loaded again."""
    cdef double origin = frame.origin + sums.lowest
    if sums.count == 0 or max(-sums.lowest, sums.highest) < 2.0 ** 53:
        return False
    # Beside so wide a range, the rounding does no harm.
    if sums.highest - sums.lowest >= 2.0 ** 52 or fabs(origin) < 2.0 ** 52:
        origin = 0
    if origin == frame.origin:
        return False
    frame.origin, frame.pivot = origin, 0
    return True


cdef inline void centre_sums(const Sums* sums, const Frame* frame, double weight_unit,
                             Summary* s) noexcept nogil:
    if sums.count == 0:
        clear(s)
        return
    cdef double drift = sums.s1 / sums.weight, excess = drift * sums.s1
    s.count, s.weight, s.squares, s.pairs = sums.count, sums.weight, sums.squares, sums.pairs
    s.weight_unit, s.scale, s.pivot, s.m1 = weight_unit, frame.scale, frame.pivot, sums.s1
    s.m2 = max(sums.s2 - excess, 0.0)
    s.m3 = sums.s3 - drift * (3 * sums.s2 - 2 * excess)
    s.m4 = sums.s4 - drift * (4 * sums.s3 - drift * (6 * sums.s2 - 3 * excess))
    s.lowest, s.highest = sums.lowest, sums.highest
    if frame.origin != 0:
        s.lowest, s.highest = frame.origin + sums.lowest, frame.origin + sums.highest
        s.pivot = frame.origin + frame.pivot
        s.m1 += ((frame.origin - s.pivot) + frame.pivot) * sums.weight
    if not sums.s2 < INFINITY:
        s.m1 = s.m2 = s.m3 = s.m4 = NAN
        # Infinite values alone make a sum of squares infinite, never NaN.
        if isnan(sums.s2):
            s.lowest = s.highest = NAN


cdef inline double centre_products(double products, const Sums* x, const Sums* y) noexcept nogil:
    """The co-moment, from the sum of w d_x d_y."""
    if x.count == 0:
        return 0
    return products - x.s1 / x.weight * y.s1 if x.s2 + y.s2 < INFINITY else NAN
