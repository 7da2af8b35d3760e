"""The loops of reading and packing a corpus."""
