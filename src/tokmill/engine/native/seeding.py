"""Makes the entries with which every memo of a tokenizer starts."""

import cython as c
from cython.cimports.libc.string import memcpy

from tokmill.engine.native.added import Refusal, Rules
from tokmill.engine.native.memo import AS_CHUNK, SHORT_KEY
from tokmill.engine.native.memory import Buffer, extend, reserve
from tokmill.engine.native.pipeline import Worker
from tokmill.engine.native.rounds import MISSES_IN_A_ROUND, Round, add_miss, finish_round, start_round
from tokmill.engine.native.utf8 import characters_in


@c.cfunc
def make_seeds(worker: Worker, words: list, rules: c.pointer[Rules]) -> list:
    """Encodes each word that an entry can hold as a chunk. There are no seeds if one of them has no ids."""
    now: c.pointer[Round] = start_round(worker, AS_CHUNK)
    text: c.pointer[Buffer] = c.address(worker.desk.text)
    word: bytes
    reserve(text, SHORT_KEY * len(words))  # so that it never moves
    try:
        for word in words:
            if len(word) <= SHORT_KEY and characters_in(word):
                copy: c.p_void = memcpy(extend(text, len(word)), c.cast(c.p_char, word), len(word))
                add_miss(worker.memo, now, c.cast(c.p_uchar, copy), len(word), 0, 0)
            if now.miss_count == MISSES_IN_A_ROUND:
                finish_round(worker, now, rules, c.address(worker.desk.ids))
        finish_round(worker, now, rules, c.address(worker.desk.ids))
    except Refusal:
        return [b"", b""]
    return worker.memo.seeds()
