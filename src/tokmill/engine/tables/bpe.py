"""The tables of a BPE model.

`units` and `pairs` define it. The rest are short cuts, each made only where it provably gives the same ids:

- `joins` cut a piece into runs between two characters that no token holds side by side.
- `point_symbols` start a character as one symbol. In a byte-level vocabulary that needs its bytes to merge into one
  token at ranks below that of any merge which uses the token.
- `byte_symbols` and `ascii_merges` spell everything else. NONE in them sends a run the slow way.
- `wholes` are the tokens that `ignore_merges` takes and merging would not make.
"""

from array import array
from operator import lt
from typing import Any

from tokmill.engine import compiled
from tokmill.engine.tables.packing import NONE, byte_tokens, words
from tokmill.engine.tables.trie import build_search_trie, build_trie
from tokmill.errors import LimitError, UnsupportedError, VocabularyError
from tokmill.spec import BPE, MAX_IDS

Tables = dict[str, Any]
Merges = dict[int, int]
_LONGEST_AFFIX = 64


def _listed_merges(model: BPE, tables: Tables) -> Merges:
    """Numbers the merges by their products if those are in order, which spares two lookups for each."""
    vocab, skip, merges = model.vocab, len(model.prefix), model.merges or []
    if len(merges) > MAX_IDS:
        raise LimitError(f"This vocabulary has {len(merges):,} merges, and the limit is {MAX_IDS:,}.")
    try:
        pairs, products = compiled("builder").number_merges(merges, vocab, skip)
    except KeyError as error:
        raise VocabularyError(
            f"A merge needs the token {error.args[0]!r}, which is not in the vocabulary. "
            "Check that the merges and the vocabulary come from the same tokenizer."
        ) from None
    if all(map(lt, products, products[1:])):
        return dict(zip(pairs, products, strict=True))
    tables |= {"ranks": words([NONE, *range(len(merges))]), "products": words(products)}
    return dict(zip(pairs, range(len(merges)), strict=True))


def _rank_by_score(scores: list[float], size: int) -> Tables:
    scores = scores + [0.0] * (size - len(scores))
    ranks = {score: rank for rank, score in enumerate(sorted(set(scores), reverse=True))}
    return {"ranks": words([NONE, *map(ranks.__getitem__, scores)]), "products": words(range(len(scores)))}


def _add_merges(model: BPE, ids: dict[bytes, int], size: int, tables: Tables) -> tuple[Any, list[bytes]]:
    """Returns the native table of pairs and, with `ignore_merges`, the tokens that merging may not make."""
    if model.merges is not None:
        merges = _listed_merges(model, tables)
        pairs = compiled("builder").PairTable(tables, len(merges))
        pairs.add(merges)
        has_affix = model.prefix or model.suffix
        whole = ids if model.ignore_merges else {}
        return pairs, [token for token, id in whole.items() if has_affix or pairs.peak(token, id) is None]
    if model.prefix or model.suffix:
        raise UnsupportedError("A BPE model with a prefix or suffix needs a list of merges.")
    if model.scores is not None:
        tables |= _rank_by_score(model.scores, size)
    pairs = compiled("builder").PairTable(tables, len(ids))
    atoms = {atom.encode() for atom in model.atoms}
    unmade, unspelled = pairs.derive({token: id for token, id in ids.items() if token not in atoms} if atoms else ids)
    if unspelled and not tables["byte_level"]:
        raise UnsupportedError(
            f"The piece {unspelled[0].decode()!r} has a character that is not a piece itself, which tokmill does not "
            "support. Add that character to the model."
        )
    return pairs, unmade if model.ignore_merges else []


def _spelling(model: BPE, ids: dict[bytes, int], pairs: Any, first_ranks: Any, tables: Tables) -> Tables:
    fallback = byte_tokens(model.vocab, model.byte_fallback)
    by_byte = [ids.get(bytes([byte]), fallback[byte]) for byte in range(256)]
    by_point = array("I", [NONE]) * 0x10000
    for token, id in compiled("builder").single_characters(ids).items():
        peak = pairs.peak(token, id) if tables["byte_level"] and len(token) > 1 else -1
        if len(token) < 4 and peak is not None and peak < first_ranks[id]:
            by_point[ord(token.decode())] = id
    for atom in model.atoms:
        by_byte[atom.encode()[0]] = NONE
        if ord(atom[0]) < len(by_point):
            by_point[ord(atom[0])] = NONE
    quick = {} if model.prefix or model.suffix else {"point_symbols": by_point.tobytes()}
    return {
        "byte_tokens": words(fallback),
        "byte_symbols": words(by_byte),
        "ascii_merges": pairs.square(by_byte[:128]),
    } | quick


def _joins(model: BPE, ids: dict[bytes, int], first_ranks: Any, tables: Tables) -> Tables:
    """An unknown unit must not let its neighbours meet, by vanishing or fusing, nor merge with them."""
    bits = 21 if len(ids) > 60_000 else 19
    whole, loose = bytearray(1 << bits - 3), bytearray(1 << 13)
    compiled("builder").mark_joins(list(ids), whole, 64 - bits, loose)
    if tables["byte_level"]:
        missing = [byte for byte in range(256) if bytes([byte]) not in ids]
        is_safe = not any(0x80 <= byte < 0xC0 for byte in missing)
        missing = missing if is_safe else []
        for bit in (pair for gone in missing for byte in range(256) for pair in (gone << 8 | byte, byte << 8 | gone)):
            loose[bit >> 3] |= 1 << (bit & 7)
    elif model.byte_fallback:
        is_safe = all(id != NONE and first_ranks[id] == NONE for id in byte_tokens(model.vocab, True))
    else:
        is_lone = tables["unknown"] == NONE or first_ranks[tables["unknown"]] == NONE
        is_safe = is_lone and not tables["drops_unknown"] and not model.fuse_unk
    safe = {"joins": whole} if is_safe and not model.prefix and not model.suffix else {}
    return {"join_shift": 64 - bits, "loose_joins": loose} | safe


def build_bpe(model: BPE, ids: dict[bytes, int], size: int, byte_level: bool) -> tuple[Tables, set[int]]:
    """Also returns the ids that the model can make."""
    prefix, suffix = model.prefix.encode(), model.suffix.encode()
    if len(prefix + suffix) > _LONGEST_AFFIX:
        raise LimitError(f"A BPE model's prefix and suffix have over {_LONGEST_AFFIX} bytes. Shorten them.")
    longest = (1 if byte_level else 4) + len(prefix + suffix)
    units = {token: id for token, id in ids.items() if len(token) <= longest}
    tables = {
        "byte_level": byte_level,
        "units": build_trie(units),
        "prefix": prefix,
        "suffix": suffix,
        "growth": 1 + len(prefix + suffix),
        "unknown": NONE if model.unk is None else model.vocab.get(model.unk, NONE),
        "drops_unknown": model.unk is None and model.merges is not None,
        "fuses_unknown": model.fuse_unk,
    }
    pairs, wholes = _add_merges(model, ids, size, tables)
    pairs.finish()
    first_ranks, made = pairs.survey(size)
    tables |= _spelling(model, ids, pairs, first_ranks, tables) | _joins(model, ids, first_ranks, tables)
    if wholes:
        tables["wholes"] = build_trie({token: ids[token] for token in wholes})
    if model.atoms:
        tables["atoms"] = build_search_trie({atom.encode(): model.vocab[atom] for atom in model.atoms})
    others = [*map(ids.__getitem__, wholes), *map(model.vocab.__getitem__, model.atoms)]
    return tables, {*made, *units.values(), *others, *byte_tokens(model.vocab, model.byte_fallback)}
