"""Ids come in any container, and bytes become text exactly as in Python."""

import array
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokmill import spec
from tokmill.batch import Batch
from tokmill.bytelevel import ALPHABET, spell
from tokmill.engine import compiled
from tokmill.engine.tables.decoder import build_decoder
from tokmill.errors import ArgumentTypeError, LoadError, UnknownIdError

LONG, GAP, END = 256, 257, 258
LONG_TEXT = "é" * 5000
BYTES = spec.Spec(
    spec.BPE({token: id for id, token in enumerate([*ALPHABET, spell(LONG_TEXT.encode())])}),
    added=(spec.AddedToken("<end>", END),),
    decoders=(spec.ByteLevel(),),
)
TABLES = build_decoder(BYTES, BYTES.tokens())
decoder = compiled("decoder").Decoder(TABLES)
EDGES = [bytes([byte]) for byte in b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"]


@pytest.mark.parametrize("highest", [0x7F, 0xFF, 0x100, 0xFFFF, 0x10FFFF])
def test_every_character_comes_back_in_the_narrowest_str(highest):
    text = "".join(map(chr, [*range(min(highest + 1, 0xD800)), *range(0xE000, highest + 1)]))
    decoded = decoder.decode(np.frombuffer(text.encode(), np.uint8))
    assert decoded == text
    assert sys.getsizeof(decoded) == sys.getsizeof(text)


@pytest.mark.parametrize("offset", [0, 29, 30, 31, 32])
def test_bytes_that_are_not_utf8_are_replaced_as_python_does(offset):
    for start in (first + second for first in EDGES for second in EDGES):
        for end in (b"", b"\x80", b"\x80\x80", b"\x80a", b"\x80\x80\x80", b"a" * 40):
            data = b"a" * offset + start + end
            assert decoder.decode(list(data)) == data.decode(errors="replace")


@settings(max_examples=200)
@given(st.lists(st.text().map(str.encode) | st.just(b"a" * 31) | st.sampled_from(EDGES)).map(b"".join))
def test_a_list_and_a_stream_give_the_text_of_any_bytes(data):
    stream = decoder.stream()
    assert decoder.decode_bytes(list(data)) == data
    assert decoder.decode(list(data)) == data.decode(errors="replace")
    assert "".join(map(stream.push, data)) + stream.flush() == data.decode(errors="replace")


def test_a_stream_gives_a_character_with_its_last_byte_and_starts_afresh_after_a_flush():
    stream = decoder.stream()
    assert [stream.push(byte) for byte in "a🦉".encode() + b"\xc3"] == ["a", "", "", "", "🦉", ""]
    assert stream.flush() == "\ufffd"
    assert stream.push(np.int32(97)) == "a"


def test_long_and_special_tokens_may_stand_anywhere():
    ids = ([97] * 511 + [LONG, END]) * 200
    assert decoder.decode(ids) == ("a" * 511 + LONG_TEXT + "<end>") * 200
    assert decoder.decode(ids, True) == ("a" * 511 + LONG_TEXT) * 200


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", "O"])
def test_arrays_of_any_integer_type_and_stride_decode(dtype):
    ids = np.array([[104, 105], [111, 107]], dtype)
    assert decoder.decode(ids[0]) == "hi"
    assert decoder.decode(ids[::-1, 0]) == "oh"
    assert decoder.decode_batch(ids) == ["hi", "ok"]


@pytest.mark.parametrize("wrap", [tuple, iter, lambda ids: array.array("I", ids), lambda ids: list(np.array(ids))])
def test_other_containers_decode(wrap):
    assert decoder.decode(wrap([104, 105])) == "hi"
    assert decoder.decode(wrap([])) == ""


def test_tensors_decode():
    torch = pytest.importorskip("torch")
    ids = torch.tensor([[104, 105], [111, 107]])
    assert (decoder.decode(ids[0]), decoder.decode(list(ids[0]))) == ("hi", "hi")
    assert decoder.decode_batch(ids) == ["hi", "ok"]
    assert decoder.stream().push(ids[0, 0]) == "h"
    with pytest.raises(ArgumentTypeError, match="position 0 holds a float"):
        decoder.decode(ids[0].float())


def test_a_batch_decodes():
    batch = Batch(np.array([104, 105, 33], np.uint32), np.array([0, 2, 2, 3]))
    assert decoder.decode_batch(batch) == decoder.decode_batch(iter([[104, 105], (), [33]])) == ["hi", "", "!"]


@pytest.mark.parametrize("id", [GAP, END + 1, -1, -100, 2**31, 2**32 + 97, 2**63, 2**64 + 97, -(2**70)])
def test_an_unknown_id_is_named_with_its_position(id):
    with pytest.raises(UnknownIdError, match=f"Id {id} at position 1 is not"):
        decoder.decode([97, id], True)
    with pytest.raises(UnknownIdError, match=f"Id {id} at position 0 is not"):
        decoder.decode_bytes(np.array([id]))
    with pytest.raises(UnknownIdError, match=f"Id {id} at position 0 of row 1 is not"):
        decoder.decode_batch([[97], [id]])
    stream = decoder.stream()
    stream.push(0xC3)
    with pytest.raises(UnknownIdError, match=f"Id {id} at position 1 is not"):
        stream.push(id)
    assert stream.push(0xA9) == "é"


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([97, 98.0], "position 1 holds a float"),
        (np.array([97.0]), "position 0 holds a float"),
        ([97, None], "position 1 holds a NoneType"),
        (np.array([True]), "position 0 holds a bool"),
        (np.array([[97]]), "use decode_batch"),
        ("97", "ids must be a list.*not str"),
        (b"a", "not bytes"),
        (97, "not int"),
        (None, "not NoneType"),
    ],
)
def test_a_wrong_type_is_named_with_its_position(ids, message):
    with pytest.raises(ArgumentTypeError, match=message):
        decoder.decode(ids)


def test_a_flat_list_is_no_batch():
    with pytest.raises(ArgumentTypeError, match="Row 0 of the batch must be a list"):
        decoder.decode_batch([97, 98])


@pytest.mark.parametrize("name", ["data", "starts", "kinds"])
def test_tables_that_are_cut_off_are_refused(name):
    with pytest.raises(LoadError, match="damaged"):
        compiled("decoder").Decoder(TABLES | {"pieces": TABLES["pieces"] | {name: TABLES["pieces"][name][:-4]}})
