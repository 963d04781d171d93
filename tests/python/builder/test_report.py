"""The lines that ops come from, the report as text, and profiles."""

import ctypes
import inspect
import linecache
import re
import time

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder, Program
from support.device_arrays import DeviceArray, adder, call, current, new_stream
from support.programs import PIPELINES, build, compile_program, compiled
from support.random_steps import random_program

X = np.arange(-6, 6, dtype="float32").reshape(3, 4)


def lines_of(kernel):
    return [linecache.getline(*place).strip() for place in kernel.lines]


def body_of(function):
    return [line.strip() for line in inspect.getsourcelines(function)[0][1:]]


def sorted_softmax(b, x):
    shifted = b.scale(x, 0.5, 1)
    weights = b.softmax(shifted)
    return b.sort(weights, 1)


@pytest.fixture
def register():
    yield lambda body: cinn.register_packed_func("watched")(body)
    cinn.Registry.remove("watched")


def around_a_callback(b, x):
    return b.sin(b.call_packed("watched", [b.exp(x)], [(X.shape, "float32")])[0])


def test_a_kernel_has_the_lines_of_its_ops(target):
    fused, sort = compiled(sorted_softmax, X).kernels
    assert lines_of(fused) == body_of(sorted_softmax)[:2]
    assert lines_of(sort) == body_of(sorted_softmax)[2:]
    assert fused.lines[0][0] == __file__


def test_numpys_frames_are_not_the_users():
    b = NetBuilder()
    x = b.create_input("float32", [4])
    # Its Python code calls the method itself.
    (y,) = np.vectorize(b.exp, otypes=[object])(np.array([x], object))
    assert "np.vectorize" in lines_of(cinn.compile(b.build(), [y]).kernels[0])[0]


@pytest.mark.sampled(15)
@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("seed", range(5000, 5030))
def test_no_pass_loses_a_line(seed, pipeline):
    generated = random_program(seed)
    outputs = [value.variable for value in generated.outputs()]
    for kernel in compile_program(generated.builder.build(), outputs, PIPELINES[pipeline]).kernels:
        assert all("support" in op.origin[0] for op in kernel._ops)


def two_products(b, x, u, v):
    first = b.matmul(x, u)
    second = b.matmul(x, v)
    return first, second


def normalized_convolution(b, x):
    y = b.conv2d(x, b.constant(np.ones((2, 2, 1, 1), "float32")))
    return b.batchnorm(y, *[b.constant(np.float32([1, 2]))] * 4, is_test=True)[0]


def test_ops_that_a_pass_combines_keep_their_lines():
    merged = compiled(two_products, X, X.T, X.T, passes=["DotMerger", "StitchFusionPass"])
    assert sum(kernel.ops.count("matmul") for kernel in merged.kernels) == 1
    lines = {line for kernel in merged.kernels for line in lines_of(kernel)}
    assert lines == set(body_of(two_products)[:2])
    (folded,) = compiled(normalized_convolution, X.reshape(1, 2, 2, 3)).kernels
    assert lines_of(folded) == body_of(normalized_convolution)


def test_a_shared_fill_brings_no_line_along():
    def apart(b, x):
        y = b.sort(b.add(x, b.fill_constant([3, 4], 2.0, "two", "float32")), 1)
        return b.multiply(y, b.fill_constant([3, 4], 2.0, "again", "float32"))

    assert lines_of(compiled(apart, X).kernels[-1]) == body_of(apart)[1:]


def test_lines_change_neither_sharing_nor_code():
    def twice(b, x):
        first = b.exp(x)
        second = b.exp(x)
        return b.add(first, second)

    program, outputs = build(twice, X)
    (built,) = cinn.compile(program, outputs).kernels
    (parsed,) = cinn.compile(Program.parse(str(program)), [outputs[0].id()]).kernels
    assert built.ops == ["exp", "elementwise_add"]
    assert built.source == parsed.source
    assert parsed.lines == []


def test_the_text_shows_lines_schedules_and_reasons():
    report = compiled(sorted_softmax, X).explain()
    text = repr(report)
    assert text == str(report)
    assert text.startswith("2 kernels for the CPU")
    for kernel in report.kernels:
        assert kernel.schedule in text
        for (_, number), line in zip(kernel.lines, lines_of(kernel), strict=True):
            assert f"test_report.py:{number}  {line}\n" in text
        assert kernel.seconds is kernel.bandwidth is None
    assert "moves:    96 bytes" in text
    assert report.boundaries[0].reason in text


def test_any_file_name_prints_and_cannot_drive_the_terminal():
    b = NetBuilder()
    x = b.create_input("float32", [4])
    y = eval(compile("b.exp(x)", "/no/such\x1b[2J\udcff.py", "eval"), {"b": b, "x": x})
    report = cinn.compile(b.build(), [y]).explain()
    assert report.kernels[0].lines == [("/no/such\x1b[2J\udcff.py", 1)]
    assert "such [2J\\xff.py:1\n" in str(report)


def test_constants_count_as_moved():
    (kernel,) = compiled(lambda b, x: b.add(x, b.constant(X)), X).kernels
    assert kernel.bytes_moved == 3 * X.nbytes


def test_a_profile_has_times_and_the_sizes_of_its_arguments(target):
    executable = compiled(sorted_softmax, X, shapes=[["rows", 4]])
    x = np.ones((50, 4), "float32")
    report = executable.profile({"x0": x}, runs=3)
    assert isinstance(report, cinn.Report)
    assert [kernel.bytes_moved for kernel in report.kernels] == [2 * x.nbytes] * 2
    assert report.temporary_bytes >= x.nbytes
    for kernel in report.kernels:
        assert kernel.seconds > 0
        assert kernel.bandwidth == pytest.approx(2 * x.nbytes / kernel.seconds)
    assert "3 runs, where rows = 50" in str(report)
    assert len(re.findall(r"time: +[\d.]+ [num]?s, \d+%, [\d.]+ [kMG]?B/s", str(report))) == 2
    assert executable.kernels[0].seconds is None
    assert isinstance(executable.kernels[0].bytes_moved, cinn.frontend.Dim)
    assert [kernel.bandwidth for kernel in executable.profile(x[:0], runs=1).kernels] == [0, 0]


def test_time_goes_to_the_kernel_that_takes_it(target, register):
    taken = []

    def slow(x):
        start = time.perf_counter()
        time.sleep(0.01)
        taken.append(time.perf_counter() - start)
        return x

    register(slow)
    _, callback, _ = compiled(around_a_callback, X).profile(X, runs=3).kernels
    assert len(taken) == 3
    assert callback.seconds >= 0.999 * sorted(taken)[1]


def test_a_profile_leaves_the_random_sequence_alone(target):
    executable = compiled(lambda b: b.uniform_random([8]))
    try:
        cinn.runtime.seed(7)
        (want,) = executable()
        cinn.runtime.seed(7)
        executable.profile(runs=2)
        np.testing.assert_array_equal(executable()[0], want)
    finally:
        cinn.runtime.clear_seed()


def test_a_program_without_kernels_has_a_profile(target):
    assert compiled(lambda b, x: x, X).profile(X).kernels == []


def test_a_profile_raises_what_a_call_would(target, register):
    register(lambda x: 1 // 0)
    executable = compiled(around_a_callback, X)
    with pytest.raises(ZeroDivisionError):
        executable.profile(X)
    with pytest.raises(ValueError, match=r"must be float32\[3, 4\]"):
        executable.profile(X.T)
    with pytest.raises(ValueError, match="expected 1 run or more, got 0"):
        executable.profile(X, runs=0)


def test_a_profile_runs_on_a_stream_unless_that_is_being_captured(cuda):
    stream = ctypes.c_void_p(new_stream())
    x, executable = DeviceArray(np.ones((5, 7), "float32")), adder()
    assert executable.profile(x, x, stream=stream.value).kernels[0].seconds > 0
    with current(0):
        call("cuStreamBeginCapture_v2", stream, 0)
        with pytest.raises(cinn.Error, match="cannot profile"):
            executable.profile(x, x, stream=stream.value)
        call("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_void_p()))


def test_saving_into_a_missing_folder(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        cinn.jit(np.negative).explain(np.ones(3)).save(tmp_path / "absent" / "report.html")
    assert isinstance(caught.value, cinn.Error)
