"""The compiled code, in Cython's pure-Python mode. Reach it through `tokmill.engine.compiled`, never by import.

A function that can fail returns an int or a pointer, so that Cython passes its exception on without taking the GIL.
One that cannot fail says so with `exceptval(check=False)`, which spares its callers a branch.
"""
