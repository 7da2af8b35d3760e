"""Chat templates that do not fit their tokenizer or their model's settings."""

import re
from collections.abc import Iterator

from tokmill.chat.conversation import Conversation
from tokmill.chat.result import prepared
from tokmill.chat.template import Rendering, Template
from tokmill.chat.turns import Replies
from tokmill.checking.encoding import ids_of
from tokmill.checking.findings import Finding, listed, warning
from tokmill.checking.folder import role_ids
from tokmill.checking.subject import MODEL_SETTINGS, Subject
from tokmill.checking.vocabulary import near_miss
from tokmill.errors import ChatError, LimitError
from tokmill.formats.parsing import quoted
from tokmill.formats.sources import TEMPLATE
from tokmill.tokenizer import Tokenizer

# Plain tags such as <tools> are often meant as text, so they count only as the near miss of a token.
_MARKER = re.compile(r"<[|｜][^\s<>|｜{}%]{1,60}[|｜]>|</?s>|<\w{1,20}_of_\w{1,20}>|\[/?(?:INST|[A-Z]{1,20}_[A-Z]+)\]")
_TAG = re.compile(r"<[^\s<>{}%]{3,60}>")
_SAMPLE = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
_MOST_TAGS = 200


def template_faults(subject: Subject, tok: Tokenizer) -> Iterator[Finding]:
    for name, source in tok.spec.chat_templates.items():
        where = _place(subject, name)
        try:
            template = prepared(tok, source)[0]
            sample = _sample(template)
        except (ChatError, LimitError) as failure:
            yield warning("template-fails", f"{where}: {failure}")
            continue
        yield from _split_markers(tok, template, sample[1].text if sample else "", where)
        if sample:
            conversation, rendering = sample
            yield from _endless_turns(
                subject, tok, Replies(template, conversation, conversation.messages, rendering), where
            )
            yield from _second_bos(tok, rendering.text, where)


def _place(subject: Subject, name: str) -> str:
    if name != "default":
        return f"The chat template {quoted(name)}"
    if subject.found and TEMPLATE in subject.found.files:
        return TEMPLATE
    return "The chat template" + (" in tokenizer_config.json" if "tokenizer_config.json" in subject.settings else "")


def _sample(template: Template) -> tuple[Conversation, Rendering] | None:
    """A short conversation and its text, unless the template needs more than we can guess."""
    for tools in None, []:  # type: ignore[var-annotated]
        conversation = Conversation(_SAMPLE, tools, {})
        try:
            return conversation, template.render(conversation, conversation.messages, False)
        except ChatError:
            continue
    return None


def _split_markers(tok: Tokenizer, template: Template, sample: str, where: str) -> Iterator[Finding]:
    written = "\n".join([sample, *sorted(template.literals)])
    added = [token.text for token in tok.spec.added]
    problems = []
    for marker in list(dict.fromkeys(_MARKER.findall(written) + _TAG.findall(written)))[:_MOST_TAGS]:
        if marker in tok.vocab and ids_of(tok, marker) == [tok.vocab[marker]]:
            continue
        near = near_miss(marker, added)
        if _MARKER.fullmatch(marker) or (near and near not in written):
            problems.append(quoted(marker) + (f" (the tokenizer has {quoted(near)})" if near else ""))
    if problems:
        yield warning(
            "template-marker",
            f"{where} uses {listed(problems, str)}, which is not one token, so a message can spell it too. "
            "Correct the spelling, or add it with with_specials.",
        )


def _endless_turns(subject: Subject, tok: Tokenizer, replies: Replies, where: str) -> Iterator[Finding]:
    try:
        closing = replies.shape(1).closing
    except (ChatError, LimitError):
        return
    settings = [(file, ids) for file in reversed(MODEL_SETTINGS) if (ids := role_ids(subject, file, "eos"))]
    file, stops = settings[0] if settings else ("the tokenizer's eos token", [tok.eos_id])
    if closing and not any(tok.vocab[marker] in stops for marker in closing):
        marker = closing[-1]
        spelled = listed([subject.tokens.get(id, id) for id in stops if id is not None]) or "nothing"
        yield warning(
            "template-no-stop",
            f"{where} ends a turn with {quoted(marker)}, but by {file} generation stops on {spelled}. "
            f"Add {tok.vocab[marker]} to eos_token_id in generation_config.json.",
        )


def _second_bos(tok: Tokenizer, sample: str, where: str) -> Iterator[Finding]:
    first = tok.spec.frame.single[0].content if tok.spec.frame.single else None
    if isinstance(first, int) and (ids_of(tok, sample) or [])[:1] == [first]:
        yield warning(
            "template-double-bos",
            f"{where} writes {quoted(tok.token(first))}, and the tokenizer's frame adds it too, so encoding the "
            "template's text gives two. Use chat(), or in transformers pass add_special_tokens=False.",
        )
