"""A cut rule is on wherever it is needed, and never changes an id."""

import itertools
import random

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from outside import sample
from random_patterns import random_pattern
from references import VOCABULARIES, ours

from tokmill import Tokenizer
from tokmill import spec as parts
from tokmill.bytelevel import ALPHABET
from tokmill.engine import compiled
from tokmill.engine.tables.build import build_tables
from tokmill.engine.tables.plan import plan
from tokmill.engine.tables.proof import prove
from tokmill.errors import LoadError, TokenError
from tokmill.pattern import NAMED
from tokmill.spec import BPE, AddedToken, Pattern, Spec, Split, Unigram, WordPiece

RULES = compiled("encoder").cut_rules()
FRAGMENTS = [
    *"aaabbsAK11    \n\n\r\t''-..,/_((ELl’—\0\x01▁é²中ｶﾞ\u0301\u0338\xa0\x85\u3000\u200b\u0600",
    "  ",
    "ab",
    "'s",
    "<s>",
]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
BEHAVIORS = ["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"]
SPACE_TO_SIGN = parts.Replace(Pattern(" ", "literal"), "▁")


def numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


# Its ids show where each piece starts.
LETTERS = [*map(chr, range(0x180)), *"’—▁中ｶﾞカガ\u3099\u0301\u0338\u3000\u200b\u0600"]
TELLTALE = WordPiece(numbered(["[UNK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]))


def random_texts(chance, count):
    return ["".join(chance.choices(FRAGMENTS, k=chance.randint(1, 14))) for _ in range(count)]


def cuts(spec, around):
    """Whether the raw text is cut before the last two of these three or four bytes."""
    outer, safe = prove(spec, plan(spec), RULES)
    applies = (
        all(byte in members for byte, members in zip(around.rjust(4, b"\0"), rule, strict=True)) for rule in RULES
    )
    return outer == 0 and any(itertools.compress(applies, safe))


def assert_paths_agree(fast, exact, texts):
    def ids(tokenizer, text):
        try:
            return tokenizer.encode(text, special="parse")
        except TokenError as error:
            return type(error), error.token

    for text in texts:
        assert ids(fast, text) == ids(exact, text), (text, fast.spec.normalizers, fast.spec.splitters)


def test_no_cut_takes_away_the_earlier_byte_that_another_counts_on():
    looking_back = [(earlier, before) for earlier, before, _, _ in RULES if 0 not in earlier]
    assert looking_back
    for (earlier, before), (_, left, right, _) in itertools.product(looking_back, RULES):
        assert not (earlier & left and before & right)


@pytest.mark.parametrize("source", ["a $", "a\t$"])
def test_a_rule_does_not_see_the_byte_after_the_end(source):
    spec = Spec(TELLTALE, (), (Split(Pattern(rf"{source}|[\s\S]", "tiktoken"), "isolated"),))
    text = source.removesuffix("$")
    assert cuts(spec, f"{text}a".encode())
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), [f"{text}a", text])


@pytest.mark.parametrize("name", NAMED)
def test_every_short_text_of_marks_and_letters_has_the_ids_of_the_exact_path(name):
    spec = Spec(TELLTALE, (), (Split(NAMED[name], "isolated"),))
    texts = map("".join, itertools.product(" \n/('lLS1’", repeat=4 + (name == "o200k")))
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), texts)


# Real vocabularies


def real(*names):
    return [name if name in names else pytest.param(name, marks=pytest.mark.long) for name in VOCABULARIES]


@pytest.mark.parametrize("name", real("gpt2", "llama2", "deepseek", "bert", "t5"))
def test_a_real_vocabulary_is_cut_at_spaces_and_gives_the_ids_of_the_exact_path(name):
    fast = ours(name)
    has_no_splitter = isinstance(fast.spec.model, Unigram) and not fast.spec.splitters
    assert cuts(fast.spec, b"a b") != has_no_splitter
    texts = [*random_texts(random.Random(0), 5000), *sample("code", 20), *sample("multi", 40)]
    assert_paths_agree(fast, Tokenizer(build_tables(fast.spec, fast=False)), texts)


@pytest.mark.parametrize("normalizers", [(), (parts.UnicodeForm("NFC"),)], ids=["plain", "NFC"])
@pytest.mark.parametrize("name", NAMED)
def test_a_named_pattern_is_cut_at_spaces_and_word_ends(name, normalizers):
    spec = Spec(TELLTALE, normalizers, (Split(NAMED[name], "removed", invert=True),))
    assert cuts(spec, b"a b")
    assert cuts(spec, b"  b")
    assert cuts(spec, b"a, ")
    assert cuts(spec, b" (a.")
    assert normalizers or cuts(spec, b"a\xe2\x80")
    assert not cuts(spec, b"   ")
    assert not cuts(spec, b"a's")
    texts = random_texts(random.Random(0), 3000)
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), texts)


def test_indentation_is_cut_before_a_word_but_not_before_a_digit_that_is_split_off_first():
    spec = Spec(TELLTALE, (), (parts.Digits(individual=True), Split(NAMED["gpt2"], "isolated")))
    assert cuts(spec, b"  b")
    assert not cuts(spec, b"  1")
    texts = random_texts(random.Random(0), 3000)
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), texts)


@pytest.mark.parametrize(
    ("normalizers", "splitters"),
    [((parts.Prepend("▁"), SPACE_TO_SIGN), ()), ((), (parts.Metaspace("▁", "first", split=False),))],
    ids=["prepend", "metaspace"],
)
def test_llama_2_is_cut_at_spaces_as_a_tokenizer_json_too(normalizers, splitters):
    vocab = ours("llama2").spec.model.vocab
    halves = ((token[:at], token[at:]) for token in vocab for at in range(1, len(token)))
    merges = [pair for pair in halves if pair[0] in vocab and pair[1] in vocab]
    spec = Spec(BPE(vocab, merges, unk="<unk>", fuse_unk=True, byte_fallback=True), normalizers, splitters)
    assert cuts(spec, b"a b")
    assert not cuts(spec, b"  b")
    texts = random_texts(random.Random(0), 3000)
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), texts)


# What must stay uncut


@pytest.mark.parametrize(
    ("model", "is_cut"),
    [
        (BPE(numbered("?ab "), [], unk="?"), True),
        (BPE(numbered([*"?ab ", "a "]), [("a", " ")], unk="?"), False),
        (BPE(numbered([*"?ab ", "a "]), unk="?"), False),
        (BPE(numbered([*"?ab ", "a b"]), [], unk="?", atoms=("a b",)), False),
        (BPE(numbered([*"?ab ", " a"]), [], unk="?", ignore_merges=True), False),
        (BPE(numbered("?ab"), [], unk="?", fuse_unk=True), False),
        (BPE(numbered([*"ab", "ab"]), [("a", "b")]), False),
        (BPE(numbered("?ab "), [], unk="?", suffix="</w>"), False),
        (Unigram([("?", 0.0), ("a", -1.0), (" ", -1.0)], 0), False),
        (TELLTALE, False),
    ],
    ids=["free", "merge", "token", "atom", "whole pieces", "fused", "dropped", "suffix", "unigram", "wordpiece"],
)
def test_with_no_splitter_only_a_model_that_cannot_span_a_space_is_cut(model, is_cut):
    assert cuts(Spec(model), b"a b") == is_cut


@pytest.mark.parametrize("source", [r"\S+ ?| ", r"\S+(?= )|\S| ", r"\S+(?!\s)|\S|\s", r"(?<=a) |\S+", r"a b|\S+|\s"])
def test_a_pattern_that_looks_across_a_space_is_not_cut_there(source):
    spec = Spec(TELLTALE, (), (Split(Pattern(source)),))
    assert not cuts(spec, b"a b")
    texts = map("".join, itertools.product("ab \n", repeat=5))
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), texts)


@pytest.mark.parametrize("masked", [" ", "<0x20>"])
def test_a_token_that_the_policy_masks_counts_as_unknown(masked):
    vocab = numbered(["<unk>", "a", *([" "] if masked == " " else BYTE_TOKENS)])
    model = BPE(vocab, [], unk="<unk>", fuse_unk=True, byte_fallback=masked != " ")
    tok = Tokenizer.from_spec(Spec(model, added=(AddedToken(masked, vocab[masked], True),)))
    assert tok.encode("a   a", special="text") == [vocab["a"], vocab["<unk>"], vocab["a"]]


def test_steps_that_cannot_be_cut_run_on_the_whole_text_first():
    spec = Spec(TELLTALE, (parts.Replace(Pattern("a b"), "c"), parts.Lowercase()), (parts.WhitespaceSplit(),))
    outer, safe = prove(spec, plan(spec), RULES)
    assert outer == 1
    assert any(safe)


def test_a_first_only_prefix_stays_off_text_inserted_after_a_special_token():
    inserts = parts.Replace(Pattern("k?"), "a")
    splitters = (parts.Metaspace("▁", "first"), parts.ByteLevel(use_regex=True))
    spec = Spec(TELLTALE, (inserts,), splitters, (AddedToken("<s>", len(TELLTALE.vocab)),))
    assert_paths_agree(Tokenizer(build_tables(spec)), Tokenizer(build_tables(spec, fast=False)), ["b<s>b b"])


# Random pipelines


def random_match(chance):
    simple = [r"\s+", " ", " {2,}", r"\s+$", "[a.]", r" ?\w+", r"\S+", r"\s+(?!\S)", "1{1,2}", r"\.\n*", "a b", "▁"]
    simple += [r"[^\w\n]?\w+| ?[^\s\w]+", r"\W?\w+|\W", r"\W\w+|\W\W", r"[a-z]+|[A-Z][a-z]*", r"\W\W?\w*"]
    if chance.random() < 0.2:
        return chance.choice(list(NAMED.values()))
    dialect = chance.choice(["onig", "tiktoken"])
    source = chance.choice(simple) if chance.random() < 0.5 else random_pattern(chance, dialect, hard=False, depth=0)
    return Pattern(source, dialect)


def random_normalizer(chance):
    flags = [chance.random() < 0.5 for _ in range(4)]
    choices = [
        parts.UnicodeForm(chance.choice(["NFC", "NFD", "NFKC", "NFKD"])),
        parts.BertNormalizer(*flags),
        parts.Lowercase(),
        parts.StripAccents(),
        parts.Nmt(),
        parts.ByteLevelNormalizer(),
        parts.Strip(*flags[:2]),
        parts.Prepend(chance.choice("▁ a")),
        parts.SentencePieceNormalizer(b"", *flags),
        *[parts.Replace(random_match(chance), chance.choice(["", " ", "▁", "a ", " a"]))] * 2,
        SPACE_TO_SIGN,
    ]
    return chance.choice(choices)


def random_splitter(chance):
    flags, behavior = [chance.random() < 0.5 for _ in range(2)], chance.choice(BEHAVIORS)
    choices = [
        *[Split(random_match(chance), behavior, flags[0])] * 8,
        *[parts.ByteLevel(*flags)] * 2,
        *[parts.Metaspace("▁", chance.choice(["always", "first", "never"]), flags[0])] * 3,
        parts.BertSplit(),
        parts.Whitespace(),
        parts.WhitespaceSplit(),
        parts.Punctuation(behavior),
        parts.Digits(flags[0]),
        parts.Delimiter(chance.choice(" .\n")),
        chance.choice([parts.FixedLength(3), parts.UnicodeScripts()]),
    ]
    return chance.choice(choices)


def random_bpe(chance):
    letters = [letter for letter in dict.fromkeys("".join(FRAGMENTS) + "Ġ") if chance.random() < 0.9]
    letters += ALPHABET if chance.random() < 0.3 else ""
    stand_ins = ["<unk>", *BYTE_TOKENS[: chance.choice([0, 128, 256])]]
    usable, merges = [*"aab1 .\n▁Ġ", *["<unk>"] * (chance.random() < 0.1)], []
    for _ in range(chance.randint(0, 6)):
        merges.append((chance.choice(usable), chance.choice(usable)))
        usable.append("".join(merges[-1]))
    has_merges = chance.random() < 0.6
    return BPE(
        numbered([*stand_ins, *letters, *itertools.chain(*merges), *map("".join, merges)]),
        merges if has_merges else None,
        unk=chance.choice(["<unk>", "<unk>", None]),
        fuse_unk=chance.random() < 0.5,
        byte_fallback=len(stand_ins) > 1,
        ignore_merges=chance.random() < 0.1,
        atoms=tuple(map("".join, merges[:1])) if not has_merges and chance.random() < 0.3 else (),
    )


def check_random_pipeline(chance):
    model = TELLTALE if chance.random() < 0.5 else random_bpe(chance)
    flags = (chance.random() < 0.3 for _ in range(4))
    spec = Spec(
        model,
        tuple(random_normalizer(chance) for _ in range(chance.choice([0, 0, 1, 1, 2, 3]))),
        tuple(random_splitter(chance) for _ in range(chance.choice([0, 1, 1, 2, 2, 3]))),
        (AddedToken("<s>", len(model.vocab), True, *flags),),
    )
    try:
        if not any(prove(spec, plan(spec), RULES)[1]):
            reject()
        fast, exact = (Tokenizer(build_tables(spec, fast=fast)) for fast in (True, False))
    except LoadError:
        reject()
    assert_paths_agree(fast, exact, random_texts(chance, 400))


@pytest.mark.parametrize("examples", [40, pytest.param(2000, marks=pytest.mark.long)])
def test_random_pipelines_give_the_ids_of_the_exact_path(examples):
    settings(max_examples=examples)(given(st.randoms(use_true_random=True))(check_random_pipeline))()
