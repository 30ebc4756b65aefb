// Squares of float32 values. squares.pxd documents them.
#pragma once

#include "simd/vector.h"

namespace simd {

// Each round interleaves the first half of the rows with the second, which rotates the bits of a cell's index.
template <size_t... I> OP void interleave_halves(f32v* rows, std::index_sequence<I...>) {
    f32v mixed[LANES32];
#pragma GCC unroll 8
    for (size_t r = 0; r < LANES32 / 2; r++) {
        f32v a = rows[r], b = rows[r + LANES32 / 2];
        mixed[2 * r] = __builtin_shufflevector(a, b, (I / 2 + I % 2 * LANES32)...);
        mixed[2 * r + 1] = __builtin_shufflevector(a, b, (LANES32 / 2 + I / 2 + I % 2 * LANES32)...);
    }
#pragma GCC unroll 16
    for (size_t r = 0; r < LANES32; r++) rows[r] = mixed[r];
}
OP void transpose32(f32v* rows) {
#pragma GCC unroll 4
    for (size_t size = 1; size < LANES32; size *= 2) interleave_halves(rows, std::make_index_sequence<LANES32>{});
}

}  // namespace simd
