"""A conversation's ids, against transformers' `apply_chat_template`. The figure is the time for each message."""

from bench.cell import DATA, Cell, each
from bench.libraries import OURS

MESSAGES = 6_000
TURNS = 6
# Each vocabulary's own template, and one of the longest published ones.
TEMPLATES = {"own": None, "llama3.1": DATA / "vocab" / "chat_templates" / "meta-llama-Llama-3.1-8B-Instruct.jinja"}


def conversations(lines):
    roles = ("user", "assistant")
    return [
        [{"role": roles[turn % 2], "content": line} for turn, line in enumerate(lines[start : start + TURNS])]
        for start in range(0, len(lines), TURNS)
    ]


def chat(task):
    path = TEMPLATES[task.options["template"]]
    template = path and path.read_text(encoding="utf-8")
    if task.library == OURS:
        import tokmill

        tok = tokmill.load(task.files["source"])

        def ids(messages):
            return tok.chat(messages, template=template).ids
    else:
        from transformers import PreTrainedTokenizerFast  # unlike a model's own class, it runs tokenizer.json as it is

        tokenizer = PreTrainedTokenizerFast.from_pretrained(task.files["source"])

        def ids(messages):
            return tokenizer.apply_chat_template(messages, chat_template=template, return_dict=False)

    ids(conversations(["Hello", "Hi"])[0])  # each library compiles the template once
    return each(ids, conversations(task.items))


def cells(inputs):
    for text in inputs.texts("chat"):
        for name, template in ("smollm2", "own"), ("deepseek", "own"), ("smollm2", "llama3.1"):
            yield Cell(
                f"chat/{name}/{template}/{text}",
                chat,
                ["transformers"],
                "transformers",
                inputs.lines(text, MESSAGES),
                inputs.vocabulary(name).files,
                options={"template": template},
                unit="ns",
                screened=False,
            )
