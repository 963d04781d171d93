"""Compiling, calling, `out=` and the report."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.programs import build, compiled

P = np.float32([[1, 2, 3], [4, 5, 6]])
Q = np.float32([[10, 20, 30], [40, 50, 60]])


@pytest.fixture(scope="module")
def exe():
    """The inputs are x0 and x1."""
    return compiled(lambda b, p, q: [b.subtract(p, q), b.multiply(p, q)], P, Q)


def assert_right(results):
    assert len(results) == 2
    np.testing.assert_array_equal(results[0], P - Q, strict=True)
    np.testing.assert_array_equal(results[1], P * Q, strict=True)


def test_inputs_come_by_position_or_by_name(exe):
    assert isinstance(exe, cinn.Executable)
    assert_right(exe(P, Q))
    assert_right(exe({"x1": Q, "x0": P}))
    assert_right(exe.__call__(P, Q, out=None))


def test_an_input_that_nothing_reads_keeps_its_place():
    assert compiled(lambda b, p, q: b.negative(q), P, Q)(P, Q)[0].tolist() == (-Q).tolist()


@pytest.mark.parametrize("target", ["cpu", cinn.DefaultHostTarget()], ids=str)
def test_compiling_leaves_the_program_alone(target):
    program, (y,) = build(lambda b, p: b.relu(b.negative(p)), P)
    before = str(program)
    (got,) = cinn.compile(program, [y.id()], target=target)(-P)
    assert str(program) == before
    np.testing.assert_array_equal(got, P)


def test_results_are_ordinary_arrays_that_share_nothing():
    constant = np.float32([7, 8])
    exe = compiled(lambda b, p: [p, *[b.negative(p)] * 2, b.constant(constant)], P)
    arrays = [P, *exe(P), *exe(P)]
    for i, array in enumerate(arrays):
        assert type(array) is np.ndarray
        assert array.flags.writeable
        assert array.flags.c_contiguous
        assert not any(np.shares_memory(array, other) for other in arrays[:i])
    arrays[-1][:] = 0
    np.testing.assert_array_equal(exe(P)[-1], constant)


def test_a_view_of_a_result_outlives_the_result_and_the_executable():
    exe = compiled(lambda b, p: b.negative(p), P)
    row = exe(P)[0][1]
    for _ in range(10):
        exe(Q)
    del exe
    gc.collect()
    assert row.tolist() == [-4, -5, -6]


def test_the_memory_of_a_dropped_result_is_used_again():
    x = np.ones(1 << 20, "float32")
    exe = compiled(lambda b, x: b.negative(x), x)
    assert len({exe(x)[0].ctypes.data for _ in range(10)}) == 1


def test_a_call_keeps_no_reference(exe):
    p, q, out = P.copy(), np.asfortranarray(Q), np.empty_like(P)
    watched = [p, q, out, p.dtype]
    before = list(map(sys.getrefcount, watched))
    for _ in range(100):
        exe({"x0": p, "x1": q}, out=[out, None])
        with pytest.raises(cinn.Error):
            exe(p, q, out=[out, "no array"])
    gc.collect()
    assert list(map(sys.getrefcount, watched)) == before


def test_a_call_runs_no_python(exe):
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    exe(P, Q)
    sys.setprofile(None)
    assert "call" not in events


def test_out_receives_the_results_and_is_returned(exe):
    out = [np.zeros_like(P), np.zeros_like(P)]
    results = exe(P, Q, out=out)
    assert_right(out)
    assert list(map(id, results)) == list(map(id, out))


def test_out_may_leave_a_result_to_be_allocated(exe):
    product = np.zeros_like(P)
    results = exe(P, Q, out=(None, product))
    assert_right(results)
    assert results[1] is product


def test_out_with_gaps_is_written_between_them(exe):
    canvas = np.zeros((2, 7), "float32")
    assert_right(exe(P, Q, out=[canvas[:, 1::2], np.zeros((3, 2), "float32").T]))
    np.testing.assert_array_equal(canvas[:, 1::2], P - Q)
    assert not canvas[:, ::2].any()


def test_out_may_be_the_inputs(exe):
    p, q = P.copy(), Q.copy()
    assert_right(exe(p, q, out=[q, p]))


@pytest.mark.parametrize("wrong", [np.zeros(4, "float32"), np.zeros((2, 4), "float32")[:, ::2]])
def test_nothing_is_written_if_any_of_out_is_wrong(exe, wrong):
    right = np.zeros_like(P)
    with pytest.raises(ValueError, match=r"must be float32\[2, 3\]"):
        exe(P, Q, out=[right, wrong])
    assert not right.any()
    assert not wrong.any()


def test_threads_call_one_executable_with_different_sizes():
    exe = compiled(lambda b, x: b.reduce_sum(b.add(x, x), [1]), P.astype("int64"), shapes=["mn"])

    def is_right(rows):
        x = np.arange(rows * 3000).reshape(rows, 3000)
        return np.array_equal(exe(x)[0], 2 * x.sum(1))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1, 200, 3)))


def test_threads_compile_at_once():
    def scaled(factor):
        return compiled(lambda b, p: b.scale(p, factor), P)(P)[0][0, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(12))) == list(range(12))


def test_kernels_name_their_ops_and_show_their_code(exe):
    assert sorted(op for kernel in exe.kernels for op in kernel.ops) == [
        "elementwise_mul",
        "subtract",
    ]
    for kernel in exe.kernels:
        assert "define" in kernel.source
        assert kernel.name in str(exe.explain())


def test_the_report_gives_traffic_and_a_reason_for_each_boundary():
    b = NetBuilder()
    between = b.exp(b.create_input("float32", [100], "x"))
    y = b.sin(between)
    report = cinn.compile(b.build(), [y], passes=["BuildNonFusedGroupsPass"]).explain()
    gc.collect()
    first, second = report.kernels
    assert isinstance(report, cinn.Report)
    assert (first.reads, first.writes, second.reads) == (["x"], [between.id()], [between.id()])
    assert first.bytes_moved == 800
    assert report.temporary_bytes >= 400
    (boundary,) = report.boundaries
    assert (boundary.first, boundary.second) == (first.name, second.name)
    assert boundary.value == between.id()
    assert boundary.reason
    assert boundary.reason in str(report)
