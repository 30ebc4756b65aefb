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

cdef extern from * nogil:
    """
    static inline void keep_thread_state() {
        if (PyGILState_GetThisThreadState()) return;
        PyGILState_Ensure();
        PyEval_SaveThread();
    }
    static inline void drop_thread_state() {
        PyEval_RestoreThread(PyGILState_GetThisThreadState());
        PyGILState_Release(PyGILState_UNLOCKED);
    }
    """
    # A C caller's thread may be unknown to Python, and then has nowhere to hold an exception.
    void keep_thread_state()
    void drop_thread_state()


cdef inline void* checked(void* memory) except NULL nogil:
    """The one way to raise in a kernel that the C interface calls."""
    if memory == NULL:
        keep_thread_state()
        with gil:
            raise MemoryError
    return memory


cdef inline void* take(char** memory, size_t size) noexcept nogil:
    """The next `size` bytes of a larger block, from the start of a cache line."""
    cdef size_t start = (<size_t>memory[0] + 63) & ~<size_t>63
    memory[0] = <char*>(start + size)
    return <void*>start
