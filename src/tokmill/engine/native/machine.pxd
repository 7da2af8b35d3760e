# All that is particular to a compiler or an operating system. GCC and Clang on Linux and macOS have it all.

from cpython.object cimport PyObject

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void*)
    int popcount "__builtin_popcountll"(unsigned long long)
    int lowest_bit "__builtin_ctzll"(unsigned long long)
    int leading_zeros "__builtin_clzll"(unsigned long long)
    bint likely(bint)
    bint unlikely(bint)

cdef extern from * nogil:  # x86 only
    const bint HAS_AVX2 '__builtin_cpu_supports("avx2")'
    const bint HAS_BMI2 '__builtin_cpu_supports("bmi2")'
    const bint HAS_FMA '__builtin_cpu_supports("fma")'
    const bint HAS_AVX512BW '__builtin_cpu_supports("avx512bw")'
    const bint HAS_AVX512DQ '__builtin_cpu_supports("avx512dq")'
    const bint HAS_AVX512VL '__builtin_cpu_supports("avx512vl")'

cdef extern from "sys/mman.h" nogil:
    int madvise(void*, size_t, int)
    enum: HUGE_PAGES "14"  # Linux's MADV_HUGEPAGE. Other systems refuse the number, which does no harm.

cdef extern from "Python.h":
    bint is_ascii_string "PyUnicode_IS_ASCII"(object)
    PyObject** items_of "PySequence_Fast_ITEMS"(object)
    void set_size "Py_SET_SIZE"(object, Py_ssize_t)
    void add_reference "Py_INCREF"(PyObject*)
    void untrack "PyObject_GC_UnTrack"(void*)
