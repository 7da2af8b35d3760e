"""Saves a `Spec` as Hugging Face's two files, or its vocabulary as tiktoken's one."""

import os
from base64 import b64encode
from pathlib import Path

import msgspec

from tokmill.bytelevel import unspell
from tokmill.errors import ArgumentError, ArgumentTypeError
from tokmill.formats import config, exact
from tokmill.formats.added import in_order, write_token
from tokmill.formats.atomic import write_files, write_together
from tokmill.formats.components import Json, sequence, write_stage
from tokmill.formats.frames import write_frame
from tokmill.formats.merges import implied_merges
from tokmill.formats.parsing import quoted
from tokmill.formats.portable import portable
from tokmill.formats.scores import write_score
from tokmill.formats.sources import template_files, template_name
from tokmill.roles import resolve_roles
from tokmill.spec import BPE, Model, Spec, Unigram, WordPiece

_NO_UNKNOWN = "<no unknown token>"  # tokenizers requires a name, and makes an unknown word an error if no token has it


def save(spec: Spec, folder: str | os.PathLike[str]) -> None:
    """Template files that are already there would override the settings, so they are rewritten or removed."""
    root = _path(folder, "folder")
    if root.suffix.lower() == ".json" and not root.is_dir():
        raise ArgumentError(
            f"save() writes two files into a folder, and {str(root)!r} names a file. Give {str(root.parent)!r}."
        )
    # The settings come first, so that a crash costs them and never the vocabulary.
    files = {root / config.NAME: _json(_settings(spec)), root / "tokenizer.json": tokenizer_json(spec)}
    try:
        present = template_files(str(root)) if root.is_dir() else []
        templates = {root / name: spec.chat_templates.get(template_name(name) or "") for name in present}
        # Files hide every template in the settings, and lose a carriage return when they are read.
        kept = {path: text.encode() for path, text in templates.items() if text is not None and "\r" not in text}
        write_together(files | dict.fromkeys(templates) | (kept if len(kept) == len(spec.chat_templates) else {}))
    except OSError as error:
        raise _unwritable(root, error) from error


def _path(path: str | os.PathLike[str], name: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be a path, not {type(path).__name__}.")
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise ArgumentError(f"{name} is {path!r}, which is not a path. Give one, such as 'my-tokenizer'.")
    return Path(os.path.expanduser(path))


def _unwritable(path: Path, error: OSError) -> ArgumentError:
    return ArgumentError(f"Cannot save to {str(path)!r}: {error.strerror or error}. Choose another place.")


def _json(document: Json) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def _settings(spec: Spec) -> Json:
    specials, frame = {token.text for token in spec.added if token.special}, spec.frame
    # A template sees the stated roles, so to state another, such as bos_token, could change what it renders.
    roles = spec.roles if spec.chat_templates and spec.roles else resolve_roles(spec)
    settings: Json = {
        # A model's own class would rebuild the pipeline, and may get it wrong.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": text for role, text in sorted(roles.items()) if text in specials},
        "model_input_names": ["input_ids", *["token_type_ids"] * frame.has_type_ids, "attention_mask"],
        "padding_side": frame.padding_side,
        "truncation_side": frame.truncation_side,
        "clean_up_tokenization_spaces": False,
    }
    if frame.max_length is not None:
        settings["model_max_length"] = frame.max_length
    if others := {role: text for role, text in sorted(roles.items()) if text not in specials}:
        settings["tokmill_roles"] = others
    if templates := spec.chat_templates:
        named = [{"name": name, "template": text} for name, text in templates.items()]
        settings["chat_template"] = templates["default"] if templates.keys() == {"default"} else named
    # With this setting, readers ignore any older special_tokens_map.json and added_tokens.json in the folder.
    return settings | {"added_tokens_decoder": {token.id: write_token(token) for token in in_order(spec.added)}}


def tokenizer_json(spec: Spec) -> bytes:
    """The same bytes for the same `Spec`."""
    plain = portable(spec)
    normalizer = write_stage("normalizer", plain.normalizers)
    pre_tokenizer = write_stage("pre_tokenizer", plain.splitters)
    decoder = None if plain.decoders is None else write_stage("decoder", plain.decoders) or sequence("decoder", [])
    model = _model(plain.model)
    if field := exact.describe(spec, [normalizer, pre_tokenizer, decoder], model.get("merges")):
        model["tokmill"] = field
    return _json(
        {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [{"id": token.id} | write_token(token) for token in in_order(spec.added)],
            "normalizer": normalizer,
            "pre_tokenizer": pre_tokenizer,
            "post_processor": write_frame(spec.frame, spec.tokens()),
            "decoder": decoder,
            "model": model,
        }
    )


def _model(model: Model) -> Json:
    if isinstance(model, Unigram):
        pieces = [(piece, msgspec.Raw(write_score(score))) for piece, score in model.pieces]
        return {"type": "Unigram", "unk_id": model.unk_id, "vocab": pieces, "byte_fallback": model.byte_fallback}
    vocab = dict(sorted(model.vocab.items(), key=lambda entry: entry[1]))
    if isinstance(model, BPE):
        return {
            "type": "BPE",
            "dropout": None,
            "unk_token": model.unk,
            "continuing_subword_prefix": model.prefix or None,
            "end_of_word_suffix": model.suffix or None,
            "fuse_unk": model.fuse_unk,
            "byte_fallback": model.byte_fallback,
            "ignore_merges": model.ignore_merges,
            "vocab": vocab,
            "merges": model.merges,
        }
    if isinstance(model, WordPiece):
        return {
            "type": "WordPiece",
            "unk_token": model.unk,
            "continuing_subword_prefix": model.prefix,
            "max_input_chars_per_word": model.max_word_length,
            "vocab": vocab,
        }
    return {"type": "WordLevel", "vocab": vocab, "unk_token": _NO_UNKNOWN if model.unk is None else model.unk}


def save_ranks(spec: Spec, path: str | os.PathLike[str]) -> None:
    target = _path(path, "path")
    if os.path.isdir(target):
        raise ArgumentError(f"{str(target)!r} is a folder. Give a file, such as {str(target / 'my.tiktoken')!r}.")
    lines = [b"%b %d\n" % (b64encode(token) or b"=", rank) for token, rank in ranks_of(spec).items()]
    try:
        write_files({target: b"".join(lines)})
    except OSError as error:
        raise _unwritable(target, error) from error


def ranks_of(spec: Spec) -> dict[bytes, int]:
    """The ordinary tokens in id order, if tiktoken merges with them as the model does."""
    model = spec.model
    if not isinstance(model, BPE) or not spec.is_byte_level or model.prefix or model.suffix or model.scores:
        raise ArgumentError("Only a byte-level BPE vocabulary can be written as ranks. Use save().")
    made = {left + right for left, right in model.merges or ()}
    markers = frozenset(token.text for token in spec.added if len(token.text) > 1 and token.text not in made)
    tokens = sorted(model.vocab.keys() - markers, key=model.vocab.__getitem__)
    if model.merges is not None:
        _require_same_merges(model, tokens, markers)
    ranks = {data: model.vocab[token] for token in tokens if (data := unspell(token)) is not None}
    if len(ranks) < len(tokens):
        raise _not_ranks(next(token for token in tokens if unspell(token) is None))
    return ranks


def _require_same_merges(model: BPE, tokens: list[str], markers: frozenset[str]) -> None:
    implied = implied_merges(model, markers)
    wanted = set(implied)
    stated = [pair for pair in model.merges or () if pair in wanted]
    for number, pair in enumerate(implied):
        if stated[number : number + 1] != [pair]:
            raise _not_ranks("".join(pair))
    if not model.ignore_merges:  # tiktoken takes a whole piece from the vocabulary, even one that no merge makes
        made = {left + right for left, right in implied}
        if unmade := [token for token in tokens if len(token) > 1 and token not in made]:
            raise _not_ranks(unmade[0])


def _not_ranks(token: str) -> ArgumentError:
    return ArgumentError(
        f"As ranks this vocabulary would give other ids, since its merges and its ids disagree on {quoted(token)}. "
        "Use save()."
    )
