"""Changes to the special tokens of a `Spec`. No id ever moves."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, VocabularyError
from tokmill.roles import ROLES, resolve_roles, unknown_token
from tokmill.spec import BPE, CTC, MAX_IDS, AddedToken, Decoder, Model, Spec, Unigram


def with_specials(spec: Spec, tokens: Iterable[str], roles: Mapping[str, str] | None) -> Spec:
    """A token that the vocabulary has keeps its id. The others follow the highest id, in the order given."""
    tokens, roles = checked_tokens(tokens, "tokens"), _checked_roles(roles)
    by_id = spec.tokens()
    ids = {token: id for id, token in enumerate(by_id) if token is not None}
    new = [token for token in tokens if token not in ids]
    if len(by_id) + len(new) > MAX_IDS:
        raise LimitError(f"{len(new):,} more tokens would pass the limit of {MAX_IDS:,} ids. Add fewer.")
    ids.update((token, id) for id, token in enumerate(new, len(by_id)))
    added = {text: AddedToken(text, ids[text]) for text in tokens} | {token.text: token for token in spec.added}
    if spec.is_byte_level:
        _refuse_bytes({*tokens} - {*new} - {token.text for token in spec.added}, ids)
    for role, token in roles.items():
        if token not in added:
            raise VocabularyError(
                f"The {role} token {token!r} is {'an ordinary token' if token in ids else 'not in the vocabulary'}."
                f"{_guess(token, added)} To make it special, list it too: "
                f"with_specials([{token!r}], roles={{{role!r}: {token!r}}})."
            )
    for text in *tokens, *roles.values():
        added[text] = replace(added[text], special=True)
    edited = replace(spec, added=tuple(sorted(added.values(), key=lambda token: token.id)), roles=spec.roles | roles)
    if "unk" in roles and unknown_token(spec) != roles["unk"]:
        edited = replace(edited, model=_with_unknown(spec, roles["unk"], ids[roles["unk"]]))
    return _keeping_roles(spec, edited, resolve_roles(spec) | roles)


def rename_special(spec: Spec, old: str, new: str) -> Spec:
    """The model, the roles and the chat templates all follow the new spelling."""
    _check_spelling(old, "old")
    _check_spelling(new, "new")
    if all(token.text != old for token in spec.added):
        remedy = _guess(old, (token.text for token in spec.added)) or " The tokenizer's .specials lists them."
        raise VocabularyError(f"{old!r} is not a special token.{remedy}")
    if new == old:
        return spec
    if new in (tokens := spec.tokens()):
        raise VocabularyError(f"{new!r} is already token {tokens.index(new)}. Choose a spelling that is not in use.")

    def renamed(roles: Mapping[str, str]) -> dict[str, str]:
        return {role: new if token == old else token for role, token in roles.items()}

    edited = replace(
        spec,
        model=_renamed_model(spec.model, old, new),
        added=tuple(replace(token, text=new) if token.text == old else token for token in spec.added),
        roles=renamed(spec.roles),
        chat_templates={name: _renamed_template(text, old, new, spec) for name, text in spec.chat_templates.items()},
    )
    if spec.decoders:
        edited = replace(edited, decoders=tuple(_renamed_decoder(part, old, new) for part in spec.decoders))
    return _keeping_roles(spec, edited, renamed(resolve_roles(spec)))


def _check_spelling(token: object, name: str) -> None:
    if not isinstance(token, str):
        raise ArgumentTypeError(f"{name} must be a str, not {type(token).__name__}.")
    if not token or re.search("[\ud800-\udfff]", token):
        raise ArgumentError(f"{name} is {token!r}, which no text can spell. Use a spelling such as '<|pad|>'.")


def checked_tokens(tokens: Iterable[str], name: str) -> list[str]:
    """The special tokens given as the argument `name`, in their order. A set has none, so it is sorted."""
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise ArgumentTypeError(f'{name} must be a list such as ["<|endoftext|>"], not {type(tokens).__name__}.')
    listed = sorted(tokens, key=str) if isinstance(tokens, set | frozenset) else list(tokens)
    seen = set()
    for index, token in enumerate(listed):
        _check_spelling(token, f"{name}[{index}]")
        if token in seen:
            raise VocabularyError(f"The special token {token!r} is given twice. List it once.")
        seen.add(token)
    return listed


def _checked_roles(roles: Mapping[str, str] | None) -> dict[str, str]:
    if roles is None:
        return {}
    if not isinstance(roles, Mapping):
        raise ArgumentTypeError(f'roles must be a dict such as {{"pad": "<|pad|>"}}, not {type(roles).__name__}.')
    for role, token in roles.items():
        if role not in ROLES:
            raise ArgumentError(f"{role!r} is not a role. Use one of: {', '.join(ROLES)}.")
        _check_spelling(token, f"roles[{role!r}]")
    return dict(roles)


def _refuse_bytes(ordinary: set[str], ids: Mapping[str, int]) -> None:
    """As a special token, `é` would no longer stand for the byte that it spells, and no text could hold a `!`."""
    for token in sorted(ordinary):
        if len(token) == 1 or not token.isascii():
            raise VocabularyError(
                f"{token!r} is token {ids[token]}, which stands for bytes that ordinary text needs. "
                "Choose another spelling, such as '<|marker|>'."
            )


def _guess(token: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {close!r}?" for close in get_close_matches(token, list(known), 1))


def _keeping_roles(before: Spec, after: Spec, roles: dict[str, str]) -> Spec:
    """States the roles that were only inferred, so that the edit cannot change them.

    A chat template sees the stated roles alone, so where there is one they stay as they are.
    """
    if before.chat_templates and before.roles:
        return after
    return replace(after, roles=resolve_roles(after) | roles)


def _with_unknown(spec: Spec, token: str, id: int) -> Model:
    """A vocabulary that refuses unknown words gives them this token from now on. One that never meets any is kept."""
    model = spec.model
    if isinstance(model, BPE | Unigram):
        if (current := unknown_token(spec)) is not None:
            raise VocabularyError(f"This model's unknown token is {current!r}. Use rename_special to respell it.")
        if isinstance(model, Unigram) or model.unk is None:
            return model
    return replace(model, vocab=model.vocab | {token: id}, unk=token)


def _renamed_model(model: Model, old: str, new: str) -> Model:
    def renamed(token: str) -> str:
        return new if token == old else token

    if isinstance(model, BPE | Unigram):
        model = replace(model, atoms=tuple(map(renamed, model.atoms)), inert=tuple(map(renamed, model.inert)))
    if isinstance(model, Unigram):
        return replace(model, pieces=[(renamed(piece), score) for piece, score in model.pieces])
    if isinstance(model, BPE) and any(old in (left, right, left + right) for left, right in model.merges or ()):
        raise VocabularyError(
            f"{old!r} is also a token that ordinary text merges into. Add {new!r} with with_specials."
        )
    vocab = {renamed(token): id for token, id in model.vocab.items()}
    return replace(model, vocab=vocab, unk=new if model.unk == old else model.unk)


def _renamed_decoder(decoder: Decoder, old: str, new: str) -> Decoder:
    return replace(decoder, pad_token=new) if isinstance(decoder, CTC) and decoder.pad_token == old else decoder


def _renamed_template(template: str, old: str, new: str, spec: Spec) -> str:
    if old not in template:
        return template
    if re.search(r"""['"\\\r\n]|\{[{%#]|\{$""", new):
        raise ArgumentError(f"{new!r} cannot stand in the chat template. Choose one with no quote, backslash or brace.")
    longer = sorted((token.text for token in spec.added if old in token.text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longer)), lambda match: new if match[0] == old else match[0], template)
