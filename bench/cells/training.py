"""A vocabulary from a text file, on all cores. Trainers break ties differently, so nothing is compared."""

from functools import partial
from importlib import import_module

from bench.cell import ALL_CORES, Cell, Timed

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def with_tokmill(tokmill, path, model, size):
    tokmill.train(files=[path], model=model, vocab_size=size, **({"split": "gpt2"} if model == "bpe" else {}))


def with_gigabpe(gigabpe, path, model, size):
    gigabpe.train_bpe([path], size, pretokenizer="bytelevel")


def with_rustbpe(rustbpe, path, model, size):
    with open(path, encoding="utf-8") as lines:
        rustbpe.Tokenizer().train_from_iterator(lines, size, pattern=GPT2_PATTERN)


def with_tokenizers(tokenizers, path, model, size):
    kinds = {
        "bpe": "ByteLevelBPETokenizer",
        "wordpiece": "BertWordPieceTokenizer",
        "unigram": "SentencePieceUnigramTokenizer",
    }
    getattr(tokenizers, kinds[model])().train([path], vocab_size=size, show_progress=False)


def with_sentencepiece(sentencepiece, path, model, size):
    limits = {"hard_vocab_limit": False, "num_threads": ALL_CORES, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(input=path, model_prefix=path, model_type=model, vocab_size=size, **limits)


def train(task):
    path = task.scratch / "text.txt"
    path.write_text("\n".join(task.items), "utf-8")
    module = import_module(task.library)
    getattr(module, "train", None)  # tokmill imports its trainers on first use
    return Timed(partial(globals()[f"with_{task.library}"], module, str(path), **task.options))


def cells(inputs):
    def cell(model, size, text, items, peers, goal):
        options = {"model": model, "size": size}
        return Cell(
            f"train/{model}/{text}", train, peers, items=items, options=options, cores=ALL_CORES, unit="s", goal=goal
        )

    for text in inputs.texts("prose", "code", "multi"):
        yield cell("bpe", 32_768, text, inputs.documents(text), ["gigabpe", "rustbpe", "tokenizers"], 2)
    for text in inputs.texts("prose"):
        yield cell("wordpiece", 16_384, text, inputs.documents(text, 8), ["tokenizers"], 3)
        yield cell("unigram", 8192, text, inputs.documents(text, 8), ["tokenizers", "sentencepiece"], 3)
