"""Speed-ups as an SVG bar chart, for light and dark pages."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, LABEL_WIDTH, BAR_WIDTH = 720, 250, 420
LINE, GAP = 20, 34
LONGEST = 6  # A greater ratio is cut off, and drawn paler.
STYLE = """text{font:12px system-ui,sans-serif;fill:#57606a}.b{font-weight:600;fill:#1f2328}
.h{font-size:14px}line{stroke:#8c959f;opacity:.25}.one{opacity:1;stroke-dasharray:3 3}
rect{fill:#2f7de1}.behind{fill:#d9822b}.cut{opacity:.6}
@media(prefers-color-scheme:dark){text{fill:#9198a1}.b{fill:#f0f6fc}}"""


@dataclass(frozen=True)
class Panel:
    title: str
    ratios: dict[str, float]


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(words)}</text>'


def draw_panel(panel: Panel, top: int, most: int) -> list[str]:
    def x_of(ratio: float) -> float:
        return LABEL_WIDTH + BAR_WIDTH * min(ratio, most) / most

    bottom = top + LINE * len(panel.ratios) + 10
    shapes = [text(0, top, panel.title, "b h")]
    for tick in range(1, most + 1):
        ends = f'x1="{x_of(tick):.0f}" x2="{x_of(tick):.0f}" y1="{top + 8}" y2="{bottom}"'
        shapes.append(f'<line {ends} class="{"one" if tick == 1 else ""}"/>')
        label = "fastest peer" if tick == 1 else f"{tick}x"
        shapes.append(text(x_of(tick), bottom + 14, label, anchor="middle"))
    for number, (label, ratio) in enumerate(panel.ratios.items(), start=1):
        y = top + LINE * number + 4
        style = "behind" if ratio < 1 else "cut" if ratio > most else ""
        size = f'width="{x_of(ratio) - LABEL_WIDTH:.0f}" height="13" rx="2"'
        shapes += [
            text(LABEL_WIDTH - 8, y, label, anchor="end"),
            f'<rect x="{LABEL_WIDTH}" y="{y - 11}" {size} class="{style}"/>',
            text(x_of(ratio) + 5, y, f"{ratio:.1f}x", "b"),
        ]
    return shapes


def draw(panels: list[Panel]) -> str:
    panels = [panel for panel in panels if panel.ratios]
    greatest = max((ratio for panel in panels for ratio in panel.ratios.values()), default=1)
    shapes, top = [], LINE
    for panel in panels:
        shapes += draw_panel(panel, top, min(LONGEST, math.ceil(greatest)))
        top += LINE * (len(panel.ratios) + 1) + GAP
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {top - LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">'
    title = "<title>Muster's speed over that of the fastest peer</title>"
    return "\n".join([head, title, f"<style>{STYLE}</style>", *shapes, "</svg>\n"])
