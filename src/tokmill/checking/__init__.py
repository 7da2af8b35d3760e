"""What is wrong with a tokenizer, and how two differ."""

from tokmill.checking.checks import check
from tokmill.checking.differences import Difference, diff
from tokmill.checking.findings import Finding

__all__ = ["Difference", "Finding", "check", "diff"]
