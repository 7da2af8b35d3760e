"""One thread's memory of the ids of texts that it has met.

An entry holds up to 15 bytes of text and four ids. Anything larger is a record in a ring, to which the entry points,
and which newer records overwrite in time. The text is always compared in full, so a collision only costs time.
"""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.machine import prefetch, unlikely

from tokmill.engine.native.blocks import allocate_zeros
from tokmill.engine.native.memory import Buffer, address_of, load64, release

MEMO_BITS = c.declare(c.const[u32], 19)
RING_SIZE = c.declare(c.const[u64], 1 << 23)
RING_MARGIN = c.declare(c.const[u64], 1 << 20)  # the most that one round writes
SHORT_KEY = c.declare(c.const[u32], 15)  # bytes of text in an entry
LONGEST_KEY = c.declare(c.const[u32], 128)
MOST_IDS = c.declare(c.const[u32], 256)

# The top byte of `Entry.high` is its tag: the number of inline ids in three bits, over these flags.
AS_CHUNK = c.declare(c.const[u64], 1 << 56)  # the ids are those of the whole pipeline
AS_RUN = c.declare(c.const[u64], 1 << 57)  # the ids are those of the model alone
AS_SPANS = c.declare(c.const[u64], 1 << 58)  # the ids of the whole pipeline, with their places: see `alignment.py`
INLINE = c.declare(c.const[u64], 1 << 59)
TEXT_BITS = c.declare(c.const[u64], (1 << 56) - 1)
TAG_BITS = c.declare(c.const[u64], 0xFF00000000000000)
LONG_KEY = c.declare(c.const[u64], 0xFE << 48)  # never a byte of UTF-8, nor padding

# A short key is the text, padded with 0xFF. A long key is a hash in `low`, and LONG_KEY, the size and edges in `high`.
# Without INLINE, `ids` holds a record's position (two items) and the number of its ids. A record is ids, then text.
Key = c.struct(low=u64, high=u64)
Entry = c.struct(low=u64, high=u64, ids=u32[4])
# A text whose ids are wanted. `ids` is NULL until they are known. `kind` has the flags that they
# answer to, or is 0 for a text that must not be remembered. Ids may be read in whole vectors, past their count.
Run = c.struct(
    text=c.p_uchar,
    ids=c.pointer[u32],
    low=u64,
    high=u64,
    few=u32[4],
    slot=u32,
    size=u32,
    count=u32,
    owner=u32,
    kind=u64,
)

# Item n has the key bits that a text of n bytes leaves over. No text is left of one of 16 bytes up to a whole block.
PADDING = c.declare(Key[4097])
memset(PADDING, 0xFF, c.sizeof(PADDING))
for _size in range(16):
    memset(c.address(PADDING[_size]), 0, _size)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def slot_of(secret: u64, low: u64, high: u64) -> u64:
    return (low + high * secret) * secret >> (64 - MEMO_BITS)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def has_long_key(run: c.pointer[Run]) -> c.bint:
    return run.high >> 48 == LONG_KEY >> 48


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def hash_text(secret: u64, text: c.p_uchar, size: u32) -> u64:
    if size < 8:
        return load64(text) | PADDING[size].low
    total: u64 = load64(text + size - 8) * secret
    i: u32 = 0
    while i + 8 < size:
        total = (total ^ total >> 32 ^ load64(text + i)) * secret
        i += 8
    return total ^ total >> 32


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_same_text(first: c.p_uchar, second: c.p_uchar, size: u32) -> c.bint:
    if size < 8:
        return (load64(first) ^ load64(second)) & ~PADDING[size].low == 0
    difference: u64 = load64(first + size - 8) ^ load64(second + size - 8)
    i: u32 = 0
    while i + 8 < size:
        difference |= load64(first + i) ^ load64(second + i)
        i += 8
    return difference == 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def copy_roughly(out: c.p_void, source: c.p_void, size: c.size_t) -> c.void:
    """Copies up to 64 bytes too many, which is far quicker for the usual short length."""
    memcpy(out, source, 64)
    if size > 64:
        memcpy(out, source, size)


@c.final
@c.cclass
class Memo:
    """Work goes in rounds. The ids that `recall` points to stay valid until the next round starts."""

    table: Buffer
    ring: Buffer
    secret: u64  # an odd multiplier, drawn when the tables were built, so that no text is built to collide
    entries: c.pointer[Entry]
    records: c.p_uchar
    head: u64  # positions only grow, so that an overwritten record is known by its position
    limit: u64  # this round writes up to here, so records before `limit - RING_SIZE` are gone

    def __dealloc__(self) -> None:
        release(c.address(self.table))
        release(c.address(self.ring))

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def open(self, slots: c.pointer[u32], seeds: c.pointer[Entry], count: c.size_t) -> c.int:
        i: c.size_t
        self.entries = c.cast(c.pointer[Entry], allocate_zeros(c.address(self.table), c.sizeof(Entry) << MEMO_BITS))
        self.records = allocate_zeros(c.address(self.ring), RING_SIZE + 4 * MOST_IDS + LONGEST_KEY)
        for i in range(count):
            self.entries[slots[i]] = seeds[i]
        return 0

    @c.cfunc
    def seeds(self) -> list:
        """The slots and the entries that need no record, for `open`."""
        count: c.size_t = 0
        slot: u32
        for slot in range(1 << MEMO_BITS):
            count += self.entries[slot].high & INLINE != 0
        slots, entries = bytearray(4 * count), bytearray(c.sizeof(Entry) * count)
        next_slot: c.pointer[u32] = c.cast(c.pointer[u32], address_of(slots))
        next_entry: c.pointer[Entry] = c.cast(c.pointer[Entry], address_of(entries))
        for slot in range(1 << MEMO_BITS):
            if self.entries[slot].high & INLINE:
                next_slot[0], next_entry[0] = slot, self.entries[slot]
                next_slot, next_entry = next_slot + 1, next_entry + 1
        return [slots, entries]

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def start_round(self) -> c.void:
        self.limit = self.head + RING_MARGIN

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def aim(self, run: c.pointer[Run], edges: u64) -> c.void:
        """Makes a run's key, and asks for its cache line."""
        if run.size <= SHORT_KEY and not edges:
            run.low = load64(run.text) | PADDING[run.size].low
            run.high = (load64(run.text + 8) | PADDING[run.size].high) & TEXT_BITS
        elif run.size <= LONGEST_KEY:
            run.low, run.high = hash_text(self.secret, run.text, run.size), LONG_KEY | edges << 32 | run.size
        else:
            run.kind, run.slot, run.low, run.high = 0, 0, 0, LONG_KEY
            return
        run.slot = slot_of(self.secret, run.low, run.high | TAG_BITS)
        prefetch(self.entries + run.slot)

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def differs(self, entry: c.pointer[Entry], run: c.pointer[Run]) -> u64:
        return (entry.low ^ run.low) | (entry.high ^ run.high) << 8 | run.kind & ~entry.high

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def record_of(self, entry: c.pointer[Entry]) -> c.pointer[u32]:
        """NULL if it has been overwritten, or may be in this round."""
        position: u64 = load64(entry.ids)
        if position + RING_SIZE < self.limit:
            return c.NULL
        return c.cast(c.pointer[u32], self.records + (position & RING_SIZE - 1))

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def recall(self, run: c.pointer[Run]) -> c.bint:
        """Points an aimed run at its ids, if they are known. Returns whether `confirm` must follow.

        An entry found in the second of its two slots moves to the first, which is the quickest to find.
        """
        home: c.pointer[Entry] = self.entries + run.slot
        other: c.pointer[Entry] = self.entries + (run.slot ^ 1)
        if unlikely(self.differs(other, run) == 0):
            home[0], other[0] = other[0], home[0]
        found: u64 = -c.cast(u64, self.differs(home, run) == 0)
        if unlikely(found & ~home.high & INLINE != 0):
            run.ids, run.count = self.record_of(home), home.ids[2]
            prefetch(run.ids)
            prefetch(c.cast(c.p_uchar, run.ids + run.count) + run.size)
            return True
        memcpy(run.few, home.ids, 16)
        run.ids, run.count = c.cast(c.pointer[u32], c.cast(u64, run.few) & found), home.high >> 61
        return False

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def confirm(self, run: c.pointer[Run]) -> c.void:
        """A long key is only a hash, so the text of its record is compared."""
        if run.ids != c.NULL and not is_same_text(c.cast(c.p_uchar, run.ids + run.count), run.text, run.size):
            run.ids = c.NULL

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def remember(self, run: c.pointer[Run]) -> c.void:
        """A newcomer takes the first slot only if that is free, so that a rare word never displaces a common one."""
        entry: c.pointer[Entry] = self.entries + run.slot
        is_own: c.bint = (entry.low ^ run.low) | (entry.high ^ run.high) << 8 == 0
        is_own &= (entry.high ^ run.kind) & AS_SPANS == 0
        entry = self.entries + (run.slot ^ ((entry.high != 0) & (is_own ^ 1)))
        if run.count <= 4 and not has_long_key(run):
            entry.low, entry.high = run.low, run.high | run.kind | INLINE | c.cast(u64, run.count) << 61
            memcpy(entry.ids, run.ids, 16)
            return
        size: u64 = (4 * run.count + run.size + 3) & ~3
        if run.count <= MOST_IDS and self.head + size + 128 <= self.limit:
            record: c.pointer[u8] = self.records + (self.head & RING_SIZE - 1)
            copy_roughly(record, run.ids, 4 * run.count)
            copy_roughly(record + 4 * run.count, run.text, run.size)
            entry.low, entry.high, entry.ids[2] = run.low, run.high | run.kind, run.count
            memcpy(entry.ids, c.address(self.head), 8)
            self.head += size
