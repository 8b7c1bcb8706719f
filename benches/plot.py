"""A cactus plot as SVG: how many tasks each contender solves, given so much time for each."""

import math

from .results import Result

LEFT, RIGHT, TOP, BOTTOM = 64, 570, 20, 350
FASTEST = 0.01
# Told apart with any colour vision.
COLOURS = ["#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#777777", "#d55e00", "#e69f00", "#000000"]


def cactus(by_contender: dict[str, list[Result]], timeout: float) -> str:
    times = {name: sorted(it.wall for it in all if it.is_solved) for name, all in by_contender.items()}
    most = max(1, *map(len, times.values()))
    slowest = max(timeout, FASTEST * 10)

    def x(count: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * count / most, 1)

    def y(seconds: float) -> float:
        share = math.log(max(seconds, FASTEST) / FASTEST) / math.log(slowest / FASTEST)
        return round(BOTTOM - (BOTTOM - TOP) * share, 1)

    parts = ['<rect width="720" height="400" fill="white"/>']
    for power in range(round(math.log10(FASTEST)), math.floor(math.log10(slowest)) + 1):
        height = y(10.0**power)
        parts.append(f'<path d="M{LEFT} {height}H{RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{height + 4}" text-anchor="end">{10.0**power:g}</text>')
    step = next(size * 10**power for power in range(9) for size in (1, 2, 5) if size * 10**power * 10 >= most)
    for count in range(0, most + 1, step):
        parts.append(f'<text x="{x(count)}" y="{BOTTOM + 18}" text-anchor="middle">{count}</text>')
    parts.append(f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="#444"/>')
    parts.append(f'<text x="{(LEFT + RIGHT) / 2}" y="{BOTTOM + 40}" text-anchor="middle">tasks solved</text>')
    turned = f'transform="translate(18 {(TOP + BOTTOM) / 2}) rotate(-90)"'
    parts.append(f'<text {turned} text-anchor="middle">wall seconds for each task</text>')
    for index, (name, solved) in enumerate(times.items()):
        colour, legend = COLOURS[index % len(COLOURS)], TOP + 12 + 22 * index
        line = f'fill="none" stroke="{colour}" stroke-width="{3 if name == "disprove" else 1.5}"'
        points = " ".join(f"{x(count)},{y(seconds)}" for count, seconds in enumerate(solved, 1))
        parts.append(f'<polyline points="{points}" {line}/>')
        if solved:
            parts.append(f'<circle cx="{x(len(solved))}" cy="{y(solved[-1])}" r="3" fill="{colour}"/>')
        parts.append(f'<path d="M{RIGHT + 12} {legend - 4}h16" {line}/>')
        parts.append(f'<text x="{RIGHT + 34}" y="{legend}">{name} ({len(solved)})</text>')
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" font-family="sans-serif" font-size="12"'
    return "\n".join([f"<svg {frame}>", *parts, "</svg>\n"])
