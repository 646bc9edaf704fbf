"""Comparisons as an SVG bar chart: each bar is a median, and its whisker the range of the rounds."""

from collections.abc import Iterator, Sequence
from html import escape

from .report import Comparison, number

PANEL_WIDTH, PANEL_HEIGHT = 450, 155
LABEL_WIDTH, LONGEST_BAR, BAR_PITCH = 135, 240, 22


def _panel(comparison: Comparison) -> Iterator[str]:
    title = escape(f"{comparison.title} ({comparison.unit})")
    yield f'<text x="12" y="24" font-weight="bold">{title}</text>'
    scale = LONGEST_BAR / max(max(samples) for samples in comparison.samples.values())
    for index, figure in enumerate(comparison.figures()):
        y = 44 + index * BAR_PITCH
        low, high = (LABEL_WIDTH + pick(figure.samples) * scale for pick in (min, max))
        colour = "#2563eb" if figure.name == "gateway" else "#b6bdc9"
        yield f'<text x="{LABEL_WIDTH - 8}" y="{y + 4}" text-anchor="end">{escape(figure.name)}</text>'
        size = f'width="{figure.median * scale:.0f}" height="16"'
        yield f'<rect x="{LABEL_WIDTH}" y="{y - 8}" {size} fill="{colour}"/>'
        yield f'<path d="M{low:.0f} {y}H{high:.0f}" stroke="#111"/>'
        yield f'<text x="{high + 6:.0f}" y="{y + 4}">{number(figure.median)}</text>'


def svg(comparisons: Sequence[Comparison]) -> str:
    size = f'width="{2 * PANEL_WIDTH}" height="{(len(comparisons) + 1) // 2 * PANEL_HEIGHT}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="#fff"/>',
    ]
    for index, comparison in enumerate(comparisons):
        x, y = index % 2 * PANEL_WIDTH, index // 2 * PANEL_HEIGHT
        lines += [f'<g transform="translate({x} {y})">', *_panel(comparison), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
