# The shortest interval of a beta distribution, by the log ratio of the two tails that it leaves out.

cdef f64v level_ends(f64v a, f64v b, f64v outside, mask pending) noexcept nogil:
    # The split at which both ends are equally dense, by Newton's method in a bracket. Beyond the first
    # bracket the smaller tail is no longer a float.
    cdef f64v least = splat(-740.0), most = -least, split = splat(0.0), offset = beta_normaliser(a, b)
    cdef f64v below, above, at_low, at_high, slope, step
    cdef Proportions low, high
    cdef mask rising, converged
    for _ in range(200):
        if not any_lane(pending):
            break
        below, above = outside / (exponential(-split) + 1.0), outside / (exponential(split) + 1.0)
        low, high = beta_quantile(a, b, below, 1.0 - below), beta_quantile(a, b, 1.0 - above, above)
        at_low, at_high = offset + beta_kernel(a, b, low.x, low.y), offset + beta_kernel(a, b, high.x, high.y)
        slope = (((a - 1.0) / low.x - (b - 1.0) / low.y) * exponential(-at_low) - (
            (a - 1.0) / high.x - (b - 1.0) / high.y) * exponential(-at_high)) * (below * above / outside)
        rising, step = less(at_high, at_low), (at_low - at_high) / slope
        least, most = select(rising, least, split), select(rising, split, most)
        # Newton's error is the square of its step.
        converged = less(absolute(step), splat(1e-8)) & less(absolute(slope), splat(INFINITY))
        split = select(pending, select(converged | (less(least, split - step) & less(split - step, most)),
                                       split - step, (least + most) * 0.5), split)
        pending = pending & ~converged & less((1.0 - least) * 1e-13, most - least)
    return split


cdef f64v shortest_split_at(f64v a, f64v b, f64v level) noexcept nogil:
    cdef f64v one = splat(1.0), outside = one - level, low = minimum(a, b), high = maximum(a, b)
    cdef mask from_zero = less(a, b), u_shaped = less(high, one)
    if any_lane(u_shaped):
        from_zero = (from_zero & ~u_shaped) | (u_shaped & less_equal(
            beta_quantile(a, b, level, outside).x, beta_quantile(b, a, level, outside).x))
    cdef mask peaked = less(one, low) & less(low, high) & less(splat(0.0), outside)
    # Mirrored so that the mass lies near 0. A density that does not rise and then fall leaves one tail
    # empty: the one at the denser end.
    cdef f64v split = select(peaked, level_ends(low, high, outside, peaked), splat(-INFINITY))
    return select(equal(a, b) & ~u_shaped, splat(0.0), select(from_zero, split, -split))


cdef void shortest_split_batch(const Batch* batch) noexcept nogil:
    map3(batch, shortest_split_at)
