"""Which special token begins, ends and pads a text, where the source does not say."""

from tokmill.spec import Spec, Unigram

ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")
SPELLINGS = {
    "bos": ("<|begin_of_text|>", "<|startoftext|>", "<｜begin▁of▁sentence｜>", "<s>", "<bos>", "<|bos|>", "[bos]"),
    "eos": ("<|end_of_text|>", "<|endoftext|>", "<｜end▁of▁sentence｜>", "</s>", "<eos>", "<|eos|>", "[eos]"),
    "pad": ("<pad>", "[pad]", "<|pad|>", "<|padding|>", "<|finetune_right_pad_id|>"),
    "unk": ("<unk>", "[unk]", "<|unk|>"),
    "cls": ("[cls]", "<cls>"),
    "sep": ("[sep]", "<sep>"),
    "mask": ("[mask]", "<mask>"),
}


def unknown_token(spec: Spec) -> str | None:
    """The token that the model gives to what it does not know."""
    model = spec.model
    if isinstance(model, Unigram):
        return None if model.unk_id is None else model.pieces[model.unk_id][0]
    return model.unk if model.unk in model.vocab else None


def resolve_roles(spec: Spec) -> dict[str, str]:
    """The stated roles, then well-known spellings in any case. A lone boundary marker is bos, eos and pad at once."""
    specials = {token.text.lower(): token.text for token in reversed(spec.added) if token.special}
    roles = dict(spec.roles)
    if (unknown := unknown_token(spec)) is not None:
        roles.setdefault("unk", unknown)
    for role, spellings in SPELLINGS.items():
        if role not in roles and (found := [specials[text] for text in spellings if text in specials]):
            roles[role] = found[0]
    markers = {roles[role] for role in ("bos", "eos") if role in roles}
    if len(markers) == 1 and roles.get("pad") in (None, *markers):  # T5 has a pad of its own, and no bos
        roles = dict.fromkeys(("bos", "eos", "pad"), markers.pop()) | roles
    return roles
