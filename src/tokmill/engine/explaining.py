"""Checks the encoder's arguments, and words its errors."""

from tokmill.errors import ArgumentError, ArgumentTypeError, SpecialTokenError, TokenError, UnknownTokenError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Key = Any  # an action, or a frozenset of (token, action)

ACTIONS = ("parse", "text", "error")  # in the order of the numbers in native/added.py
_CHOICES = '"error", "parse", "text", a set of special tokens to parse, or a dict of token to one of those words'


def not_text(text: object) -> ArgumentTypeError:
    remedy = " Decode it first." if isinstance(text, bytes | bytearray) else ""
    remedy = " For many texts, use encode_batch()." if isinstance(text, list | tuple) else remedy
    return ArgumentTypeError(f"text must be a str, not {type(text).__name__}.{remedy}")


def policy_key(special: "Any") -> "Key":
    """A hashable form of a `special=` argument. A mapping to ids, such as `Tokenizer.specials`, counts as a set."""
    if isinstance(special, str):
        return str(special)
    try:
        is_actions = hasattr(special, "items") and not all(type(value) is int for value in special.values())
        return frozenset(special.items() if is_actions else ((token, "parse") for token in special))
    except TypeError:
        raise ArgumentTypeError(f"special must be {_CHOICES}, not {special!r}.") from None


def _check_token(token: object, added: dict[str, int]) -> None:
    if token not in added:
        from difflib import get_close_matches

        near = get_close_matches(str(token), added, 1)
        remedy = f"Did you mean {near[0]!r}?" if near else "Add it with with_specials()."
        raise ArgumentError(f"special names {token!r}, which is not a special token of this tokenizer. {remedy}")


def policy_tables(tables: "dict[str, Any]", key: "Key") -> tuple[bytes, bytes]:
    """The action for each added token, and for each id whether the model must not make it (empty if it makes none)."""
    usual, named = (key, {}) if isinstance(key, str) else ("error", dict(key))
    for action in (usual, *named.values()):
        if action not in ACTIONS:
            raise ArgumentError(f"special must be {_CHOICES}, not {action!r}.")
    added, specials, guarded = tables["added"], tables["specials"], tables["guarded"]
    for token in named:
        _check_token(token, added)
    actions = bytes(ACTIONS.index(named.get(token, usual if token in specials else "parse")) for token in added)
    ids = [id for id, action in zip(added.values(), actions, strict=True) if action and guarded and guarded[id]]
    banned = bytearray(len(guarded) if ids else 0)
    for id in ids:
        banned[id] = 1
    return actions, bytes(banned)


def role_id(tables: "dict[str, Any]", role: str) -> int:
    if role not in tables["role_ids"]:
        raise ArgumentError(
            f"{role}=True, but this tokenizer has no {role} token. Give it one with "
            f'with_specials(["<|{role}|>"], roles={{"{role}": "<|{role}|>"}}), or use model_inputs() for its own frame.'
        )
    return tables["role_ids"][role]


def refused(
    tables: "dict[str, Any]", text: str, index: int | None, number: int | None, start: int, end: int
) -> TokenError:
    """The error for added token `number`, or for something unknown, at `text[start:end]`."""
    place = f"at character {start}" + ("" if index is None else f" of text {index}")
    if number is None:
        shown = text[start : min(end, start + 80)]
        message = (
            f"{shown!r} {place} is not in the vocabulary, which has no unknown token. "
            'Add "<|unk|>" to special_tokens when you make the vocabulary, or train it on text that holds this.'
        )
        return UnknownTokenError(message, text[start:end], start, index)
    token, id = list(tables["added"].items())[number]
    message = (
        f"{token!r} {place} is a special token. "
        f'Pass special="parse" to encode it as id {id}, or special="text" to encode its spelling.'
    )
    return SpecialTokenError(message, token, start, index)
