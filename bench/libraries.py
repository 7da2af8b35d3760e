"""Each library's fastest calls, behind one set of names.

A library takes a vocabulary's files (see `vocabularies.py`). The load cells time the import of this file, so it
imports nothing until it has to.
"""


class Library:
    """`encode` and `decode` are the library's own callables, so that no wrapper is timed."""

    def flat(self, texts, cores):
        return self.tokenizer.encode_batch(texts)

    def rows(self, flat):
        """The ids of each text in what `flat` gave."""
        return map(self.ids, flat)

    def ids(self, encoded):
        """The ids in what `encode` gave."""
        return getattr(encoded, "ids", encoded)

    def lists(self, texts, cores):
        return [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]


class Tokmill(Library):
    def __init__(self, files):
        import tokmill

        self.tokenizer = tokmill.load(files["source"], special="parse")
        self.encode, self.decode, self.spans = self.tokenizer.encode, self.tokenizer.decode, self.tokenizer.spans

    def rows(self, flat):
        return flat

    def lists(self, texts, cores):
        return self.tokenizer.encode_batch(texts).tolist()

    def stream(self):
        return self.tokenizer.stream().push


class Gigatoken(Library):
    def __init__(self, files):
        import gigatoken

        if files.get("gigatoken_pattern"):
            self.tokenizer = gigatoken.Tokenizer.from_tiktoken(files["ranks"], files["gigatoken_pattern"]).backend
        else:
            self.tokenizer = gigatoken.Tokenizer(files["json"]).backend
        self.encode = self.tokenizer.encode

    def flat(self, texts, cores):
        return self.tokenizer.encode_batch(texts, parallel=cores > 1)

    def rows(self, flat):
        return slices(flat.layout.content.data, flat.layout.offsets.data)

    def lists(self, texts, cores):
        return self.tokenizer.encode_batch_list(texts, parallel=cores > 1)

    def decode(self, ids):
        return self.tokenizer.decode(ids).decode("utf-8", "replace")


class Fastokens(Library):
    def __init__(self, files):
        from fastokens import _native

        self.use(_native, _native.Tokenizer.from_file(files["json"]))

    def use(self, module, tokenizer):
        self.module, self.tokenizer, self.encode, self.decode = module, tokenizer, tokenizer.encode, tokenizer.decode

    def flat(self, texts, cores):
        return self.tokenizer.encode_batch_flat(texts)

    def rows(self, flat):
        return slices(memoryview(flat[0]).cast("I"), memoryview(flat[1]).cast("Q"))

    def stream(self):
        from functools import partial

        return partial(self.module.DecodeStream(skip_special_tokens=False).step, self.tokenizer)


class Snaptokens(Fastokens):
    def __init__(self, files):
        from snaptokens import _native

        self.use(_native, _native.Tokenizer.from_file(files["json"], tkz_cache=True))


class Tokie(Library):
    def __init__(self, files):
        import os

        import tokie

        compiled = files["json"] + ".tokie"
        if not os.path.exists(compiled):
            tokie.Tokenizer.from_json(files["json"]).save(compiled)
        self.tokenizer = tokie.Tokenizer.from_file(compiled)
        self.encode, self.decode = self.tokenizer.encode, self.tokenizer.decode

    def flat(self, texts, cores):
        return self.tokenizer.encode_batch_flat(texts)

    def rows(self, flat):
        return slices(flat[0], [0, *flat[1].cumsum().tolist()])

    def spans(self, text):
        encoding = self.tokenizer.encode_with_offsets(text)
        return encoding.ids, encoding.offsets


class Tokenizers1(Library):
    def __init__(self, files):
        import tokenizers

        self.tokenizer = tokenizers.Tokenizer.from_file(files["json"]).compile()
        self.encode, self.decode = self.tokenizer.encode, self.tokenizer.decode

    def stream(self):
        return self.tokenizer.decode_stream().step


class Tokenizers(Library):
    def __init__(self, files):
        import tokenizers

        self.module, self.tokenizer = tokenizers, tokenizers.Tokenizer.from_file(files["json"])
        self.encode, self.decode = self.tokenizer.encode, self.tokenizer.decode

    def flat(self, texts, cores):
        return self.tokenizer.encode_batch_fast(texts)

    def lists(self, texts, cores):
        return list(self.rows(self.flat(texts, cores)))

    def spans(self, text):
        encoding = self.encode(text)
        return encoding.ids, encoding.offsets

    def stream(self):
        from functools import partial

        return partial(self.module.decoders.DecodeStream(skip_special_tokens=False).step, self.tokenizer)


class Tiktoken(Library):
    def __init__(self, files):
        import tiktoken.load

        self.tokenizer = encoding_of(tiktoken, files)
        self.encode, self.decode = self.tokenizer.encode_ordinary, self.tokenizer.decode

    def flat(self, texts, cores):
        return self.each(lambda text: self.tokenizer.encode_to_numpy(text, disallowed_special=()), texts, cores)

    def lists(self, texts, cores):
        return self.each(self.encode, texts, cores)

    def each(self, encode, texts, cores):
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(cores) as pool:
            return list((pool.map if cores > 1 else map)(encode, texts))


class Sentencepiece(Library):
    def __init__(self, files):
        import sentencepiece

        self.tokenizer = sentencepiece.SentencePieceProcessor(model_file=files["sentencepiece"])
        self.encode, self.decode = self.tokenizer.encode, self.tokenizer.decode

    def flat(self, texts, cores):
        return self.tokenizer.encode(texts, num_threads=cores, return_type="numpy")

    def lists(self, texts, cores):
        return self.tokenizer.encode(texts, num_threads=cores)

    def spans(self, text):
        found = self.tokenizer.encode(text, return_type="offset_mapping")
        return found["ids"], found["offsets"]


OURS = "tokmill"
LIBRARIES = {
    OURS: Tokmill,
    "gigatoken": Gigatoken,
    "fastokens": Fastokens,
    "snaptokens": Snaptokens,
    "tokie": Tokie,
    "tokenizers-1": Tokenizers1,
    "tokenizers": Tokenizers,
    "tiktoken": Tiktoken,
    "sentencepiece": Sentencepiece,
}


def encoding_of(tiktoken, files):
    """An `Encoding` of tiktoken, or of its stand-in."""
    ranks = tiktoken.load.load_tiktoken_bpe(files["ranks"])
    return tiktoken.Encoding("bench", pat_str=files["pattern"], mergeable_ranks=ranks, special_tokens=files["specials"])


def slices(ids, bounds):
    return (ids[bounds[index] : bounds[index + 1]] for index in range(len(bounds) - 1))
