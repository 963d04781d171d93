"""The warning for a function that keeps compiling again."""

import re
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator

from cinn._core import Tag
from cinn._errors import user_stack_level
from cinn._jit.arguments import Part
from cinn._jit.inputs import TracedInput

# A few variants of one argument are common, as for a flag or a last, shorter batch.
_TOO_MANY = 8


class RecompileWatch:
    """It keeps no argument alive."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._has_warned = False
        self._variants: defaultdict[Hashable, set[Hashable]] = defaultdict(set)

    def note(self, parts: list[Part], inputs: list[TracedInput], constants: dict[str, str]) -> None:
        if self._has_warned:
            return
        for complaint in self._complaints(parts, inputs, constants):
            self._has_warned = True
            message = f"{self._name} keeps compiling again, since {complaint}"
            warnings.warn(message, stacklevel=user_stack_level())
            return

    def _has_too_many(self, key: Hashable, variant: Hashable) -> bool:
        self._variants[key].add(variant)
        return len(self._variants[key]) >= _TOO_MANY

    def _complaints(
        self, parts: list[Part], inputs: list[TracedInput], constants: dict[str, str]
    ) -> Iterator[str]:
        arguments = {part.path for part in parts}
        for traced in inputs:
            path = traced.path
            if self._has_too_many(("shape", path), traced.shape):
                shapes: set[tuple[int | str, ...]] = self._variants["shape", path]  # type: ignore[assignment]
                yield (
                    _about_shapes(path, shapes)
                    if path in arguments
                    else (f"{path} has had {_TOO_MANY} shapes: pass it as a dynamic argument")
                )
            if self._has_too_many(
                ("strides", path), tuple(traced.strided.pattern if traced.strided else ())
            ):
                yield _about_strides(path)
        for part in parts:
            if part.tag not in (Tag.ARRAY, Tag.SCALAR, Tag.NUMBER) and self._has_too_many(
                part.path, (part.tag, part.detail)
            ):
                yield _about_values(part)
        for name, value in constants.items():
            if self._has_too_many(("value", name), value):
                yield (
                    f"{name} has had {_TOO_MANY} values, and decides a shape, an axis or the like: "
                    "keep to a few, or make what it decides outside and pass that"
                )


def _about_shapes(path: str, shapes: set[tuple[int | str, ...]]) -> str:
    complaint = f"the argument {path} has had {len(shapes)} shapes"
    changing = [i for i, sizes in enumerate(zip(*shapes, strict=False)) if len(set(sizes)) > 1]
    if len(set(map(len, shapes))) > 1:
        complaint += ": reshape it to one number of axes, and name those that change"
    else:
        complaint += ": name the axes that change"
    parameter = re.split(r"[.\[]", path)[0]
    axes = ", ".join(f'{axis}: "n{axis}"' for axis in changing or [0])
    return f'{complaint}, as in cinn.jit(..., dynamic={{"{parameter}": {{{axes}}}}})'


def _about_strides(path: str) -> str:
    return (
        f"the argument {path} has had {_TOO_MANY} sets of strides: name one of its axes in "
        "`dynamic`, which lets its strides change too, or pass a contiguous copy"
    )


def _about_values(part: Part) -> str:
    subject = f"the argument {part.path}"
    if part.tag in (Tag.TUPLE, Tag.LIST, Tag.DICT):
        return f"{subject} has had {_TOO_MANY} lengths: stack its items into one array"
    is_number = part.tag == Tag.BITS or type(part.value) is int
    remedy = (
        "take it out of static_argnames" if is_number else "pass what changes as arrays or numbers"
    )
    return f"{subject} is static and has had {_TOO_MANY} values: {remedy}"
