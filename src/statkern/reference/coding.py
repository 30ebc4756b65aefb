"""Huffman's algorithm and canonical codes, on strings of 0s and 1s."""

import heapq
from collections.abc import Iterable, Sequence
from fractions import Fraction


def code_lengths(weights: Sequence[float]) -> list[int]:
    """Join the two lightest trees until one is left. Each join adds a bit to every leaf in them."""
    lengths = [0] * len(weights)
    trees = sorted((Fraction(weight), [leaf]) for leaf, weight in enumerate(weights))
    while len(trees) > 1:
        (first, left), (second, right) = heapq.heappop(trees), heapq.heappop(trees)
        for leaf in left + right:
            lengths[leaf] += 1
        heapq.heappush(trees, (first + second, left + right))
    return [max(length, 1) for length in lengths]


def canonical_codes(lengths: Sequence[int]) -> list[str]:
    """Each code is the binary expansion of the share of code space that is taken before it."""
    codes, taken = [""] * len(lengths), Fraction(0)
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths)):
        codes[symbol] = format(int(taken * 2**length), f"0{length}b")
        taken += Fraction(1, 2**length)
    return codes


def encode(codes: Sequence[str], symbols: Iterable[int]) -> bytes:
    bits = "".join(codes[symbol] for symbol in symbols)
    return bytes(int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8))


def decode(codes: Sequence[str], data: bytes, count: int) -> list[int]:
    symbol_of = {code: symbol for symbol, code in enumerate(codes)}
    symbols, pending = [], ""
    for bit in "".join(format(byte, "08b") for byte in data):
        pending += bit
        if pending in symbol_of:
            symbols.append(symbol_of[pending])
            pending = ""
    return symbols[:count]
