"""Runs normalizers alone, ours and the references', and draws the normalizers and texts that try them hardest."""

import functools
import itertools

import pytest

from tokmill import engine, spec
from tokmill.engine.tables.normalizers import build_normalizer

tokenizers = pytest.importorskip("tokenizers")
sentencepiece = pytest.importorskip("sentencepiece")
protos = pytest.importorskip("sentencepiece.sentencepiece_model_pb2")

HEAD, TAIL = 1, 2
FORMS = [spec.UnicodeForm(form) for form in ("NFC", "NFD", "NFKC", "NFKD")]
BERTS = [spec.BertNormalizer(*flags) for flags in itertools.product([True, False], repeat=4)]
MAPS = [spec.BertNormalizer(), spec.Lowercase(), spec.StripAccents(), spec.Nmt(), spec.ByteLevelNormalizer()]
ENDS = [spec.Strip(), spec.Strip(left=False), spec.Strip(right=False), spec.Prepend("▁"), spec.Prepend("e ")]

KINDS_OF_CHARACTER = [
    "aAeZ<=. \t\r\n",
    " \u00a0\u2000\u3000\u0085▁\ufeff\u200b",  # spaces
    "\0\x01\x0b\x7f\u00ad\ufffd\ue000",  # dropped by one normalizer or another
    "\u0301\u0308\u0323\u0327\u0334\u0338\u0344\u0345\u0f73\u05b0",  # marks
    "\u302e\u1b44\U0001d165\U0001d16d\U0001d160\u08d4\u1b35",  # marks that BERT keeps
    "éÉǖẛİΣẞ\u212bᾂ´¨ª",
    "ﬁ½™Ａ，ｶﾞ㌀ﷺ…",  # compatibility forms
    "中\uf900\U0002f800\U00020000かが\u3099",
    "가각\u1100\u1161\u11a8\u11a7ㄱㅏ",
    "कन\u093c\u094d\u093e\u0958\u09c7\u09be\u0ddd",
    "ก\u0e33\u0e38\u0e48ا\u0653\u064e\u0600\u0d4e",
    "©\u200d\u200c\ufe0f🦉🇩🇪🏽",
]
EVERY_KIND = "".join(KINDS_OF_CHARACTER)

# Keys that overlap, span graphemes and spaces, and begin with a character that attaches to the next.
ODD_RULES = {"a": "", "ae": "  x  y ", "e.": "E", "Z ": "z", "\r": "R", "\r\n": "N", "\u0600": "#", "\u0301": "''"}
ODD_RULES |= {"©\u200d": "c", "e\u0301\u0323": "3", "<": " ", "=": "▁", "क\u0301": "k", "\u1161\u0301": "v", "™": "tm"}


def random_text(random, longest=8):
    """Drawn from a few kinds of character, so that those which act on each other often meet."""
    pool = "".join(random.choices(KINDS_OF_CHARACTER, k=3))
    return "".join(random.choices(pool, k=random.randint(0, longest)))


@functools.cache
def charsmap(name):
    """One of sentencepiece's own maps, or "odd"."""
    source = {"norm_map": list(ODD_RULES.items())} if name == "odd" else {"rule_name": name}
    serialized = sentencepiece.SentencePieceNormalizer(**source).serialized_normalizer_spec()
    return protos.NormalizerSpec.FromString(serialized).precompiled_charsmap


def precompiled():
    return [spec.Precompiled(charsmap(name)) for name in ("nmt_nfkc", "nfkc_cf", "odd")]


def sentencepiece_settings(name, protected=()):
    blob = charsmap(name) if name else b""
    flags = itertools.product([True, False], repeat=4)
    return [spec.SentencePieceNormalizer(blob, *chosen, protected) for chosen in flags]


def describe(normalizer):
    """A name for a test, short even with a character map."""
    fields = (getattr(normalizer, name) for name in normalizer.__struct_fields__)
    return "-".join([type(normalizer).__name__, *(str(len(f) if isinstance(f, bytes) else f) for f in fields)])


tables = functools.cache(build_normalizer)


def rewrite(normalizers, text, edges=HEAD | TAIL, aligned=False):
    stages = [stage for normalizer in normalizers for stage in tables(normalizer)]
    return engine.compiled("encoder").rewrite(stages, text, edges, aligned)


def normalize(normalizer, text, edges=HEAD | TAIL):
    return rewrite([normalizer], text, edges)[0]


def characters_with_offsets(normalizers, text):
    """Each new character, with the indices of the old ones from which it came."""
    result, origins = rewrite(normalizers, text, aligned=True)
    index_of = {offset: index for index, offset in enumerate(byte_offsets(text))}
    assert len(origins) == len(result.encode())
    places = (origins[offset] for offset in byte_offsets(result)[:-1])
    return [(new, (index_of[start], index_of[end])) for new, (start, end) in zip(result, places, strict=True)]


def byte_offsets(text):
    return [0, *itertools.accumulate(len(character.encode()) for character in text)]


@functools.cache
def reference(normalizer):
    theirs = tokenizers.normalizers
    if isinstance(normalizer, spec.UnicodeForm):
        return getattr(theirs, normalizer.form)()
    name = "ByteLevel" if isinstance(normalizer, spec.ByteLevelNormalizer) else type(normalizer).__name__
    return getattr(theirs, name)(*(getattr(normalizer, field) for field in normalizer.__struct_fields__))


def reference_with_offsets(normalizers, text):
    whole = tokenizers.PreTokenizedString(text)
    for normalizer in normalizers:
        whole.normalize(reference(normalizer).normalize)
    tokenizers.pre_tokenizers.FixedLength(1).pre_tokenize(whole)
    return [(character, offsets) for character, offsets, _ in whole.get_splits("original", "char")]


@functools.cache
def sentencepiece_reference(normalizer):
    model = protos.ModelProto()
    model.pieces.add(piece="<unk>", type="UNKNOWN")
    model.pieces.add(piece="word")
    for symbol in normalizer.protected:
        model.pieces.add(piece=symbol, type="USER_DEFINED")
    model.trainer_spec.treat_whitespace_as_suffix = normalizer.whitespace_as_suffix
    model.normalizer_spec.precompiled_charsmap = normalizer.charsmap
    for flag in ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"):
        setattr(model.normalizer_spec, flag, getattr(normalizer, flag))
    return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
