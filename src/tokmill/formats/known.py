"""The published ranks files, and what they leave to their publishers' code: the split pattern and the specials."""

PUBLISHER = "https://openaipublic.blob.core.windows.net"

# file: (its folder at the publisher, its SHA-256)
DOWNLOADS = {
    "encoder.json": ("gpt-2/encodings/main", "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"),
    "vocab.bpe": ("gpt-2/encodings/main", "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5"),
    "r50k_base.tiktoken": ("encodings", "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930"),
    "p50k_base.tiktoken": ("encodings", "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"),
    "cl100k_base.tiktoken": ("encodings", "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"),
    "o200k_base.tiktoken": ("encodings", "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"),
}


class Encoding:
    """`split` is a key of `tokmill.pattern.named.NAMED`. `runs` are (first id, specials with consecutive ids).

    Among the specials, (spelling, start, stop) stands for the spelling with each of those numbers in its `{}`.
    """

    def __init__(
        self,
        split: str,
        *runs: tuple[int, list[str | tuple[str, int, int]]],
        files: tuple[str, ...] = (),
        sha256: str = "",
        adds_bos: bool = False,
        pad: str = "",
    ) -> None:
        self.split, self.runs, self.files, self.adds_bos, self.pad = split, runs, files, adds_bos, pad
        self.sha256 = sha256 or DOWNLOADS[files[0]][1]

    def special_tokens(self) -> dict[str, int]:
        """As the publisher has them: o200k_harmony gives the id 200018 two spellings."""
        specials: dict[str, int] = {}
        for first, entries in self.runs:
            texts: list[str] = []
            for entry in entries:
                texts += [entry] if isinstance(entry, str) else map(entry[0].format, range(entry[1], entry[2]))
            specials.update((text, number) for number, text in enumerate(texts, first))
        return specials


_END = "<|endoftext|>"
_FILL_IN = ("<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>")
_RESERVED = "<|reserved_{}|>"
_LLAMA_RESERVED = "<|reserved_special_token_{}|>"
_LLAMA_TEXT = "<|text_post_train_reserved_special_token_{}|>"
_LLAMA_VISION = "<|vision_reserved_special_token_{}|>"

KNOWN = {
    "gpt2": Encoding("gpt2", (50256, [_END]), files=("encoder.json", "vocab.bpe")),
    "r50k_base": Encoding("gpt2", (50256, [_END]), files=("r50k_base.tiktoken",)),
    "p50k_base": Encoding("gpt2", (50256, [_END]), files=("p50k_base.tiktoken",)),
    "p50k_edit": Encoding("gpt2", (50256, [_END]), (50281, [*_FILL_IN]), files=("p50k_base.tiktoken",)),
    "cl100k_base": Encoding(
        "cl100k", (100257, [_END, *_FILL_IN]), (100276, ["<|endofprompt|>"]), files=("cl100k_base.tiktoken",)
    ),
    "o200k_base": Encoding("o200k", (199999, [_END]), (200018, ["<|endofprompt|>"]), files=("o200k_base.tiktoken",)),
    "o200k_harmony": Encoding(
        "o200k",
        (200018, ["<|endofprompt|>"]),
        (199998, ["<|startoftext|>", _END, (_RESERVED, 200000, 200002), "<|return|>", "<|constrain|>"]),
        (200004, ["<|reserved_200004|>", "<|channel|>", "<|start|>", "<|end|>", "<|message|>"]),
        (200009, [(_RESERVED, 200009, 200012), "<|call|>", (_RESERVED, 200013, 201088)]),
        files=("o200k_base.tiktoken",),
    ),
}

# Their licences or hosts rule out a download by name, but a copy is recognised.
_OTHERS = (
    Encoding(
        "llama3",
        (128000, ["<|begin_of_text|>", "<|end_of_text|>", (_LLAMA_RESERVED, 0, 2), "<|finetune_right_pad_id|>"]),
        (128005, ["<|step_id|>", "<|start_header_id|>", "<|end_header_id|>", "<|eom_id|>", "<|eot_id|>"]),
        (128010, ["<|python_tag|>", "<|image|>", (_LLAMA_RESERVED, 2, 246)]),
        sha256="82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
        adds_bos=True,
    ),
    Encoding(  # Llama 4
        "o200k",
        (200000, ["<|begin_of_text|>", "<|end_of_text|>", *_FILL_IN, "<|header_start|>", "<|header_end|>"]),
        (200007, ["<|eom|>", "<|eot|>", "<|step|>", (_LLAMA_TEXT, 0, 6), "<|python_start|>", "<|python_end|>"]),
        (200018, ["<|finetune_right_pad|>", (_LLAMA_TEXT, 8, 69), "<|image_start|>", "<|image_end|>"]),
        (200082, [(_LLAMA_VISION, 0, 2), "<|tile_x_separator|>", "<|tile_y_separator|>", (_LLAMA_VISION, 2, 6)]),
        (200090, ["<|image|>", (_LLAMA_VISION, 6, 7), "<|patch|>", (_LLAMA_VISION, 7, 1048)]),
        (201134, [("<|reasoning_reserved_special_token_{}|>", 0, 8), "<|reasoning_thinking_start|>"]),
        (201143, ["<|reasoning_thinking_end|>", (_LLAMA_RESERVED, 0, 904)]),
        sha256="d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
        adds_bos=True,
        pad="<|finetune_right_pad|>",
    ),
    Encoding(
        "qwen",
        (151643, [_END, "<|im_start|>", "<|im_end|>", ("<|extra_{}|>", 0, 205)]),
        sha256="b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186",
    ),
)


def recognise(data: bytes) -> Encoding | None:
    """The published encoding that has this ranks file; of several, the plainest."""
    from hashlib import sha256

    digest = sha256(data).hexdigest()
    return next((encoding for encoding in (*KNOWN.values(), *_OTHERS) if encoding.sha256 == digest), None)
