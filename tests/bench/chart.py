"""The docs' chart: ratios of speed, as bars that grow from 1 on a logarithmic axis."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 340, 800, 58, 18
INK, FAINT, MET, MISSED = "#1f2328", "#d0d7de", "#0969da", "#bc4c00"


@dataclass(frozen=True)
class Bar:
    job: str
    peer: str
    ratio: float
    target: float | None
    missed: bool


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words.replace("`", ""))}</text>'


def _box(left: float, top: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.0f}"'
    return f'<rect x="{left:.1f}" y="{top:.0f}" {size} fill="{colour}"/>'


def chart(bars: Sequence[Bar]) -> str:
    powers = [math.log2(value) for bar in bars for value in (bar.ratio, bar.target) if value]
    least, most = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(value) - least) / (most - least)

    shapes, y = [], TOP
    for job, group in itertools.groupby(bars, lambda bar: bar.job):
        y += ROW + 4
        shapes.append(_text(12, y, job, ' font-weight="bold"'))
        for bar in group:
            y += ROW
            start, end = sorted((place(1), place(bar.ratio)))
            shapes.append(_text(28, y, bar.peer))
            shapes.append(_box(start, y - 10, end - start, 12, MISSED if bar.missed else MET))
            if bar.target:
                shapes.append(_box(place(bar.target) - 1, y - 12, 2, 16, INK))
            label = f"{bar.ratio:.3g}×" + (", missed" if bar.missed else "")
            shapes.append(_text(max(end, place(bar.target or 1)) + 6, y, label))

    height = y + ROW
    axis = []
    for value in (2.0**power for power in range(least, most + 1)):
        axis.append(_box(place(value), TOP, 1, height - TOP - 8, INK if value == 1 else FAINT))
        axis.append(_text(place(value), TOP - 6, f"{value:g}×", ' text-anchor="middle"'))
    title = "Headrace's speed over that of each peer and ceiling. A black mark is the target."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img"'
            f' width="{WIDTH}" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            _box(0, 0, WIDTH, height, "#fff"),
            _text(12, 24, title, ' font-size="14"'),
            *axis,
            *shapes,
            "</svg>\n",
        ]
    )
