"""Textbook pure-Python versions of the kernels: slow, short, and the oracles of the tests."""
