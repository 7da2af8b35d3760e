"""The loops of training: `counter` counts the distinct pieces of a corpus; `merger` and `segmenter` learn."""
