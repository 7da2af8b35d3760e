"""Every real vocabulary gives its reference library's ids, and decodes them to the same text."""

import hard_texts
import outside
import pytest
from references import (
    VOCABULARIES,
    control_ids,
    first_difference,
    ours,
    prepare_tiktoken_cache,
    reference,
    tiktoken_encoding,
)

import tokmill

SUITES = {
    **{name: lambda name=name: outside.sample(name, 40, 1500) for name in ("prose", "code", "multi", "chat")},
    "llama.cpp": lambda: [text for text, _ in hard_texts.llama_cpp_cases("gpt-2")],
    "normalization": lambda: hard_texts.normalization_inputs()[::12],
    "runs": hard_texts.runs,
    "random": lambda: hard_texts.random_texts(1000),
    "code points": lambda: [
        text
        for offset, context in enumerate(hard_texts.CONTEXTS)
        for text in hard_texts.in_context(context, [*range(0x250), *hard_texts.CODE_POINTS[offset:0x20000:101]])
    ],
}
JTOKKIT = {"r50k": "r50k_base", "p50k": "p50k_base", "cl100k": "cl100k_base", "o200k": "o200k_base"}
LLAMA_CPP = {"gpt2": "gpt-2", "gpt2-hub": "gpt-2", "llama2": "llama-spm", "llama3": "llama-bpe", "qwen": "qwen2"}
LLAMA_CPP |= {"bert": "bert-bge", "roberta": "roberta-bpe"}


def suites_of(name):
    """The outside suites that state this vocabulary's ids."""
    cases = hard_texts.jtokkit_cases(JTOKKIT[name]) if name in JTOKKIT else []
    return cases + (hard_texts.llama_cpp_cases(LLAMA_CPP[name]) if name in LLAMA_CPP else [])


@pytest.fixture(scope="module", params=VOCABULARIES)
def name(request):
    """One vocabulary's tests run together, so that it is loaded once."""
    return request.param


@pytest.mark.parametrize("suite", SUITES)
def test_ids_and_decoded_text_are_the_references(name, suite):
    tokenizer, theirs, controls, texts = ours(name), reference(name), control_ids(name), SUITES[suite]()
    batch = tokenizer.encode_batch(texts, special="text").tolist()
    for text, ids in zip(texts, batch, strict=True):
        assert controls.isdisjoint(ids)
        assert tokenizer.encode(text, special="text") == ids
        if controls.isdisjoint(wanted := theirs.encode(text)):
            assert (ids, tokenizer.decode(ids)) == (wanted, theirs.decode(wanted)), first_difference(name, text)


def test_the_ids_of_outside_suites_come_out(name):
    tokenizer = ours(name)
    if not (cases := suites_of(name)):
        cases = [(text, reference(name).encode(text)) for text, _ in hard_texts.jtokkit_cases("cl100k_base")]
    assert [(text, tokenizer.encode(text, special="text")) for text, _ in cases] == cases


def test_any_ids_decode_as_in_the_reference(name):
    tokenizer, theirs = ours(name), reference(name)
    ordinary = sorted(set(tokenizer.vocab.values()) - set(tokenizer.specials.values()))
    for start in range(0, 400, 2):
        ids = [*ordinary[start : start + 3], *ordinary[start :: len(ordinary) // 5], ordinary[start // 2]]
        assert tokenizer.decode(ids) == theirs.decode(ids), ids


def test_text_around_a_special_token_gets_the_references_ids(name):
    tokenizer, theirs = ours(name), reference(name)
    specials = dict(list(tokenizer.specials.items())[:6] + list(tokenizer.specials.items())[-2:])
    for special, id in specials.items():
        for before, after in [
            ("", "Hello"),
            ("", " Hello"),
            ("Hi ", " there"),
            ("tea?", "In"),
            ("a\n", "\n b"),
            ("", ""),
        ]:
            text = before + special + after
            if VOCABULARIES[name].library == "tokenizers":
                theirs.engine.encode_special_tokens = False
                wanted = theirs.encode(text)
                theirs.engine.encode_special_tokens = True
            else:
                wanted = [*theirs.encode(before), id, *theirs.encode(after)]
            assert tokenizer.encode(text, special="parse") == wanted, text


@pytest.mark.parametrize(
    "known", ["gpt2", "r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony"]
)
def test_a_known_name_has_tiktokens_ids_and_specials(known, tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(prepare_tiktoken_cache(tmp_path)))
    tokenizer, encoding = tokmill.load(known), tiktoken_encoding(known)
    specials = {text: encoding.encode_single_token(text) for text in encoding.special_tokens_set}
    specials.pop("<|reserved_200018|>", None)  # a second spelling of <|endofprompt|>
    assert (len(tokenizer), dict(tokenizer.specials)) == (encoding.n_vocab, specials)
    for text in hard_texts.random_texts(200, more=sorted(specials)[:20]):
        assert tokenizer.encode(text, special="parse") == encoding.encode(text, allowed_special="all")
    if known == "p50k_edit":
        cases = hard_texts.jtokkit_cases(known)
        assert [(text, tokenizer.encode(text, special="text")) for text, _ in cases] == cases
