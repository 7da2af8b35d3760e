"""Files of one folder that disagree, and settings in them that silently change the ids."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tokmill.checking.findings import Finding, error, listed, warning
from tokmill.checking.subject import MODEL_SETTINGS, TOKENIZER_SETTINGS, Subject, is_entry, part
from tokmill.checking.vocabulary import is_marker, near_miss
from tokmill.errors import TokmillError
from tokmill.formats.added import renumber
from tokmill.formats.parsing import quoted
from tokmill.formats.reading import read
from tokmill.formats.sources import TEMPLATE, Found
from tokmill.roles import ROLES
from tokmill.spec import AddedToken, WordLevel

_MODEL_ROLES = ("bos", "eos", "pad")


def folder_faults(subject: Subject) -> Iterator[Finding]:
    yield from _id_conflicts(subject)
    yield from _renumbered(subject)
    yield from _named_roles(subject)
    for file in MODEL_SETTINGS:
        for role in _MODEL_ROLES:
            yield from _numbered_role(subject, file, role)
    yield from _past_the_embedding(subject)
    yield from _saved_edges(subject)
    yield from _template_conflict(subject)


def _numbered_tokens(subject: Subject) -> Iterator[tuple[str, str, int]]:
    """The file, token and id of each added token that the settings number."""
    for id, token in part(subject.settings.get("tokenizer_config.json"), "added_tokens_decoder", dict).items():
        if id.isdecimal() and len(id) < 20 and (text := part(token, "content", str)):
            yield "tokenizer_config.json", text, int(id)
    for text, id in subject.settings.get("added_tokens.json", {}).items():
        if is_entry(text, id):
            yield "added_tokens.json", text, id


def _stated_vocab(subject: Subject) -> dict[str, int]:
    """What the vocabulary's own file holds. Loading would add whatever the settings name."""
    if subject.entries or subject.added:
        return {token: id for token, id in [*subject.entries, *subject.added] if is_entry(token, id)}
    if subject.found is not None and subject.settings:
        with suppress(TokmillError):
            alone = Found(subject.found.source, subject.found.folder, {subject.file: subject.found.files[subject.file]})
            return {token: id for id, token in enumerate(read(alone).tokens()) if token is not None}
    return dict(subject.vocab)


def _id_conflicts(subject: Subject) -> Iterator[Finding]:
    numbered = list(_numbered_tokens(subject))
    ids = {token: (subject.file, id) for token, id in _stated_vocab(subject).items()} if numbered else {}
    owners = {id: (file, token) for token, (file, id) in ids.items()}
    conflicts = []
    for file, token, id in numbered:
        first_file, first_id = ids.setdefault(token, (file, id))
        owner_file, owner = owners.setdefault(id, (file, token))
        if first_id != id:
            conflicts.append(f"{quoted(token)} is id {first_id} in {first_file} but {id} in {file}")
        elif owner != token:
            conflicts.append(f"id {id} is {quoted(owner)} in {owner_file} but {quoted(token)} in {file}")
    if conflicts:
        yield error("id-conflict", f"{listed(conflicts, str)}. Keep the ids that the model was trained with, in each.")


def _renumbered(subject: Subject) -> Iterator[Finding]:
    stated = [AddedToken(token, id) for token, id in subject.added if is_entry(token, id)]
    if subject.tokenizer is not None:
        actual = {token.text: token.id for token in subject.tokenizer.spec.added}
    else:
        model = WordLevel({token: id for token, id in subject.entries if is_entry(token, id)})
        actual = {token.text: token.id for token in renumber(model, stated)}
    if moved := [token for token in stated if actual.get(token.text, token.id) != token.id]:
        spelled = listed(moved, lambda token: f"{quoted(token.text)} from {token.id} to {actual[token.text]}")
        yield warning(
            "renumbered",
            f"Loading {subject.file} renumbers {spelled}, since tokenizers ignores the ids of added tokens. "
            "Put each in the model's vocab too, with the id that is meant.",
        )


def _role_names(subject: Subject, role: str) -> dict[str, str]:
    """The token that each of the tokenizer's settings gives the role."""
    values = {file: subject.settings.get(file, {}).get(f"{role}_token") for file in TOKENIZER_SETTINGS}
    texts = {file: value if isinstance(value, str) else part(value, "content", str) for file, value in values.items()}
    return {file: text for file, text in texts.items() if text}


def _named_roles(subject: Subject) -> Iterator[Finding]:
    names = {role: _role_names(subject, role) for role in ROLES}
    if not any(names.values()):
        return
    known = _stated_vocab(subject).keys() | {token for _, token, _ in _numbered_tokens(subject)}
    for role, by_file in names.items():
        for file, token in by_file.items():
            if token not in known:
                near = near_miss(token, filter(is_marker, known))
                remedy = f"Did you mean {quoted(near)}?" if near else "Name a token that it has, or add this one."
                message = f"{file} sets {role}_token to {quoted(token)}, which is not in {subject.file}. {remedy}"
                yield error("unknown-role-token", message)
        if len(set(by_file.values())) > 1:
            spelled = " but ".join(f"{quoted(token)} in {file}" for file, token in by_file.items())
            yield error("role-conflict", f"{role}_token is {spelled}. Name the same token in both.")


def _model_setting(subject: Subject, file: str, key: str) -> Any:
    """A model with several parts keeps the settings for its text in one of them."""
    settings = subject.settings.get(file, {})
    parts = (part(settings, "text_config", dict), part(settings, "decoder", dict))
    return next((fields[key] for fields in (settings, *parts) if fields.get(key) is not None), None)


def role_ids(subject: Subject, file: str, role: str) -> list[int]:
    value = _model_setting(subject, file, f"{role}_token_id")
    return [id for id in (value if isinstance(value, list) else [value]) if is_entry("", id)]


def _numbered_role(subject: Subject, file: str, role: str) -> Iterator[Finding]:
    """Working models do differ on which special token is bos or pad, since the model itself hardly reads those."""
    ids, tok = role_ids(subject, file, role), subject.tokenizer
    if unknown := [id for id in ids if id not in subject.tokens]:
        message = f"{file} sets {role}_token_id to {listed(unknown)}, which no token of {subject.file} has. Correct it."
        yield error("unknown-role-token", message)
        return
    names = _role_names(subject, role)
    token = next(iter(names.values()), None) or (tok.roles.get(role) if tok else None)
    if not ids or token is None or token not in subject.vocab or (id := subject.vocab[token]) in ids:
        return
    are_special = all(is_marker(text := subject.tokens[id]) or (tok and text in tok.specials) for id in ids)
    is_another_stop = role == "eos" and {id, *ids} <= {*role_ids(subject, "generation_config.json", role)}
    if is_another_stop or (not names and (are_special or role == "pad")):
        return
    given = listed(ids, lambda id: f"{id} ({quoted(subject.tokens[id])})")
    yield (warning if are_special and role != "eos" else error)(
        "role-conflict",
        f"{file} sets {role}_token_id to {given}, but the {role} token of {next(iter(names), subject.file)} is "
        f"{quoted(token)}, id {id}. Set {role}_token_id to {id}, or name the other token there.",
    )


def _past_the_embedding(subject: Subject) -> Iterator[Finding]:
    rows = _model_setting(subject, "config.json", "vocab_size")
    if type(rows) is int and (past := sorted(id for id in subject.tokens if id >= rows)):
        spelled = listed(past, lambda id: f"{quoted(subject.tokens[id])} (id {id})")
        yield warning(
            "past-vocab-size",
            f"config.json has a vocab_size of {rows}, so the model has no embedding for {spelled}. "
            f"Call resize_token_embeddings({past[-1] + 1}), or keep these out of its input.",
        )


def _saved_edges(subject: Subject) -> Iterator[Finding]:
    for setting, key, effect in ("truncation", "max_length", "cuts"), ("padding", "strategy", "pads"):
        if saved := part(subject.document, setting, dict):
            yield warning(
                f"saved-{setting}",
                f"{subject.file} has {setting} saved in it ({key} {quoted(saved.get(key))}), so tokenizers silently "
                f'{effect} its output; tokmill does not. Set "{setting}" to null.',
            )


def _template_conflict(subject: Subject) -> Iterator[Finding]:
    setting = part(subject.settings.get("tokenizer_config.json"), "chat_template", str)
    if subject.tokenizer and subject.found and setting and TEMPLATE in subject.found.files:
        used = subject.tokenizer.spec.chat_templates["default"]
        if used.strip() != setting.replace("\r\n", "\n").strip():
            yield warning(
                "template-conflict",
                f"{TEMPLATE} and the chat_template in tokenizer_config.json differ. The first is used, but older "
                "libraries read the second. Delete one.",
            )
