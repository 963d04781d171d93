"""The builder's loops, branches, run-time sizes and writes in place."""

import pickle

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder, Program
from fuzz.regions import RegionCase
from support.compare import assert_close, assert_same
from support.eager_builder import EagerBuilder
from support.processes import output_of
from support.programs import build, compiled, run
from support.running_totals import running_totals

X = np.arange(12, dtype="float32").reshape(3, 4)
ROW = np.float32([5, 1, 4, 2])


def number(b, value, dtype="int64"):
    return b.fill_constant([], value, dtype=dtype)


def names_in(kernels):
    """The kinds of kernel, with a list for each region."""
    return [
        [names_in(region.kernels) for region in kernel.regions] or kernel.ops[-1]
        for kernel in kernels
    ]


@pytest.mark.sampled(120)
@pytest.mark.parametrize("seed", range(600))
def test_a_random_program(seed, target):
    case = RegionCase.drawn(seed, may_be_large=target == "cpu")
    print(case)  # pytest shows it only if the test fails.
    case.check(target)


@pytest.mark.usefixtures("target")
def test_a_map_that_assigns_to_a_slice_of_an_outer_value():
    def function(b, x):
        zero = number(b, 0, "float32")
        return b.map(3, lambda i: b.slice_assign(x, b.add(zero, b.pick(x, [i])), [0], [1], [3]))

    assert_same(run(function, ROW)[0], function(EagerBuilder(), ROW))


@pytest.mark.usefixtures("target")
def test_a_sum_over_a_run_time_size_that_can_only_be_zero():
    def function(b, x):
        chosen = b.gather(x, b.pick(b.nonzero(x), [0]))
        return [chosen, b.reduce_sum(chosen, [0])]

    chosen, total = run(function, np.zeros(0, "int32"))
    assert (chosen.tolist(), total.tolist()) == ([], [0])


@pytest.mark.usefixtures("target")
def test_a_loop_takes_the_indices_of_pythons_range():
    def indices(b, *bounds):
        def append(i, seen):
            return b.concat([seen, b.reshape(i, [1])])

        return b.for_loop(*bounds[:2], append, b.fill_constant([0], 0, dtype="int64"), bounds[2])

    executable = compiled(indices, *[np.array(1)] * 3)
    for bounds in [
        (0, 5, 1),
        (-3, 4, 3),
        (4, -3, -2),
        (2, 2, 1),
        (5, 0, 1),
        (10**17, 10**17 + 2, 1),
    ]:
        assert executable(*map(np.array, bounds))[0].tolist() == list(range(*bounds))
    with pytest.raises(ValueError, match="a step that is not zero"):
        executable(*map(np.array, (0, 5, 0)))


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("length", [2, 300])
def test_carried_values_move_all_at_once(length):
    def fibonacci(b, x, y, n):
        return b.for_loop(0, n, lambda i, x, y: (y, b.add(x, y)), [x, y])

    x, y = np.arange(length), np.ones(length, "int64")
    executable = compiled(fibonacci, x, y, np.array(0))
    for n in (0, 1, 6, 7):
        for got, want in zip(
            executable(x, y, np.array(n)), fibonacci(EagerBuilder(), x, y, n), strict=True
        ):
            assert_same(got, want)


@pytest.mark.usefixtures("target")
def test_only_the_branch_that_is_taken_can_fail():
    def guarded(b, x, i):
        fits = b.less_than(i, number(b, 4))
        return b.cond(
            fits, lambda: b.pick(x, [i]), lambda: b.gather(x, b.subtract(i, number(b, 9)))
        )

    executable = compiled(guarded, ROW, np.array(0))
    assert [executable(ROW, np.array(i))[0] for i in (2, 9)] == [4, 5]
    for i in (-5, 20):
        with pytest.raises(IndexError):
            executable(ROW, np.array(i))


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0), (3, 4, 5)])
def test_nonzero(rng, shape):
    x = np.array(rng.integers(0, 2, shape) * 1.5)
    want = np.array(np.nonzero(x)) if shape else np.zeros((0, int(x != 0)), "int64")
    assert_same(run(lambda b, x: b.nonzero(x), x)[0], want)


@pytest.mark.usefixtures("target")
def test_a_host_step_runs_in_each_iteration_in_order():
    seen = []
    cinn.register_packed_func("control_flow.note", override=True)(lambda x: seen.append(x.item()))

    def noting(b, x):
        def note(i):
            b.call_packed("control_flow.note", [b.pick(x, [i])], [])
            b.call_packed("control_flow.note", [i], [])

        b.for_loop(0, 3, note)
        return x

    run(noting, ROW)
    assert seen == [5, 0, 1, 1, 4, 2]


@pytest.mark.usefixtures("target")
def test_each_iteration_draws_new_numbers():
    (drawn,) = compiled(lambda b: b.map(20, lambda i: b.randint([], 0, 2**60)))()
    assert len(set(drawn.tolist())) == 20


@pytest.mark.usefixtures("target")
def test_a_loop_with_weights_is_saved_whole(rng):
    weights = rng.standard_normal((24, 24)).astype("float32") / 5
    x = rng.standard_normal((8, 24)).astype("float32")

    def settle(b, x):
        w = b.constant(weights)
        return b.for_loop(0, 3, lambda i, h: b.tanh(b.matmul(h, w)), x)

    executable = compiled(settle, x)
    want = np.tanh(np.tanh(np.tanh(x.astype("float64") @ weights) @ weights) @ weights)
    assert_close(executable(x)[0], want)
    assert "assign_value" in executable.kernels[0].regions[0].kernels[0].ops


def test_the_text_form():
    program, _ = build(running_totals, ROW, X, shapes=[[4], ["n", 4]])
    text = str(program)
    assert "= for(x1, x0, x1) [$i0 < n] {\n  " in text
    assert str(Program.parse(text)) == text


def test_what_does_not_change_is_hoisted():
    def scaled(b, x, y):
        return b.for_loop(0, 9, lambda i, h: b.multiply(h, b.exp(y)), x)

    assert names_in(compiled(scaled, X, X).kernels) == ["exp", [["elementwise_mul"]]]


def filling(value):
    """Sets `y[i, j] = value(b, x, y, i, j)` inside the border."""

    def fill(b, x, y):
        def row(i, y):
            return b.for_loop(1, 39, lambda j, y: b.update(y, [i, j], value(b, x, y, i, j)), y)

        return b.for_loop(1, 29, row, y)

    return fill


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize(
    ("value", "kernels"),
    [
        (lambda b, x, y, i, j: b.add(b.pick(x, [i - 1, j]), b.pick(y, [i, j])), ["update"]),
        (lambda b, x, y, i, j: b.pick(y, [i + 1, j + 1]), ["map", "update"]),
        (lambda b, x, y, i, j: b.add(b.pick(x, [i, j]), b.pick(y, [i - 1, j + 1])), [[["update"]]]),
        (
            lambda b, x, y, i, j: b.add(b.pick(x, [i, j]), b.pick(y, [i, j - 1])),
            [[["strided_view", [["elementwise_add", "update"]]]]],
        ),
    ],
)
def test_independent_iterations_become_axes(rng, value, kernels):
    x, y = rng.integers(0, 9, (2, 30, 40))
    executable = compiled(filling(value), x, y)
    assert_same(executable(x, y)[0], filling(value)(EagerBuilder(), x, y))
    assert names_in(executable.kernels) == kernels


def test_a_write_changes_the_callers_array_only_if_that_is_its_destination():
    executable = cinn.compile(*build(lambda b, x, row: b.update(x, [1], row), X, ROW))
    x, want = X.copy(), np.stack([X[0], ROW, X[2]])
    assert_same(executable(x, ROW)[0], want)
    assert_same(x, X)
    executable(x, ROW, out=[x])
    assert_same(x, want)
    assert executable.explain().temporary_bytes == 0


def test_a_report_shows_the_regions(tmp_path):
    executable = cinn.compile(*build(running_totals, ROW, X))
    report = pickle.loads(pickle.dumps(executable)).profile(ROW, X, runs=2)
    (loop,) = report.kernels
    assert loop.seconds > 0 and "define void @loop" in loop.source
    assert "for each $i0 below 3" in str(report) and "  body:\n    k0.0_" in str(report)
    report.save(tmp_path / "page.html")
    assert loop.regions[0].kernels[0].name in (tmp_path / "page.html").read_text()


def nested(b, depth):
    return b.for_loop(0, 2, lambda i: nested(b, depth - 1) if depth > 1 else None)


def escaping(b, x, use):
    kept = []
    b.for_loop(0, 2, lambda i: kept.extend([i, b.abs(x)]))
    return use(*kept)


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (
            lambda b, x: b.for_loop(0, 2, lambda i, y: b.cast(y, "int8"), x),
            TypeError,
            "dtype and rank",
        ),
        (
            lambda b, x: b.for_loop(0, 2, lambda i, y: b.pick(y, [i]), x),
            ValueError,
            "dtype and rank",
        ),
        (lambda b, x: b.for_loop(0, 2, lambda i, y: [y, y], x), ValueError, "give 1 values, got 2"),
        (lambda b, x: b.for_loop(0, 2, lambda i, y: 3, x), TypeError, "expected a Variable"),
        (lambda b, x: b.for_loop(0, 2, lambda i, y: y, x, step=0), ValueError, "not zero"),
        (lambda b, x: b.for_loop(0, x, lambda i, y: y, x), TypeError, "an integer"),
        (lambda b, x: b.for_loop(0, 2, x, x), TypeError, "expected a function"),
        (lambda b, x: b.while_loop(lambda y: y, lambda y: y, x), TypeError, "a test of one bool"),
        (lambda b, x: b.cond(b.is_nan(x), lambda: x, lambda: x), ValueError, "a test of one bool"),
        (
            lambda b, x: b.cond(number(b, 1, "bool"), lambda: x, lambda: b.is_nan(x)),
            TypeError,
            "second branch",
        ),
        (lambda b, x: b.map(3, lambda i: b.slice(x, [0], [0], [i])), ValueError, "one shape"),
        (lambda b, x: b.pick(x, [3]), IndexError, r"positions in \[0, 3\)"),
        (lambda b, x: b.update(x, [0, 1], b.pick(x, [0])), IndexError, "got 1 to 4"),
        (lambda b, x: nested(b, 33), ValueError, "nest at most 32 deep"),
        (lambda b, x: escaping(b, x, lambda i, y: b.abs(y)), ValueError, "that has ended"),
        (lambda b, x: b.for_loop(0, 2, lambda i: b.build()), ValueError, "under way"),
    ],
)
def test_a_builder_refuses_and_goes_on(function, kind, words):
    b = NetBuilder()
    x = b.create_input("float32", X.shape)
    with pytest.raises(kind, match=words) as caught:
        function(b, x)
    assert isinstance(caught.value, cinn.Error)
    y = b.negative(x)
    assert_same(cinn.compile(b.build(), [y])(X)[0], -X)


def test_an_index_has_no_value_after_its_loop():
    with pytest.raises(ValueError, match=r"\$i0 has no value here"):
        compiled(lambda b, x: escaping(b, x, lambda i, y: b.value_of(i)), X)


def total_up_to(read):
    return lambda b, x, n: b.for_loop(0, n, lambda i, s: b.add(s, read(b, x, i)), number(b, 0))


@pytest.mark.parametrize(
    ("function", "bad", "kind", "words"),
    [
        (total_up_to(lambda b, x, i: b.pick(x, [i])), 5000, IndexError, r"\[0, 1000\).* got 1000"),
        (total_up_to(lambda b, x, i: b.gather(x, i)), 5000, IndexError, "got 1000"),
        (
            lambda b, x, n: b.fill_constant([n], 1, dtype="int8"),
            -1,
            ValueError,
            "size from 0.*got -1",
        ),
        (lambda b, x, n: b.fill_constant([n], 1, dtype="int8"), 2**59, MemoryError, "bytes"),
        (lambda b, x, n: b.fill_constant([n, n], 1, dtype="int8"), 2**59, ValueError, "overflows"),
        (lambda b, x, n: b.value_of(b.size_of(n, 9)), 10, ValueError, "from 0 to 9, got 10"),
    ],
)
def test_a_call_fails_and_the_next_one_runs(function, bad, kind, words):
    x = np.ones(1000, "int64")
    executable = compiled(function, x, np.array(0))
    with pytest.raises(kind, match=words) as caught:
        executable(x, np.array(bad))
    assert isinstance(caught.value, cinn.Error)
    assert executable(x, np.array(1))[0].sum() == 1


@pytest.mark.parametrize("length", [1, 10**6])
def test_an_interrupt_stops_an_endless_loop(length):
    script = f"""
        import os, signal, threading
        b = cinn.frontend.NetBuilder()
        x = b.create_input("float32", [{length}])
        y = b.while_loop(lambda y: b.is_finite(b.pick(y, [0])), b.sin, x)
        endless = cinn.compile(b.build(), [y])
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless(np.ones({length}, "float32"))
        except KeyboardInterrupt:
            print(endless(np.full({length}, np.inf, "float32"))[0][0])
    """
    assert output_of(script).strip() == "inf"


@pytest.mark.parametrize(
    "question",
    [
        lambda b, i: i,
        lambda b, i: i == 0,
        lambda b, i: i % 2 != 1,
        lambda b, i: i == b.integer_of(b.value_of(i, "int32")),
        lambda b, i: b.less_than(i, number(b, 1)),
    ],
)
def test_pythons_if_is_refused_on_what_only_a_call_knows(question):
    def function(b, x):
        return b.for_loop(0, 3, lambda i, y: b.add(y, y) if question(b, i) else y, x)

    with pytest.raises(TypeError, match="not known until the program runs"):
        build(function, ROW)


def test_pythons_if_answers_what_is_certain():
    def body(i):
        assert i + 1 and i != -1 and i == i + 0 and x
        with pytest.warns(UserWarning, match="not known until the program runs"):
            assert b.pick(x, [i])

    b = NetBuilder()
    x = b.create_input("float32", [3])
    b.for_loop(0, 3, body)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize(
    "use",
    [
        lambda b, size: b.value_of(size),
        lambda b, size: b.identity(size),
        lambda b, size: b.for_loop(size, size + 1, lambda i, y: b.value_of(i), number(b, 0)),
    ],
)
def test_dividing_by_a_run_time_zero_raises(use):
    executable = compiled(lambda b, k: use(b, 7 // b.integer_of(k)), np.array(0))
    assert [executable(np.array(k))[0] for k in (2, -2)] == [7 // 2, 7 // -2]
    with pytest.raises(ZeroDivisionError):
        executable(np.array(0))


@pytest.mark.usefixtures("target")
def test_a_division_in_a_branch_that_does_not_run_cannot_fail():
    def function(b, k):
        divisor = b.integer_of(k)
        return b.cond(b.equal(k, number(b, 0)), lambda: k, lambda: b.value_of(7 % divisor))

    executable = compiled(function, np.array(0))
    assert [executable(np.array(k))[0] for k in (0, 4)] == [0, 3]


@pytest.mark.usefixtures("target")
def test_ops_that_define_unused_symbols_do_not_run():
    def function(b, x):
        b.nonzero(x)
        b.while_loop(lambda y: number(b, 1, "bool"), lambda y: b.concat([y, y]), x)
        b.cond(b.is_nan(b.pick(x, [0])), lambda: x, lambda: b.concat([x, x]))
        return b.abs(x)

    assert names_in(compiled(function, ROW).kernels) == ["abs"]


@pytest.mark.usefixtures("target")
def test_a_loop_runs_if_only_a_length_that_it_finds_is_used():
    def function(b, x):
        return b.value_of(b.for_loop(0, 3, lambda i, y: b.concat([y, x]), x).shape()[0])

    assert compiled(function, ROW)(ROW)[0] == 16


@pytest.mark.usefixtures("target")
def test_a_nest_whose_lengths_change_builds_its_body_once_more_for_each_level():
    builds = []

    def nest(b, y, kept, depth):
        if depth == 0:
            builds.append(kept.shape())
            return b.concat([y, kept]), kept
        return b.for_loop(0, 1 + (depth < 3), lambda i, *both: nest(b, *both, depth - 1), [y, kept])

    grown, _ = compiled(lambda b, x: nest(b, x, x, 8), ROW)(ROW)
    assert builds == [[4]] * 9
    assert_same(grown, np.tile(ROW, 5))


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("is_independent", [False, True])
@pytest.mark.parametrize(("start", "stop", "bad"), [(0, 50, 4), (9, 50, 9), (-7, 0, -7)])
def test_a_bad_position_is_named_with_the_line_of_its_op(start, stop, bad, is_independent):
    def function(b, x, n):
        def body(i, y):
            return b.update(y, [i], b.pick(x if is_independent else y, [0]))

        lines.append(body.__code__.co_firstlineno + 1)
        return b.for_loop(start, n, body, x)

    lines = []
    executable = compiled(function, ROW, np.array(0))
    with pytest.raises(IndexError, match=f"got {bad}; .* test_control_flow.py:{lines[0]} "):
        executable(ROW, np.array(stop))
