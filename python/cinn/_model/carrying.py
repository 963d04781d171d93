"""Passes sequences and optional values through loops and branches, which take only arrays."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from cinn._model import sequences
from cinn._model.sequences import Packed, SharedShape, Tensors
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Length, is_run_time
from cinn._trace.primitives import filled
from cinn._trace.regions import Arrays, cond, for_loop

_T = TypeVar("_T")


@dataclass(frozen=True)
class Maybe:
    """An optional value."""

    is_present: TracedArray
    content: TracedArray | Tensors | None  # None if no call has one.


Value: TypeAlias = TracedArray | Tensors | Maybe


@dataclass(frozen=True)
class TensorForm:
    dtype: Dtype
    shape: SharedShape = field(compare=False)  # A region lets a tensor's lengths change.


@dataclass(frozen=True)
class ListForm:
    items: tuple[TensorForm, ...]


@dataclass(frozen=True)
class PackedForm:
    dtype: Dtype
    shared: SharedShape


@dataclass(frozen=True)
class MaybeForm:
    content: "Form | None"


Form: TypeAlias = TensorForm | ListForm | PackedForm | MaybeForm
"""Which arrays stand for a value."""


def _lasting(shape: Sequence[Length | None]) -> SharedShape:
    """A run-time symbol may end with its region."""
    return tuple(None if n is None or is_run_time(n) else n for n in shape)


def form_of(value: Value) -> Form:
    if isinstance(value, TracedArray):
        return TensorForm(value.dtype, _lasting(value.dims))
    if isinstance(value, Packed):
        return PackedForm(value.elements.dtype, _lasting(value.shared))
    if isinstance(value, Maybe):
        return MaybeForm(None if value.content is None else form_of(value.content))
    return ListForm(tuple(TensorForm(x.dtype, _lasting(x.dims)) for x in value))


def _packed_forms(form: ListForm | PackedForm) -> list[PackedForm]:
    return (
        [PackedForm(x.dtype, x.shape) for x in form.items] if isinstance(form, ListForm) else [form]
    )


def _common_packed_form(a: PackedForm, b: PackedForm) -> PackedForm:
    sequences.require_one_dtype(a.dtype, b.dtype)
    return PackedForm(a.dtype, sequences.shared_shape(a.shared, b.shared))


def _common_form(a: Form, b: Form) -> Form:
    """The narrowest that holds the values of both. The region checks that tensors agree."""
    if isinstance(a, MaybeForm) or isinstance(b, MaybeForm):
        contents = [x.content if isinstance(x, MaybeForm) else x for x in (a, b)]
        known = [x for x in contents if x is not None]
        return MaybeForm(functools.reduce(_common_form, known) if known else None)
    if isinstance(a, TensorForm) or isinstance(b, TensorForm):
        if type(a) is not type(b):
            raise TypeError("expected a value to stay a tensor or a sequence, got one of each")
        return a
    if isinstance(a, ListForm) and isinstance(b, ListForm) and len(a.items) == len(b.items):
        return a
    return functools.reduce(_common_packed_form, [*_packed_forms(a), *_packed_forms(b)])


def _placeholder(form: Form) -> Value:
    """It stands in for the content of an optional value that has none."""
    if isinstance(form, TensorForm):
        return filled(0, form.dtype, tuple(0 if n is None else n for n in form.shape))
    items = form.items if isinstance(form, ListForm) else ()
    return [x for x in map(_placeholder, items) if isinstance(x, TracedArray)]


def arrays_of(value: Value, form: Form) -> list[TracedArray]:
    if isinstance(form, MaybeForm):
        maybe = value if isinstance(value, Maybe) else Maybe(filled(True, BOOL), value)
        if form.content is None:
            return [maybe.is_present]
        content = _placeholder(form.content) if maybe.content is None else maybe.content
        return [maybe.is_present, *arrays_of(content, form.content)]
    assert not isinstance(value, Maybe)
    if isinstance(value, TracedArray):
        return [value]
    if isinstance(form, PackedForm):
        whole = sequences.packed(value) if value else sequences.empty(form.dtype, form.shared)
        return sequences.widened(whole, form.shared).arrays()
    assert isinstance(value, list)
    return value


def _value_of(arrays: Iterator[TracedArray], form: Form) -> Value:
    if isinstance(form, MaybeForm):
        is_present = next(arrays)
        content = None if form.content is None else _value_of(arrays, form.content)
        assert not isinstance(content, Maybe)
        return Maybe(is_present, content)
    if isinstance(form, PackedForm):
        return Packed(next(arrays), next(arrays), next(arrays), next(arrays), form.shared)
    return [next(arrays) for _ in form.items] if isinstance(form, ListForm) else next(arrays)


class _Widened(Exception):
    """The arrays that a region was given cannot hold what it makes of them."""


@dataclass
class Carrier:
    """Turns the values that one region carries into arrays and back, in the same forms."""

    forms: list[Form] | None = None

    def arrays(self, values: Sequence[Value]) -> list[TracedArray]:
        forms = list(map(form_of, values))
        if self.forms is not None and len(self.forms) != len(forms):
            raise ValueError(f"expected {len(self.forms)} results, got {len(forms)}")
        old, self.forms = self.forms, list(map(_common_form, self.forms or forms, forms))
        if old is not None and old != self.forms:
            raise _Widened
        return [x for pair in zip(values, self.forms, strict=True) for x in arrays_of(*pair)]

    def values(self, arrays: Arrays) -> list[Value]:
        rest = iter(arrays)
        return [_value_of(rest, form) for form in self.forms or ()]


def carrying(region: Callable[[Carrier], _T]) -> _T:
    """Traces `region` again until its forms hold all its values. Each try widens one of them."""
    carrier = Carrier()
    while True:
        try:
            return region(carrier)
        except _Widened:
            continue


def either(
    condition: TracedArray,
    if_true: Callable[[], Sequence[Value]],
    if_false: Callable[[], Sequence[Value]],
) -> list[Value]:
    def branch(carrier: Carrier) -> list[Value]:
        return carrier.values(
            cond(condition, lambda: carrier.arrays(if_true()), lambda: carrier.arrays(if_false()))
        )

    return carrying(branch)


def collected(
    count: Length, tensors_at: Callable[[Length], Arrays], how_many: int
) -> list[Tensors]:
    """`how_many` sequences, each of one of the tensors that `tensors_at` gives for each index."""

    def loop(carrier: Carrier) -> list[Value]:
        def append(i: Length, carried: Arrays) -> Arrays:
            pairs = zip(map(as_sequence, carrier.values(carried)), tensors_at(i), strict=True)
            return carrier.arrays([sequences.appended(*pair) for pair in pairs])

        return carrier.values(for_loop(count, append, carrier.arrays([[]] * how_many)))

    return list(map(as_sequence, carrying(loop)))


def as_sequence(value: Value) -> Tensors:
    if isinstance(value, TracedArray | Maybe):
        kind = "an optional value" if isinstance(value, Maybe) else "a tensor"
        raise TypeError(f"expected a sequence, got {kind}")
    return value
