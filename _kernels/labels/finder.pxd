# How another kernel's threads get the codes of labels that an encoder already knows, a block at a time.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t

# `find` changes nothing in the encoder. It returns false if a label is new, and the codes are then void.
# It also says where the labels lie if they have 8 bytes, or else gives `codes`. The caller prefetches what
# comes after them, since a loop that scatters has the time.
cdef struct Finder:
    void* coder
    bint (*find)(void* coder, int64_t first_row, int64_t rows, int32_t* codes,
                 const int64_t** source) noexcept nogil

# One part's rows. A kernel takes them in order up to the first block with a new label, and says how far.
cdef struct Span:
    int64_t first, stop, reached


cdef inline const Finder* finder_of(encoder) except NULL:
    return <const Finder*>PyCapsule_GetPointer(encoder.finder, "Finder")
