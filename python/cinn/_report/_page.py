"""The page: totals, the graph, and a card for each kernel."""

import linecache
import textwrap
from collections import defaultdict
from importlib import resources
from itertools import groupby

from cinn._core import Boundary, Kernel, Report, bandwidth_text, bytes_text, seconds_text
from cinn._report._graph import Graph
from cinn._report._kernel_box import KernelBox
from cinn._report._labels import op_text, place_text
from cinn._report._markup import Markup, joined, tag

_HUES = [255, 150, 55, 320, 200, 20, 290, 110]
_MOST_IN_THE_BAR = 40
_LEAST_NAMED_SHARE = 0.05


class Page:
    def __init__(self, report: Report, id_prefix: str) -> None:
        self._report = report
        self._id_prefix = id_prefix
        self._kernels = report.kernels
        self._numbers = {kernel.name: number for number, kernel in enumerate(self._kernels)}
        self._seconds = sum(kernel.seconds or 0 for kernel in self._kernels)
        self._boundaries: dict[str, list[Boundary]] = defaultdict(list)
        for boundary in report.boundaries:
            self._boundaries[boundary.second].append(boundary)
        self._first_with_code = {k.source: k.name for k in reversed(self._kernels)}

    def markup(self) -> Markup:
        style = resources.files("cinn._report").joinpath("style.css").read_text("utf-8")
        return tag(
            "div",
            tag("style", Markup(style)),
            tag("header", self._totals(), self._time_bar()),
            self.content("cinn-columns"),
            # A notebook would take the text between two dollar signs for a formula.
            class_="cinn-report tex2jax_ignore mathjax_ignore",
        )

    def content(self, arrangement: str = "cinn-region") -> Markup:
        graph = Graph(self._report, self._kernels).markup(self._box)
        return tag(
            "div",
            tag("figure", graph, tabindex=0),
            tag("div", *map(self._card, self._kernels)),
            class_=arrangement,
        )

    def _share(self, *kernels: Kernel) -> float:
        return sum(kernel.seconds / self._seconds for kernel in kernels if kernel.seconds)

    def _hue(self, name: str) -> str:
        return f"--hue: {_HUES[self._numbers[name] % len(_HUES)]}"

    def _id(self, part: str, name: str) -> str:
        return f"{self._id_prefix}{part}-{self._numbers[name]}"

    def _link(self, name: str) -> Markup:
        return tag("a", name, href=f"#{self._id('kernel', name)}", style=self._hue(name))

    def _totals(self) -> Markup:
        report, kernels = self._report, self._kernels
        ops = sum(len(kernel.ops) for kernel in kernels)
        title = f"{_counted(ops, 'op')} in {_counted(len(kernels), 'kernel')}"
        facts = [f"for the {'GPU' if report._on_gpu else 'CPU'}"]
        if isinstance(report.temporary_bytes, int):
            facts.append(f"{bytes_text(report.temporary_bytes)} of temporaries")
        if report._runs:
            title += f", {seconds_text(self._seconds)}"
            facts.append(f"medians of {report._runs} runs" if report._runs > 1 else "1 run")
        if report._sizes:
            facts.append(f"where {report._sizes}")
        return joined(tag("div", title, class_="cinn-title"), tag("div", " · ".join(facts)))

    def _time_bar(self) -> str:
        """Where most of the time goes. The kernels of repeated layers count as one."""
        if not self._seconds:
            return ""
        alike = defaultdict(list)
        for kernel in self._kernels:
            alike[tuple(kernel.ops), tuple(kernel.lines)].append(kernel)
        groups = sorted(alike.values(), key=lambda group: self._share(*group), reverse=True)
        return tag("nav", *map(self._time_part, groups[:_MOST_IN_THE_BAR]), aria_label="Time")

    def _time_part(self, kernels: list[Kernel]) -> Markup:
        name, share = kernels[0].name, self._share(*kernels)
        text = f"{share:.0%} {name}" + (f" and {len(kernels) - 1} alike" if kernels[1:] else "")
        return tag(
            "a",
            text if share >= _LEAST_NAMED_SHARE else "",
            href=f"#{self._id('kernel', name)}",
            title=text,
            style=f"{self._hue(name)}; width: {share:.2%}",
        )

    def _box(self, number: int, box: KernelBox) -> Markup:
        kernel = self._kernels[number]
        share = self._share(kernel)
        caption = [kernel.name.partition("_")[0], *([f"{share:.0%}"] if share >= 0.01 else [])]
        return tag(
            "a",
            tag("title", kernel.name),
            box.markup(caption),
            id=self._id("box", kernel.name),
            href=f"#{self._id('kernel', kernel.name)}",
            style=self._hue(kernel.name),
        )

    def _card(self, kernel: Kernel) -> Markup:
        figures = [f"moves {bytes_text(kernel.bytes_moved)}"]
        if kernel.seconds is not None and kernel.bandwidth is not None:
            figures += [bandwidth_text(kernel.bandwidth), tag("b", seconds_text(kernel.seconds))]
        heading = tag(
            "div",
            tag("a", kernel.name, href=f"#{self._id('box', kernel.name)}"),
            *(tag("span", figure) for figure in figures),
            class_="cinn-heading",
        )
        ops = kernel._ops
        return tag(
            "section",
            heading,
            *_source_lines(kernel),
            *map(self._boundary, self._boundaries[kernel.name]),
            _row("Schedule", tag("code", kernel.schedule)) if kernel.schedule else "",
            *self._regions(kernel),
            self._code(kernel),
            _folded(_counted(len(ops), "op"), tag("pre", "\n".join(map(op_text, ops)))),
            id=self._id("kernel", kernel.name),
            style=self._hue(kernel.name),
        )

    def _regions(self, kernel: Kernel) -> list[Markup]:
        """The body of a loop, or the branches of an `if`, each as a page within the card."""
        titles = ["Body"] if len(kernel.regions) == 1 else ["If true", "If false"]
        return [
            _folded(title, Page(region, f"{self._id(f'region{i}', kernel.name)}-").content())
            for i, (title, region) in enumerate(zip(titles, kernel.regions, strict=False))
        ]

    def _boundary(self, boundary: Boundary) -> Markup:
        value = tag("code", boundary.value)
        return _row("Apart from", self._link(boundary.first), " at ", value, f": {boundary.reason}")

    def _code(self, kernel: Kernel) -> str:
        """Repeated layers have the same code, which would be most of a large page."""
        if not (source := kernel.source):
            return ""
        language = "CUDA C" if self._report._on_gpu else "LLVM IR"
        if (first := self._first_with_code[source]) != kernel.name:
            return _row(language, "the same as in ", self._link(first))
        lines = _counted(len(source.splitlines()), "line")
        return _folded(f"{lines} of {language}", tag("pre", source))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _row(term: str, *description: str) -> Markup:
    return tag("div", tag("span", term), tag("span", *description), class_="cinn-row")


def _folded(summary: str, content: Markup) -> Markup:
    return tag("details", tag("summary", summary), content)


def _source_lines(kernel: Kernel) -> list[Markup]:
    """A block for each file."""
    blocks = []
    for _, group in groupby(kernel.lines, key=lambda place: place[0]):
        places = list(group)
        texts = (linecache.getline(file, line).rstrip() if line else "" for file, line in places)
        lines = textwrap.dedent("\n".join(texts)).split("\n")
        cells = (
            joined(tag("span", place_text(*place)), tag("code", line))
            for place, line in zip(places, lines, strict=True)
        )
        blocks.append(tag("div", *cells, class_="cinn-lines"))
    return blocks
