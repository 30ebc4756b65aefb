"""Optimal prefix codes."""

from statkern.coding.huffman import HuffmanCode

__all__ = ["HuffmanCode"]
