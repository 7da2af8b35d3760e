"""`tokmill.check`: runs every check that applies to a source."""

import os
from collections.abc import Iterable, Iterator, Mapping

from tokmill.checking.encoding import encoding_faults
from tokmill.checking.findings import Finding, error, warning
from tokmill.checking.folder import folder_faults
from tokmill.checking.subject import TOKENIZER_SETTINGS, Subject, examine, part
from tokmill.checking.templates import template_faults
from tokmill.checking.vocabulary import marker_faults, table_faults
from tokmill.edits import checked_tokens
from tokmill.errors import ArgumentError, UnsupportedError
from tokmill.tokenizer import Tokenizer

Source = str | os.PathLike[str] | Mapping[str, int] | Tokenizer


def check(
    source: Source,
    expect: Iterable[str] | None = (),
    *,
    split: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    revision: str | None = None,
) -> list[Finding]:
    """What is wrong with a tokenizer, errors first. `expect` lists the special tokens that it should have.

    The source is anything that `load` takes, a tokenizer, a `{token: id}` dict or JSON file, or a packed corpus.
    """
    from tokmill.corpus.verifying import is_packed, verify

    expected = checked_tokens(() if expect is None else expect, "expect")
    if isinstance(source, str | os.PathLike) and is_packed(os.fspath(source)):
        if expected:
            raise ArgumentError(f"{os.fspath(source)!r} is a packed corpus, not a tokenizer. Leave expect= out.")
        return [error("damaged-shards", fault) for fault in verify(os.fspath(source))]
    subject = examine(source, revision, split=split, special_tokens=special_tokens)
    return sorted(_findings(subject, expected), key=lambda finding: finding.severity)


def _findings(subject: Subject, expect: list[str]) -> Iterator[Finding]:
    model = part(subject.document, "model", dict)
    is_for_another_library = model.keys() == {"vocab"}  # transformers.js reads such a file, and tokenizers does not
    if subject.is_plain and subject.settings.keys() & TOKENIZER_SETTINGS:
        yield warning("unsupported", f"{subject.file} has no merges.txt beside it, so only its table was checked.")
    for failure in subject.failures:
        if isinstance(failure, UnsupportedError) or is_for_another_library:
            yield warning("unsupported", f"{failure} Only its files were checked.")
        else:
            yield error("unreadable", str(failure))
    yield from table_faults(subject)
    if subject.vocab or subject.is_plain:
        yield from marker_faults(subject, expect)
        yield from folder_faults(subject)
    if subject.tokenizer is not None:
        yield from encoding_faults(subject.tokenizer, subject.file, expect)
        yield from template_faults(subject, subject.tokenizer)
