"""Lays keys out as the double-array trie that `trie.py` reads."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy, memset

from tokmill.engine.native.memory import Buffer, extend, release, reserve
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.trie import TrieNode

# Free slots further back than this are given up, which bounds the search and keeps children near their parent.
SEARCH_WINDOW = c.declare(c.const[u32], 384)
FEW_KEYS = c.declare(c.const[u32], 24)  # sorted quicker by insertion than by counting

# `rank` orders a key within its branch: 0 if it ends there, or else one more than its next byte.
TrieKey = c.struct(text=c.p_uchar, size=u32, value=u32, rank=u32)
# The keys from `first` to `last` (exclusive) share `depth` bytes, which lead to `node`.
Branch = c.struct(node=u32, first=u32, last=u32, depth=u32)


@c.final
@c.cclass
class TrieLayout:
    keys: Buffer
    spare: Buffer
    nodes: Buffer
    is_base: Buffer
    branches: Buffer
    cursor: u32  # no search starts before it
    top: u32  # every slot from here on is free

    def __dealloc__(self) -> None:
        release(c.address(self.keys))
        release(c.address(self.spare))
        release(c.address(self.nodes))
        release(c.address(self.is_base))
        release(c.address(self.branches))

    @c.cfunc
    def make_room(self) -> c.int:
        """A lookup may read 256 slots past any base."""
        missing: c.size_t = self.top + 768 - self.is_base.size
        memset(extend(c.address(self.nodes), missing * c.sizeof(TrieNode)), 0, missing * c.sizeof(TrieNode))
        memset(extend(c.address(self.is_base), missing), 0, missing)
        return 0

    @c.cfunc
    @c.exceptval(check=False)
    def claim_base(self, labels: c.pointer[u8], count: u32) -> u32:
        nodes: c.pointer[TrieNode] = c.cast(c.pointer[TrieNode], self.nodes.data)
        slot: u32 = max(self.cursor, labels[0] + 1, max(self.top, SEARCH_WINDOW) - SEARCH_WINDOW)
        base: u32 = slot - labels[0]
        fitted: u32 = 0
        while fitted < count:
            if nodes[base + labels[fitted]].tag or self.is_base.data[base]:
                base, fitted = base + 1, 0
            else:
                fitted += 1
        if count == 1:
            self.cursor = base + labels[0]
        self.is_base.data[base] = 1
        self.top = max(self.top, base + labels[count - 1] + 1)
        return base

    @c.cfunc
    def sort(self, keys: c.pointer[TrieKey], count: u32, depth: u32) -> c.int:
        """By one byte. Over the whole trie that is a radix sort, several times quicker than `sorted`."""
        starts = c.declare(u32[258])
        at: u32
        i: u32
        for i in range(count):
            keys[i].rank = 0 if keys[i].size == depth else keys[i].text[depth] + 1
        if count <= FEW_KEYS:
            for i in range(1, count):
                key: TrieKey = keys[i]
                at = i
                while at and keys[at - 1].rank > key.rank:
                    keys[at], at = keys[at - 1], at - 1
                keys[at] = key
            return 0
        size: c.size_t = count * c.sizeof(TrieKey)
        unsorted: c.pointer[TrieKey] = c.cast(c.pointer[TrieKey], reserve(c.address(self.spare), size))
        memcpy(unsorted, keys, size)
        memset(starts, 0, c.sizeof(starts))
        for i in range(count):
            starts[unsorted[i].rank + 1] += 1
        for i in range(257):
            starts[i + 1] += starts[i]
        for i in range(count):
            keys[starts[unsorted[i].rank]] = unsorted[i]
            starts[unsorted[i].rank] += 1
        return 0

    @c.cfunc
    def place(self, branch: Branch) -> c.int:
        """Gives a node its value and its children, and queues them."""
        keys: c.pointer[TrieKey] = c.cast(c.pointer[TrieKey], self.keys.data)
        nodes: c.pointer[TrieNode] = c.cast(c.pointer[TrieNode], self.nodes.data)
        labels = c.declare(u8[256])
        firsts = c.declare(u32[257])
        count: u32 = 0
        i: u32
        self.sort(keys + branch.first, branch.last - branch.first, branch.depth)
        for i in range(branch.first, branch.last):
            if keys[i].rank == 0:
                nodes[branch.node].tag ^= NONE ^ keys[i].value
            elif count == 0 or keys[i].rank - 1 != labels[count - 1]:
                labels[count], firsts[count] = keys[i].rank - 1, i
                count += 1
        if count == 0:
            return 0
        firsts[count] = branch.last
        base: u32 = self.claim_base(labels, count)
        nodes[branch.node].base = base
        while count:
            count -= 1
            nodes[base + labels[count]].tag = (labels[count] + 1) << 21 | NONE
            self.queue(base + labels[count], firsts[count], firsts[count + 1], branch.depth + 1)
        return self.make_room()

    @c.cfunc
    def queue(self, node: u32, first: u32, last: u32, depth: u32) -> c.int:
        branch: c.pointer[Branch] = c.cast(c.pointer[Branch], extend(c.address(self.branches), c.sizeof(Branch)))
        branch.node, branch.first, branch.last, branch.depth = node, first, last, depth
        return 0


def lay_out_trie(values: dict) -> bytes:
    layout: TrieLayout = TrieLayout()
    text: bytes
    for text, value in values.items():
        key: c.pointer[TrieKey] = c.cast(c.pointer[TrieKey], extend(c.address(layout.keys), c.sizeof(TrieKey)))
        key.text, key.size, key.value = text, len(text), c.cast(u32, value) & NONE
    layout.top = 1
    layout.make_room()
    c.cast(c.pointer[TrieNode], layout.nodes.data).tag = NONE
    layout.queue(0, 0, len(values), 0)
    while layout.branches.size:
        layout.branches.size -= c.sizeof(Branch)
        layout.place(c.cast(c.pointer[Branch], layout.branches.data + layout.branches.size)[0])
    return layout.nodes.data[: layout.nodes.size]
