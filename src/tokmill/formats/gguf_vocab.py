"""The tokenizer inside a GGUF file. Where its metadata is silent, the defaults are llama.cpp's."""

from msgspec import Struct, field
from msgspec.structs import replace

from tokmill.errors import LoadError
from tokmill.formats.components import Json, unsupported
from tokmill.formats.frames import marked_frame
from tokmill.formats.gguf_header import read_entries
from tokmill.formats.gguf_splits import ADDS_BOS, BY_ARCHITECTURE, IGNORES_MERGES, SPLITTERS
from tokmill.formats.merges import merge_pairs
from tokmill.formats.parsing import AGAIN, convert
from tokmill.formats.spm import CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, pieces_spec
from tokmill.formats.tokenizer_json import read_tokenizer_json
from tokmill.formats.vocab_txt import is_uncased, wordpiece_spec
from tokmill.roles import ROLES
from tokmill.spec import (
    BPE,
    AddedToken,
    BertNormalizer,
    ByteFallback,
    ByteLevel,
    Fuse,
    Pattern,
    Replace,
    SentencePieceNormalizer,
    Spec,
    UnicodeForm,
)

_LABEL = "its GGUF metadata"
_TEMPLATE = "tokenizer.chat_template"
_ROLE_KEYS = {"unk": "unknown", "sep": "seperator", "pad": "padding"}  # the format's own spelling
_DEFAULT_IDS = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
    "bert": {"pad": 0, "unk": 100, "cls": 101, "sep": 102, "mask": 103},
}


class _Vocabulary(Struct):
    """The entries under `tokenizer.ggml.`."""

    model: str
    tokens: list[str]
    pre: str = "default"
    token_type: list[int] = []
    scores: list[float] = []
    merges: list[str] = []
    precompiled_charsmap: list[int] = []
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    add_space_prefix: bool | None = None
    remove_extra_whitespaces: bool = False
    nfc: bool = field(default=False, name="normalizer.nfc")
    lowercase: bool | None = field(default=None, name="normalizer.lowercase")
    strip_accents: bool | None = field(default=None, name="normalizer.strip_accents")


def read_gguf(data: bytes) -> Spec:
    entries = read_entries(data)
    templates = {
        key.removeprefix(_TEMPLATE).removeprefix(".") or "default": convert(value, str, _LABEL)
        for key, value in entries.items()
        if key == _TEMPLATE or key.startswith(f"{_TEMPLATE}.")
    }
    if "tokenizer.ggml.tokens" in entries:
        spec = _spec(entries)
    elif "tokenizer.huggingface.json" in entries:
        spec = read_tokenizer_json(convert(entries["tokenizer.huggingface.json"], str, _LABEL).encode())
    else:
        raise LoadError("it is a GGUF file with no tokenizer. Of a model in several files, give the first.")
    return replace(spec, chat_templates=templates)


def _spec(entries: Json) -> Spec:
    fields = {key.removeprefix("tokenizer.ggml."): value for key, value in entries.items()}
    file: _Vocabulary = convert(fields, _Vocabulary, _LABEL)
    file.token_type = file.token_type or [NORMAL] * len(file.tokens)
    if len(file.token_type) != len(file.tokens) or len(file.scores) not in (0, len(file.tokens)):
        raise LoadError(f"{_LABEL} does not have one kind and one score for each token. {AGAIN}")
    ids = _role_ids(fields, file)
    for role, number in ids.items():
        file.token_type[number] = UNKNOWN if role == "unk" or number == ids.get("unk") else CONTROL
    if file.model == "bert":
        return _wordpiece(file, ids)
    if file.pre == "default":
        file.pre = BY_ARCHITECTURE.get(str(entries.get("general.architecture")), file.pre)
    if file.model in ("llama", "t5"):
        spec = _pieces(file, ids)
    elif file.model in ("gpt2", "gemma4"):
        spec = _merges(file)
    else:
        raise unsupported("GGUF tokenizer model", file.model)
    adds_bos = file.model == "llama" or file.pre in ADDS_BOS if file.add_bos_token is None else file.add_bos_token
    adds_eos = file.model == "t5" if file.add_eos_token is None else file.add_eos_token
    return replace(
        spec,
        normalizers=(UnicodeForm("NFC"),) * file.nfc + spec.normalizers,
        frame=marked_frame(ids.get("bos") if adds_bos else None, ids.get("eos") if adds_eos else None),
        roles={role: file.tokens[number] for role, number in ids.items()},
    )


def _role_ids(fields: Json, file: _Vocabulary) -> dict[str, int]:
    """A default counts only if its token is marked as a special one. An id outside the vocabulary means none."""
    inside = range(len(file.tokens))
    defaults = _DEFAULT_IDS.get(file.model, {}).items()
    ids = {role: id for role, id in defaults if id in inside and file.token_type[id] in (CONTROL, UNKNOWN)}
    for role in ROLES:
        if (key := f"{_ROLE_KEYS.get(role, role)}_token_id") in fields:
            ids[role] = convert(fields[key], int, _LABEL)
    return {role: number for role, number in ids.items() if number in inside}


def _added(file: _Vocabulary, vocab: dict[str, int]) -> tuple[AddedToken, ...]:
    """Of two tokens that are spelled alike, `vocab` has the later."""
    return tuple(
        AddedToken(text, number, kind != USER_DEFINED)
        for number, kind in enumerate(file.token_type)
        if kind in (CONTROL, UNKNOWN, USER_DEFINED) and (text := file.tokens[number]) and vocab[text] == number
    )


def _merges(file: _Vocabulary) -> Spec:
    vocab = {text: number for number, text in enumerate(file.tokens)}
    if not file.merges:
        raise LoadError(f"{_LABEL} has a BPE vocabulary with no merges. Use the model's own tokenizer files.")
    model, added = BPE(vocab, merge_pairs(file.merges)), _added(file, vocab)
    if file.model == "gemma4":
        escape, unescape = Replace(Pattern(" ", "literal"), "▁"), Replace(Pattern("▁", "literal"), " ")
        return Spec(replace(model, byte_fallback=True), (escape,), (), added, (unescape, ByteFallback(), Fuse()))
    if file.pre not in SPLITTERS:
        raise unsupported("GGUF pre-tokenizer", file.pre)
    return Spec(
        replace(model, ignore_merges=file.pre in IGNORES_MERGES), (), SPLITTERS[file.pre], added, (ByteLevel(),)
    )


def _pieces(file: _Vocabulary, ids: dict[str, int]) -> Spec:
    if not file.scores:
        raise LoadError(f"{_LABEL} has SentencePiece tokens with no scores. Use the model's own tokenizer files.")
    present = set(file.tokens)
    for number, (text, kind) in enumerate(zip(file.tokens, file.token_type, strict=True)):
        if kind == USER_DEFINED and (escaped := text.replace(" ", "▁")) not in present:
            file.tokens[number] = escaped  # llama.cpp looks for these before it escapes spaces
        if kind == UNKNOWN and number != ids.get("unk", number):  # fillers up to the size of the embedding
            file.token_type[number] = UNUSED
    charsmap = bytes(value & 0xFF for value in file.precompiled_charsmap)
    adds_space = file.model == "llama" if file.add_space_prefix is None else file.add_space_prefix
    return pieces_spec(
        list(zip(file.tokens, file.scores, file.token_type, strict=True)),
        is_unigram=file.model == "t5",
        byte_fallback="<0x00>" in present,
        normalizer=SentencePieceNormalizer(charsmap, adds_space, file.remove_extra_whitespaces),
        roles={},
    )


def _wordpiece(file: _Vocabulary, ids: dict[str, int]) -> Spec:
    """GGUF marks the start of a word with ▁, where BERT marks the rest with ##."""
    file.tokens = [
        text[1:] if text.startswith("▁") else text if kind != NORMAL or text[:1] + text[-1:] == "[]" else f"##{text}"
        for text, kind in zip(file.tokens, file.token_type, strict=True)
    ]
    vocab = {text: number for number, text in enumerate(file.tokens)}
    lowercase = is_uncased(vocab) if file.lowercase is None else file.lowercase
    if "bos" in ids:  # llama.cpp starts a text with this one
        ids = ids | {"cls": ids["bos"]}
    roles = {role: file.tokens[number] for role, number in ids.items() if role not in ("bos", "eos")}
    spec = wordpiece_spec(vocab, BertNormalizer(strip_accents=file.strip_accents, lowercase=lowercase), roles)
    return replace(spec, added=_added(file, vocab))
