"""A checked `special=` argument."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8

from tokmill.engine.native.added import AS_TEXT, Rules
from tokmill.engine.native.memory import Buffer, address_of, extend, release, reserve
from tokmill.engine.native.pieces import Origin
from tokmill.engine.native.text import Source, append_utf8, is_surrogate_pair, unit_at
from tokmill.errors import ArgumentError


@c.cfunc
def splits_pair(source: c.pointer[Source], at: c.size_t) -> c.int:
    return 0 < at < source.length and is_surrogate_pair(unit_at(source, at - 1), unit_at(source, at))


@c.final
@c.cclass
class Policy:
    owner: object  # the pipeline whose added tokens `actions` lists
    actions: bytes
    banned: bytes
    ranges: list
    byte_ranges: Buffer
    rules: Rules

    def __dealloc__(self) -> None:
        release(c.address(self.byte_ranges))

    def __init__(self) -> None:
        raise TypeError("Get a policy from Tokenizer.policy().")

    def within(self, ranges: object) -> object:
        """A policy for one text: this one holds for a token that overlaps a range, and any other token is parsed."""
        policy: Policy = make_policy(self.owner, self.actions, self.banned)
        policy.ranges = list(ranges)  # type: ignore[call-overload]
        return policy

    @c.cfunc
    def for_text(self, source: c.pointer[Source]) -> object:
        """The same, with its ranges counted in the text's bytes."""
        policy: Policy = make_policy(self.owner, self.actions, self.banned)
        scratch: Policy = Policy.__new__(Policy)  # for a buffer that is freed on any error
        done: c.size_t = 0
        written: c.size_t = 0
        for start, end in self.ranges:
            if not done <= start <= end <= source.length:
                raise ArgumentError(f"The range ({start}, {end}) is out of order, or outside the text.")
            done = end
            span: c.pointer[Origin] = c.cast(c.pointer[Origin], extend(c.address(policy.byte_ranges), c.sizeof(Origin)))
            start, end = max(start - splits_pair(source, start), written), max(end + splits_pair(source, end), written)
            append_utf8(source, written, start, c.address(scratch.byte_ranges))
            span.start, written = scratch.byte_ranges.size, end
            append_utf8(source, start, end, c.address(scratch.byte_ranges))
            span.end = scratch.byte_ranges.size
        reserve(c.address(policy.byte_ranges), 0)
        policy.rules.ranges = c.cast(c.pointer[Origin], policy.byte_ranges.data)
        policy.rules.range_count, policy.rules.scans = len(self.ranges), True
        return policy


@c.cfunc
def make_policy(owner: object, actions: bytes, banned: bytes) -> Policy:
    policy: Policy = Policy.__new__(Policy)
    policy.owner, policy.actions, policy.banned = owner, actions, banned
    policy.rules.actions = c.cast(c.pointer[u8], address_of(actions))
    policy.rules.banned = c.cast(c.pointer[u8], address_of(banned)) if banned else c.NULL
    policy.rules.scans = actions.count(AS_TEXT) < len(actions)
    return policy
