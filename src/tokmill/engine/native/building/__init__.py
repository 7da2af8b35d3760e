"""The compiled parts of building tables."""
