"""The loops of training: `counter` counts the distinct pieces of a corpus, and `merger` and `segmenter` learn from them."""
