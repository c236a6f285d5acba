"""Draws the first table of `make bench`, read from stdin, as an SVG chart on stdout."""

import math
import sys
from html import escape

PEERS = {"flecs": "#2a78d6", "EnTT": "#e08a1e"}
LEFT, WIDTH, ROW, TOP = 350, 560, 20, 56
MIXED = ("a game's frame", "the frame", "a colony")  # how the rows of mixed scenes begin
LOWEST, HIGHEST = -2, 4  # powers of two


def read_ratios(lines: list[str]) -> list[tuple[str, dict[str, float]]]:
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    header = table[0]
    rows = []
    for cells in (cells for cells in table[2:] if len(cells) == len(header)):
        named = dict(zip(header, cells, strict=True))
        ratios = {peer: float(text[:-1]) for peer in PEERS if (text := named.get(f"vs {peer}"))}
        if ratios:
            rows.append((cells[0], ratios))
    return rows


def place(ratio: float) -> float:
    power = min(max(math.log2(ratio), LOWEST), HIGHEST)
    return LEFT + (power - LOWEST) / (HIGHEST - LOWEST) * WIDTH


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
    )


def draw(rows: list[tuple[str, dict[str, float]]]) -> str:
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 60} {bottom + 10}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 20, "How many times better Tickwood is than"),
    ]
    for row, (name, _) in enumerate(rows):
        if name.startswith(MIXED):
            y = TOP + ROW * row - 2
            parts.append(f'<rect y="{y}" width="100%" height="{ROW}" fill="#f2f2f2"/>')
    for index, (peer, colour) in enumerate(PEERS.items()):
        parts.append(text(LEFT + 260 + 60 * index, 20, f"■ {peer}", colour=colour))
    for power in range(LOWEST, HIGHEST + 1):
        x, shade = place(2.0**power), "#222" if power == 0 else "#ddd"
        parts.append(f'<path d="M{x:.0f} {TOP - 6}V{bottom}" stroke="{shade}"/>')
        parts.append(text(x, TOP - 12, f"{2.0**power:g}x", "middle"))
    for row, (name, ratios) in enumerate(rows):
        y = TOP + ROW * row
        parts.append(text(LEFT - 10, y + 12, name, "end"))
        for peer, ratio in ratios.items():
            index = list(PEERS).index(peer)
            start, end = sorted((place(1), place(ratio)))
            parts.append(
                f'<rect x="{start:.0f}" y="{y + 8 * index}" width="{max(end - start, 1):.0f}" '
                f'height="7" fill="{PEERS[peer]}"/>'
            )
            if ratio > 2**HIGHEST:
                parts.append(text(end + 4, y + 7 + 10 * index, f"{ratio:g}x", colour=PEERS[peer]))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(draw(read_ratios(sys.stdin.readlines())))
