"""Encodes many texts, or one long one, on any number of threads, into one array.

The texts are divided into tasks, which threads take in order. A task's ids are copied to their place as soon as all
earlier tasks have theirs, while they are still in the cache, and no thread ever waits for another.
"""

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.cpython.pythread import (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy, memset

from tokmill.engine.native.added import Refusal
from tokmill.engine.native.blocks import take_block
from tokmill.engine.native.memory import Buffer, address_of, extend, out_of_memory, release, reserve
from tokmill.engine.native.parts import PART, encode_part, part_end
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.pipeline import Pipeline, Worker
from tokmill.engine.native.policy import Policy
from tokmill.engine.native.text import UTF8, Source, source_of
from tokmill.errors import ArgumentError, ArgumentTypeError

TEXT_OVERHEAD = c.declare(c.const[c.size_t], 32)  # a text costs about as much time as this many more units
UNITS_BETWEEN_SIGNALS = c.declare(c.const[c.size_t], 1 << 21)
MOST_FIRST_RESERVE = c.declare(c.const[c.size_t], 1 << 30)

# A task runs from a place in one text to the place where the next task starts. `ids` holds its result while it waits.
Task = c.struct(text=c.size_t, start=c.size_t, ids=Buffer, is_done=c.bint)
# What one thread is at, for the sake of errors and signals.
Progress = c.struct(text=c.size_t, units=c.size_t, is_locked=c.bint)


@c.final
@c.cclass
class Job:
    texts: object
    policy: Policy
    bos: u32
    eos: u32
    sources: Buffer
    tasks: Buffer
    task_count: c.size_t
    units: c.size_t
    ids: Buffer
    bounds: Buffer
    spares: Buffer  # of emptied buffers
    lock: PyThread_type_lock  # guards all that follows, and `ids`, `spares` and `is_done`
    taken: c.size_t
    placed: c.size_t
    copying: c.size_t  # threads that are writing into `ids`, which must not move meanwhile
    refused: c.size_t

    def __cinit__(self) -> None:
        self.lock = PyThread_allocate_lock()
        if self.lock == c.NULL:
            out_of_memory()

    def __dealloc__(self) -> None:
        i: c.size_t
        for i in range(self.tasks.size // c.sizeof(Task)):
            release(c.address(c.cast(c.pointer[Task], self.tasks.data)[i].ids))
        for i in range(self.spares.size // c.sizeof(Buffer)):
            release(c.cast(c.pointer[Buffer], self.spares.data) + i)
        release(c.address(self.sources))
        release(c.address(self.tasks))
        release(c.address(self.ids))
        release(c.address(self.bounds))
        release(c.address(self.spares))
        if self.lock != c.NULL:
            PyThread_free_lock(self.lock)

    @c.cfunc
    def read_strings(self, texts: tuple) -> c.int:
        self.texts = texts
        sources: c.pointer[Source] = c.cast(
            c.pointer[Source], extend(c.address(self.sources), len(texts) * c.sizeof(Source))
        )
        i: c.Py_ssize_t
        for i in range(len(texts)):
            text = texts[i]
            if not isinstance(text, str):
                raise ArgumentTypeError(f"texts[{i}] is {type(text).__name__}. Each text must be a str.")
            sources[i] = source_of(text)
        return 0

    @c.cfunc
    def read_utf8(self, data: memoryview, bounds: memoryview) -> c.int:
        self.texts = data
        start: c.p_uchar = c.cast(c.p_uchar, address_of(data))
        offsets: c.pointer[i64] = c.cast(c.pointer[i64], address_of(bounds))
        size: i64 = data.nbytes
        i: c.Py_ssize_t
        for i in range(c.cast(c.Py_ssize_t, bounds.nbytes) // 8 - 1):
            if not 0 <= offsets[i] <= offsets[i + 1] <= size:
                raise ArgumentError(f"The bounds of text {i} lie outside the data.")
            source: c.pointer[Source] = c.cast(c.pointer[Source], extend(c.address(self.sources), c.sizeof(Source)))
            source.data, source.length, source.kind = start + offsets[i], offsets[i + 1] - offsets[i], UTF8
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def add_task(self, text: c.size_t, start: c.size_t) -> c.int:
        task: c.pointer[Task] = c.cast(
            c.pointer[Task], memset(extend(c.address(self.tasks), c.sizeof(Task)), 0, c.sizeof(Task))
        )
        task.text, task.start = text, start
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def plan(self, pipeline: Pipeline) -> c.int:
        """A last, empty task marks the end."""
        sources: c.pointer[Source] = c.cast(c.pointer[Source], self.sources.data)
        count: c.size_t = self.sources.size // c.sizeof(Source)
        load: c.size_t = 0
        total: c.size_t = 0
        i: c.size_t
        self.add_task(0, 0)
        for i in range(count):
            start: c.size_t = 0
            while sources[i].length - start > 2 * PART:
                start = part_end(pipeline, sources + i, start + PART, c.address(self.policy.rules))
                load = PART if start == sources[i].length else 0
                if start < sources[i].length:
                    self.add_task(i, start)
            load, total = load + sources[i].length - start + TEXT_OVERHEAD, total + sources[i].length + 2
            if load >= PART or i + 1 == count:
                load = 0
                self.add_task(i + 1, 0)
        self.task_count, self.refused = self.tasks.size // c.sizeof(Task) - 1, count
        self.units = total + TEXT_OVERHEAD * count
        memset(extend(c.address(self.bounds), 8 * (count + 1)), 0, 8)
        reserve(c.address(self.ids), min(4 * total, MOST_FIRST_RESERVE))  # costs nothing until it is touched
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode_task(
        self, worker: Worker, task: c.pointer[Task], out: c.pointer[Buffer], at: c.pointer[Progress]
    ) -> c.int:
        """The bounds that it writes count from the start of `out`."""
        start: c.size_t = task.start
        for at.text in range(task.text, task[1].text + (task[1].start > 0)):
            source: c.pointer[Source] = c.cast(c.pointer[Source], self.sources.data) + at.text
            end: c.size_t = task[1].start if at.text == task[1].text else source.length
            if self.bos != NONE and start == 0:
                c.cast(c.pointer[u32], extend(out, 4))[0] = self.bos
            encode_part(worker, source, start, end, c.address(self.policy.rules), out)
            if end == source.length:
                if self.eos != NONE:
                    c.cast(c.pointer[u32], extend(out, 4))[0] = self.eos
                c.cast(c.pointer[i64], self.bounds.data)[at.text + 1] = out.size >> 2
            at.units, start = at.units + end - start + TEXT_OVERHEAD, 0
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def hold(self, at: c.pointer[Progress], is_locked: c.bint) -> c.void:
        if is_locked and not at.is_locked:
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
        elif at.is_locked and not is_locked:
            PyThread_release_lock(self.lock)
        at.is_locked = is_locked

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def place_finished(self, at: c.pointer[Progress]) -> c.int:
        """Holds the lock, except while it copies. If `ids` must grow during another's copy, that thread goes on."""
        i: c.size_t
        while self.placed < self.task_count:
            task: c.pointer[Task] = c.cast(c.pointer[Task], self.tasks.data) + self.placed
            if not task.is_done or (self.copying and self.ids.size + task.ids.size >= self.ids.capacity):
                break
            offset: c.size_t = self.ids.size >> 2
            place: c.p_void = extend(c.address(self.ids), task.ids.size)
            self.placed, self.copying = self.placed + 1, self.copying + 1
            self.hold(at, False)
            memcpy(place, task.ids.data, task.ids.size)
            for i in range(task.text, task[1].text):
                c.cast(c.pointer[i64], self.bounds.data)[i + 1] += offset
            self.hold(at, True)
            self.copying, task.ids.size = self.copying - 1, 0
            c.cast(c.pointer[Buffer], extend(c.address(self.spares), c.sizeof(Buffer)))[0] = task.ids
            memset(c.address(task.ids), 0, c.sizeof(Buffer))
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def do_next(self, worker: Worker, is_alone: c.bint, at: c.pointer[Progress]) -> c.int:
        """Returns 0 if no task is left. A thread that is alone writes straight to `ids`."""
        self.hold(at, True)
        if self.taken >= self.task_count:
            return 0
        task: c.pointer[Task] = c.cast(c.pointer[Task], self.tasks.data) + self.taken
        self.taken += 1
        if self.spares.size:
            self.spares.size -= c.sizeof(Buffer)
            task.ids = c.cast(c.pointer[Buffer], self.spares.data + self.spares.size)[0]
        self.hold(at, False)
        if is_alone:
            return 1 + self.encode_task(worker, task, c.address(self.ids), at)
        reserve(c.address(task.ids), 0)
        self.encode_task(worker, task, c.address(task.ids), at)
        self.hold(at, True)
        task.is_done = True
        return 1 + self.place_finished(at)

    @c.cfunc
    def work(self, worker: Worker, is_alone: c.bint) -> c.int:
        """Does tasks until none is left. Any error ends the job; after a refusal, `refused` is the first such text."""
        at = c.declare(Progress)
        at.text, at.is_locked = 0, False
        is_busy: c.bint = True
        try:
            while is_busy:
                with c.nogil:
                    at.units = 0
                    while is_busy and at.units < UNITS_BETWEEN_SIGNALS:
                        is_busy = self.do_next(worker, is_alone, c.address(at))
                    self.hold(c.address(at), False)
                PyErr_CheckSignals()
        except Refusal:
            self.refused = min(self.refused, at.text)
        finally:
            self.hold(c.address(at), False)
            self.cancel()
        return 0

    def cancel(self) -> None:
        """Leaves no task to take."""
        with c.nogil:
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
            self.taken = self.task_count
            PyThread_release_lock(self.lock)

    @c.cfunc
    def result(self) -> tuple:
        return take_block(c.address(self.ids)), take_block(c.address(self.bounds))
