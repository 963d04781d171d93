"""How values and places are written, and the labelled shapes that the graph is made of."""

import os
import unicodedata
from dataclasses import dataclass

from cinn._core import OpReport, ValueReport
from cinn._report._layout import Node
from cinn._report._markup import Markup, joined, tag

_COLUMN_WIDTH = 6.65  # Of the 11 px monospaced font in style.css.
_MOST_CHARACTERS = 32
_PADDING = 8
LABEL_HEIGHT = 20


def type_text(*values: ValueReport) -> str:
    return ", ".join(f"{value.dtype}[{', '.join(map(str, value.shape))}]" for value in values)


def place_text(file: str, line: int) -> str:
    """Without the folder, which a page that is passed on should not give away.

    With no line, `file` is the name of a node in a model.
    """
    return f"{os.path.basename(file)}:{line}" if line else file


def op_text(op: OpReport) -> str:
    """As in the text form."""
    call = f"{op.type}({op.fill or ', '.join(op.operands)})"
    if results := op.results:
        call = f"{', '.join(value.id for value in results)} = {call} : {type_text(*results)}"
    place = place_text(*op.origin)
    return f"{call}  # {place}" if place else call


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@dataclass
class Label:
    """A rounded box with a name, and after it the types of some values."""

    kind: str  # Its CSS class.
    name: str
    values: list[ValueReport]
    tooltip: str = ""

    def __post_init__(self) -> None:
        brief = type_text(*self.values).replace("float", "f").replace(", ", ",")
        self._texts = _shortened(self.name), _shortened(f" {brief}" if brief else "")
        self.node = Node(
            _columns("".join(self._texts)) * _COLUMN_WIDTH + 2 * _PADDING, LABEL_HEIGHT
        )

    def markup(self) -> Markup:
        node, (name, types) = self.node, self._texts
        box = tag("rect", x=node.x - node.width / 2, y=node.y, width=node.width, height=node.height)
        text = tag("text", joined(name, tag("tspan", types)), x=node.x, y=node.y + 14)
        tooltip = tag("title", self.tooltip or f"{self.name} {type_text(*self.values)}")
        return tag("g", tooltip, box, text, class_=f"cinn-label {self.kind}")
