"""What users of tiktoken and transformers call today, against the original."""

from bench.cell import ALL_CORES, Cell, Timed, each
from bench.cells.encoding import FIRST_TEXT
from bench.libraries import OURS, encoding_of

BATCH = 10_000


def tiktoken_encode(task):
    if task.library == OURS:
        from tokmill.compat import tiktoken
    else:
        import tiktoken.load
    encoding = encoding_of(tiktoken, task.files)
    encoding.encode(FIRST_TEXT)
    return each(encoding.encode, task.items)


def transformers_call(task):
    if task.library == OURS:
        from tokmill.compat.transformers import AutoTokenizer
    else:
        from transformers import AutoTokenizer
    tokenizer = AutoTokenizer.from_pretrained(task.files["source"])
    return Timed(lambda: tokenizer(task.items, padding=True, **task.options), lambda found: found["input_ids"])


def model_inputs(task):
    if task.library != OURS:
        return transformers_call(task)
    import tokmill.inputs

    tok = tokmill.load(task.files["source"])
    return Timed(lambda: tok.model_inputs(task.items), lambda found: found["input_ids"])


def cells(inputs):
    o200k, bert = inputs.vocabulary("o200k"), inputs.vocabulary("bert")
    for text in inputs.texts("prose"):
        tiktoken = {"peers": ["tiktoken"], "reference": "tiktoken", "files": o200k.files, "screened": False}
        yield Cell(f"tiktoken/documents/{text}", tiktoken_encode, items=inputs.documents(text, 16), goal=10, **tiktoken)
        yield Cell(
            f"tiktoken/short/{text}", tiktoken_encode, items=inputs.lines(text, 100_000), unit="ns", goal=5, **tiktoken
        )
    for text in inputs.texts("chat"):
        transformers = {"peers": ["transformers"], "reference": "transformers", "files": bert.files, "screened": False}
        transformers |= {"items": inputs.lines(text, BATCH), "cores": ALL_CORES, "unit": "ns"}
        yield Cell(f"transformers/bert/{text}", transformers_call, goal=5, **transformers)
        yield Cell(f"inputs/bert/{text}", model_inputs, options={"return_tensors": "np"}, goal=10, **transformers)
