"""Makes vocabularies: counts the distinct pieces of a corpus, then hands them to one learner for each kind of model."""

from tokmill.training.given import from_vocab
from tokmill.training.trainer import train

__all__ = ["from_vocab", "train"]
