"""The few SVG shapes that the plots need, and a logarithmic axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from xml.sax.saxutils import escape

INK, GRID = "#222222", "#e2e2e2"


@dataclass(frozen=True)
class LogAxis:
    low: float
    high: float
    start: float  # The pixel of `low`.
    end: float

    @staticmethod
    def around(values: Iterable[float], start: float, end: float) -> "LogAxis":
        listed = list(values)
        return LogAxis(min(listed) / 1.25, max(listed) * 1.25, start, end)

    def __call__(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        span = self.high / self.low
        steps = (1,) if span > 2000 else (1, 2, 5) if span > 8 else (1, 1.5, 2, 3, 5, 7)
        candidates = (step * 10.0 ** power for power in range(-4, 10) for step in steps)
        return [tick for tick in candidates if self.low <= tick <= self.high]


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">']
        self.box(0, 0, width, height, "white")

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self._parts.append(f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" '
                           f'height="{height:.1f}" fill="{colour}"/>')

    def line(self, points: list[tuple[float, float]], colour: str, width: float = 1,
             dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        dashes = ' stroke-dasharray="5 3"' if dashed else ""
        self._parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" '
                           f'stroke-width="{width}" stroke-linejoin="round"{dashes}/>')

    def dot(self, x: float, y: float, colour: str, radius: float) -> None:
        self._parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"/>')

    def text(self, x: float, y: float, text: str, anchor: str = "start",
             bold: bool = False) -> None:
        """Centres the text on `y`."""
        weight = ' font-weight="bold"' if bold else ""
        self._parts.append(f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" '
                           f'fill="{INK}"{weight}>{escape(text)}</text>')

    def __str__(self) -> str:
        return "\n".join([*self._parts, "</svg>", ""])
