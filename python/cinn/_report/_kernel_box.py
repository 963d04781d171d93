"""A kernel in the graph: a box around its ops, with a pin for each value that comes or goes."""

from collections import defaultdict

from cinn._core import Kernel, OpReport
from cinn._report._labels import LABEL_HEIGHT, Label, op_text
from cinn._report._layout import Layout, Node, Pin, Wire
from cinn._report._markup import Markup, tag

_MARGIN = 12
_GUTTER = 42  # On the left, for the caption.
_PIN_GAP = 14
_MOST_LISTED = 8


class KernelBox:
    """Draws each op and wire if it is `detailed`, and otherwise lists the kinds of op."""

    def __init__(self, kernel: Kernel, detailed: bool) -> None:
        self._reads = {value: Node(0, 0, "top") for value in kernel.reads}
        self._writes = {value: Node(0, 0, "bottom") for value in kernel.writes}
        self._labels: list[Label] = []
        self._path = ""
        width, height = (self._draw if detailed else self._list)(kernel._ops)
        # Without pins on a side, a label would touch it.
        self._top = 0 if detailed and self._reads else _MARGIN
        bottom = 0 if detailed and self._writes else _MARGIN
        self.node = Node(_GUTTER + width + _MARGIN, self._top + height + bottom)

    def entry(self, value: str) -> Pin:
        return self._pin(self._reads[value])

    def exit(self, value: str) -> Pin:
        return self._pin(self._writes[value])

    def markup(self, caption: list[str]) -> Markup:
        node = self.node
        contents = tag(
            "g",
            tag("path", d=self._path),
            *(label.markup() for label in self._labels),
            transform=f"translate({_GUTTER} {self._top})",
        )
        return tag(
            "g",
            tag("rect", width=node.width, height=node.height, class_="cinn-box"),
            *(
                tag("text", line, x=9, y=19 + 14 * i, class_="cinn-caption")
                for i, line in enumerate(caption)
            ),
            contents,
            *(self._dot(value, port, 0) for value, port in self._reads.items()),
            *(self._dot(value, port, node.height) for value, port in self._writes.items()),
            transform=f"translate({node.x - node.width / 2:.0f} {node.y:.0f})",
        )

    def _pin(self, port: Node) -> Pin:
        return Pin(self.node, _GUTTER + port.x - self.node.width / 2)

    def _dot(self, value: str, port: Node, y: float) -> Markup:
        return tag("circle", tag("title", value), cx=_GUTTER + port.x, cy=y, r=3)

    def _add(self, label: Label) -> Node:
        self._labels.append(label)
        return label.node

    def _draw(self, ops: list[OpReport]) -> tuple[float, float]:
        """A fill is drawn as a number beside each of its readers. Gives the size."""
        makers = dict(self._reads)
        fills: dict[str, OpReport] = {}
        wires = []
        for op in ops:
            if op.fill and op.results[0].id not in self._writes:
                fills[op.results[0].id] = op
                continue
            sources = [
                makers.get(value)
                or self._add(Label("cinn-fill", fills[value].fill, [], op_text(fills[value])))
                for value in dict.fromkeys(op.operands)
            ]
            node = self._add(Label("cinn-op", op.type, op.results, op_text(op)))
            for source, offset in zip(sources, _evenly(len(sources), node.width / 2), strict=True):
                wires.append(Wire(Pin(source), Pin(node, offset)))
            makers.update((value.id, node) for value in op.results)
        wires += [Wire(Pin(makers[value]), Pin(port)) for value, port in self._writes.items()]
        labels = (label.node for label in self._labels)
        nodes = [*self._reads.values(), *labels, *self._writes.values()]
        layout = Layout(nodes, wires, gap=_PIN_GAP, row_gap=15)
        self._path = "".join(map(layout.path, wires))
        return layout.width, layout.height

    def _list(self, ops: list[OpReport]) -> tuple[float, float]:
        """Gives the size."""
        kinds = defaultdict(list)
        for op in [op for op in ops if not op.fill] or ops:
            kinds[op.type].append(op)
        groups = list(kinds.values())
        for group in groups[:_MOST_LISTED]:
            count = f" x{len(group)}" if len(group) > 1 else ""
            self._add(Label("cinn-op", group[0].type + count, group[0].results))
        if rest := sum(map(len, groups[_MOST_LISTED:])):
            self._add(Label("cinn-fill", f"and {rest} more", []))
        pins_width = _PIN_GAP * max(len(self._reads), len(self._writes))
        width = max(pins_width, *(label.node.width for label in self._labels))
        for i, label in enumerate(self._labels):
            label.node.x, label.node.y = width / 2, i * (LABEL_HEIGHT + 3)
        for ports in self._reads, self._writes:
            for port, offset in zip(ports.values(), _evenly(len(ports), width), strict=True):
                port.x = width / 2 + offset
        return width, self._labels[-1].node.y + LABEL_HEIGHT


def _evenly(count: int, width: float) -> list[float]:
    """The middles of `count` equal parts of `width`, from its own middle."""
    return [width * ((i + 0.5) / count - 0.5) for i in range(count)]
