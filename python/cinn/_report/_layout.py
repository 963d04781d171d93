"""Lays an acyclic graph out in rows, from top to bottom. It knows nothing of what the nodes are."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

_SWEEPS = 3
# The graph may be this much wider than its fullest row. Unbounded, a long one would creep aside.
_SLACK = 1.1


@dataclass(eq=False)
class Node:
    width: float
    height: float
    side: Literal["top", "bottom", None] = None  # To keep it in the first or the last row.
    row: int = 0
    x: float = 0  # Of its middle.
    y: float = 0  # Of its top.
    above: list["_Pull"] = field(default_factory=list)
    below: list["_Pull"] = field(default_factory=list)

    def pulls(self, downwards: bool) -> list["_Pull"]:
        """The wires that place it in a sweep. A source gives way to any other node."""
        if downwards:
            return [pull for pull in self.above if pull.other.node.above] or self.above
        return self.below or self.above


class Pin(NamedTuple):
    """Where a wire leaves or enters a node, from the node's middle."""

    node: Node
    offset: float = 0

    @property
    def x(self) -> float:
        return self.node.x + self.offset


class Wire(NamedTuple):
    source: Pin
    sink: Pin


class _Pull(NamedTuple):
    """A wire to the next row, which is straight if a node's `offset` is in line with `other`."""

    other: Pin
    offset: float


class Layout:
    """Sets `x` and `y` of `nodes`, in which a wire's source must come before its sink."""

    def __init__(self, nodes: list[Node], wires: list[Wire], gap: float, row_gap: float) -> None:
        self._gap = gap
        self._rows = _in_rows(nodes, wires)
        self._trunks: dict[Pin, list[Pin]] = {}
        for wire in wires:
            self._connect(wire)
        fullest = max((sum(node.width + gap for node in row) for row in self._rows), default=0)
        self._reach = _SLACK * fullest / 2
        for _ in range(_SWEEPS):
            for row in self._rows:
                self._place(row, downwards=True)
            for row in reversed(self._rows):
                self._place(row, downwards=False)
        self.width = self._start_at_zero()
        self._bands = self._stack(row_gap)
        self.height = self._bands[-1][1] if self._bands else 0

    def path(self, wire: Wire) -> str:
        """As SVG: straight through each row, with a curve from one to the next."""
        source, sink = wire.source.node, wire.sink.node
        pins = [*self._trunks[wire.source][: sink.row - source.row], wire.sink]
        path = f"M{wire.source.x:.0f} {source.y + source.height:.0f}"
        for upper, lower in pairwise(pins):
            start, end = self._bands[upper.node.row][1], self._bands[lower.node.row][0]
            if round(upper.x) != round(lower.x):
                middle = f"{(start + end) / 2:.0f}"
                path += f"V{start:.0f}C{upper.x:.0f} {middle} {lower.x:.0f} {middle}"
                path += f" {lower.x:.0f} {end:.0f}"
        return f"{path}V{sink.y:.0f}"

    def _connect(self, wire: Wire) -> None:
        """The wires from one pin share a trunk, which holds a place in each row that it crosses."""
        trunk = self._trunks.setdefault(wire.source, [wire.source])
        span = wire.sink.node.row - wire.source.node.row
        while len(trunk) < span:
            lane = Node(0, 0, row=trunk[-1].node.row + 1)
            self._rows[lane.row].append(lane)
            _link(trunk[-1], Pin(lane))
            trunk.append(Pin(lane))
        _link(trunk[span - 1], wire.sink)

    def _place(self, row: list[Node], downwards: bool) -> None:
        """Orders a row by where its wires pull, and moves its nodes as near there as they fit."""
        for node in row:
            if pulls := node.pulls(downwards):
                node.x = sum(pull.other.x - pull.offset for pull in pulls) / len(pulls)
        row.sort(key=lambda node: node.x)
        _spread(row, self._gap, self._reach)

    def _start_at_zero(self) -> float:
        """Gives the width."""
        nodes = [node for row in self._rows for node in row]
        left = min((node.x - node.width / 2 for node in nodes), default=0)
        for node in nodes:
            node.x -= left
        return max((node.x + node.width / 2 for node in nodes), default=0)

    def _stack(self, row_gap: float) -> list[tuple[float, float]]:
        """Gives the top and the bottom of each row."""
        bands: list[tuple[float, float]] = []
        for row in self._rows:
            top = bands[-1][1] + row_gap if bands else 0
            bottom = top + max((node.height for node in row), default=0)
            for node in row:
                node.y = top if node.above else bottom - node.height
            bands.append((top, bottom))
        return bands


def _link(upper: Pin, lower: Pin) -> None:
    upper.node.below.append(_Pull(lower, upper.offset))
    lower.node.above.append(_Pull(upper, lower.offset))


def _in_rows(nodes: list[Node], wires: list[Wire]) -> list[list[Node]]:
    """A node that nothing reads is as high as it can be, and any other is just above a reader."""
    readers: dict[Node, list[Node]] = {node: [] for node in nodes}
    for source, sink in wires:
        readers[source.node].append(sink.node)
    for node in nodes:
        for reader in readers[node]:
            reader.row = max(reader.row, node.row + 1)
    last = max((node.row for node in nodes), default=-1)
    for node in reversed(nodes):
        if node.side is None:
            node.row = min((reader.row - 1 for reader in readers[node]), default=node.row)
        elif node.side == "bottom":
            node.row = last
    rows: list[list[Node]] = [[] for _ in range(last + 1)]
    for node in nodes:
        rows[node.row].append(node)
    return rows


def _spread(row: list[Node], gap: float, reach: float) -> None:
    """Parts the nodes that overlap, with the least squared movement, within `reach` of 0.

    Less its start in a packed row, each x must be at least the one before. So runs that break
    this are pooled at their mean.
    """
    starts: list[float] = []
    pools: list[tuple[float, int]] = []  # A sum and a count.
    end = 0.0
    for node in row:
        starts.append(end + node.width / 2)
        end += node.width + gap
        total, count = node.x - starts[-1], 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier_total, earlier_count = pools.pop()
            total, count = total + earlier_total, count + earlier_count
        pools.append((total, count))
    shifts = (total / count for total, count in pools for _ in range(count))
    for node, start, shift in zip(row, starts, shifts, strict=True):
        node.x = start + min(max(shift, -reach), reach - end)
