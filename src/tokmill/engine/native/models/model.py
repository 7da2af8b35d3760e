"""What every model does."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memo import AS_RUN, Run
from tokmill.engine.native.memory import Buffer, allocate, extend, shorten
from tokmill.engine.native.pieces import NONE, Piece, Scratch

# Where a model writes. `ends` gets each token's last byte + 1, unless it is NULL. The model makes no id whose item in
# `banned` is set, unless that is NULL. The id NONE stands for text that a vocabulary with no unknown token lacks.
Tokens = c.struct(ids=c.pointer[u32], ends=c.pointer[u32], banned=c.pointer[u8], count=u32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def put_token(tokens: c.pointer[Tokens], token: u32, end: u32) -> c.void:
    tokens.ids[tokens.count] = token
    if tokens.ends != c.NULL:
        tokens.ends[tokens.count] = end
    tokens.count += 1


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_usable(tokens: c.pointer[Tokens], token: u32) -> c.bint:
    return token != NONE and (tokens.banned == c.NULL or not tokens.banned[token])


@c.cfunc
@c.inline
@c.nogil
def add_run(runs: c.pointer[Buffer], text: c.p_uchar, size: u32, owner: u32) -> c.pointer[Run]:
    run: c.pointer[Run] = c.cast(c.pointer[Run], extend(runs, c.sizeof(Run)))
    run.text, run.size, run.owner, run.ids, run.kind = text, size, owner, c.NULL, AS_RUN
    return run


@c.cclass
class Model:
    """Immutable, and shared between threads."""

    tables: dict
    unknown: u32
    growth: c.size_t  # the most ids for one byte

    def __init__(self, tables: dict) -> None:
        self.tables, self.unknown, self.growth = tables, tables["unknown"], tables.get("growth", 1)

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        """Encodes one piece, or one run of it. `tokens` is empty, and has room for `growth * size`."""
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def divide(
        self, pieces: c.pointer[Piece], count: c.size_t, runs: c.pointer[Buffer], scratch: c.pointer[Scratch]
    ) -> c.int:
        """Appends runs whose ids, one after the other, are those of the pieces."""
        i: c.size_t
        for i in range(count):
            add_run(runs, pieces[i].text, pieces[i].size, pieces[i].owner)
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def solve(self, runs: c.pointer[c.pointer[Run]], count: c.size_t, scratch: c.pointer[Scratch]) -> c.int:
        """Gives runs their ids."""
        i: c.size_t
        for i in range(count):
            self.solve_one(runs[i], c.NULL, scratch)
        return 0

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def solve_one(self, run: c.pointer[Run], banned: c.pointer[u8], scratch: c.pointer[Scratch]) -> c.int:
        tokens = c.declare(Tokens)
        tokens.ids = c.cast(c.pointer[u32], allocate(c.address(scratch.arena), 4 * self.growth * run.size))
        tokens.ends, tokens.banned, tokens.count = c.NULL, banned, 0
        self.encode(run.text, run.size, c.address(tokens), scratch)
        run.ids, run.count = tokens.ids, tokens.count
        shorten(c.address(scratch.arena), run.ids + run.count)
        return 0
