"""Finds the likeliest way to spell strings with the tokens of a Unigram model that is being trained."""

# unit: baseline

import cython as c
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memory import Buffer, address_of, release, reserve
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.trie import TrieNode, trie_step, trie_value
from tokmill.engine.native.utf8 import width

UNKNOWN_SCORE = c.declare(c.const[c.double], -100.0)  # below the log of any share of 2**64

# The best spelling of the text up to an offset, and its last token.
Step = c.struct(score=c.double, token=u32, size=u32)


@c.cfunc
@c.inline
@c.nogil
def steps_for(buffer: c.pointer[Buffer], size: c.size_t) -> c.pointer[Step]:
    return c.cast(c.pointer[Step], reserve(buffer, (size + 1) * c.sizeof(Step)))


@c.final
@c.cclass
class Segmenter:
    """`scores` is a buffer of float64, by the values of the trie. For one thread at a time."""

    tables: tuple
    trie: c.pointer[TrieNode]
    scores: c.p_double
    steps: Buffer

    def __init__(self, trie: bytes, scores: object) -> None:
        self.tables = trie, scores
        self.trie, self.scores = c.cast(c.pointer[TrieNode], address_of(trie)), c.cast(c.p_double, address_of(scores))

    def __dealloc__(self) -> None:
        release(c.address(self.steps))

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def spell(self, text: c.p_uchar, size: c.size_t, banned: u32, steps: c.pointer[Step]) -> c.void:
        """Fills in a step for each offset. A character that no token spells is a step with the token NONE."""
        end: c.size_t
        for end in range(size + 1):
            steps[end].score = -INFINITY
        steps[0].score = 0
        start: c.size_t = 0
        while start < size:
            node: c.pointer[TrieNode] = self.trie
            before: c.double = steps[start].score
            for end in range(start + 1, size + 1):
                node = trie_step(self.trie, node, text[end - 1])
                if node == c.NULL:
                    break
                token: u32 = trie_value(node)
                if token != NONE and token != banned and before + self.scores[token] > steps[end].score:
                    steps[end] = Step(before + self.scores[token], token, end - start)
            end = start + width(text[start])
            if steps[end].score == -INFINITY:
                steps[end] = Step(before + UNKNOWN_SCORE, NONE, end - start)
            start = end

    def count_uses(self, counts: object, first: c.size_t, last: c.size_t, uses: object) -> None:
        """Adds to the int64 `uses` of each token, for the pieces from `first` up to `last`."""
        text: c.p_uchar = c.cast(c.p_uchar, address_of(counts.data))
        bounds: c.pointer[i64] = c.cast(c.pointer[i64], address_of(counts.bounds))
        times: c.pointer[i64] = c.cast(c.pointer[i64], address_of(counts.times))
        totals: c.pointer[i64] = c.cast(c.pointer[i64], address_of(uses))
        piece: c.size_t
        with c.nogil:
            for piece in range(first, last):
                end: c.size_t = bounds[piece + 1] - bounds[piece]
                steps: c.pointer[Step] = steps_for(c.address(self.steps), end)
                self.spell(text + bounds[piece], end, NONE, steps)
                while end:
                    if steps[end].token != NONE:
                        totals[steps[end].token] += times[piece]
                    end -= steps[end].size

    def detours(self, tokens: dict) -> list:
        """For each `{text: value}` of the trie: how many other tokens it takes to spell."""
        found = []
        text: bytes
        for text, value in tokens.items():
            end: c.size_t = len(text)
            steps: c.pointer[Step] = steps_for(c.address(self.steps), end)
            self.spell(text, end, value, steps)
            length: c.size_t = 0
            while end:
                end, length = end - steps[end].size, length + 1
            found.append(length)
        return found
