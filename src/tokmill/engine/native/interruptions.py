"""Lets Ctrl-C end the work on one long piece."""

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals

BYTES_BETWEEN_CHECKS = c.declare(c.const[c.size_t], 1 << 20)


@c.cfunc
@c.with_gil
def check_interruptions() -> c.int:
    from tokmill.engine.threads import check_abandoned

    PyErr_CheckSignals()
    check_abandoned()
    return 0


@c.cfunc
@c.inline
@c.nogil
def pass_bytes(start: c.size_t, end: c.size_t) -> c.int:
    """Call it for each step along a piece."""
    return check_interruptions() if start // BYTES_BETWEEN_CHECKS != end // BYTES_BETWEEN_CHECKS else 0
