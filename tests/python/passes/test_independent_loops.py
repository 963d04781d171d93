"""Loops with independent iterations get threads and lanes, and give what a plain loop gives."""

import dataclasses

import numpy as np
import pytest

import cinn
from fuzz.independent import IndependentCase, outcome_of
from support.compare import assert_same
from support.eager_builder import EagerBuilder
from support.processes import output_of
from support.programs import compiled

pytestmark = pytest.mark.usefixtures("guarded")


def number(b, value, dtype="float64"):
    return b.fill_constant([], value, dtype=dtype)


def halvings(b, x):
    """How often `x` must be halved to fall below 1."""
    return b.while_loop(
        lambda x, _: b.less_than(number(b, 1), x),
        lambda x, n: [b.multiply(x, number(b, 0.5)), b.add(n, number(b, 1))],
        [x, number(b, 0)],
    )[1]


def roles(function, x):
    """Checks the results, and gives whether the loop has threads and whether it has lanes."""
    executable = compiled(function, x)
    for pair in zip(executable(x), function(EagerBuilder(), x), strict=True):
        assert_same(pair[0], np.asarray(pair[1]))
    text = "".join(kernel.schedule for kernel in executable.kernels)
    return "threads share" in text, "lanes take" in text


@pytest.fixture
def x(rng):
    return 2 ** rng.uniform(0, 20, 1003)


@pytest.mark.sampled(40)
@pytest.mark.parametrize("seed", range(300))
def test_a_random_loop(seed, target):
    case = IndependentCase.drawn(seed)
    print(case)  # pytest shows it only if the test fails.
    case.check(target)


@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(200))
def test_threads_change_no_result_and_no_error(seed, rng, set_num_threads):
    case = dataclasses.replace(IndependentCase.drawn(seed), length=5003)
    executable = case.compiled()
    x = rng.integers(0, 11, (5003, 12)).astype(case.dtype)
    x[:2000] %= 2  # Small values pass the checks, so the first failure comes late.
    outcomes = []
    for threads in (1, 5):
        set_num_threads(threads)
        outcomes.append(outcome_of(lambda: [y.tobytes() for y in executable(x)]))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(("read", "has_roles"), [(0, True), (-1, False), (1, False)])
def test_only_iterations_that_never_meet_run_at_once(read, has_roles, x):
    def function(b, x):
        return b.for_loop(
            1, 1002, lambda i, y: [b.update(y, [i], halvings(b, b.pick(y, [i + read])))], [x]
        )

    assert roles(function, x) == (has_roles, has_roles)


@pytest.mark.parametrize(("dtype", "has_roles"), [("int64", True), ("float64", False)])
def test_only_sums_of_integers_are_reordered(dtype, has_roles, x):
    def function(b, x):
        def step(i, total):
            return [b.add(total, b.cast(halvings(b, b.pick(x, [i])), dtype))]

        return b.for_loop(0, 1003, step, [number(b, 5, dtype)])

    assert roles(function, x) == (has_roles, has_roles)


@pytest.mark.parametrize("first", [0.0, -0.0, np.nan, 1e9])
@pytest.mark.parametrize("is_magnitude", [True, False])
def test_the_largest_magnitude_is_found_in_any_order(is_magnitude, first, x):
    def function(b, x):
        def step(i, largest):
            value = b.add(halvings(b, b.pick(x, [i])), b.pick(x, [i]))
            value = b.abs(value) if is_magnitude else value
            return [b.select(b.less_than(largest, value), value, largest)]

        return b.for_loop(0, 1003, step, [number(b, first)])

    x[::7] = np.nan
    assert roles(function, x) == (is_magnitude, is_magnitude)


def test_a_loop_with_a_branch_and_a_check_is_still_a_map(x):
    def function(b, x):
        def step(i, y):
            def invert():
                b._append("assert_true", [b.less_than(number(b, 0), value)], message="not positive")
                return b.update(y, [i], b.subtract(number(b, 1), value))

            value = b.pick(y, [i])
            return b.cond(b.less_than(value, number(b, 99)), invert, lambda: y)

        return b.for_loop(0, 1003, step, x)

    executable = compiled(function, x)
    assert not any(kernel.regions for kernel in executable.kernels)
    assert_same(executable(x)[0], function(EagerBuilder(), x))
    x[500] = -1
    with pytest.raises(ValueError, match="not positive"):
        executable(x)


@pytest.mark.parametrize("is_ascend", [True, False])
@pytest.mark.parametrize("length", [1, 2, 9])
def test_a_small_sort_in_a_loop_gives_the_bits_of_the_routine(length, is_ascend, rng):
    def function(b, x):
        def step(i, y):
            return b.update(y, [i], b.sort(b.pick(x, [i]), 0, is_ascend))

        return [b.for_loop(0, 50, step, x), b.sort(x, 1, is_ascend)]

    x = rng.choice([np.nan, -np.nan, -0.0, 0.0, 1.0, -np.inf, np.inf], (50, length))
    in_loop, whole = compiled(function, x)(x)
    assert in_loop.tobytes() == whole.tobytes()


def test_an_error_stops_later_iterations_that_would_never_end(x):
    def function(b, x):
        def step(i, y):
            value = b.pick(y, [i])
            b._append("assert_true", [b.less_than(number(b, 0), value)], message="not positive")
            return b.update(y, [i], halvings(b, value))

        return b.for_loop(0, 1003, step, x)

    x[400], x[401:] = -1, np.inf
    with pytest.raises(cinn.Error, match="not positive"):
        compiled(function, x)(x)


@pytest.mark.parametrize("endless", [1000, 99_999])
def test_an_interrupt_stops_an_endless_iteration_on_any_thread(endless):
    script = f"""
        import os, signal, threading
        b = cinn.frontend.NetBuilder()
        x = b.create_input("float32", [100_000])
        def step(i, y):
            halved = b.while_loop(
                lambda v: b.less_than(b.fill_constant([], 1, dtype="float32"), v),
                lambda v: b.scale(v, 0.5),
                b.pick(y, [i]),
            )
            return b.update(y, [i], halved)
        y = b.for_loop(0, 100_000, step, x)
        executable = cinn.compile(b.build(), [y])
        values = np.full(100_000, 2.0**99, "float32")
        values[{endless}] = np.inf
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            executable(values)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(script).strip() == "stopped"
