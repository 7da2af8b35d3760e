"""What transformers keeps in a tokenizer's class, and so in none of its files.

A family is the class's name in lower case without "Tokenizer", or else the model's type without its hyphens.
"""


def family_of(tokenizer_class: str | None, model_type: str | None) -> str:
    """The empty string if the files name none, or only a generic class."""
    name = (tokenizer_class or model_type or "").lower().removesuffix("fast").removesuffix("tokenizer")
    return "" if name in ("pretrained", "tokenizersbackend") else name.replace("-", "").replace("_", "")


BERT = {
    *("bert", "convbert", "distilbert", "electra", "mobilebert", "squeezebert", "lxmert", "ernie", "megatronbert"),
    *("nomicbert", "layoutlm", "nezha", "realm", "retribert", "visualbert", "vilt", "blip", "bros", "flava", "git"),
    *("align", "chineseclip", "groundingdino", "dpr", "dprcontextencoder", "dprquestionencoder", "dprreader"),
}
ROBERTA = {"roberta", "bart", "longformer", "led", "mvp", "ibert", "data2vectext", "robertaprelayernorm", "clap"}
GPT2 = {"gpt2", "gptneo", "gptj", "opt", "phi", "codegen", "starcoder2", "whisper"}
QWEN = {"qwen2", "qwen2moe", "qwen2vl", "qwen25vl", "qwen3", "qwen3moe"}
MPNET = {"mpnet"}  # BERT's WordPiece, with RoBERTa's markers and frame
BYTE_LEVEL = GPT2 | ROBERTA | QWEN
T5 = {"t5": 100, "mt5": 0}  # with the number of <extra_id_N> that follow the model's own pieces
WITH_TYPE_IDS = BERT | {"deberta", "debertav2", "fnet", "layoutlmv2", "markuplm"}

# These use a SentencePiece model's ids as they are. Many others shift them, or rewrite the text first.
PLAIN_PIECES = {
    *("llama", "codellama", "mistral", "mixtral", "gemma", "gemma2", "gemma3", "gemma3text", "t5", "mt5", "umt5"),
    *("reformer", "bertgeneration", "speecht5", "baichuan", "internlm", "internlm2", "yi", "phi3"),
}
