"""Draws a whole tokenizer.json from all of its components, with texts and a small vocabulary that fits them."""

import base64
import json

from normalizing import KINDS_OF_CHARACTER, charsmap, tokenizers

WORDS = ["a", "b", "ab", "the", "The", "aab", "it's", "'ll", "12", "3456", "é", "čaj", "中文", "да", "🦉", "٣"]
GAPS = [
    " ",
    " ",
    " ",
    " ",
    "  ",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    " \n ",
    ".",
    ", ",
    "-",
    "_",
    "/",
    "(",
    "!?",
    "▁",
    "\u00a0",
]
ADDED = ["<s>", "</s>", "<s>>", "[MASK]", "ab", "The", "b a", "čaj", "É", "中", "  ", "\n", "12", "▁a", ".", "ﬁ"]
BEHAVIORS = ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
SCHEMES = ["always", "first", "never"]
PATTERNS = [{"String": text} for text in (" ", "a", "ab", "  ", ".", "▁", "\n", "é")]
PATTERNS += [
    {"Regex": source}
    for source in (
        *(r" {2,}", r"\s+", r"\s", r"\w+", r"\p{N}{1,3}", r"[^\s\p{L}]+", r"a|ab", r" ?\p{L}+", r"(?i)the", r"."),
        *(r"\s+(?!\S)|\s+", r"\s+$", r"^\s+", r"\A.", r"b\z", r"\bab?\b", r"(?<=a)b", r"(a)\1", r"[一-龥]+", r"a+?b"),
        r"(?i:'s|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    )
]
EMPTY_PATTERNS = [{"Regex": source} for source in (r"a*", r"\b", r"(?=\s)", r"\s*")]
YES_OR_NO = [True, False]
BYTE_LEVEL = {"add_prefix_space": YES_OR_NO, "trim_offsets": [False], "use_regex": YES_OR_NO}
METASPACE = {"replacement": ["▁", "▁", "▁", "_", " "], "prepend_scheme": SCHEMES, "split": YES_OR_NO}
REPLACE = {"pattern": PATTERNS, "content": ["", " ", "▁", "a", "b é"]}

# For each type of component, the values that each of its fields may have.
NORMALIZERS = {
    **{name: {} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")},
    "BertNormalizer": {
        **dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], YES_OR_NO),
        "strip_accents": [True, False, None],
    },
    "Strip": {"strip_left": YES_OR_NO, "strip_right": YES_OR_NO},
    "Prepend": {"prepend": ["▁", " ", "a "]},
    "Replace": REPLACE,
    "Precompiled": {
        "precompiled_charsmap": [base64.b64encode(charsmap(name)).decode() for name in ("odd", "nmt_nfkc")]
    },
}
PRE_TOKENIZERS = {
    **{name: {} for name in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts")},
    "ByteLevel": BYTE_LEVEL,
    "Metaspace": METASPACE,
    "CharDelimiterSplit": {"delimiter": [" ", "a", "▁"]},
    "Split": {"pattern": PATTERNS + EMPTY_PATTERNS, "behavior": BEHAVIORS, "invert": YES_OR_NO},
    "Punctuation": {"behavior": BEHAVIORS},
    "Digits": {"individual_digits": YES_OR_NO},
    "FixedLength": {"length": [1, 3]},
}
DECODERS = {
    "ByteLevel": BYTE_LEVEL,
    "Metaspace": METASPACE,
    "Replace": REPLACE,
    "WordPiece": {"prefix": ["##", "a"], "cleanup": YES_OR_NO},
    "BPEDecoder": {"suffix": ["</w>", "b"]},
    "CTC": {"pad_token": ["<unk>", "a"], "word_delimiter_token": ["▁", "b"], "cleanup": YES_OR_NO},
    "Strip": {"content": [" ", "a", "▁"], "start": [0, 1, 2], "stop": [0, 0, 1]},
    "ByteFallback": {},
    "Fuse": {},
}
COMMON = ["Replace", "ByteLevel", "Metaspace", "Split"]  # drawn more often, since they have the most cases


def draw_stage(chance, kinds, field):
    names = chance.choices(
        [*kinds, *(name for name in COMMON * 2 if kinds.get(name))], k=chance.choice([0, 1, 1, 2, 3])
    )
    drawn = [{"type": name} | {key: chance.choice(values) for key, values in kinds[name].items()} for name in names]
    return {"type": "Sequence", field: drawn} if drawn else None


def draw_texts(chance, added):
    rare = chance.choices("".join(chance.choices(KINDS_OF_CHARACTER, k=2)), k=4)
    parts = chance.choices(WORDS, k=8) + chance.choices(GAPS, k=6) + [" ", *rare, *added]
    sizes = [*chance.choices([1, 2, 4, 8, 8, 16, 40], k=16), chance.choice([100] * 4 + [3000])]
    return ["".join(chance.choices(parts, k=size)) for size in sizes]


def bpe_model(chance, words):
    prefix, suffix = chance.choice([("", "")] * 4 + [("##", ""), ("", "</w>"), ("##", "</w>")])
    spelled = [[word[0], *(prefix + character for character in word[1:])] for word in words]
    for symbols in spelled:
        symbols[-1] += suffix
    missing = chance.choice([0, 0, 0.15])
    tokens = [symbol for symbol in sorted({s for symbols in spelled for s in symbols}) if chance.random() >= missing]
    merges = []
    for symbols in chance.choices(spelled, k=chance.choice([0, 10, 60, 200])):
        at = chance.randrange(len(symbols))
        pair = symbols[at : at + 2]
        if len(pair) == 2 and all(symbol in tokens for symbol in pair):
            symbols[at : at + 2] = [pair[0] + pair[1].removeprefix(prefix)]
            tokens.append(symbols[at])
            merges += [] if pair in merges else [pair]
    if chance.random() < 0.2:
        chance.shuffle(merges)
    options = {key: chance.random() < 0.3 for key in ("fuse_unk", "byte_fallback", "ignore_merges")}
    tokens += ["<unk>", *chance.choices(words, k=3), *byte_tokens(chance, options["byte_fallback"])]
    options |= {"continuing_subword_prefix": prefix or None, "end_of_word_suffix": suffix or None}
    return options | {"vocab": numbered(chance, tokens), "merges": merges, "unk_token": chance.choice(["<unk>", None])}


def wordpiece_model(chance, words):
    prefix, parts = chance.choice(["##", "##", "", "▁"]), substrings(chance, words)
    tokens = ["<unk>", *(start + part for part in parts for start in ("", prefix) if chance.random() < 0.9)]
    options = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": chance.choice([100, 100, 4])}
    return options | {"vocab": numbered(chance, tokens), "unk_token": "<unk>"}


def unigram_model(chance, words):
    byte_fallback = chance.random() < 0.3
    tokens = [part for part in substrings(chance, words) if chance.random() < 0.9] + byte_tokens(chance, byte_fallback)
    score = chance.choice([lambda: -10 * chance.random(), lambda: -chance.randint(1, 4) / 10])  # the second makes ties
    vocab = [["<unk>", 0.0], *([token, score()] for token in numbered(chance, tokens) if token != "<unk>")]
    return {"vocab": vocab, "unk_id": chance.choice([0] * 7 + [None]), "byte_fallback": byte_fallback}


def word_model(chance, words):
    tokens = [word for word in words if chance.random() < 0.8] + chance.choice([["<unk>"]] * 7 + [["a"]])
    return {"vocab": numbered(chance, tokens), "unk_token": "<unk>"}


def substrings(chance, words):
    places = [(word, chance.randrange(len(word))) for word in chance.choices(words, k=60)]
    return sorted({*"".join(words), *(word[at : at + chance.randint(2, 6)] for word, at in places)})


def byte_tokens(chance, wanted):
    return [f"<0x{byte:02X}>" for byte in range(chance.choice([256, 256, 0xD0]) if wanted else 0)]


def numbered(chance, tokens):
    distinct = list(dict.fromkeys(tokens))
    chance.shuffle(distinct)
    return {token: number for number, token in enumerate(distinct)}


MODELS = [("BPE", bpe_model)] * 3 + [
    ("WordPiece", wordpiece_model),
    ("Unigram", unigram_model),
    ("WordLevel", word_model),
]


def words_of(pipeline, texts):
    """What the model would be given."""
    empty = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    stages = tokenizers.Tokenizer.from_str(json.dumps(pipeline | {"model": empty}))
    texts = [stages.normalizer.normalize_str(text) for text in texts] if stages.normalizer else texts
    if stages.pre_tokenizer:
        texts = [word for text in texts for word, _ in stages.pre_tokenizer.pre_tokenize_str(text)]
    return [text for text in texts if text] or ["a"]


def draw_pipeline(chance):
    """A tokenizer.json, as a dict, and texts for it."""
    pipeline = {
        "version": "1.0",
        "normalizer": draw_stage(chance, NORMALIZERS, "normalizers"),
        "pre_tokenizer": draw_stage(chance, PRE_TOKENIZERS, "pretokenizers"),
        "decoder": draw_stage(chance, DECODERS, "decoders"),
    }
    added = chance.sample(ADDED, chance.choice([0, 0, 1, 2, 4]))
    texts = draw_texts(chance, added)
    name, draw_model = chance.choice(MODELS)
    model = {"type": name} | draw_model(chance, words_of(pipeline, texts[:12]))
    known = [token for token, _ in model["vocab"]] if name == "Unigram" else list(model["vocab"])
    known += [text for text in added if text not in known]
    flags = ("special", "normalized", "lstrip", "rstrip", "single_word")
    entries = [
        {"id": known.index(text), "content": text} | {f: chance.random() < 0.35 for f in flags} for text in added
    ]
    return pipeline | {"model": model, "added_tokens": entries}, texts
