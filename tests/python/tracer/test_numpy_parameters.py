"""No argument is ignored: each parameter of NumPy's has NumPy's effect, or is refused."""

import inspect
import platform
from functools import cache

import numpy as np
import pytest

import cinn
from cinn._trace.table import TABLE
from support import numpy_code
from support.numpy_calls import CALLS, FUNCTIONS, HAS_SIGNATURES
from support.numpy_cases import arguments, parameters
from support.numpy_code import assert_nearly, plainly
from support.numpy_outcomes import are_alike, assert_outcome, is_refusal, outcome

pytestmark = pytest.mark.skipif(not HAS_SIGNATURES, reason="NumPy tells its signatures from 2.4")

GIVEN = arguments(np.random.default_rng(0))
# On plain arrays, these change no value and raise no error. They are hints, or choose a class.
WITHOUT_EFFECT = {"subok", "like", "overwrite_input", "assume_unique", "sorted"}


def letters_of(call):
    return {name: GIVEN[name] for name in parameters(f"x, {call.arguments}, {call.change}")}


@cache
def numpys(call, spells_defaults=False):
    return outcome(call.function(GIVEN, spells_defaults), letters_of(call))


def assert_nearly_in_float32(got, want):
    """For a wide `out`, which holds what was computed from float32."""
    assert got.dtype == want.dtype
    assert_nearly(*(x.astype("float32") if x.dtype == "float64" else x for x in (got, want)))


def check(call, spells_defaults=False):
    got = outcome(cinn.jit(call.function(GIVEN, spells_defaults)), letters_of(call))
    try:
        if call.is_refused:
            assert is_refusal(got), f"expected a refusal, got {got!r}"
        else:
            compare = assert_nearly_in_float32 if call.parameter == "out" else assert_nearly
            assert_outcome(got, numpys(call, spells_defaults), compare)
    except AssertionError as error:
        return f"{call}{' and all defaults' * spells_defaults}: {error}"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_parameter_has_a_case_that_shows_its_effect(name):
    assert name in CALLS, "add a line to numpy_cases/parameters.txt"
    declared = inspect.signature(FUNCTIONS[name]).parameters
    ordinary = CALLS[name][0]
    assert not isinstance(numpys(ordinary), Exception)
    shown = {
        p
        for p in plainly(ordinary.bound, GIVEN).arguments
        if declared[p].default is declared[p].empty
    }
    for call in CALLS[name]:
        has_effect = not are_alike(numpys(call), numpys(call.without(call.parameter)))
        if has_effect or call.is_refused or call.parameter in WITHOUT_EFFECT:
            shown.add(call.parameter if call.parameter in declared else "kwargs")
    assert set(declared) <= shown


@pytest.mark.skipif(
    platform.machine() != "x86_64", reason="NumPy turns floats to integers otherwise"
)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_case_gives_what_numpy_gives_or_is_refused(name):
    failures = [*map(check, CALLS[name]), check(CALLS[name][0], spells_defaults=True)]
    assert not any(failures), "\n".join(filter(None, failures))


def by_position(function):
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return [p for p in inspect.signature(function).parameters.values() if p.kind in kinds]


# These take other arguments by position than their signatures say, as the next test shows.
UNLIKE_THEIR_SIGNATURES = ["ndarray.all", "ndarray.any", "ndarray.choose"]


@pytest.mark.parametrize("name", [name for name, f in FUNCTIONS.items() if f in TABLE])
def test_options_have_the_positions_that_numpy_gives_them(name):
    function = FUNCTIONS[name]
    theirs, ours = by_position(function), by_position(TABLE[function].args[1])
    for place, parameter in enumerate(theirs if name not in UNLIKE_THEIR_SIGNATURES else []):
        if (
            parameter.default is not parameter.empty
            and parameter.kind is not parameter.POSITIONAL_ONLY
        ):
            assert [p.name for p in ours[place : place + 1]] == [parameter.name]


@pytest.mark.parametrize(
    "source", ["m.all(0, None, None, True), m.any(1, bool, m[:, 0])", "(u % 2).choose(x, y)"]
)
def test_methods_that_are_unlike_their_signatures(source):
    names = parameters(source)
    numpy_code.check(numpy_code.function_of(source, names), *map(GIVEN.get, names))
