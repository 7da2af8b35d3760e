"""Spec -> tables: all that the compiled encoder and decoder need, and the Spec itself, serialised."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from tokmill.bytelevel import ALPHABET
from tokmill.engine import compiled
from tokmill.engine.image import make_image
from tokmill.engine.tables.added import build_added, normalized_texts
from tokmill.engine.tables.bpe import build_bpe
from tokmill.engine.tables.decoder import build_decoder
from tokmill.engine.tables.models import build_unigram, build_word_level, build_word_piece
from tokmill.engine.tables.packing import NONE
from tokmill.engine.tables.plan import FindAdded, Match, Plan, plan
from tokmill.engine.tables.proof import prove
from tokmill.engine.tables.seeds import build_seeds
from tokmill.engine.tables.stages import build_stages, edges_that_matter, needs_origins
from tokmill.engine.tables.validation import check_spec
from tokmill.errors import VocabularyError
from tokmill.roles import resolve_roles
from tokmill.spec import BPE, Spec, Unigram, WordPiece

Tables = dict[str, Any]


def read_spec(data: bytes | memoryview) -> Spec:
    return msgspec.msgpack.decode(data, type=Spec)


def _serialise(spec: Spec) -> bytes:
    try:
        return msgspec.msgpack.encode(spec)
    except (UnicodeEncodeError, OverflowError) as error:
        raise VocabularyError(f"This tokenizer holds a broken character or number ({error}). Remove it.") from None


def _matchable(spec: Spec, vocab: dict[str, int], byte_level: bool) -> dict[bytes, int]:
    """The tokens that text can match, by the bytes that the model sees."""
    if byte_level:
        ids = compiled("builder").unspell_all(vocab, ALPHABET)
    else:
        ids = dict(zip(map(str.encode, vocab), vocab.values(), strict=True))
    for key in (b"", *(token.encode() for token in getattr(spec.model, "inert", ()))):
        ids.pop(key, None)
    return ids


def _model(spec: Spec, vocab: dict[str, int], ids: dict[bytes, int], size: int, byte_level: bool) -> Tables:
    model, made, may_lack = spec.model, None, True
    if isinstance(model, BPE):
        tables, made = build_bpe(model, ids, size, byte_level)
        has_all_bytes = byte_level and all(bytes([byte]) in ids for byte in range(256))
        may_lack = not has_all_bytes and not tables["drops_unknown"]
    elif isinstance(model, Unigram):
        tables = build_unigram(model, vocab, ids)
    elif isinstance(model, WordPiece):
        tables = build_word_piece(model, ids)
    else:
        tables = build_word_level(model, ids)
    guarded = {token.id for token in spec.added} - {tables["unknown"]}
    guarded.intersection_update(vocab.values() if made is None else made)
    is_guarded = bool(guarded) or (may_lack and tables["unknown"] == NONE)
    marks = bytearray(size + 1 if is_guarded else 0)
    for id in guarded:
        marks[id] = 1
    return {"kind": type(model).__name__, "model": tables, "is_guarded": is_guarded, "guarded": marks}


def _pipeline(spec: Spec, planned: Plan, fast: bool) -> Tables:
    steps = planned.steps
    late = steps.index(FindAdded()) if FindAdded() in steps else 0
    outer, safe = prove(spec, planned, compiled("encoder").cut_rules()) if fast else (0, [])
    if not any(safe):
        outer = len(steps) if late and needs_origins(steps) else late
    stages = [build_stages(step) for step in steps]
    return {
        "stages": [stage for group in stages for stage in group],
        "outer": sum(map(len, stages[:outer])),
        "late_at": sum(map(len, stages[:late])),
        "outer_needs_origins": needs_origins(steps[:outer]),
        "rules": sum(is_safe << number for number, is_safe in enumerate(safe)),
        "edges": edges_that_matter(steps[outer:]),
        "remembers_runs": isinstance(spec.model, BPE) or not any(safe),
    }


def _lengths(spec: Spec, planned: Plan, ids: dict[bytes, int], tables: Tables) -> Tables:
    """Where each token is a stretch of the raw text, spans follow from the tokens' lengths."""
    only_splits = planned.byte_level and all(isinstance(step, Match) for step in planned.steps)
    if not only_splits or tables["strips"] or tables["is_guarded"] or tables["model"]["unknown"] != NONE:
        return {}
    lengths = memoryview(compiled("builder").token_lengths(ids, tables["size"])).cast("I")
    for token in spec.added:
        lengths[token.id] = len(token.text.encode())
    return {"lengths": lengths}


@contextmanager
def collector_paused() -> Iterator[None]:
    """A vocabulary is a great many new objects with no cycles, which the collector would visit again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def build_tables(spec: Spec, fast: bool = True, seeded: bool = False) -> Tables:
    """Without `fast`, no cut rule is on, and the exact path runs alone. Seeds pay only for tables that are cached."""
    serialised, vocab = _serialise(spec), spec.model.vocab
    check_spec(spec, vocab)
    tokens, planned, normalized = spec.tokens(), plan(spec), normalized_texts(spec)
    ids = _matchable(spec, vocab, planned.byte_level)
    tables: Tables = {"spec": serialised, "size": len(tokens), "frame": msgspec.to_builtins(spec.frame)}
    tables |= build_added(sorted({token.text: token for token in spec.added}.values(), key=lambda t: t.id), normalized)
    tables |= _pipeline(spec, planned, fast) | _model(spec, vocab, ids, len(tokens), planned.byte_level)
    tables |= _lengths(spec, planned, ids, tables)
    role_ids = {role: tables["added"].get(token, vocab.get(token)) for role, token in resolve_roles(spec).items()}
    tables["role_ids"] = {role: id for role, id in role_ids.items() if id is not None}
    tables["roles"] = {role: tokens[id] for role, id in tables["role_ids"].items()}
    tables["secret"] = int.from_bytes(os.urandom(8)) | 1
    tables["seeds"] = build_seeds(spec, ids, planned.byte_level, tables) if seeded else [b"", b""]
    tables["decoder"] = build_decoder(spec, tokens, normalized)
    return make_image(tables)
