"""The tables of a canonical prefix code, which follow from its lengths alone."""

import numpy as np

from statkern._kernels.coding.prefix_code import canonical_tables, huffman_lengths
from statkern.input import Array, Floats


def optimal_lengths(weights: Floats, coded: Array) -> Array:
    """Huffman's length for each word that is to have a code, and 0 for the others."""
    # Of equally likely words, the later ones get the longer codes.
    words = coded.nonzero()[0][::-1]
    words = words[weights[words].argsort(kind="stable")]
    lengths = np.zeros(len(weights), np.int32)
    lengths[words] = huffman_lengths(weights[words]) if len(words) > 1 else 1
    return lengths


class CanonicalCode:
    """Codes count upwards, in order of length and then of word (Schwartz and Kallick, 1964)."""

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        self.in_order, self.level_starts, self.codes, self.table, self.table_bits = canonical_tables(lengths)

    def digits(self, word: int) -> str:
        # A level has far fewer than 2^64 nodes, all at its top end, so any bits above those kept are ones.
        length = int(self.lengths[word])
        return f"{self.codes[word]:0{min(length, 64)}b}".rjust(length, "1")
