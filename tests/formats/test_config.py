"""A folder's settings, and its older vocabulary files, mean what they mean to transformers."""

import hard_texts
import pytest
import small_files as small
from outside import hub

import tokmill
from tokmill.errors import LoadError, UnsupportedError, VocabularyError

ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")
TOKEN = {"lstrip": False, "rstrip": False, "single_word": False, "normalized": False}


def assert_as_transformers(folder, texts, roles=ROLES):
    theirs = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)
    tokenizer = tokmill.load(folder, special="parse")
    for role in roles:
        assert getattr(theirs, f"{role}_token") in (tokenizer.roles.get(role), None), role
    assert set(theirs.all_special_tokens) <= tokenizer.specials.keys()
    assert len(tokenizer) == len(theirs)
    for text in texts:
        assert tokenizer.encode(text) == theirs.encode(text, add_special_tokens=False), text
    for pair in (["the mill"], ["the mill", "a wheel"]):
        framed = tokenizer.model_inputs(*([text] for text in pair))
        assert {name: rows.tolist()[0] for name, rows in framed.items()} == dict(theirs(*pair))
    return tokenizer


def settings(tokenizer_class="PreTrainedTokenizerFast", **fields):
    return {"tokenizer_config.json": {"tokenizer_class": tokenizer_class} | fields}


@pytest.mark.parametrize(
    "files",
    [
        settings(bos_token="<s>", eos_token={"__type": "AddedToken", "content": "</s>"} | TOKEN, add_bos_token=True),
        settings(pad_token="<pad>", eos_token="<end>", additional_special_tokens=["<a>"], image_token="<image>"),
        settings(
            extra_special_tokens={"audio_token": "<a>"},
            model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        ),
        settings(added_tokens_decoder={"322": TOKEN | {"content": "<a>", "special": False, "lstrip": True}}),
        settings(eos_token="<s>", added_tokens_decoder={}) | {"special_tokens_map.json": {"eos_token": "<end>"}},
        settings(eos_token="<s>")
        | {"special_tokens_map.json": {"eos_token": "</s>"}, "added_tokens.json": {"<a>": 322}},
    ],
)
def test_settings_beside_a_tokenizer_json(tmp_path, files):
    small.write(tmp_path, {"tokenizer.json": small.tokenizer_json("bpe")} | files)
    assert_as_transformers(tmp_path, ["<s>the <a> mill<end></s><pad> <image>"])


def test_the_tokenizer_json_wins_where_the_settings_disagree(tmp_path):
    decoder = {"320": TOKEN | {"content": "<other>"}, "400": TOKEN | {"content": "</s>", "lstrip": True}}
    small.write(tmp_path, {"tokenizer.json": small.tokenizer_json("bpe")})
    alone = tokmill.load(tmp_path).spec
    small.write(tmp_path, settings(added_tokens_decoder=decoder))
    assert tokmill.load(tmp_path).spec == alone


def test_sides_and_greatest_length(tmp_path):
    sides = {"padding_side": "left", "truncation_side": "left"}
    for stated, length in [(512, 512), (10**30, None), (float("inf"), None)]:
        small.write(tmp_path, {"vocab.txt": small.vocab_txt()} | settings(model_max_length=stated, **sides))
        frame = tokmill.load(tmp_path).spec.frame
        assert (frame.padding_side, frame.truncation_side, frame.max_length) == ("left", "left", length)


def test_template_files_come_before_the_settings(tmp_path):
    listed = [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}]
    small.write(tmp_path, {"tokenizer.json": small.tokenizer_json("bpe")} | settings(chat_template=listed))
    assert tokmill.load(tmp_path).spec.chat_templates == {"default": "a", "tool_use": "b"}
    small.write(tmp_path, {"chat_template.jinja": "c", "additional_chat_templates/rag.jinja": "d"})
    assert tokmill.load(tmp_path).spec.chat_templates == {"default": "c", "rag": "d"}


@pytest.mark.parametrize(
    ("repository", "names"),
    [
        ("google-bert/bert-base-uncased", ["vocab.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
        ("google-t5/t5-small", ["spiece.model"]),
        ("sentence-transformers/all-mpnet-base-v2", ["vocab.txt"]),
    ],
)
def test_a_published_folder_without_its_tokenizer_json(tmp_path, repository, names):
    for name in [*names, "tokenizer_config.json", "config.json"]:
        (tmp_path / name).symlink_to(hub(repository) / name)
    texts = [*small.LINES, "[CLS]a[MASK] <extra_id_0> b<extra_id_99></s>"]
    assert_as_transformers(tmp_path, texts if "t5" in repository else texts + hard_texts.random_texts(100))


@pytest.mark.parametrize(
    "files",
    [
        settings("BertTokenizer", do_lower_case=False, strip_accents=True, tokenize_chinese_chars=False),
        settings("BertTokenizer", unk_token="[MASK]", add_bos_token=False),
        settings("GPT2Tokenizer", add_prefix_space=True, add_bos_token=True),
        settings(
            "GPT2Tokenizer", eos_token=TOKEN | {"__type": "AddedToken", "content": "<|endoftext|>", "lstrip": True}
        ),
        settings("Qwen2Tokenizer"),
    ],
)
def test_settings_beside_older_vocabularies(tmp_path, files):
    is_bert = "Bert" in str(files)
    small.write(
        tmp_path, files | ({"vocab.txt": small.vocab_txt()} if is_bert else small.vocab_and_merges("<|endoftext|>"))
    )
    assert_as_transformers(tmp_path, [*small.TEXTS, "cafe\u0301 144 <|endoftext|>a"], roles=("eos", "pad", "cls"))


@pytest.mark.parametrize("fields", [{}, {"language": "zh", "task": "translate"}, {"predict_timestamps": True}])
def test_whispers_frame_comes_from_its_settings(tmp_path, fields):
    markers = [f"<|{name}|>" for name in ("startoftranscript", "en", "zh", "translate", "transcribe", "notimestamps")]
    fields = fields | {"eos_token": "<|endoftext|>", "additional_special_tokens": markers}
    small.write(tmp_path, small.vocab_and_merges("<|endoftext|>") | settings("WhisperTokenizer", **fields))
    assert_as_transformers(tmp_path, small.TEXTS, roles=("eos",))


def test_a_vocab_txt_alone_is_cased_if_it_has_capitals(tmp_path):
    folder = hub("google-bert/bert-base-multilingual-cased")
    alone = tokmill.load(small.write(tmp_path, {"vocab.txt": (folder / "vocab.txt").read_bytes()}))
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert [*map(alone.encode, small.TEXTS)] == [
        theirs.encode(text, add_special_tokens=False).ids for text in small.TEXTS
    ]


def test_a_blank_line_in_a_vocab_txt_counts_only_beside_a_models_settings(tmp_path):
    path = small.write(tmp_path, {"vocab.txt": "[UNK]\n \nmill\n"})
    with pytest.raises(LoadError, match="line 2 is blank"):
        tokmill.load(path)
    small.write(tmp_path, {"config.json": {"model_type": "bert"}})
    theirs = pytest.importorskip("tokenizers").models.WordPiece.read_file(str(path))
    assert tokmill.load(path).encode("mill") == [theirs["mill"]]


def test_settings_beside_a_sentencepiece_model_give_the_frame_and_more_tokens(tmp_path):
    model = small.spm()
    theirs = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_proto=model)
    decoder = {str(len(theirs) + 1): TOKEN | {"content": "<|im_end|>", "special": True}}
    files = settings("LlamaTokenizer", add_eos_token=True, eos_token="<|im_end|>", added_tokens_decoder=decoder)
    small.write(tmp_path, {"tokenizer.model": model} | files)
    framed = tokmill.load(tmp_path).model_inputs(["the mill"])["input_ids"]
    assert framed.tolist() == [[theirs.bos_id(), *theirs.encode("the mill"), len(theirs) + 1]]


def test_a_vocabulary_whose_class_would_change_its_ids_is_refused(tmp_path):
    cases = [
        ({"sentencepiece.bpe.model": small.spm(), "config.json": {"model_type": "xlm-roberta"}}, "xlmroberta"),
        ({"vocab.txt": small.vocab_txt()} | settings("BertJapaneseTokenizer"), "bertjapanese"),
        (small.vocab_and_merges() | settings("CLIPTokenizer"), "clip"),
        ({"vocab.json": {"<pad>": 0, "|": 1, "E": 2}, "config.json": {"model_type": "wav2vec2"}}, "wav2vec2"),
    ]
    for files, name in cases:
        with pytest.raises(UnsupportedError, match=name):
            tokmill.load(small.write(tmp_path / name, files).parent)
    small.write(tmp_path, {"tokenizer.model": small.spm()} | settings(added_tokens_decoder={"0": {"content": "<s>"}}))
    with pytest.raises(VocabularyError, match="'<s>' the id 0"):
        tokmill.load(tmp_path)


def test_a_merges_file_that_is_cut_off_is_refused(tmp_path):
    files = small.vocab_and_merges()
    files["merges.txt"] = "\n".join(files["merges.txt"].split("\n")[:20])
    with pytest.raises(LoadError, match="cut off"):
        tokmill.load(small.write(tmp_path, files))
