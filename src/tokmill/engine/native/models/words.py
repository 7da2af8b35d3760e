"""The models that look whole words up, or their longest parts."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.models.model import Model, Tokens, is_usable, put_token
from tokmill.engine.native.pieces import NONE, Scratch
from tokmill.engine.native.trie import TrieNode, trie_step, trie_value, trie_walk
from tokmill.engine.native.utf8 import is_continuation


@c.cclass
class WordModel(Model):
    trie: c.pointer[TrieNode]

    def __init__(self, tables: dict) -> None:
        Model.__init__(self, tables)
        self.trie = c.cast(c.pointer[TrieNode], address_of(tables["trie"]))

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        token: u32 = trie_value(trie_walk(self.trie, self.trie, text, size))
        put_token(tokens, token if is_usable(tokens, token) else self.unknown, size)
        return 0


@c.final
@c.cclass
class WordPieceModel(WordModel):
    continuation: c.pointer[TrieNode]  # where the prefix leads, or NULL
    most_characters: c.size_t

    def __init__(self, tables: dict) -> None:
        WordModel.__init__(self, tables)
        prefix: c.p_uchar = c.cast(c.p_uchar, address_of(tables["prefix"]))
        self.continuation = trie_walk(self.trie, self.trie, prefix, len(tables["prefix"]))
        self.most_characters = tables["most_characters"]

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def is_too_long(self, text: c.p_uchar, size: u32) -> c.bint:
        characters: u32 = size
        i: u32
        if size > self.most_characters:
            for i in range(size):
                characters -= is_continuation(text[i])
        return characters > self.most_characters

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        node: c.pointer[TrieNode] = c.NULL if self.is_too_long(text, size) else self.trie
        end: u32 = 0
        while end < size:
            at: u32 = end
            longest: u32 = NONE
            while at < size and node != c.NULL:
                node, at = trie_step(self.trie, node, text[at]), at + 1
                if is_usable(tokens, trie_value(node)):
                    longest, end = trie_value(node), at
            if longest == NONE:
                tokens.count, longest, end = 0, self.unknown, size
            put_token(tokens, longest, end)
            node = self.continuation
        return 0
