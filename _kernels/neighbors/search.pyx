"""Exact nearest neighbours. Every method offers rows to the same list, by the same deciding sum."""

from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, ilogb, ldexp, log2, nextafter, sqrt
from libc.stdint cimport INT64_MAX, UINT64_MAX, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memmove, memset
from libcpp.numeric cimport gcd
from libcpp.utility cimport pair

from statkern._kernels.distance.exact cimport (
    EUCLIDEAN, GREATEST_SAFE_SUM, LEAST_SAFE_SUM, LONGEST_RUN, MANHATTAN, run_sum, run_sums, terms,
)
from statkern._kernels.distance.space cimport (
    BYTES, DOUBLES, FRAME_REACH, SINGLES, Code, Measure, Precision, close_space, deciding_sum,
    distance_of, distances_of, encode, load_points, measure, median_of_three, open_space, pack_panel,
    pack_rows, packing_bytes, padded_bytes, prefetch_row,
)
from statkern._kernels.distance.tile cimport (
    LARGEST_TILE, MOST_CODED_COLUMNS, PANEL_ROWS, TILE_ROWS, TILE_VECTORS, Panel, code_bytes, lower_bounds,
    panel_at, panel_bytes, steps_of, stretch_of, tile, upper_bounds,
)
from statkern._kernels.input.loader cimport View, address
from statkern._kernels.runtime.memory cimport allocate_aligned, checked, take
from statkern._kernels.runtime.pool cimport (
    cancelled, ceil_div, nested_for, parallel_for, round_up, thread_count,
)
from statkern._kernels.runtime.scalars cimport count_bits, lowest_bit, prefetch
from statkern._kernels.simd.bytes cimport has_byte_dot
from statkern._kernels.simd.shuffle cimport compress, compress32
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, bits, bits32, equal, f32v, f64v, first_lanes, from_bits, from_bits32, i32v, int_to_float,
    lane_numbers, less, less32, less_equal, less_equal32, load, load32, load_first, load_int, max_lanes,
    max_lanes32, maximum, maximum32, min_lanes, min_lanes32, minimum, minimum32, mul_add32, select, splat,
    splat32, store, store32, store_first, store_int, sum_lanes, to_bits, to_bits32,
)

import numpy as np

include "best.pxi"
include "answers.pxi"
include "plan.pxi"
include "shortlist.pxi"
include "filter.pxi"
include "scan.pxi"
include "crowds.pxi"
include "tree_build.pxi"
include "tree_search.pxi"
include "pairs.pxi"

METHODS = ("auto", "tree", "int8", "float32", "float64", "direct")
FEW_QUERIES = FEWEST_FILTERED


cdef class NeighborIndex:
    """An index over a view's rows, built for about so many queries of k neighbours."""

    cdef Index index
    cdef View rows

    def __cinit__(self, View rows not None, str metric, double queries, int64_t k, str method="auto"):
        cdef Metric kind = MANHATTAN if metric == "manhattan" else EUCLIDEAN
        cdef bint unit_length = metric == "cosine"
        cdef Method chosen = <Method><int>METHODS.index(method)
        self.rows = rows
        with nogil:
            open_index(&self.index, &rows.matrix, kind, unit_length, queries, k, chosen)

    def __dealloc__(self):
        close_index(&self.index)

    def nearest(self, View queries not None, int64_t k, sums=None):
        """Distances, row numbers, and whether a direct scan met a sum that is not finite."""
        cdef Search search = new_search(&self.index, &queries.matrix, k)
        shape = (queries.matrix.rows, k)
        distances, rows = np.empty(shape), np.empty(shape, np.int64)
        search.distances, search.rows = <double*>address(distances), <int64_t*>address(rows)
        search.sums = <double*>address(sums)
        with nogil:
            run_search(&search)
        return distances, rows, search.saw_infinite

    def within(self, View queries not None, double radius):
        """For each query, the distances and the row numbers within the radius, nearest first."""
        cdef Search search = new_search(&self.index, &queries.matrix, 0)
        cdef int64_t count = queries.matrix.rows, query
        cdef double scaled = radius * self.index.space.scale
        cdef Found found
        search.radius = radius
        search.first_limit = max(LEAST_SAFE_SUM, (1 + 2.0 ** -40) * (
            2 * radius if self.index.space.unit_length
            else scaled if self.index.space.metric == MANHATTAN else scaled * scaled))
        distances, rows = np.empty(count, object), np.empty(count, object)
        search.found = <Found*>checked(calloc(count + 1, sizeof(Found)))
        try:
            with nogil:
                run_search(&search)
            for query in range(count):
                found = search.found[query]
                distances[query] = own_distances = np.empty(found.count)
                rows[query] = own_rows = np.empty(found.count, np.int64)
                memcpy(address(own_distances), found.distances, 8 * found.count)
                memcpy(address(own_rows), found.distances + found.count, 8 * found.count)
                free(found.distances)
                search.found[query].distances = NULL
        finally:
            for query in range(count):
                free(search.found[query].distances)
            free(search.found)
        return distances, rows
