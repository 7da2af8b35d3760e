"""The encoder as Python sees it. `engine/interface.py` declares its types."""

# unit: every level

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine import explaining
from tokmill.engine.native.added import Refusal
from tokmill.engine.native.blocks import checksum, zeroed_block
from tokmill.engine.native.cut_rules import cut_rules
from tokmill.engine.native.jobs import Job
from tokmill.engine.native.lists import to_list, to_lists
from tokmill.engine.native.memory import Buffer, address_of, extend
from tokmill.engine.native.parts import PART, encode_part, is_seam, part_end
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.pipeline import FIRST, KEPT_SCRATCH, Pipeline, Worker
from tokmill.engine.native.policy import Policy, make_policy
from tokmill.engine.native.probes import rewrite, split_chunks
from tokmill.engine.native.seeding import make_seeds
from tokmill.engine.native.spans import add_spans
from tokmill.engine.native.text import UTF8, Source, source_of
from tokmill.errors import ArgumentError

__all__ = ["Encoder", "checksum", "cut_rules", "rewrite", "to_lists", "zeroed_block"]

SHORT = c.declare(c.const[c.size_t], 2048)  # a shorter text is done before another thread could use the GIL
UNITS_FOR_A_THREAD = c.declare(c.const[c.size_t], 1 << 18)  # fewer are done before the thread has started
MOST_POLICIES = 64


@c.cclass
class Encoder:
    """Workers are taken and given back under the GIL, so each thread that is at work has a memo of its own."""

    pipeline: Pipeline
    default: Policy
    policies: dict
    ready: Worker
    idle: list

    def __init__(self, tables: dict, special: object) -> None:
        if self.pipeline is not None:
            raise AttributeError("A tokenizer is immutable.")
        self.pipeline, self.policies, self.idle = Pipeline(tables), {}, []
        self.default = self.policy(special)
        if tables["seeds"][0]:  # seeding is part of loading, so that the first call is as quick as any
            self.ready = Worker(self.pipeline)

    @c.cfunc
    @c.final
    @c.inline
    def take_worker(self) -> Worker:
        worker: Worker = self.ready
        self.ready = None  # type: ignore[assignment]
        if worker is None:
            worker = self.idle.pop() if self.idle else Worker(self.pipeline)
        return worker

    @c.cfunc
    @c.final
    @c.inline
    @c.exceptval(-1)
    def give_back(self, worker: Worker) -> c.int:
        if self.ready is None:
            self.ready = worker
        else:
            self.idle.append(worker)
        return 0

    def policy(self, special: object = None) -> Policy:
        """Checks a `special=` argument once, for any number of calls."""
        return self.choose(special)

    @c.cfunc
    @c.final
    def choose(self, special: object) -> Policy:
        if self.pipeline is None:
            raise ArgumentError("This tokenizer was never initialised. Get one from tokmill.load().")
        if special is None:
            return self.default
        if isinstance(special, Policy):
            if c.cast(Policy, special).owner is not self.pipeline:
                raise ArgumentError("This policy belongs to another tokenizer. Make one with this one's policy().")
            return special
        key = special if type(special) is str else explaining.policy_key(special)
        policy = self.policies.get(key)
        if policy is None:
            if len(self.policies) >= MOST_POLICIES:
                self.policies.clear()
            actions, banned = explaining.policy_tables(self.pipeline.tables, key)
            policy = self.policies[key] = make_policy(self.pipeline, actions, banned)
        return policy

    @c.cfunc
    @c.final
    @c.inline
    def prepare(self, text: object, special: object, source: c.pointer[Source]) -> Policy:
        if not isinstance(text, str):
            raise explaining.not_text(text)
        source[0] = source_of(text)
        policy: Policy = self.default if special is None and self.default is not None else self.choose(special)
        return policy if policy.ranges is None else policy.for_text(source)

    @c.cfunc
    @c.final
    @c.inline
    @c.exceptval(0xFFFFFFFF)
    def marker(self, role: str, wanted: c.bint) -> u32:
        return c.cast(u32, explaining.role_id(self.pipeline.tables, role)) if wanted else NONE

    def encode(self, text: object, *, bos: c.bint = False, eos: c.bint = False, special: object = None) -> list:
        """The ids of a text. It adds the start and end markers only if asked to."""
        source = c.declare(Source)
        policy: Policy = self.prepare(text, special, c.address(source))
        if source.length > SHORT and policy.rules.ranges == c.NULL:
            return to_lists(*self._encode_all((text,), None, bos, eos, policy, 1, False))[0]
        first: u32 = self.marker("bos", bos)
        last: u32 = self.marker("eos", eos)
        worker: Worker = self.take_worker()
        ids: c.pointer[Buffer] = c.address(worker.desk.ids)
        try:
            ids.size = 0
            if bos:
                c.cast(c.pointer[u32], extend(ids, 4))[0] = first
            encode_part(worker, c.address(source), 0, source.length, c.address(policy.rules), ids)
            if eos:
                c.cast(c.pointer[u32], extend(ids, 4))[0] = last
            return to_list(c.cast(c.pointer[u32], ids.data), ids.size >> 2)
        except Refusal:
            pass
        finally:
            if source.length > SHORT:
                worker.tidy(KEPT_SCRATCH)
            self.give_back(worker)
        return self.align(text, special, False, None, None)

    def spans(self, text: object, *, special: object = None, words: c.bint = False) -> list:
        """(id, start, end) for each token, as indices into the text. With `words`, each has its word's number too."""
        return self.align(text, special, words, [], None)

    @c.cfunc
    @c.final
    def align(self, text: object, special: object, words: c.bint, result: list | None, index: object) -> list:
        """With no `result`, it only raises the error that explains a refusal."""
        source = c.declare(Source)
        policy: Policy = self.prepare(text, special, c.address(source))
        worker: Worker = self.take_worker()
        start: c.size_t = 0
        # Words are numbered within one part, and the text's first piece is known by its origin within one.
        stride: c.size_t = source.length if words or self.pipeline.edges & FIRST else PART
        try:
            while start < source.length:
                end: c.size_t = part_end(self.pipeline, c.address(source), start + stride, c.address(policy.rules))
                start = add_spans(worker, c.address(source), start, end, c.address(policy.rules), words, result)
                PyErr_CheckSignals()
        except Refusal as refusal:
            error = explaining.refused(self.pipeline.tables, text, index, *refusal.args)  # type: ignore[arg-type]
            raise error from None
        finally:
            worker.tidy(KEPT_SCRATCH)
            self.give_back(worker)
        assert result is not None, "the hot path refused a text that the exact path takes"
        return result

    def _count(self, text: object, policy: Policy) -> int:
        if not isinstance(text, str):
            raise explaining.not_text(text)
        return len(memoryview(self._encode_all((text,), None, False, False, policy, 1, False)[0])) // 4

    def _encode_all(
        self,
        texts: object,
        bounds: object,
        bos: c.bint,
        eos: c.bint,
        policy: Policy,
        threads: c.size_t,
        is_batch: c.bint,
    ) -> tuple:
        """Buffers of ids and bounds, for a tuple of `str` or for valid UTF-8 with its bounds."""
        job: Job = Job()
        job.policy, job.bos, job.eos = self.choose(policy), self.marker("bos", bos), self.marker("eos", eos)
        if job.policy.ranges is not None:
            raise ArgumentError("A policy with ranges is for one text. Pass it to encode() or spans().")
        if bounds is None:
            job.read_strings(texts)
        else:
            job.read_utf8(memoryview(texts), memoryview(bounds))  # type: ignore[arg-type]
        job.plan(self.pipeline)
        threads = min(threads, job.task_count, job.units // UNITS_FOR_A_THREAD)
        if threads > 1:
            from tokmill.engine.threads import run_together

            run_together(lambda: self._work(job, False), threads, job.cancel)
        else:
            self._work(job, True)
        if job.refused < job.sources.size // c.sizeof(Source):
            source: Source = c.cast(c.pointer[Source], job.sources.data)[job.refused]
            text = (
                texts[job.refused] if bounds is None else c.cast(c.p_char, source.data)[: source.length].decode("utf-8")
            )
            self.align(text, policy, False, None, job.refused if is_batch else None)
        return job.result()

    def _work(self, job: Job, is_alone: c.bint) -> None:
        worker: Worker = self.take_worker()
        try:
            job.work(worker, is_alone)
        finally:
            worker.tidy(KEPT_SCRATCH)
            self.give_back(worker)

    def _last_seam(self, data: object, policy: Policy) -> int:
        """The last offset in UTF-8 at which a text that starts with it can be encoded in two parts, or 0."""
        source = c.declare(Source)
        source.data, source.length, source.kind = c.cast(c.p_uchar, address_of(data)), memoryview(data).nbytes, UTF8  # type: ignore[arg-type]
        at: c.size_t = source.length - min(source.length, 16)
        while at and not (
            self.pipeline.outer == 0 and is_seam(self.pipeline, c.address(source), at, c.address(policy.rules))
        ):
            at -= 1
        return at

    def _pieces(self, data: object, bounds: object, edges: object) -> tuple:
        """The pieces that the model would get for chunks of UTF-8: their bytes, their bounds and their chunks."""
        return split_chunks(self.pipeline, data, bounds, bytes(edges))  # type: ignore[call-overload]

    def _seeds(self, words: list) -> list:
        return make_seeds(Worker(self.pipeline), words, c.address(self.default.rules))
