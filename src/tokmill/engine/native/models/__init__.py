"""The models, which turn a piece of text into ids."""
