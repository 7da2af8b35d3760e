"""Merges a row of symbols of any length, in linear time."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.interruptions import pass_bytes
from tokmill.engine.native.memory import Buffer, reserve
from tokmill.engine.native.models.model import Tokens, is_usable
from tokmill.engine.native.models.pairs import Pairs, find_merge, find_merge_by_probing, product_of, rank_of
from tokmill.engine.native.pieces import NONE

MERGE_WINDOW = c.declare(c.const[u32], 1024)
NO_MERGE = c.declare(c.const[u64], 0xFFFFFFFFFFFFFFFF)

# A symbol in a linked row, and the merge that would join it to the next.
Link = c.struct(symbol=u32, merge=u32, before=u32, after=u32)
# `tree` is a tournament over the links: leaf `count + i` holds rank << 32 | i, and every other item is the lesser of
# its two children. So `tree[1]` is the next merge: the lowest rank and, of those, the leftmost.
# `peak` is the highest rank so far.
Row = c.struct(
    links=c.pointer[Link], tree=c.pointer[u64], count=u32, peak=u32, pairs=c.pointer[Pairs], tokens=c.pointer[Tokens]
)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def rate_link(row: c.pointer[Row], i: u32) -> u64:
    link: c.pointer[Link] = row.links + i
    if row.pairs.pilots == c.NULL:
        link.merge = find_merge_by_probing(row.pairs, link.symbol, row.links[link.after].symbol)
    else:
        link.merge = find_merge(row.pairs, link.symbol, row.links[link.after].symbol)
    if link.merge == NONE or not is_usable(row.tokens, product_of(row.pairs, link.merge)):
        return NO_MERGE
    return c.cast(u64, rank_of(row.pairs, link.merge)) << 32 | i


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def set_leaf(row: c.pointer[Row], i: u32, value: u64) -> c.void:
    node: c.size_t = row.count + i
    while node > 1:
        row.tree[node] = value
        value, node = min(value, row.tree[node ^ 1]), node >> 1
    row.tree[1] = value


@c.cfunc
@c.nogil
def merge_row(row: c.pointer[Row], symbols: c.pointer[u32], count: u32, spare: c.pointer[Buffer]) -> c.int:
    """Leaves the result in `row.links`, from link 0 to link `count`."""
    spare.size = 0
    row.links = c.cast(c.pointer[Link], reserve(spare, (c.cast(c.size_t, count) + 1) * (c.sizeof(Link) + 16)))
    row.tree, row.count, row.peak = c.cast(c.pointer[u64], row.links + count + 1), count, 0
    links: c.pointer[Link] = row.links
    i: u32
    for i in range(count):
        links[i].symbol, links[i].before, links[i].after = symbols[i], i - 1, i + 1
    links[count].symbol = NONE
    for i in range(count):
        row.tree[count + i] = rate_link(row, i)
    for i in range(count - 1, 0, -1):
        row.tree[i] = min(row.tree[2 * i], row.tree[2 * i + 1])
    while row.tree[1] != NO_MERGE:
        i, row.peak = c.cast(u32, row.tree[1]), max(row.peak, row.tree[1] >> 32)
        gone: u32 = links[i].after
        links[i].symbol, links[i].after = product_of(row.pairs, links[i].merge), links[gone].after
        links[links[i].after].before = i
        set_leaf(row, gone, NO_MERGE)
        set_leaf(row, i, rate_link(row, i))
        if i:
            set_leaf(row, links[i].before, rate_link(row, links[i].before))
    return 0


@c.cfunc
@c.nogil
def merge_windows(
    row: c.pointer[Row], symbols: c.pointer[u32], count: u32, window: u32, spare: c.pointer[Buffer]
) -> c.int:
    """Merges a window at a time, so that the work stays in the cache. Returns 0 if the window is too small.

    A row of tokens is the encoding of its text exactly when each two neighbours are the encoding of theirs. So each
    window starts with the last token that was kept, and if that comes out again, the two windows fit together.
    Token ends are counted in symbols.
    """
    tokens: c.pointer[Tokens] = row.tokens
    start: u32 = 0
    tokens.count = 0
    while True:
        size: u32 = min(window, count - start)
        merge_row(row, symbols + start, size, spare)
        kept: u32 = size if start + size == count else size - (size >> 3)
        at: u32 = 0
        last: u32 = 0
        if tokens.count:
            if row.links[0].symbol != tokens.ids[tokens.count - 1]:
                return 0
            at = row.links[0].after
        while at < size and row.links[at].after <= kept:
            tokens.ids[tokens.count], last, at = row.links[at].symbol, at, row.links[at].after
            if tokens.ends != c.NULL:
                tokens.ends[tokens.count] = start + at
            tokens.count += 1
        if kept == size:
            return 1
        if last == 0:
            return 0
        pass_bytes(start, start + last)
        start += last


@c.cfunc
@c.nogil
def merge_symbols(
    pairs: c.pointer[Pairs], symbols: c.pointer[u32], count: u32, tokens: c.pointer[Tokens], spare: c.pointer[Buffer]
) -> c.int:
    """Replaces the content of `tokens`, with ends that count symbols."""
    row = c.declare(Row)
    row.pairs, row.tokens, tokens.count = pairs, tokens, 0
    window: c.size_t = MERGE_WINDOW
    while count and not merge_windows(c.address(row), symbols, count, min(window, count), spare):
        window *= 8
    return 0
