"""Regular expressions, read as the reference libraries read them."""

from tokmill.pattern.automaton import Automaton, compile_pattern
from tokmill.pattern.backtracking import find_matches
from tokmill.pattern.named import NAMED
from tokmill.pattern.writing import to_onig

__all__ = ["NAMED", "Automaton", "compile_pattern", "find_matches", "to_onig"]
