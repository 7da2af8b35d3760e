"""BERT's `vocab.txt`: one WordPiece token on each line, whose number is its id."""

from collections.abc import Callable

from msgspec.structs import replace

from tokmill.errors import LoadError
from tokmill.formats.added import in_order
from tokmill.formats.components import unsupported
from tokmill.formats.config import Companions
from tokmill.formats.families import BERT, MPNET
from tokmill.formats.frames import bert_frame, roberta_frame
from tokmill.formats.parsing import text_of
from tokmill.spec import AddedToken, BertNormalizer, BertSplit, Frame, Spec, WordPiece, WordPieceDecoder

_MARKERS = {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"}
_MPNET_MARKERS = _MARKERS | {"sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}


def read_vocab_txt(data: bytes, companions: Companions) -> Spec:
    lines = text_of(data, "it").rstrip(" \t\n").split("\n")
    vocab = {line.rstrip(): number for number, line in enumerate(lines)}
    is_mpnet = companions.family in MPNET
    markers = {role: companions.text(role, text) for role, text in (_MPNET_MARKERS if is_mpnet else _MARKERS).items()}
    if companions.family not in ("", *BERT, *MPNET):
        raise unsupported("vocab.txt of the tokenizer class", companions.family)
    if markers["unk"] not in vocab:
        raise LoadError(
            f"it is plain text, and not a vocab.txt, which has the line {markers['unk']!r}. "
            "Give a tokenizer's file, or train one on this text with tokmill.train."
        )
    if not companions.family and (blank := [number for number, line in enumerate(lines, 1) if not line.strip(" \t")]):
        raise LoadError(
            f"line {blank[0]} is blank, and would move every later id. "
            "Remove it or, if the model counts it, put the model's config.json beside the file."
        )
    config = companions.config
    normalizer = BertNormalizer(
        handle_chinese_chars=config.tokenize_chinese_chars is not False,
        strip_accents=config.strip_accents,
        lowercase=is_uncased(vocab) if config.do_lower_case is None else config.do_lower_case,
    )
    roles = {role: text for role, text in markers.items() if text in vocab}
    return wordpiece_spec(vocab, normalizer, roles, roberta_frame if is_mpnet else bert_frame)


def is_uncased(vocab: dict[str, int]) -> bool:
    """A vocabulary made from cased text has capital letters, which lower-casing would put out of reach."""
    return not any(letter in vocab for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


def wordpiece_spec(
    vocab: dict[str, int],
    normalizer: BertNormalizer,
    roles: dict[str, str],
    framed: Callable[[int, int], Frame] = bert_frame,
) -> Spec:
    frame = framed(vocab[roles["cls"]], vocab[roles["sep"]]) if {"cls", "sep"} <= roles.keys() else Frame()
    return Spec(
        WordPiece(vocab, roles.get("unk", _MARKERS["unk"])),
        (normalizer,),
        (BertSplit(),),
        in_order({AddedToken(text, vocab[text]) for text in roles.values()}),
        (WordPieceDecoder(),),
        replace(frame, has_type_ids=True),
        roles,
    )
