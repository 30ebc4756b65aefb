from collections.abc import Callable

from statkern.input import Array, Floats, View

CHUNK_WORDS: int

def huffman_lengths(ascending: Floats) -> Array: ...
def encode(
    symbols: View,
    index_of: Array,
    alphabet: int,
    block: int,
    filler: int,
    codes: Array,
    lengths: Array,
    header_bytes: int,
    make_header: Callable[[memoryview], bytes],
) -> bytes | int: ...
def decode(
    data: Array,
    starts: Array,
    table: Array,
    table_bits: int,
    level_starts: Array,
    in_order: Array,
    spellings: Array,
    out: Array,
) -> bool: ...
def canonical_tables(
    lengths: Array,
) -> tuple[Array, Array, Array, Array, int]: ...
