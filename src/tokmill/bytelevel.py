"""GPT-2's spelling of bytes as printable characters, which every byte-level vocabulary uses."""

import codecs

_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
ALPHABET = "".join(chr(byte if byte in _PRINTABLE else 256 + _OTHERS.index(byte)) for byte in range(256))
_BYTE_OF = codecs.charmap_build("\0" + ALPHABET[1:])  # the quick kind of map must start with NUL


def spell(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", ALPHABET)[0]


def unspell(token: str) -> bytes | None:
    """The bytes that a token stands for, or None if it has a character outside the alphabet."""
    try:
        return codecs.charmap_encode(token.replace("\0", "\uffff").replace(ALPHABET[0], "\0"), "strict", _BYTE_OF)[0]
    except UnicodeEncodeError:
        return None
