"""Byte-level BPE in two files: `vocab.json` with `merges.txt`, or GPT-2's `encoder.json` with `vocab.bpe`."""

from msgspec.structs import replace

from tokmill.errors import LoadError, UnsupportedError
from tokmill.formats.added import in_order
from tokmill.formats.config import Companions
from tokmill.formats.families import QWEN, ROBERTA
from tokmill.formats.frames import roberta_frame
from tokmill.formats.merges import merge_pairs
from tokmill.formats.parsing import AGAIN, text_of
from tokmill.pattern.named import NAMED
from tokmill.roles import SPELLINGS
from tokmill.spec import BPE, AddedToken, ByteLevel, Spec, Split, UnicodeForm


def read_vocab_merges(vocab: dict[str, int], merges_file: bytes, companions: Companions) -> Spec:
    lines = text_of(merges_file, "its merges file").split("\n")
    merges = merge_pairs([merge for line in lines if (merge := line.strip(" \t"))])
    family, config = companions.family, companions.config
    if "Ġ" not in vocab or "a</w>" in vocab:
        raise UnsupportedError("its BPE is not GPT-2's byte-level kind. Use the model's tokenizer.json.")
    made = {left + right for left, right in merges}
    unmade = [token for token in vocab if token not in made and len(token) > 1]
    _require_whole(unmade)
    markers = {text for spellings in SPELLINGS.values() for text in spellings}
    if "</s>" in vocab:  # RoBERTa's vocabulary has GPT-2's marker too, as a token that it never uses
        markers.remove("<|endoftext|>")
    spec = Spec(
        BPE(vocab, merges),
        splitters=(ByteLevel(bool(config.add_prefix_space), use_regex=True),),
        added=in_order(AddedToken(text, vocab[text]) for text in unmade if text.lower() in markers),
        decoders=(ByteLevel(),),
    )
    if family in QWEN:
        splitters = (Split(NAMED["qwen"]), ByteLevel(bool(config.add_prefix_space)))
        return replace(spec, normalizers=(UnicodeForm("NFC"),), splitters=splitters)
    cls, sep = companions.text("cls", "<s>"), companions.text("sep", "</s>")
    if family in ROBERTA and cls in vocab and sep in vocab:
        frame = replace(
            roberta_frame(vocab[cls], vocab[sep]),
            trim_offsets=config.trim_offsets is not False,
            trim_keeps_prefix_space=bool(config.add_prefix_space),
        )
        return replace(spec, frame=frame, roles={"cls": cls, "sep": sep})
    return spec


def _require_whole(unmade: list[str]) -> None:
    """A merges file that is cut off still parses, but leaves words that no merge makes. Markers start otherwise."""
    if words := [token for token in unmade if token.startswith("Ġ") and token[1:].isascii() and token[1:].isalpha()]:
        raise LoadError(f"its merges file is cut off or another model's: no merge makes {words[0]!r}. {AGAIN}")
