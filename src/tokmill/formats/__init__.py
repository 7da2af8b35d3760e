"""Files to a `Spec` and back: `sources` finds them, `reading` picks the reader for each format, `writing` saves."""
