"""Random pipelines of all the components of a tokenizer.json give what tokenizers gives."""

import json
import random

import pytest
from normalizing import tokenizers
from random_pipelines import draw_pipeline

import tokmill
from tokmill.errors import TokenError

PIPELINES_IN_A_TEST = 50


def is_panic(error):
    """The class of a panic in Rust cannot be imported."""
    return type(error).__name__ == "PanicException"


class Comparison:
    """One pipeline in both libraries."""

    def __init__(self, pipeline, folder):
        path = folder / "tokenizer.json"
        path.write_text(json.dumps(pipeline))
        self.model, self.added = pipeline["model"], {token["id"]: token for token in pipeline["added_tokens"]}
        self.decodes_bytes = '"ByteLevel"' in json.dumps(pipeline["decoder"])
        self.theirs = tokenizers.Tokenizer.from_file(str(path))
        self.ours = tokmill.load(path, special="parse") if self.is_well_defined() else None

    def is_well_defined(self):
        """With an added token that normalizes to nothing, or two that normalize alike, tokenizers is erratic."""
        normalize = self.theirs.normalizer.normalize_str if self.theirs.normalizer else str
        spellings = [normalize(token["content"]) for token in self.added.values() if token["normalized"]]
        return all(spellings) and len(set(spellings)) == len(spellings)

    def reference(self, text, special="parse"):
        self.theirs.encode_special_tokens = special == "text"
        return self.theirs.encode(text, add_special_tokens=False)

    def has_true_offsets(self, encoding):
        """tokenizers loses count where BPE drops a character, and where byte tokens stand for more than one."""
        model = self.model
        if model["type"] == "BPE" and model["unk_token"] is None:
            return False
        affixed = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
        is_exact = model["type"] == "BPE" and not affixed and "<unk>" not in encoding.tokens
        return is_exact or not any(token.startswith("<0x") for token in encoding.tokens)

    def is_garbled(self, number, skip_special):
        """tokenizers garbles an added token that is not ASCII, and fails to skip one that it has normalized."""
        token = self.added.get(number)
        if token is None:
            return False
        is_ascii = (token["content"] + self.theirs.id_to_token(number)).isascii()
        return (self.decodes_bytes and not is_ascii) or (skip_special and token["special"] and token["normalized"])

    def results(self, text):
        """(what is compared, ours, theirs), for as long as tokenizers does not panic."""
        try:
            yield from self._results(text)
        except BaseException as error:
            if not is_panic(error):
                raise

    def _results(self, text):
        try:
            encoding = self.reference(text)
        except Exception:
            if self.model["type"] != "Unigram":  # which also fails on an unknown token that it would not have used
                with pytest.raises(TokenError):
                    self.ours.encode(text)
            return
        yield "ids", self.ours.encode(text), encoding.ids
        yield "batch", self.ours.encode_batch([text, text]).tolist(), [encoding.ids] * 2
        spans = self.ours.spans(text, words=True)
        yield "words", [(span[0], span[3]) for span in spans], list(zip(encoding.ids, encoding.word_ids, strict=True))
        if self.has_true_offsets(encoding):
            yield "spans", [span[1:3] for span in spans], encoding.offsets
            yield "plain spans", [span[1:] for span in self.ours.spans(text)], encoding.offsets
        for skip in (False, True):
            ids = [number for number in encoding.ids if not self.is_garbled(number, skip)]
            yield "decoded", self.ours.decode(ids, skip_special=skip), self.theirs.decode(ids, skip_special_tokens=skip)
        yield from self._results_as_text(text)

    def _results_as_text(self, text):
        """Where the model itself can make a special token, we differ on purpose."""
        if all(number >= len(self.model["vocab"]) for number in self.ours.specials.values()):
            try:
                expected = self.reference(text, "text").ids
            except Exception:
                return
            yield "ids as text", self.ours.encode(text, special="text"), expected


def compare(seeds, folder):
    compared = 0
    for seed in seeds:
        pipeline, texts = draw_pipeline(random.Random(seed))
        comparison = Comparison(pipeline, folder)
        for text in texts if comparison.ours else ():
            for what, ours, theirs in comparison.results(text):
                assert ours == theirs, f"{what} of {text!a} with seed {seed}"
                compared += what == "ids"
    assert compared > 12 * len(seeds)


@pytest.mark.parametrize("part", [*range(5), *(pytest.param(part, marks=pytest.mark.long) for part in range(5, 100))])
def test_random_pipelines_give_the_same_ids_spans_words_and_text(part, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKMILL_CACHE", str(tmp_path))
    compare(range(part * PIPELINES_IN_A_TEST, (part + 1) * PIPELINES_IN_A_TEST), tmp_path)
