"""The companions of a vocabulary: its settings, more added tokens and chat templates, as transformers 5 reads them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from tokmill.errors import UnsupportedError, VocabularyError
from tokmill.formats.added import TokenJson, in_order
from tokmill.formats.components import Json
from tokmill.formats.families import T5, WITH_TYPE_IDS, family_of
from tokmill.formats.frames import marked_frame
from tokmill.formats.mistakes import refuse_other_file
from tokmill.formats.parsing import convert, quoted, settings_of, text_of
from tokmill.formats.sources import template_name
from tokmill.roles import ROLES, resolve_roles
from tokmill.spec import AddedToken, Frame, Slot, Spec

NAME = "tokenizer_config.json"
_NO_LIMIT = 10**9  # transformers writes 1e30 for a model with no greatest length
_Tokens = list[str | TokenJson] | dict[str, str | TokenJson] | None
_Added = dict[str, AddedToken]


class _Template(Struct):
    name: str
    template: str


class _ModelSettings(Struct):
    tokenizer_class: str | None = None
    model_type: str | None = None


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
    language: object = None  # these three are Whisper's; other classes give them other types
    task: object = None
    predict_timestamps: object = None
    extra_ids: Annotated[int, Meta(ge=0, le=100_000)] | None = None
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
            if name not in files:
                return convert({}, kind, name)
            refuse_other_file(name, files[name])
            return settings_of(files[name], kind, name)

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
            model: _ModelSettings = parsed("config.json", _ModelSettings)
            self.family = family_of(model.tokenizer_class, model.model_type)
        self.templates = _template_files(files) or _templates(self.config.chat_template)

    def text(self, role: str, default: str) -> str:
        return _special(self.named.get(role, default)).text

    def specials(self) -> list[AddedToken]:
        """The tokens that the settings call special, in the order in which transformers adds them."""
        order = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
        tokens = [self.named[name] for name in dict.fromkeys((*order, *self.named)) if name in self.named]
        if self.family in T5:  # its sentinels count down
            count = T5[self.family] if self.config.extra_ids is None else self.config.extra_ids
            tokens += [f"<extra_id_{number}>" for number in reversed(range(count))]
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


def _template_files(files: dict[str, bytes]) -> dict[str, str]:
    templates = {}
    for name, data in files.items():
        if (template := template_name(name)) is not None:
            refuse_other_file(name, data)
            templates[template] = text_of(data, quoted(name))
    return templates


def _templates(setting: str | list[_Template] | dict[str, str] | None) -> dict[str, str]:
    if isinstance(setting, list):
        return {entry.name: entry.template for entry in setting}
    return {"default": setting} if isinstance(setting, str) else setting or {}


def apply_companions(spec: Spec, companions: Companions, is_tokenizer_json: bool) -> Spec:
    """A `tokenizer.json` has the last word on its frame, and on the id and matching of each token that it holds."""
    added = {token.text: token for token in spec.added}
    numbered, specials, plain_roles = companions.numbered(), companions.specials(), companions.config.tokmill_roles
    # Most files name no token that is not already added, and are spared the passes over the vocabulary.
    vocab = spec.model.vocab if plain_roles or any(token.text not in added for token in numbered + specials) else {}
    if not is_tokenizer_json:  # such a file gives its markers no flags, so those of the settings count
        flagged = {token.text: token for token in reversed(specials)}
        added = {text: replace(flagged.get(text, token), id=token.id) for text, token in added.items()}
    _add_numbered(added, numbered, vocab, is_tokenizer_json)
    _add_specials(added, specials, vocab)
    roles = {role: companions.text(role, "") for role in companions.named} | plain_roles
    roles = {role: text for role, text in roles.items() if role in ROLES and (text in added or text in vocab)}
    spec = replace(spec, added=in_order(added.values()), roles=spec.roles | roles, chat_templates=companions.templates)
    if is_tokenizer_json or "cls" in spec.roles:
        frame = spec.frame
    elif companions.family == "whisper":
        frame = _whisper_frame(companions, added)
    else:
        frame = _with_markers(spec, companions.config, added)
    return replace(spec, frame=_with_settings(frame, companions))


def _add_numbered(added: _Added, tokens: list[AddedToken], vocab: dict[str, int], is_tokenizer_json: bool) -> None:
    taken = {*vocab.values(), *(token.id for token in added.values())}
    for token in tokens:
        known = added.get(token.text)
        number = known.id if known else vocab.get(token.text)
        agrees = token.id not in taken if number is None else token.id == number
        if known and is_tokenizer_json:
            added[token.text] = replace(known, special=known.special or token.special)
        elif agrees:
            added[token.text] = token
            taken.add(token.id)
        elif not is_tokenizer_json:
            raise VocabularyError(
                f"its settings give {quoted(token.text)} the id {token.id}, and its vocabulary does not. "
                "Use its tokenizer.json, or the vocabulary's file alone."
            )


def _add_specials(added: _Added, tokens: list[AddedToken], vocab: dict[str, int]) -> None:
    following = 1 + max([-1, *vocab.values(), *(token.id for token in added.values())])
    for token in tokens:
        if token.text in added:
            added[token.text] = replace(added[token.text], special=True)
        else:
            added[token.text] = replace(token, id=vocab.get(token.text, following))
            following += token.text not in vocab


def _with_markers(spec: Spec, config: Config, added: _Added) -> Frame:
    if config.add_bos_token is None and config.add_eos_token is None:
        return spec.frame
    ids = {role: added[text].id for role, text in resolve_roles(spec).items() if text in added}
    adds_bos = spec.frame.single[0].content != "A" if config.add_bos_token is None else config.add_bos_token
    adds_eos = spec.frame.single[-1].content != "A" if config.add_eos_token is None else config.add_eos_token
    return marked_frame(ids.get("bos") if adds_bos else None, ids.get("eos") if adds_eos else None)


def _whisper_frame(companions: Companions, added: _Added) -> Frame:
    config = companions.config
    names = ["startoftranscript", config.language, config.task, None if config.predict_timestamps else "notimestamps"]
    texts = [*(f"<|{name}|>" for name in names if name), companions.text("eos", "<|endoftext|>")]
    if missing := [text for text in texts if text not in added]:
        raise UnsupportedError(
            f"its class starts a text with {quoted(missing[0])}, which its files lack. Save it once with transformers."
        )
    *start, end = (added[text].id for text in texts)
    return Frame((*map(Slot, start), Slot("A"), Slot(end)), (*map(Slot, start), Slot("A"), Slot("B", 1), Slot(end, 1)))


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
