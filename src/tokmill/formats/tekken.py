"""Mistral's tekken JSON: ranks, cut to a stated size, that come after a block of specials."""

from msgspec import Struct
from msgspec.structs import replace

from tokmill.errors import LimitError, LoadError
from tokmill.formats.frames import marked_frame
from tokmill.formats.parsing import AGAIN, Count, json_of
from tokmill.formats.ranks import ranks_spec
from tokmill.spec import Pattern, Spec

MAX_SPECIALS = 100_000  # published files have 1,000
# Files up to version 7 do not list their specials.
_UNLISTED_VERSIONS = ("v1", "v2", "v3", "v7")
_UNLISTED = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)


class _Config(Struct):
    pattern: str
    default_vocab_size: Count
    default_num_special_tokens: Count
    version: str


class _Token(Struct, gc=False):
    rank: int
    token_bytes: bytes


class _Special(Struct):
    rank: int
    token_str: str


class _File(Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_Special] | None = None


def read_tekken(data: bytes) -> Spec:
    file: _File = json_of(data, _File, "the tekken file")
    first = file.config.default_num_special_tokens
    size = file.config.default_vocab_size - first
    tokens = file.vocab[:size]
    ranks = {token.token_bytes: first + token.rank for token in tokens}
    if len(ranks) != size or any(token.rank != number for number, token in enumerate(tokens)):
        raise LoadError(f"the tekken file does not hold the {size:,} distinct ranks, in order, that it states. {AGAIN}")
    specials = _specials(file)
    spec = ranks_spec(ranks, Pattern(file.config.pattern, "tiktoken"), specials)
    return replace(spec, frame=marked_frame(specials.get("<s>"), None))


def _specials(file: _File) -> dict[str, int]:
    count = file.config.default_num_special_tokens
    if count > MAX_SPECIALS:
        raise LimitError(f"the tekken file states {count:,} specials, and the limit is {MAX_SPECIALS:,}. {AGAIN}")
    if file.special_tokens is not None:
        specials = {token.token_str: token.rank for token in file.special_tokens}
    elif file.config.version in _UNLISTED_VERSIONS:
        specials = {text: number for number, text in enumerate(_UNLISTED)}
    else:
        raise LoadError(f"the tekken file lists no special_tokens, which its version must. {AGAIN}")
    specials |= {f"<SPECIAL_{number}>": number for number in range(len(specials), count)}
    if sorted(specials.values()) != list(range(count)):
        raise LoadError(f"the tekken file's specials do not fill the {count:,} ids that it states. {AGAIN}")
    return specials
