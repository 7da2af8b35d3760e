"""The companions of a vocabulary: its settings, further added tokens and chat templates, as transformers 5 reads them."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokmill.errors import VocabularyError
from tokmill.formats.added import TokenJson, in_order
from tokmill.formats.components import Json
from tokmill.formats.families import WITH_TYPE_IDS, family_of
from tokmill.formats.frames import marked_frame
from tokmill.formats.parsing import convert, json_of, quoted, text_of
from tokmill.formats.sources import TEMPLATE, TEMPLATE_FOLDER
from tokmill.roles import ROLES, resolve_roles
from tokmill.spec import AddedToken, Frame, Spec

NAME = "tokenizer_config.json"
_NO_LIMIT = 10**9  # transformers writes 1e30 for a model with no greatest length
_Tokens = list[str | TokenJson] | dict[str, str | TokenJson] | None


class _Template(Struct):
    name: str
    template: str


class Config(Struct):
    tokenizer_class: str | None = None
    added_tokens_decoder: dict[int, TokenJson] | None = None
    additional_special_tokens: _Tokens = None
    extra_special_tokens: _Tokens = None
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    add_prefix_space: bool | None = None
    trim_offsets: bool | None = None
    do_lower_case: bool | None = None
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool | None = None
    model_input_names: list[str] | None = None
    model_max_length: float | None = None
    max_len: float | None = None
    padding_side: Literal["left", "right"] | None = None
    truncation_side: Literal["left", "right"] | None = None
    chat_template: str | list[_Template] | dict[str, str] | None = None
    tokmill_roles: dict[str, str] = {}  # those of tokens that are not special, which transformers would make so


class Companions:
    """`named` has the tokens of the settings such as `eos_token`, without that ending."""

    def __init__(self, files: dict[str, bytes]) -> None:
        def parsed(name: str, kind: Any) -> Any:
            return json_of(files.get(name, b"{}"), kind, name)

        fields: Json = parsed(NAME, Json)
        is_older = fields.get("added_tokens_decoder") is None
        if is_older:
            fields |= parsed("special_tokens_map.json", Json)
        self.config: Config = convert(fields, Config, NAME)
        self.named: dict[str, str | TokenJson] = {
            key.removesuffix("_token"): convert(value, str | TokenJson, NAME)
            for key, value in fields.items()
            if key.endswith("_token") and value and (isinstance(value, str) or _is_token(value))
        }
        self.older_added: dict[str, int] = parsed("added_tokens.json", dict[str, int]) if is_older else {}
        self.family = family_of(self.config.tokenizer_class, None)
        if self.config.tokenizer_class is None:
            self.family = family_of(*_model_settings(files.get("config.json", b"{}")))
        self.templates = _template_files(files) or _templates(self.config.chat_template)

    def text(self, role: str, default: str) -> str:
        return _special(self.named.get(role, default)).text

    def specials(self) -> list[AddedToken]:
        """The tokens that the settings call special, in the order in which transformers adds them."""
        order = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
        tokens = [self.named[name] for name in dict.fromkeys((*order, *self.named)) if name in self.named]
        for more in (self.config.extra_special_tokens, self.config.additional_special_tokens):
            tokens += more.values() if isinstance(more, dict) else more or ()
        return [special for token in tokens if (special := _special(token)).text]

    def numbered(self) -> list[AddedToken]:
        """The added tokens whose ids the files state."""
        specials = {token.text for token in self.specials()}
        tokens = [TokenJson(text, number, text in specials) for text, number in self.older_added.items()]
        tokens += [replace(token, id=number) for number, token in (self.config.added_tokens_decoder or {}).items()]
        return [*in_order(token.token() for token in tokens if token.content)]


def _is_token(value: object) -> bool:
    return isinstance(value, dict) and "content" in value


def _special(token: str | TokenJson) -> AddedToken:
    return replace(TokenJson(token) if isinstance(token, str) else token, special=True).token()


def _model_settings(data: bytes) -> tuple[str | None, str | None]:
    """config.json belongs to the model. It may hold NaN or Infinity, which only Python's own parser reads."""
    import json

    try:
        fields = json.loads(data)
        tokenizer_class, model_type = fields.get("tokenizer_class"), fields.get("model_type")
    except (ValueError, AttributeError, RecursionError):
        return json_of(data, Json, "config.json").get("tokenizer_class"), None
    return convert((tokenizer_class, model_type), tuple[str | None, str | None], "config.json")


def _template_files(files: dict[str, bytes]) -> dict[str, str]:
    names = {name: template_name(name) for name in files if name == TEMPLATE or name.startswith(f"{TEMPLATE_FOLDER}/")}
    return {short: text_of(files[name], quoted(name)) for name, short in names.items()}


def template_name(file: str) -> str:
    return "default" if file == TEMPLATE else file.removeprefix(f"{TEMPLATE_FOLDER}/").removesuffix(".jinja")


def _templates(setting: str | list[_Template] | dict[str, str] | None) -> dict[str, str]:
    if isinstance(setting, list):
        return {entry.name: entry.template for entry in setting}
    return {"default": setting} if isinstance(setting, str) else setting or {}


def apply_companions(spec: Spec, companions: Companions, is_tokenizer_json: bool) -> Spec:
    """A `tokenizer.json` has the last word on its frame, and on the id and matching of each token that it holds."""
    added, vocab = _added(spec, companions, is_tokenizer_json)
    roles = spec.roles | {role: companions.text(role, "") for role in ROLES if role in companions.named}
    roles |= {role: text for role, text in companions.config.tokmill_roles.items() if role in ROLES}
    ids = {token.text: token.id for token in added}
    roles = {role: text for role, text in roles.items() if text in ids or text in (vocab or spec.model.vocab)}
    spec = replace(spec, added=added, roles=roles, chat_templates=companions.templates or spec.chat_templates)
    frame = spec.frame if is_tokenizer_json else _with_markers(spec, companions.config, ids)
    return replace(spec, frame=_with_settings(frame, companions))


def _added(spec: Spec, companions: Companions, keep_flags: bool) -> tuple[tuple[AddedToken, ...], dict[str, int]]:
    added = {token.text: token for token in spec.added}
    numbered, specials = companions.numbered(), companions.specials()
    vocab = spec.model.vocab if any(token.text not in added for token in numbered + specials) else {}
    owners = {number: text for text, number in vocab.items()} | {token.id: token.text for token in spec.added}
    following = max(owners, default=-1) + 1
    for token in numbered:
        if (known := added.get(token.text)) and keep_flags:
            added[token.text] = replace(known, special=known.special or token.special)
            continue
        number = known.id if known else vocab.get(token.text, token.id)
        if number != token.id and not keep_flags or owners.setdefault(number, token.text) != token.text:
            if keep_flags:
                continue
            raise VocabularyError(
                f"its settings give {quoted(token.text)} the id {token.id}, and its vocabulary does not. "
                "Use its tokenizer.json, or the vocabulary's file alone."
            )
        added[token.text] = replace(token, id=number)
        following = max(following, number + 1)
    for token in specials:
        if token.text in added:
            added[token.text] = replace(added[token.text], special=True)
        else:
            added[token.text] = replace(token, id=vocab.get(token.text, following))
            following += token.text not in vocab
    return in_order(added.values()), vocab


def _with_markers(spec: Spec, config: Config, ids: dict[str, int]) -> Frame:
    if config.add_bos_token is None and config.add_eos_token is None:
        return spec.frame
    roles = resolve_roles(spec)
    bos, eos = ids.get(roles.get("bos", "")), ids.get(roles.get("eos", ""))
    marked = marked_frame(bos if config.add_bos_token else None, eos if config.add_eos_token else None)
    return replace(spec.frame, single=marked.single, pair=marked.pair)


def _with_settings(frame: Frame, companions: Companions) -> Frame:
    config, has_type_ids = companions.config, frame.has_type_ids
    if config.model_input_names is not None:
        has_type_ids = "token_type_ids" in config.model_input_names
    elif companions.family or config.tokenizer_class:
        has_type_ids = companions.family in WITH_TYPE_IDS
    longest = config.model_max_length or config.max_len
    return replace(
        frame,
        has_type_ids=has_type_ids,
        padding_side=config.padding_side or frame.padding_side,
        truncation_side=config.truncation_side or frame.truncation_side,
        max_length=int(longest) if longest and 1 <= longest < _NO_LIMIT else frame.max_length,
    )
