cdef extern from * nogil:
    """
    #include <stdlib.h>
    #include <sys/mman.h>

    static inline void* allocate_aligned(size_t bytes) {
        const size_t huge_page = 2 << 20;
        void* memory;
        if (posix_memalign(&memory, bytes < 2 * huge_page ? 64 : huge_page, bytes ? bytes : 1)) return NULL;
    #ifdef MADV_HUGEPAGE
        if (bytes >= 2 * huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
    #endif
        return memory;
    }
    """
    # As malloc, aligned to 64 bytes. Large blocks ask for huge pages, which fault in several times sooner.
    void* allocate_aligned(size_t bytes)


cdef inline void* checked(void* memory) except NULL nogil:
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory
