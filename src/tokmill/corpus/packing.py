"""`tokmill.pack`: checks the request, and chooses how to carry it out."""

import errno
import os
from collections.abc import Callable
from typing import NamedTuple

from tokmill.arguments import whole_number
from tokmill.corpus.blocks import Reading, codec_name
from tokmill.corpus.folder import Folder, finished_manifest
from tokmill.corpus.identity import check_unchanged, describe_inputs, tokenizer_hash
from tokmill.corpus.inputs import Input, Sources, inputs_by_real_path
from tokmill.corpus.job import Advance, Job
from tokmill.corpus.layouts import choose_layout
from tokmill.corpus.manifest import VERSION, WORK_FOLDER, Manifest, Recipe
from tokmill.corpus.reading import check_reading
from tokmill.corpus.streaming import pack_in_one_pass
from tokmill.corpus.tally import Counts
from tokmill.corpus.units import plan_units
from tokmill.engine.threads import thread_count
from tokmill.errors import ArgumentError, ArgumentTypeError, CorpusError
from tokmill.loading import load
from tokmill.tokenizer import Tokenizer

SHARD_TOKENS = 100_000_000
MAX_WORKERS = 1024
# More cores than this outrun the one reader and one writer of a single pass.
MOST_CORES_FOR_ONE_PASS = 4
# But on less input than this, a second stage costs more than they gain.
LEAST_BYTES_FOR_STAGES = 1 << 28


class Progress(NamedTuple):
    """Bytes are those of the input files as they are stored. A pipe has no total."""

    bytes: int
    total_bytes: int | None
    tokens: int


def pack(
    inputs: Sources,
    tokenizer: Tokenizer | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    format: str = "nanogpt",
    shard_tokens: int = SHARD_TOKENS,
    validation: float = 0.0,
    shuffle: int | None = None,
    bos: bool = False,
    end_marker: str | None = None,
    field: str = "text",
    separator: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    skip_bad: bool = False,
    workers: int | None = None,
    ray: bool = False,
    progress: Callable[[Progress], object] | None = None,
) -> Manifest:
    """Packs the documents of files, folders, globs and URLs into shards, or resumes doing so. See docs/packing.md.

    A shard holds whole documents, and at most `shard_tokens` tokens unless one document has more. `validation` is a
    fraction of the documents, and `shuffle` is a seed. `end_marker` is a token to use in place of the eos token.
    """
    tok = tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)
    path, layout = _local_path(folder), choose_layout(format, len(tok))
    shard_tokens = whole_number("shard_tokens", shard_tokens, 1, layout.most_tokens)
    shuffle = None if shuffle is None else whole_number("shuffle", shuffle, 0, 2**63 - 1)
    workers = None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
    if progress is not None and not callable(progress):
        raise ArgumentTypeError(f"progress must be a function, not {type(progress).__name__}.")
    _check_fraction(validation)
    end_id, end_spelling = _end_marker(tok, end_marker)
    if bos and tok.bos_id is None:
        raise ArgumentError(
            "This tokenizer has no start marker. Leave out bos=True, or give it one with with_specials."
        )
    reading = Reading(field, separator, encoding, input_format, end_spelling, expects_records=True, skip_bad=skip_bad)
    check_reading(reading)
    files = _files_outside(inputs, path)
    recipe = Recipe(
        version=VERSION,
        format=format,
        dtype=layout.dtype,
        tokenizer_sha256=tokenizer_hash(tok),
        vocab_size=len(tok),
        end_id=end_id,
        bos_id=tok.bos_id if bos else None,
        shard_tokens=shard_tokens,
        validation=float(validation),
        shuffle=shuffle,
        field=field,
        separator=separator,
        encoding=codec_name(encoding),
        inputs=describe_inputs(files, reading),
    )
    if not os.path.isdir(os.path.join(path, WORK_FOLDER)) and (manifest := finished_manifest(path, recipe)):
        return manifest
    start = () if recipe.bos_id is None else (recipe.bos_id,)
    before, after = ((end_id, *start), ()) if format == "llmc" else (start, (end_id,))
    work = os.path.abspath(os.path.join(path, WORK_FOLDER))
    job = Job(tok, reading, layout, before, after, int(recipe.validation * 2**64), work)
    try:
        return _fill(Folder(path, recipe), job, files, workers, ray, _reporter(files, progress))
    except OSError as error:
        remedy = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Put that right"
        raise CorpusError(
            f"Cannot write to {path}: {error.strerror}. {remedy}, and the same command resumes."
        ) from error


def _fill(folder: Folder, job: Job, files: list[Input], workers: int | None, ray: bool, advance: Advance) -> Manifest:
    manifest = None
    try:
        if manifest := finished_manifest(folder.path, folder.recipe):
            return manifest
        folder.start()
        counts = _write_shards(folder, job, files, workers, ray, advance)
        check_unchanged(files)
        if not any(folder.shards.values()):
            cause = f"All {counts.skipped:,} records are bad: {counts.listed[0].problem}." if counts.skipped else ""
            raise CorpusError(f"The input has no documents. {cause or 'Check that it names the right files.'}")
        manifest = folder.finish(counts)
        return manifest
    finally:
        folder.close(is_done=manifest is not None)


def _write_shards(
    folder: Folder, job: Job, files: list[Input], workers: int | None, ray: bool, advance: Advance
) -> Counts:
    if ray:
        if any(source.size is None and not source.is_url for source in files):
            raise ArgumentError("Other nodes cannot read a pipe. Save it to a file, or leave out ray=True.")
        files = [source if source.is_url else source._replace(path=os.path.abspath(source.path)) for source in files]
    units, cores = plan_units(files, job.reading), thread_count(workers)
    is_staged = folder.recipe.shuffle is not None or any(entry.is_part for entry in folder.entries)
    is_large = sum(source.size or 0 for source in files) >= LEAST_BYTES_FOR_STAGES
    if not (ray or is_staged or (is_large and min(cores, len(units)) > MOST_CORES_FOR_ONE_PASS)):
        return pack_in_one_pass(job, [span for unit in units for span in unit], folder, cores, advance)
    from tokmill.corpus.staging import Threads, pack_in_stages

    if not ray:
        return pack_in_stages(job, units, folder, Threads(cores, advance), advance)
    from tokmill.corpus.cluster import connected

    with connected(job.work, workers) as cluster:
        return pack_in_stages(job, units, folder, cluster, advance)


def _reporter(files: list[Input], progress: Callable[[Progress], object] | None) -> Advance:
    sizes = [source.size for source in files]
    done = Progress(0, None if None in sizes else sum(filter(None, sizes)), 0)

    def advance(stored: int, tokens: int) -> None:
        nonlocal done
        done = Progress(done.bytes + stored, done.total_bytes, done.tokens + tokens)
        if progress:
            progress(done)

    return advance


def _local_path(folder: object) -> str:
    if not isinstance(folder, str | os.PathLike):
        raise ArgumentTypeError(f"folder must be a path, not {type(folder).__name__}.")
    if not (path := os.path.expanduser(os.fsdecode(folder))) or "://" in path or "\0" in path:
        raise ArgumentError(f"Cannot pack into {path!r}. Name a folder on a local or mounted file system.")
    return path


def _files_outside(inputs: Sources, path: str) -> list[Input]:
    """The output may lie inside an input folder, where a second run must not take it for input."""
    inside = os.path.join(os.path.realpath(path), "")
    found = inputs_by_real_path(inputs)
    files = [source for real_path, source in found.items() if not real_path.startswith(inside)]
    if not files:
        cause = f"The input lies in {path}. Name a new or empty folder for the shards." if found else "Name some input."
        raise ArgumentError(f"There is nothing to pack. {cause}")
    if all(source.size == 0 for source in files):
        raise CorpusError(f"The input has no documents: {files[0].name} is empty. Check that it names the right files.")
    return files


def _end_marker(tok: Tokenizer, spelling: str | None) -> tuple[int, str]:
    if spelling is None and tok.eos_id is not None:
        return tok.eos_id, tok.roles["eos"]
    if isinstance(spelling, str) and spelling in tok.specials:
        return tok.specials[spelling], spelling
    cause = "This tokenizer has no end marker" if spelling is None else f"{spelling!r} is not a special token"
    if not tok.specials:
        raise ArgumentError(f"{cause}. Add one with with_specials, or train it with one.")
    raise ArgumentError(
        f'{cause}. Name one of its specials, as in end_marker="{tok.roles.get("sep", [*tok.specials][0])}".'
    )


def _check_fraction(validation: object) -> None:
    if not isinstance(validation, int | float):
        raise ArgumentTypeError(f"validation must be a float, not {type(validation).__name__}.")
    if not 0 <= validation < 1:
        raise ArgumentError(f"validation is {validation}. Give a fraction from 0 to under 1, such as 0.01.")
