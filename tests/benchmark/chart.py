"""Draws the headline ratios in a file of results as an SVG image."""

import argparse
from pathlib import Path

from .report import Results, Target, load, number

HEADLINES = {
    ("uniform", "pods_per_s"): ("Throughput, plain pods", "pods/s"),
    ("services", "pods_per_s"): ("Throughput, constrained pods", "pods/s"),
    ("uniform", "cpu_ms_per_pod"): ("CPU per plain pod", "ms"),
    ("services", "cpu_ms_per_pod"): ("CPU per constrained pod", "ms"),
    ("uniform", "peak_mib"): ("Peak memory", "MiB"),
    ("residents", "peak_mib"): ("Peak memory, full cluster", "MiB"),
    ("latency", "p99_ms"): ("Create-to-bound p99", "ms"),
}
WIDTH, TOP, ROW, BARS_LEFT, LONGEST_BAR = 720, 52, 40, 290, 330
# Mid-tones on no background read in both themes, even where the page's theme is not the browser's.
GREY, PALE, BLUE = "#768390", "#9aa4af", "#2f81f7"


def _text(x: float, y: float, content: str, colour: str = GREY, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{content}</text>'


def _bar(y: float, share: float, label: str, colour: str) -> str:
    length = max(2, share * LONGEST_BAR)
    bar = f'<rect x="{BARS_LEFT}" y="{y}" width="{length:.1f}" height="12" rx="2" fill="{colour}"/>'
    return bar + _text(BARS_LEFT + length + 6, y + 10, label, BLUE if colour == BLUE else GREY, 'font-size="12"')


def draw(results: Results) -> str:
    """Each pair of bars has a linear scale of its own, from zero."""
    parts, y = [], TOP
    for key, (title, unit) in HEADLINES.items():
        target = Target(*key, factor=1)
        if not (figures := target.figures(results)):
            continue
        advantage = target.advantage(*figures)
        ratio = target.ratio_text(round(advantage, 1 if advantage < 10 else 0) or advantage).replace("x", "&#215;")
        parts.append(_text(8, y + 18, title))
        parts.append(_text(BARS_LEFT - 14, y + 18, ratio, BLUE, 'font-weight="700" text-anchor="end"'))
        for offset, value, colour in zip((0, 14), figures, (PALE, BLUE), strict=True):
            parts.append(_bar(y + offset, value / max(figures), f"{number(value)} {unit}", colour))
        y += ROW
    if not parts:
        raise SystemExit("no headline case has figures for both schedulers")
    title = f'<tspan fill="{BLUE}">Berth</tspan> against kube-scheduler'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"',
            '  role="img" font-family="system-ui, sans-serif" font-size="14">',
            "<title>Berth against kube-scheduler</title>",
            _text(8, 26, title, style='font-size="16" font-weight="700"'),
            *parts,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/benchmark/plot", description=__doc__)
    parser.add_argument("json", type=Path, metavar="JSON", help="written by tests/benchmark/run --json")
    parser.add_argument("svg", type=Path, metavar="SVG")
    options = parser.parse_args()
    options.svg.write_text(draw(load(options.json)))


if __name__ == "__main__":
    main()
