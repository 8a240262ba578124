"""Draws the first table of docs/speed.md as docs/speed.svg.

python -m benchmarks.chart
"""

import math
import re
from html import escape
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parent.parent / "docs"
LEFT_MARGIN, DECADE_WIDTH, ROW_HEIGHT, TOP_MARGIN = 400, 105, 26, 44
TICKS = (0.1, 1, 10, 100, 1000)
MET_COLOUR, MISSED_COLOUR = "#0072b2", "#d55e00"


def to_x_coordinate(ratio: float) -> float:
    """Return the x coordinate of a speed `ratio` on the logarithmic axis."""
    return round(LEFT_MARGIN + DECADE_WIDTH * math.log10(ratio / TICKS[0]), 1)


def main() -> None:
    table = (DOCS_DIRECTORY / "speed.md").read_text("utf-8").split("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.+?) \| ([\d.]+)x \| ([\d.]+)x \|$", table)
    width, height = to_x_coordinate(TICKS[-1]) + 50, TOP_MARGIN + ROW_HEIGHT * len(rows) + 8
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" fill="#555">Times as fast. The black mark is the target.</text>',
    ]
    for tick in TICKS:
        elements += [
            f'<path d="M{to_x_coordinate(tick)} 32V{height}" '
            f'stroke="{"#555" if tick == 1 else "#ddd"}"/>',
            f'<text x="{to_x_coordinate(tick)}" y="24" text-anchor="middle" '
            f'fill="#555">{tick:,}</text>',
        ]
    for row_index, (task, target, ratio) in enumerate(rows):
        y, ratio_x, target_x = (
            TOP_MARGIN + ROW_HEIGHT * row_index + 8,
            to_x_coordinate(float(ratio)),
            to_x_coordinate(float(target)),
        )
        colour = MET_COLOUR if ratio_x >= target_x else MISSED_COLOUR
        elements += [
            f'<text x="10" y="{y + 4}">{escape(task)}</text>',
            f'<path d="M{to_x_coordinate(1)} {y}H{ratio_x}" stroke="{colour}" stroke-width="14"/>',
            f'<path d="M{target_x} {y - 10}v20" stroke="black" stroke-width="2"/>',
            f'<text x="{max(ratio_x, target_x) + 6}" y="{y + 4}">{ratio}x</text>',
        ]
    (DOCS_DIRECTORY / "speed.svg").write_text("\n".join([*elements, "</svg>\n"]), "utf-8")


if __name__ == "__main__":
    main()
