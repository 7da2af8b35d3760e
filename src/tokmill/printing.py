"""Makes other people's text safe to show."""


def printable(text: str) -> str:
    """With each control character, and any other that leaves no mark, as its escape."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
