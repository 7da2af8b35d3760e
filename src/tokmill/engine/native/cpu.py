"""Asks an x86 processor which instruction levels it runs."""

# unit: x86

from cython.cimports.machine import HAS_AVX2, HAS_AVX512BW, HAS_AVX512DQ, HAS_AVX512VL, HAS_BMI2, HAS_FMA


def highest_level() -> int:
    """An index into `tokmill.engine.LEVELS`."""
    if not (HAS_AVX2 and HAS_BMI2 and HAS_FMA):
        return 0
    return 2 if HAS_AVX512BW and HAS_AVX512VL and HAS_AVX512DQ else 1
