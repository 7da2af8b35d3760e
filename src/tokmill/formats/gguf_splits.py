"""How a byte-level vocabulary in a GGUF file splits text. The file holds only a name, which llama.cpp defines."""

from tokmill.pattern.named import NAMED
from tokmill.spec import ByteLevel, Digits, Pattern, Split, Splitter


def _by(*patterns: str | Pattern) -> tuple[Splitter, ...]:
    return (*(Split(Pattern(pattern) if isinstance(pattern, str) else pattern) for pattern in patterns), ByteLevel())


_GPT2 = ByteLevel(use_regex=True)
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_QWEN35 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + _SPACES
)
_DEEPSEEK = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|"""
    + _SPACES
)
_GROUPS = {
    "gpt-2 phi-2 mpt olmo jais roberta-bpe modern-bert jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code "
    "gigachat a.x-4.0 mellum exaone4 trillion granite-docling": (_GPT2,),
    "smollm starcoder refact command-r codeshell exaone minerva-7b": (Digits(individual=True), _GPT2),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 dbrx smaug-bpe chatglm-bpe glm4": _by(NAMED["llama3"]),
    "qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open": _by(NAMED["qwen"]),
    "qwen35": _by(_QWEN35),
    "tekken pixtral": _by(NAMED["tekken"]),
    "gpt-4o llama4 minimax-m2": _by(NAMED["o200k"]),
    "deepseek-v3 hunyuan-dense": _by(r"\p{N}{1,3}", "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+", _DEEPSEEK),
    "deepseek-coder": _by(
        r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+", r"\p{N}"
    ),
    "falcon": _by(r"[\p{P}$+<=>^~|`]+", NAMED["gpt2"], "[0-9][0-9][0-9]"),
    "bloom poro-chat gpt3-finnish": _by(r" ?[^(\s|.,!?…。，、।۔،)]+"),
}
SPLITTERS = {name: splitters for names, splitters in _GROUPS.items() for name in names.split()}
ADDS_BOS = {"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "lfm2", "tekken", "pixtral"}
IGNORES_MERGES = ADDS_BOS | {"glm4"}
# Older files have no name. For these architectures there was only one choice.
BY_ARCHITECTURE = {"gpt2": "gpt-2", "gptneox": "gpt-2", "gptj": "gpt-2", "mpt": "mpt"}
