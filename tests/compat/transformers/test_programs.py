"""Whole programs give the same result with the adapter as without."""

import pytest
from outside import hub, sample

pytestmark = pytest.mark.long
BERT, SMOL = "google-bert/bert-base-uncased", "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.fixture
def load_both(transformers):
    from tokmill.compat.transformers import AutoTokenizer

    return lambda name: [kind.from_pretrained(hub(name)) for kind in (AutoTokenizer, transformers.AutoTokenizer)]


def mapped(tokenizer, processes=None):
    dataset = pytest.importorskip("datasets").Dataset.from_dict({"text": sample("chat", 200)})
    return dataset.map(
        lambda rows: tokenizer(rows["text"], truncation=True, max_length=32, return_special_tokens_mask=True),
        batched=True,
        num_proc=processes,
        remove_columns="text",
    )


def test_a_dataset_is_mapped_in_two_processes(load_both):
    ours, theirs = load_both(BERT)
    assert mapped(ours, 2).to_dict() == mapped(theirs).to_dict()


def test_using_the_tokenizer_does_not_spoil_the_cache_of_a_dataset(load_both):
    hasher = pytest.importorskip("datasets.fingerprint").Hasher
    used, unused = load_both(BERT)[0], load_both(BERT)[0]
    used(["a b", "c"], padding=True)
    assert hasher.hash(used) == hasher.hash(unused)


def test_a_collator_pads_the_same(transformers, load_both):
    batches = [
        transformers.DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8)(list(map(tokenizer, sample("chat", 8))))
        for tokenizer in load_both(BERT)
    ]
    ours, theirs = ({name: value.tolist() for name, value in batch.items()} for batch in batches)
    assert ours == theirs


def test_training_gives_the_same_loss(transformers, load_both, tmp_path):
    pytest.importorskip("accelerate")
    losses = []
    for tokenizer in load_both(BERT):
        transformers.set_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
        trainer = transformers.Trainer(
            transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)),
            transformers.TrainingArguments(tmp_path, max_steps=3, save_steps=3, use_cpu=True, report_to="none"),
            data_collator=transformers.DataCollatorForLanguageModeling(tokenizer),
            train_dataset=mapped(tokenizer),
            processing_class=tokenizer,
        )
        losses.append(trainer.train().training_loss)
        saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "checkpoint-3")
        assert saved.encode("a b") == tokenizer.encode("a b")
    assert losses[0] == losses[1]


def test_a_pipeline_generates_the_same_text(transformers, load_both):
    tokenizers = load_both(SMOL)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32")
    for prompt in ("The capital of France is", [{"role": "user", "content": "Name a bird."}]):
        pipelines = (transformers.pipeline("text-generation", model, tokenizer=tokenizer) for tokenizer in tokenizers)
        ours, theirs = (pipeline(prompt, max_new_tokens=12, do_sample=False) for pipeline in pipelines)
        assert ours == theirs
        assert len(ours[0]["generated_text"]) > len(prompt)
