"""Classes of characters as the reference libraries see them, whatever Unicode version Python has.

`classes.txt` is written by tools/derive_classes.py. Each line has names, a tab, and the lengths of the alternating runs
of code points outside and inside the class. The names:

- `whitespace`, `numeric`: Rust's `is_whitespace` and `is_numeric`. The first is also `\\s` in tiktoken and Oniguruma.
- `word`, `onig_word`: `\\w` in Rust's regex crate, and in Oniguruma outside brackets.
- `bert_punctuation`: what the BERT and Punctuation splitters isolate.
- `gc=lu`, `sc=han`, `is=alphabetic`: categories, scripts and binary properties, in lower case with no separators.
- `posix=alpha`: Oniguruma's POSIX brackets.
- `script=1`: the older script table of the UnicodeScripts splitter.

Two lines hold words instead: `cases` and `long_cases`.
"""

from functools import cache
from itertools import accumulate

from tokmill.unicode import read_data
from tokmill.unicode.sets import Ranges, complement, union


@cache
def _lines() -> dict[str, str]:
    lines = (line.split("\t") for line in read_data("classes.txt").decode().splitlines())
    return {name: body for names, body in lines for name in names.split()}


def is_class(name: str) -> bool:
    return name in _lines()


@cache
def ranges(name: str) -> Ranges:
    edges = list(accumulate(map(int, _lines()[name].split())))
    return tuple(zip(edges[::2], [end - 1 for end in edges[1::2]], strict=True))


def script_runs() -> list[tuple[int, int]]:
    """(first code point, script number) for the UnicodeScripts splitter. Script 0 goes with any other."""
    scripts = [ranges(name) for name in _lines() if name.startswith("script=")]
    numbered = enumerate([complement(union(*scripts)), *scripts])
    return sorted((low, number) for number, members in numbered for low, _ in members)


@cache
def cases() -> dict[str, str]:
    """For each character that has other cases, all that match it when case is ignored."""
    return {character: orbit for orbit in _lines()["cases"].split() for character in orbit}


@cache
def long_cases() -> dict[str, str]:
    """The characters that Oniguruma alone folds to several, such as ß to ss."""
    return {word[0]: word[1:] for word in _lines()["long_cases"].split()}
