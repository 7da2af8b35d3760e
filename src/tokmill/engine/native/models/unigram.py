"""The Unigram model: the split whose scores have the highest sum.

Ties are decided by rounding, so the sums are made in the reference's order and precision.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memset

from tokmill.engine.native.interruptions import pass_bytes
from tokmill.engine.native.memory import address_of, reserve
from tokmill.engine.native.models.model import Tokens, is_usable, put_token
from tokmill.engine.native.models.words import WordModel
from tokmill.engine.native.pieces import NONE, Scratch
from tokmill.engine.native.trie import TrieNode, trie_step, trie_value, trie_walk
from tokmill.engine.native.utf8 import width

RESET_SCORE = c.declare(c.const[c.double], 100000.0)  # past this, sentencepiece counts its sums from zero again

# The best split of the text up to one byte, by its last token. A length of 0 means that none is known yet.
Path = c.struct(score=c.double, token=u32, length=u32)


@c.final
@c.cclass
class UnigramModel(WordModel):
    scores: c.p_double
    unknown_score: c.double
    byte_tokens: c.pointer[u32]  # NONE for a byte with no fallback
    is_sentencepiece: c.bint
    longest: u32

    def __init__(self, tables: dict) -> None:
        WordModel.__init__(self, tables)
        self.scores, self.unknown_score = c.cast(c.p_double, address_of(tables["scores"])), tables["unknown_score"]
        self.byte_tokens = c.cast(c.pointer[u32], address_of(tables["byte_tokens"]))
        self.is_sentencepiece, self.longest = tables["sentencepiece"], tables["longest"]

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def offer(self, path: c.pointer[Path], score: c.double, token: u32, length: u32) -> c.void:
        if self.is_sentencepiece:
            score = c.cast(c.float, score)
        if path.length == 0 or score > path.score:
            path.score, path.token, path.length = score, token, length

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def find_paths(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], paths: c.pointer[Path]) -> c.int:
        start: u32 = 0
        at: u32
        while start < size:
            so_far: c.double = paths[start].score
            if self.is_sentencepiece and not -RESET_SCORE <= so_far <= RESET_SCORE:
                for at in range(start, min(start + self.longest, size) + 1):
                    paths[at].score = c.cast(c.float, paths[at].score - so_far)
                so_far = 0
            after: u32 = start + width(text[start])
            is_known: c.bint = False
            node: c.pointer[TrieNode] = self.trie
            for at in range(start + 1, size + 1):
                node = trie_step(self.trie, node, text[at - 1])
                if node == c.NULL:
                    break
                token: u32 = node.tag & NONE
                if is_usable(tokens, token):
                    self.offer(paths + at, self.scores[token] + so_far, token, at - start)
                    is_known |= at == after
            if not is_known:
                self.offer(paths + after, self.unknown_score + so_far, self.unknown, after - start)
            pass_bytes(start, after)
            start = after
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def put_unknown(self, text: c.p_uchar, start: u32, end: u32, tokens: c.pointer[Tokens]) -> c.void:
        token: u32 = trie_value(trie_walk(self.trie, self.trie, text + start, end - start))
        i: u32
        if not self.is_sentencepiece and self.unknown != NONE and is_usable(tokens, token):
            put_token(tokens, token, end)
            return
        for i in range(start, end):
            if not is_usable(tokens, self.byte_tokens[text[i]]):
                put_token(tokens, self.unknown, end)
                return
        for i in range(start, end):
            put_token(tokens, self.byte_tokens[text[i]], i + 1)

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        room: c.size_t = (c.cast(c.size_t, size) + 1) * c.sizeof(Path)
        scratch.spare[0].size = 0
        paths: c.pointer[Path] = c.cast(c.pointer[Path], memset(reserve(scratch.spare, room), 0, room))
        self.find_paths(text, size, tokens, paths)
        at: u32 = size
        length: u32 = 0
        token: u32 = NONE
        while True:  # turns the best path round, so that each item holds the token that starts there
            paths[at].length, length = length, paths[at].length
            paths[at].token, token = token, paths[at].token
            if at == 0:
                break
            at -= length
        while at < size:
            start: u32 = at
            at += paths[start].length
            if paths[start].token != self.unknown:
                put_token(tokens, paths[start].token, at)
                continue
            while at < size and paths[at].token == self.unknown:
                at += paths[at].length
            self.put_unknown(text, start, at, tokens)
        return 0
