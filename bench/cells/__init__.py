"""One file for each family of cells. A new file here is found by itself; `bench.cell` says what it holds.

Every library's process imports the file, so at its top it imports neither tokmill nor a peer.
"""
