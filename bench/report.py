"""Results as lines for the terminal, and as the table and the chart of docs/performance.md."""

import math
import re
from dataclasses import dataclass
from html import escape

from bench.cell import ROOT
from bench.libraries import OURS
from bench.method import Standing

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "performance.svg"
HEADINGS = ["cell", "unit", "tokmill", "fastest exact peer", "its figure", "ratio", "goal", "peak MB, ours / its"]
WIDTHS = [27, 4, 7, 18, 10, 7, 13, 0]


@dataclass
class Result:
    name: str
    unit: str
    amount: int
    goal: float | None
    standings: dict[str, Standing]

    @property
    def bar(self):
        """The fastest exact peer."""
        peers = [name for name, standing in self.standings.items() if name != OURS and standing.sets_bar]
        return min(peers, key=lambda name: self.standings[name].median, default=None)

    @property
    def ratio(self):
        ours = self.standings[OURS]
        return self.standings[self.bar].median / ours.median if self.bar and ours.seconds else None

    @property
    def is_met(self):
        return not self.standings[OURS].wrong and (self.ratio or 0) >= (self.goal or 0)

    def figure(self, library):
        if library is None or not self.standings[library].seconds:
            return "-"
        seconds = self.standings[library].median
        figures = {
            "MB/s": self.amount / 1e6 / seconds,
            "ns": seconds * 1e9 / self.amount,
            "ms": seconds * 1e3,
            "s": seconds,
        }
        value = figures[self.unit]
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    def row(self):
        goal = "-" if self.goal is None else f"{self.goal:g}x" + (", not met" if self.ratio and not self.is_met else "")
        if wrong := self.standings[OURS].wrong:
            goal = f"WRONG on {wrong:.2%}"
        ratio = f"{math.floor(self.ratio * 100) / 100:.2f}x" if self.ratio else "-"
        raced = [self.standings.get(library, Standing()) for library in (OURS, self.bar)]
        peaks = " / ".join(f"{standing.peak:.0f}" if standing.seconds else "-" for standing in raced)
        return [self.name, self.unit, self.figure(OURS), self.bar or "-", self.figure(self.bar), ratio, goal, peaks]

    def details(self):
        for library, standing in self.standings.items():
            if not (standing.seconds or standing.note):
                continue
            wrong = f", wrong on {standing.wrong:.2%}" if standing.wrong else ""
            runs = " ".join(f"{seconds:.4f}" for seconds in standing.seconds)
            yield f"    {library:14}{standing.note or f'{self.figure(library)} {self.unit}{wrong} (seconds: {runs})'}"


def line(row):
    return "  ".join(text.ljust(width) for text, width in zip(row, WIDTHS, strict=True))


def table(results):
    rows = [HEADINGS, ["---", "---", "--:", "---", "--:", "--:", "---", "--:"], *(result.row() for result in results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(results):
    """A bar for each cell, on a scale of powers of two, with a mark at its goal."""
    results = [result for result in results if result.ratio and result.goal]
    left, doubling, top, height, lowest, highest = 190, 70, 44, 14, -2, 6
    width, bottom = left + doubling * (highest - lowest) + 150, top + height * len(results)

    def x(ratio):
        return round(left + doubling * (min(max(math.log2(ratio), lowest), highest) - lowest), 1)

    parts = [f'<rect width="{width}" height="{bottom + 12}" fill="#fff"/>']
    parts.append(
        '<text x="8" y="16">Speed against the fastest exact peer. A black mark is the goal; orange misses it.</text>'
    )
    for ratio in (2.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{x(ratio)} {top - 4}V{bottom}" stroke="{"#666" if ratio == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(ratio)}" y="{top - 8}" text-anchor="middle">{ratio:g}x</text>')
    for y, result in zip(range(top, bottom, height), results, strict=True):
        start, end = sorted((x(1), x(result.ratio)))
        colour = "#2a7ab0" if result.is_met else "#e08214"
        parts.append(f'<text x="{left - 8}" y="{y + 10}" text-anchor="end">{escape(result.name)}</text>')
        parts.append(f'<rect x="{start}" y="{y + 2}" width="{end - start:.1f}" height="{height - 4}" fill="{colour}"/>')
        parts.append(f'<path d="M{x(result.goal)} {y + 1}v{height - 2}" stroke="#000" stroke-width="2"/>')
        label = escape(f"{result.row()[HEADINGS.index('ratio')]} {result.bar}")
        parts.append(f'<text x="{max(end, x(result.goal)) + 5}" y="{y + 10}">{label}</text>')
    font = 'font-family="sans-serif" font-size="11"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 12}" {font}>'
    return "\n".join([opening, *parts, "</svg>\n"])


def publish(results, setting):
    """Replaces what stands between the page's marker comments."""
    CHART.write_text(chart(results), "utf-8")
    section = f"{setting}\n\n![The ratio in each cell]({CHART.name})\n\n{table(results)}"
    start, end = "<!-- benchmark -->", "<!-- /benchmark -->"
    page = PAGE.read_text("utf-8") if PAGE.exists() else ""
    page = page if start in page else f"{page}\n{start}{end}\n"
    PAGE.write_text(re.sub(f"{start}.*{end}", lambda _: f"{start}\n{section}\n{end}", page, flags=re.S), "utf-8")
