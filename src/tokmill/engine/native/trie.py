"""Looks byte strings up in a double-array trie, which `builder.py` makes."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.pieces import NONE

# A node's child for a byte stands at `base + byte`, and its `tag` is (byte + 1) << 21 | value, the value being NONE
# where no key ends. No two nodes share a base, so the byte identifies the parent. A trie is a pointer to its root.
TrieNode = c.struct(base=u32, tag=u32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def trie_step(trie: c.pointer[TrieNode], node: c.pointer[TrieNode], byte: u8) -> c.pointer[TrieNode]:
    """The child for a byte, or NULL."""
    child: c.pointer[TrieNode] = trie + node.base + byte
    return child if child.tag >> 21 == byte + 1 else c.NULL


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def trie_walk(trie: c.pointer[TrieNode], node: c.pointer[TrieNode], text: c.p_uchar, size: u32) -> c.pointer[TrieNode]:
    """The node that the text leads to, or NULL. It may start from NULL."""
    end: c.p_uchar = text + size
    while text < end and node != c.NULL:
        node = trie_step(trie, node, text[0])
        text += 1
    return node


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def trie_value(node: c.pointer[TrieNode]) -> u32:
    return NONE if node == c.NULL else node.tag & NONE


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def trie_longest(trie: c.pointer[TrieNode], text: c.p_uchar, size: u32, value: c.pointer[u32]) -> u32:
    """The length of the longest key that starts the text, whose value is stored; or 0."""
    node: c.pointer[TrieNode] = trie
    length: u32 = 0
    i: u32
    for i in range(size):
        node = trie_step(trie, node, text[i])
        if node == c.NULL:
            break
        if node.tag & NONE != NONE:
            length, value[0] = i + 1, node.tag & NONE
    return length
