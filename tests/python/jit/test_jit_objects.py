"""The user's objects as arguments, locals and results of a jitted function."""

import collections
import copy
import dataclasses
import enum
import functools
import types
from typing import NamedTuple

import numpy as np

from support.plain_python import X, Y, agrees, failure, scenario


@dataclasses.dataclass(frozen=True)
class Frozen:
    a: float


@dataclasses.dataclass(slots=True)
class Body:
    position: np.ndarray
    mass: float = 1.0


@dataclasses.dataclass
class Summary:
    values: np.ndarray
    notes: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.total = self.values.sum()


class State(NamedTuple):
    x: np.ndarray
    t: float

    def later(self):
        return self._replace(x=self.x * 0.9, t=self.t + 0.5)


Range = collections.namedtuple("Range", "low high")


class Scheme(enum.Enum):
    UPWIND = 1
    CENTRED = 2


class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope

    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    __radd__ = __add__

    def __mul__(self, other):
        return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)

    def __neg__(self):
        return Dual(-self.value, -self.slope)

    def __lt__(self, other):
        return self.value < other


class Series:
    def __init__(self, data):
        self._data = data

    def __len__(self):
        return len(self._data)

    def __getitem__(self, i):
        return self._data[i]

    def __setitem__(self, i, value):
        self._data[i] = value

    def __iter__(self):
        return iter(self._data)

    @property
    def level(self):
        return self._data.mean()

    @level.setter
    def level(self, value):
        self._data = self._data - self.level + value

    @functools.cached_property
    def peak(self):
        return self._data.max()


class Layer:
    gain = 2.0

    def __init__(self, w):
        self.w = w

    def __call__(self, x):
        return self.squash(x * self.w) * self.gain

    @staticmethod
    def squash(x):
        return np.tanh(x)

    @classmethod
    def like(cls, x):
        return cls(np.ones_like(x))


class Biased(Layer):
    gain = 3.0

    def __init__(self, w, bias=0.5):
        super().__init__(w)
        self.bias = bias

    def __call__(self, x):
        return super().__call__(x) + self.bias


@agrees((np.uint8([100]), Frozen(3)), (np.uint8([100]), Frozen(3.0)))
def test_equal_dataclasses_with_fields_of_other_classes_differ(x, p):
    return x * p.a


@agrees(Body(X), Body(Y, 2.0))
def test_a_dataclass_with_slots_is_changed(body):
    body.position += 1
    body.mass = body.mass * 2


@agrees((X, Frozen(1.0)), (Y, Frozen(2.0)))
def test_dataclasses_are_results(x, p):
    return Body(x * 2), dataclasses.replace(p, a=x.sum()), Summary(x + p.a, [x[0]])


@agrees(Body(X), Body(Y, 2.0))
def test_dataclasses_become_dicts_and_tuples(body):
    return dataclasses.asdict(body), dataclasses.astuple(body), dict(vars(Frozen(body.mass)))


@scenario
def test_a_frozen_dataclass_stays_frozen(jit):
    @jit
    def f(p):
        p.a = 2.0

    p = Frozen(1.0)
    yield failure(f, p), p


@agrees(State(X, 0.0), State(Y, 1.0))
def test_a_named_tuple_is_carried_through_a_loop(state):
    while state.t < 15:
        state = state.later()
    return state, Range(state.x.min(), high=state.x.max())


@agrees((X, Scheme.UPWIND), (X, Scheme.CENTRED))
def test_an_enum_chooses_a_branch(x, scheme):
    return x - np.roll(x, 1 if scheme is Scheme.UPWIND else scheme.value), scheme.name


@agrees(X, Y)
def test_an_object_with_operators_is_carried_through_a_loop(x):
    total = Dual(0.0)
    for c in x:
        total = total * Dual(0.5, 1.0) + c
    return -total if total < 0 else 1 + total


@agrees(X, Y)
def test_a_local_object_is_changed_in_a_loop(x):
    body = Body(np.zeros(2), np.float64(0))
    for v in x:
        if v > 0:
            body.mass += v
            body.position[0] += 1
    return body


@agrees(Series(X), Series(Y))
def test_an_object_acts_as_a_sequence(series):
    for i in range(1, len(series)):
        series[i] += series[i - 1]
    return sum(v * v for v in series)


@agrees(Series(X), Series(Y))
def test_properties_are_read_and_set(series):
    before = series.level
    series.level = 5.0
    return before, series.level


@agrees(Series(X), Series(Y))
def test_a_cached_property_is_stored(series):
    return series.peak + 1


@agrees((Layer(Y), X), (Biased(Y), X), (Biased(X, 2.0), Y))
def test_methods_follow_inheritance(layer, x):
    return layer(x), layer.like(x), isinstance(layer, Biased)


@agrees([Body(X), Body(Y, 3.0)], [Body(Y), Body(X), Body(X + 1)])
def test_a_list_of_objects_is_changed(bodies):
    centre = sum(b.mass * b.position for b in bodies) / sum(b.mass for b in bodies)
    for body in bodies:
        body.position = body.position - centre


@scenario
def test_one_object_given_twice_is_one_object(jit):
    @jit
    def f(a, b):
        a.mass += 1
        return b.mass, a is b

    one, other = Body(X), Body(X)
    yield f(one, other), f(one, one), f(other, one), one, other


@scenario
def test_a_returned_object_is_the_argument_or_is_new_in_each_call(jit):
    f, body = jit(lambda body: (body, Summary(body.position))), Body(X)
    first, second = f(body), f(body)
    yield first[0] is body, first[1] is second[1], first[1].notes is second[1].notes
    yield first[1].values is X


@scenario
def test_each_instance_has_its_own_state(jit):
    class Average:
        def __init__(self, rate):
            self.rate, self.mean, self.count = rate, None, 0

        @jit
        def update(self, x):
            self.count += 1
            self.mean = x if self.mean is None else self.mean + self.rate * (x - self.mean)
            return self

    fast, slow = Average(0.5), Average(0.1)
    for average, x in [(fast, X), (slow, Y), (fast, Y), (slow, X), (fast, X)]:
        yield average.update(x) is average, vars(fast), vars(slow)


@scenario
def test_a_replaced_method_is_current(jit):
    class Model(Layer):
        pass

    model = Model(Y)
    f = jit(lambda x: model(x))
    yield f(X)
    Model.squash = staticmethod(np.sin)
    yield f(X)
    model.squash = np.cos
    yield f(X)
    model.__class__, model.bias = Biased, 1.0
    yield f(X)


@scenario
def test_a_jitted_constructor_fills_its_object(jit):
    class Grid:
        made = 0

        @jit
        def __init__(self, x):
            self.steps = np.diff(x)
            Grid.made += 1

    yield vars(Grid(X)), vars(Grid(Y)), Grid.made


@scenario
def test_an_object_is_printed_as_its_class_prints_it(jit):
    f = jit(lambda body: print(body))
    yield f(Body(X[:2], 2.0)), f(Body(Y[:2]))


@agrees(Body(X), types.SimpleNamespace(position=Y))
def test_a_deep_copy_keeps_its_values(body):
    before = copy.deepcopy(body)
    body.position += 1
    return before
