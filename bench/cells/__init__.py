"""One file for each family of cells. A new file here is found by itself; `bench.cell` says what it holds.

Every library's process imports the file, so at its top it imports only `bench.cell`, `bench.libraries`, NumPy and the
standard library.
"""
