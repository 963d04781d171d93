"""The warning for a function that keeps compiling again."""

import re
import warnings
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterator

from cinn._core import Tag
from cinn._errors import user_stack_level
from cinn._jit.arguments import Part, TracedArguments

# A few variants of one argument are common, as for a flag or a last, shorter batch.
_TOO_MANY = 8


class RecompileWatch:
    """It keeps no argument alive."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._has_warned = False
        self._variants: defaultdict[str, set[Hashable]] = defaultdict(set)
        self._shapes: defaultdict[str, set[tuple[int | str, ...]]] = defaultdict(set)
        self._strides: defaultdict[str, set[tuple[int, ...]]] = defaultdict(set)
        self._objects: defaultdict[str, list[weakref.ref[object]]] = defaultdict(list)

    def note(self, arguments: TracedArguments) -> None:
        if self._has_warned:
            return
        for complaint in self._complaints(arguments):
            self._has_warned = True
            message = f"{self._name} keeps compiling again, since {complaint}"
            warnings.warn(message, stacklevel=user_stack_level())
            return

    def _complaints(self, arguments: TracedArguments) -> Iterator[str]:
        inputs = iter(arguments.inputs)
        for part in arguments.parts:
            if part.tag in (Tag.ARRAY, Tag.SCALAR, Tag.NUMBER):
                traced = next(inputs)
                self._shapes[part.path].add(traced.shape)
                if len(self._shapes[part.path]) >= _TOO_MANY:
                    yield _about_shapes(part.path, self._shapes[part.path])
                self._strides[part.path].add(
                    tuple(traced.strided.pattern if traced.strided else ())
                )
                if len(self._strides[part.path]) >= _TOO_MANY:
                    yield _about_strides(part.path)
            elif part.tag == Tag.IDENTITY and type(part.value).__weakrefoffset__ != 0:
                # Many objects that stay, such as a model's layers, each compile just once.
                objects = self._objects[part.path]
                if sum(reference() is None for reference in objects) + 1 >= _TOO_MANY:
                    yield _about_values(part)
                if not any(reference() is part.value for reference in objects):
                    objects.append(weakref.ref(part.value))
            else:
                self._variants[part.path].add((part.tag, part.detail))
                if len(self._variants[part.path]) >= _TOO_MANY:
                    yield _about_values(part)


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
    if part.tag == Tag.IDENTITY:
        return f"{subject} is a new object each time: make it once, and pass that one"
    if part.tag == Tag.BITS:
        remedy = "take it out of static_argnames"
    elif isinstance(part.value, int):
        remedy = "pass it as a NumPy scalar such as np.int64(n), or as a float"
    else:
        remedy = "pass what changes as arrays or floats"
    return f"{subject} is static and has had {_TOO_MANY} values: {remedy}"
