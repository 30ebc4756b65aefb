"""Builds Huffman codes, and writes and reads them.

A word is a block of symbols, numbered by reading their indices as digits. Words are coded in chunks that
each start on a byte, so that threads can share them. Bits run from the most significant down.
"""

import numpy as np

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from statkern._kernels.input.loader cimport UINT8, Matrix, View, address, load_series, packed_rows
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for
from statkern._kernels.runtime.scalars cimport swap_bytes

cdef enum:
    CHUNK = 1 << 15
    WINDOW_BITS = 56  # what one unaligned 64-bit access is sure to cover

CHUNK_WORDS = CHUNK


def huffman_lengths(ascending):
    """The optimal code lengths for two or more float64 weights in ascending order.

    Joined nodes are made in ascending order too, so the lightest node is at the front of one of two queues
    (van Leeuwen, 1976). A tie goes to the leaf, which keeps the longest code as short as it can be.
    """
    cdef int64_t leaves = len(ascending), leaf = 0, joined = leaves, node, child
    all_weights, links = np.concatenate([ascending, np.zeros(leaves - 1)]), np.zeros(2 * leaves - 1, np.int32)
    cdef double* weights = <double*>address(all_weights)
    cdef int32_t* link = <int32_t*>address(links)  # a node's parent, and later its depth
    for node in range(leaves, 2 * leaves - 1):
        for _ in range(2):
            if leaf < leaves and (joined == node or weights[leaf] <= weights[joined]):
                child, leaf = leaf, leaf + 1
            else:
                child, joined = joined, joined + 1
            weights[node] += weights[child]
            link[child] = <int32_t>node
    for node in range(2 * leaves - 3, -1, -1):
        link[node] = link[link[node]] + 1
    return links[:leaves]


def canonical_tables(lengths):
    """Of int32 lengths, 0 for a word with no code: the words by length, where each length starts, the low
    64 bits of each word's code, and the table of decode.pxi with its bits."""
    cdef const int32_t* length = <int32_t*>address(lengths)
    cdef int64_t words = len(lengths), longest = 0, filled = 0, level, word, i, k
    for word in range(words):
        longest = max(longest, length[word])
    level_starts = np.zeros(longest + 2, np.int64)
    cdef int64_t* ends = <int64_t*>address(level_starts) + 1
    for word in range(words):
        ends[length[word]] += length[word] > 0
    for level in range(longest + 1):
        ends[level], filled = filled, filled + ends[level]
    cdef int bits = min(longest, 12 if filled <= 256 else 14)
    in_order, codes = np.empty(filled, np.uint32), np.zeros(words, np.uint64)
    table = np.empty(1 << bits, np.uint32)
    cdef uint32_t* ordered = <uint32_t*>address(in_order)
    cdef uint32_t* entries = <uint32_t*>address(table)
    cdef uint64_t* code_of = <uint64_t*>address(codes)
    cdef uint64_t code = 0
    for word in range(words):
        if length[word]:
            ordered[ends[length[word]]] = word
            ends[length[word]] += 1
    filled = 0
    for level in range(1, longest + 1):
        for i in range(ends[level - 1], ends[level]):
            code_of[ordered[i]] = code
            code += 1
            for _ in range(1 << (bits - level) if level <= bits else 0):
                entries[filled] = ordered[i] << 8 | level
                filled += 1
        code *= 2
    for k in range((1 << bits) - filled):
        entries[filled + k] = k << 8
    return in_order, level_starts, codes, table, bits


include "encode.pxi"
include "decode.pxi"
