"""The benchmark: `python -m bench --help`. Its method is in `method.py`, and what it times is in `cells/`."""
