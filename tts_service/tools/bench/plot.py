"""Latency against load, as an SVG with a logarithmic latency axis."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from tts_service.tools.bench.summary import Summary

_WIDTH, _HEIGHT = 760, 420
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 560, 40, 365
_COLOURS = ("#0b6bcb", "#c2410c", "#15803d", "#7e22ce")
_DASHES = {50: "none", 95: "7 4", 99: "2 4"}
_FLOOR_MS = 1.0


@dataclass(frozen=True, slots=True)
class _Line:
    name: str
    colour: str
    dashes: str
    points: Sequence[tuple[float, float, bool]]
    """Load, milliseconds, and whether any turn there was refused, failed or had a gap."""


@dataclass(frozen=True, slots=True)
class _Axes:
    loads: Sequence[float]
    decades: range

    def x(self, load: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * load / self.loads[-1], 1)

    def y(self, ms: float) -> float:
        share = (math.log10(ms) - self.decades[0]) / (len(self.decades) - 1)
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)


def latency_plot(servers: Mapping[str, Mapping[float, Summary]], load_name: str) -> str:
    """Each server's first sound at each load, for the percentiles that have enough samples."""
    lines = [line for line in _lines(servers) if line.points]
    axes = _fit([point for line in lines for point in line.points])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        _text(_LEFT, _TOP - 16, "First sound, ms"),
        _text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, load_name, "middle"),
        *_grid(axes),
        *(part for row, line in enumerate(lines) for part in _draw(line, row, axes)),
        _text(_RIGHT + 20, _TOP + 22 * len(lines) + 16, "○ gaps, refusals or failures"),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _lines(servers: Mapping[str, Mapping[float, Summary]]) -> Iterator[_Line]:
    for index, (server, levels) in enumerate(servers.items()):
        for percent, dashes in _DASHES.items():
            points = [
                (load, max(1000 * seconds, _FLOOR_MS), bool(s.refused or s.failed or s.with_gap))
                for load, s in sorted(levels.items())
                if (seconds := s.first_sound.percentile(percent)) is not None
            ]
            yield _Line(f"{server} p{percent}".strip(), _COLOURS[index % 4], dashes, points)


def _fit(points: Sequence[tuple[float, float, bool]]) -> _Axes:
    heaviest = max((load for load, _, _ in points), default=1.0)
    logs = [math.log10(ms) for _, ms, _ in points] or [0.0]
    unit = 10.0 ** math.floor(math.log10(heaviest / 6))
    step = next(unit * n for n in (1, 2, 5, 10) if 6 * unit * n >= heaviest)
    loads = [step * n for n in range(math.ceil(heaviest / step) + 1)]
    return _Axes(loads, range(math.floor(min(logs)), math.floor(max(logs)) + 2))


def _grid(axes: _Axes) -> Iterator[str]:
    ticks = [n * 10**decade for decade in axes.decades for n in (1, 2, 5)][:-2]
    for ms in ticks:
        yield f'<path d="M{_LEFT} {axes.y(ms)}H{_RIGHT}" stroke="#ddd"/>'
        yield _text(_LEFT - 8, axes.y(ms) + 4, f"{ms:,}", "end")
    for load in axes.loads:
        yield f'<path d="M{axes.x(load)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>'
        yield _text(axes.x(load), _BOTTOM + 20, f"{load:g}", "middle")


def _draw(line: _Line, row: int, axes: _Axes) -> Iterator[str]:
    stroke = f'stroke="{line.colour}" stroke-width="2"'
    path = "L".join(f"{axes.x(load)} {axes.y(ms)}" for load, ms, _ in line.points)
    key = f"M{_RIGHT + 20} {_TOP + 22 * row}h28"
    yield f'<path d="M{path}{key}" fill="none" {stroke} stroke-dasharray="{line.dashes}"/>'
    yield _text(_RIGHT + 56, _TOP + 22 * row + 4, line.name)
    for load, ms, is_flawed in line.points:
        fill = "white" if is_flawed else line.colour
        yield f'<circle cx="{axes.x(load)}" cy="{axes.y(ms)}" r="4" fill="{fill}" {stroke}/>'


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
