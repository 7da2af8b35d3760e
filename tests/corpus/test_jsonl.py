"""The compiled scan against Python's own JSON parser and UTF-8 decoder."""

import itertools
import json
import random

import pytest
from corpora import write
from hypothesis import given
from hypothesis import strategies as st

from tokmill.corpus.blocks import Span
from tokmill.corpus.reading import Reading, find_inputs, pieces, read_documents
from tokmill.engine import compiled

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("text") | st.text(), inner),
    max_leaves=6,
)
RECORDS = [
    rb'{"id": -10.5e+3, "text": "a plain run of more than sixteen bytes\n\"\\\/\b\f\r\t\u00e9\ud83e\udd89", "b": []}',
    '{"m": {"text": [true, false, null, 0, {}]}, "t\\u0065xt": "é世🦉"}'.encode(),
]
FRAGMENTS = [
    *(bytes([byte]) for byte in b'{}[]",:\\/u01.eE+- \t\r\0\x1f\x7f\x80\xc3\xed\xffdD'),
    b'"text"',
    b"NaN",
    b"",
]
FRAGMENTS += [rb"\ud800", rb"\udc00", b',"text":"again"', b',"text":null']


def parsed(line):
    try:
        text = json.loads(line.decode())["text"]
        return "".join("\ufffd" if 0xD800 <= ord(one) < 0xE000 else one for one in text + "")
    except (ValueError, KeyError, TypeError):
        return None


def mutated(chance):
    line = chance.choice(RECORDS)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at = chance.randrange(len(line))
        line = line[:at] + chance.choice(FRAGMENTS) + line[at + chance.choice([0, 1, 1, 4]) :]
    return line


@pytest.mark.parametrize("count", [20_000, pytest.param(2_000_000, marks=pytest.mark.long)])
def test_damaged_lines_are_read_or_refused_as_python_does(tmp_path, count):
    chance = random.Random(0)
    lines = [mutated(chance) for _ in range(count)]
    [source] = find_inputs(write(tmp_path / "a.jsonl", b"\n".join(lines)))
    texts, bad, before = [], [], 0
    for block in (piece.parse() for piece in pieces(Span(source), Reading(skip_bad=True))):
        texts += block.texts()
        bad += [before + record.line for record in block.bad]
        before += block.lines
    expected = list(map(parsed, lines))
    assert texts == [text for text in expected if text is not None]
    assert bad == [number for number, text in enumerate(expected, 1) if text is None]


@given(st.text(), VALUES, VALUES, st.booleans())
def test_ordinary_records_need_no_other_parser(text, before, after, is_ascii):
    line = bytearray(json.dumps({"a": before, "text": text, "z": after}, ensure_ascii=is_ascii).encode() + b"\n")
    found, bounds, _, unusual = compiled("records").extract_field(line, len(line), b"text")
    assert (bytes(found), list(bounds), list(unusual)) == (text.encode(), [0, len(text.encode())], [])


def test_what_python_writes_beyond_the_standard_is_read(tmp_path):
    records = [{"text": "a", "score": float("nan")}, {"text": "b"}, {"text": "c\ud800"}]
    path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)).encode())
    assert list(read_documents(path)) == ["a", "b", "c\ufffd"]


@pytest.mark.parametrize(("before", "after"), [(0, 0), (253, 0), (254, 300), (509, 600), (511, 0)])
def test_utf8_is_judged_as_python_does(before, after):
    edges = b"\n\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xe1\xed\xf0\xf1\xf4\xf5"
    examine = compiled("records").examine
    for sequence in itertools.product(edges, edges, b"\n\x80\xbf\xc2", b"\n\x80\xe1"):
        data = b"a" * before + bytes(sequence) + b"a" * after
        assert examine(data) == (data.decode(errors="ignore").encode() == data, data.count(b"\n"))
