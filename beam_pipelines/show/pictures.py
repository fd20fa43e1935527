"""The geometry of the report's two pictures. The template turns it into SVG."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from beam_pipelines.show.page import HeatMap, Links

_NARROWEST_GRID, _WIDEST_GRID = 200, 760
_CELL = 40
_LINE = 19
_CHARACTER = 7
_LONGEST_NAME = 24
_ARCS_HEIGHT, _WIDEST_ROW = 560, 44


class Cell(NamedTuple):
    row: int
    column: int
    true: str
    predicted: str
    documents: int
    share: float

    @property
    def opacity(self) -> float:
        """The square root keeps rare mistakes visible beside a full diagonal."""
        return round(0.08 + 0.92 * math.sqrt(self.share), 3)


@dataclass(frozen=True)
class Grid:
    """A heat map in pixels: `size` cells of `cell` a side, after a margin for `names`."""

    size: int
    cell: float
    left: int
    top: int
    right: int
    slanted: bool
    names: dict[int, str]
    cells: list[Cell]


def grid(heat_map: HeatMap) -> Grid:
    labels = heat_map.labels
    index = {label: position for position, label in enumerate(labels)}
    totals: Counter[str] = Counter()
    for (true, _), count in heat_map.counts.items():
        totals[true] += count
    cells = [
        Cell(index[true], index[predicted], true, predicted, count, count / totals[true])
        for (true, predicted), count in heat_map.counts.items()
        if count and true in index and predicted in index
    ]
    cell = round(min(max(_CELL * len(labels), _NARROWEST_GRID), _WIDEST_GRID) / len(labels), 2)
    named = range(0, len(labels), math.ceil(_LINE / cell))
    names = {position: _fitted(labels[position]) for position in named}
    longest = _CHARACTER * max(map(cell_len, names.values()))
    slanted = longest > cell - 6
    slant = round(0.72 * longest) if slanted else 0
    return Grid(len(labels), cell, longest + 40, slant + 48, slant + 2, slanted, names, cells)


class Arc(NamedTuple):
    top: int
    bottom: int
    reach: float
    width: float
    group: int
    pair: tuple[str, str, float]


class Node(NamedTuple):
    y: int
    name: str
    group: int


@dataclass(frozen=True)
class ArcDiagram:
    """Terms down a line at x = `left`, each group of linked terms together."""

    left: int
    width: int
    height: int
    nodes: list[Node]
    arcs: list[Arc]


def arc_diagram(links: Links) -> ArcDiagram:
    nodes: dict[str, Node] = {}
    groups, y = _groups(links), 0
    row = min(max(_ARCS_HEIGHT // sum(map(len, groups)), _LINE), _WIDEST_ROW)
    for group, terms in enumerate(groups):
        for term in terms:
            y += row
            nodes[term] = Node(y - 8, _fitted(term), group)
        y += row // 3
    strongest = max(abs(strength) for *_, strength in links.pairs) or 1
    arcs = []
    for pair in links.pairs:
        top, bottom = sorted(nodes[term].y for term in pair[:2])
        reach = round(min(14 + (bottom - top) * 0.8, 10 * math.sqrt(bottom - top)), 1)
        width = round(1 + 5 * abs(pair[2]) / strongest, 1)
        arcs.append(Arc(top, bottom, reach, width, nodes[pair[0]].group, pair))
    left = _CHARACTER * max(cell_len(node.name) for node in nodes.values()) + 24
    width = left + math.ceil(max(arc.reach for arc in arcs)) + 8
    return ArcDiagram(left, width, y, list(nodes.values()), arcs)


def _groups(links: Links) -> list[list[str]]:
    """Connected terms, each next to its strongest partner as far as a line allows."""
    partners = defaultdict(list)
    for term, neighbor, _ in links.pairs:
        partners[term].append(neighbor)
        partners[neighbor].append(term)
    groups, seen = [], set()
    for start in partners:
        group, pending = [], [start]
        while pending:
            if (term := pending.pop()) not in seen:
                seen.add(term)
                group.append(term)
                pending += reversed(partners[term])
        if group:
            groups.append(group)
    return groups


def _fitted(name: str) -> str:
    if cell_len(name) <= _LONGEST_NAME:
        return name
    return set_cell_size(name, _LONGEST_NAME - 1) + "…"
