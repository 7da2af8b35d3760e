"""The benchmark's command."""

import pickle
import pkgutil
import re
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

import click

import bench.cells
from bench import report
from bench.cell import ALL_CORES, DATA
from bench.inputs import Inputs
from bench.libraries import OURS
from bench.method import Race, RunError, place, store, version

FAMILIES = ["flat", "lists", "short", "decode", "load", "train", "pack"]  # these lead the table


def chosen_cells(inputs, patterns):
    modules = [import_module(f"bench.cells.{found.name}") for found in pkgutil.iter_modules(bench.cells.__path__)]
    cells = [cell for module in modules for cell in module.cells(inputs)]
    families = [*FAMILIES, *(cell.name.split("/")[0] for cell in cells)]
    cells.sort(key=lambda cell: families.index(cell.name.split("/")[0]))

    def fits(cell, pattern):
        return fnmatch(cell.name, pattern) or fnmatch(cell.name, f"{pattern}/*")

    for pattern in patterns:
        if not any(fits(cell, pattern) for cell in cells):
            raise click.UsageError(f"No cell is named {pattern!r}. --list shows them all.")
    return [cell for cell in cells if any(fits(cell, pattern) for pattern in patterns or ["*"])]


def setting(results, inputs):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = sorted({library for result in results for library in result.standings if version(library)})
    versions = ", ".join(f"{library.removesuffix('-1')} {version(library)}" for library in libraries)
    machine = f"{processor[1] if processor else 'A machine'}, {ALL_CORES} cores"
    return f"{machine}; up to {inputs.megabytes:g} MB of each kind of text. {versions}."


@click.command(context_settings={"show_default": True})
@click.argument("patterns", metavar="[CELL]...", nargs=-1)
@click.option(
    "--corpus",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Your own text; or a folder with prose.jsonl.zst, code.jsonl.zst and multi.jsonl.zst.",
)
@click.option("--tokenizer", help="Your own vocabulary: anything that tokmill loads.")
@click.option("--peers", help="Race only these, comma-separated; or 'none'.")
@click.option("--peers-only", is_flag=True, help="Leave tokmill out.")
@click.option("--runs", default=3, type=click.IntRange(min=1), help="The median of these counts.")
@click.option("--megabytes", default=32.0, type=click.FloatRange(min=0, min_open=True), help="Of each kind of text.")
@click.option("--quick", is_flag=True, help="Compare ids on a tenth of the documents.")
@click.option("--prepare", is_flag=True, help="Do only what is not timed: texts, screens and the reference's ids.")
@click.option("--resume", is_flag=True, help="Take each cell's saved result, where there is one.")
@click.option("--publish", is_flag=True, help="Write the table and the chart into docs/performance.md.")
@click.option("--list", "listing", is_flag=True, help="Print the names of the cells.")
@click.option("-v", "--verbose", is_flag=True, help="Print every library's figure.")
def main(
    patterns, corpus, tokenizer, peers, peers_only, runs, megabytes, quick, prepare, resume, publish, listing, verbose
):
    """Races tokmill against other libraries. A CELL is a name (flat/gpt2/prose/one), its start (flat), or a glob."""
    inputs = Inputs(corpus, tokenizer, megabytes)
    cells = chosen_cells(inputs, patterns)
    if listing:
        return click.echo("\n".join(cell.name for cell in cells))
    if not DATA.is_dir() and not (corpus and tokenizer):
        raise click.UsageError(f"There is no data at {DATA}. Set TOKMILL_DATA, or give --corpus and --tokenizer.")
    results, failed = [], False
    click.echo(report.line(report.HEADINGS))
    for cell in cells:
        saved = place("results", (cell.name, inputs, peers, peers_only, runs, quick))
        if not (resume and saved.exists()):
            try:
                race = Race(cell, peers and peers.split(","), quick)
                if prepare:
                    race.prepare()
                    click.echo(cell.name)
                    continue
                standings = race.race(runs, with_ours=not peers_only)
            except RunError as error:
                click.echo(f"{cell.name} failed:\n{error}", err=True)
                failed = True
                continue
            amount = race.items.amount if race.items else 1
            store(saved, pickle.dumps(report.Result(cell.name, cell.unit, amount, cell.goal, standings)))
        results.append(result := pickle.loads(saved.read_bytes()))
        click.echo("\n".join([report.line(result.row()), *(result.details() if verbose else ())]))
    if publish:
        report.publish(results, setting(results, inputs))
    raise SystemExit(failed or any(result.standings[OURS].wrong for result in results))


if __name__ == "__main__":
    main()
