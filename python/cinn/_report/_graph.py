"""The drawing: inputs, kernels and outputs, and the wires between them."""

from collections.abc import Callable

from cinn._core import Kernel, Report, ValueReport
from cinn._report._kernel_box import KernelBox
from cinn._report._labels import Label, type_text
from cinn._report._layout import Layout, Node, Pin, Wire
from cinn._report._markup import Markup, tag

# With more ops than these, a box lists its kinds of op, since a drawing would be too long to read.
_MOST_OPS_IN_A_BOX = 48
_MOST_OPS_IN_A_GRAPH = 400
# A value that is read more kernels later than this gets a label there, in place of a long wire.
_FARTHEST_READER = 8
_MARGIN = 12


class Graph:
    def __init__(self, report: Report, kernels: list[Kernel]) -> None:
        self._nodes: list[Node] = []
        self._labels: list[Label] = []
        self._wires: dict[Wire, str] = {}  # With their tooltips.
        self._values = {value.id: value for value in report._inputs}
        self._writers: dict[str, str] = {}
        self._sources: dict[str, tuple[Pin, int]] = {}  # With the number of the kernel there.
        self._reasons = {(b.first, b.second): b.reason for b in report.boundaries}

        sizes = [len(kernel.ops) for kernel in kernels]
        is_small = sum(size for size in sizes if size <= _MOST_OPS_IN_A_BOX) <= _MOST_OPS_IN_A_GRAPH
        self._boxes = [
            self._add_kernel(number, kernel, is_small and sizes[number] <= _MOST_OPS_IN_A_BOX)
            for number, kernel in enumerate(kernels)
        ]
        for value in report._inputs:
            if value.id not in self._sources:  # No kernel reads it.
                self._source(value.id, 0)
        for position, value in enumerate(report._outputs):
            self._add_output(position, value)
        self._layout = Layout(self._nodes, list(self._wires), gap=16, row_gap=26)

    def markup(self, link: Callable[[int, KernelBox], Markup]) -> Markup:
        """`link` gives the element for the box of the kernel with a number."""
        width, height = (size + 2 * _MARGIN for size in (self._layout.width, self._layout.height))
        return tag(
            "svg",
            *(
                tag("path", tag("title", tooltip), d=self._layout.path(wire), class_="cinn-wire")
                for wire, tooltip in self._wires.items()
            ),
            *(link(number, box) for number, box in enumerate(self._boxes)),
            *(label.markup() for label in self._labels),
            viewBox=f"{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}",
            style=f"--width: {width:.0f}px",
            aria_label="The graph of kernels",
        )

    def _add_label(self, label: Label) -> Pin:
        self._labels.append(label)
        self._nodes.append(label.node)
        return Pin(label.node)

    def _source(self, value: str, reader: int) -> Pin:
        pin, number = self._sources.get(value, (None, 0))
        if pin is None or reader - number > _FARTHEST_READER:
            writer = self._writers.get(value)
            kind = "cinn-far" if writer else "cinn-input"
            name = f"from {writer.partition('_')[0]}" if writer else value
            described = self._values[value]
            pin = self._add_label(Label(kind, name, [described], f"{value} {type_text(described)}"))
            self._sources[value] = pin, reader
        return pin

    def _add_kernel(self, number: int, kernel: Kernel, detailed: bool) -> KernelBox:
        box = KernelBox(kernel, detailed)
        for value in kernel.reads:
            tooltip = f"{value} {type_text(self._values[value])}"
            if reason := self._reasons.get((self._writers.get(value, ""), kernel.name)):
                tooltip += f"\nNot fused: {reason}"
            self._wires[Wire(self._source(value, number), box.entry(value))] = tooltip
        self._nodes.append(box.node)
        self._values.update((value.id, value) for op in kernel._ops for value in op.results)
        for value in kernel.writes:
            self._sources[value] = box.exit(value), number
            self._writers[value] = kernel.name
        return box

    def _add_output(self, position: int, value: ValueReport) -> None:
        source = self._sources[value.id][0]
        tooltip = f"{value.id} {type_text(value)}"
        sink = self._add_label(Label("cinn-output", f"output {position}", [value], tooltip))
        self._wires[Wire(source, sink)] = tooltip
