"""The tables of a canonical prefix code, which follow from its lengths alone."""

import numpy as np

from statkern._kernels.coding.prefix_code import huffman_lengths
from statkern.input import Array, Floats


def optimal_lengths(weights: Floats, coded: Array) -> Array:
    """Huffman's length for each word that is to have a code, and 0 for the others."""
    # Of equally likely words, the later ones get the longer codes.
    words = np.flatnonzero(coded)[::-1]
    words = words[np.argsort(weights[words], kind="stable")]
    lengths = np.zeros(len(weights), np.int32)
    lengths[words] = huffman_lengths(weights[words]) if len(words) > 1 else 1
    return lengths


class CanonicalCode:
    """Codes count upwards, in order of length and then of word (Schwartz and Kallick, 1964)."""

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        words = np.flatnonzero(lengths)
        self.in_order = words[np.argsort(lengths[words], kind="stable")].astype(np.uint32)
        levels = lengths[self.in_order]
        counts = np.bincount(levels)
        self.level_starts = np.concatenate([[0], np.cumsum(counts)])

        first_codes = [0]
        for count in counts[:-1].tolist():
            first_codes.append(2 * (first_codes[-1] + count) % 2**64)
        ranks = np.arange(len(levels)) - self.level_starts[levels]
        self.codes = np.zeros(len(lengths), np.uint64)
        self.codes[self.in_order] = np.array(first_codes, np.uint64)[levels] + ranks.astype(np.uint64)

        self.table_bits = min(len(counts) - 1, 12 if len(words) <= 256 else 14)
        short = levels <= self.table_bits
        entries = np.repeat(self.in_order[short] << 8 | levels[short], 1 << (self.table_bits - levels[short]))
        inner_nodes = np.arange((1 << self.table_bits) - len(entries)) << 8
        self.table = np.concatenate([entries, inner_nodes]).astype(np.uint32)

    def digits(self, word: int) -> str:
        # A level has far fewer than 2^64 nodes, all at its top end, so any bits above those kept are ones.
        length = int(self.lengths[word])
        return f"{self.codes[word]:0{min(length, 64)}b}".rjust(length, "1")
