"""Each kind of GPU schedule is chosen where it should be, and gives NumPy's values there."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same, assert_ulps
from support.dtypes import sample
from support.layers import layer_norm
from support.programs import build, modelled, modelled_in_float64


def compile_for(architecture, function, *arrays, shapes=None):
    target = cinn.DefaultNVGPUTarget()
    target.features = [architecture] if architecture else []
    return cinn.compile(*build(function, *arrays, shapes=shapes), target)


def run(function, *arrays, shapes=None):
    return [np.asarray(x) for x in compile_for(None, function, *arrays, shapes=shapes)(*arrays)]


def shaped(shape, dtype="float32"):
    """An array that takes no memory, for programs that are only compiled."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def add(b, x, y):
    return b.add(x, y)


def sum_over(*axes):
    return lambda b, x: b.reduce_sum(x, list(axes))


def softmax_over(axis):
    return lambda b, x: b.softmax(x, [axis])


def both_sums(b, x):
    return [b.reduce_sum(x, [0]), b.reduce_sum(x, [1]), b.reduce_max(x, [0])]


def norm_and_column_sum(b, x):
    y = layer_norm(b, x, 1)
    return [y, b.reduce_sum(b.abs(y), [0])]


def value_and_total(b, x):
    y = b.abs(x)
    return [y, b.reduce_sum(y)]


def add_transposed(b, x, y):
    return b.add(x, b.transpose(y, [1, 0]))


def both_layouts(b, x):
    y = b.negative(x)
    return [y, b.transpose(y, [1, 0])]


def channels_last(b, x):
    return b.transpose(x, [0, 2, 1])


def many_pieces(b, *pieces):
    return b.concat([b.multiply(x, x) for x in pieces], 1)


def softmax_of_two_lengths(b, x, y):
    return b.multiply(b.softmax(y, [1]), b.reduce_max(b.softmax(x, [1]), [1], True))


def nested_reductions(b, x):
    return b.reduce_sum(b.reduce_max(x, [2]), [1])


@dataclass
class Case:
    function: object
    shapes: list
    schedule: str  # A regular expression, for sm_90.
    launches: int = 1
    dtype: str = "float32"

    def arrays(self, rng):
        # Positive, so that one element too many or too few shows in a sum.
        return [(1 + np.abs(sample(rng, shape))).astype(self.dtype) for shape in self.shapes]


CASES = {
    "vectors": Case(add, [(33, 128)] * 2, "vectors of 4"),
    "vectors_of_halves": Case(add, [(33, 128)] * 2, "vectors of 8", dtype="bfloat16"),
    "vectors_of_bytes": Case(add, [(33, 128)] * 2, "vectors of 16", dtype="int8"),
    "vectors_and_tail": Case(add, [(33, 127)] * 2, "vectors of 4"),
    "vectors_with_broadcast": Case(add, [(33, 128), (33, 1)], "vectors of 4"),
    "odd_rows": Case(add, [(1031, 1021), (1021,)], r"<1021\)"),
    "thread_for_a_row": Case(softmax_over(1), [(150_001, 3)], " 1 threads along a row"),
    "part_of_a_warp": Case(softmax_over(1), [(20_001, 32)], " 8 threads along a row, kept in reg"),
    "warp": Case(softmax_over(1), [(4301, 300)], " 32 threads along a row, kept in registers"),
    "block": Case(softmax_over(1), [(600, 2501)], " 256 threads along a row, kept in registers"),
    "shared_row": Case(softmax_over(1), [(3, 30_000)], "kept in shared memory"),
    "shared_halves": Case(softmax_over(1), [(3, 30_001)], "shared memory", dtype="float16"),
    "row_read_again": Case(softmax_over(1), [(66, 58_000)], "threads along a row: loops"),
    "chunks_of_a_row": Case(softmax_over(1), [(3, 100_003)], r"in \d+ chunks", launches=5),
    "two_lengths": Case(softmax_of_two_lengths, [(70, 300), (70, 41)], "<300.*<41|<41.*<300"),
    "columns": Case(sum_over(0), [(301, 1000)], "down a column: .*vectors of 4"),
    "columns_in_chunks": Case(sum_over(0), [(9001, 100)], "down a column in", launches=2),
    "narrow_columns": Case(sum_over(0), [(90_001, 3)], "down a column in", launches=2),
    "columns_kept": Case(softmax_over(0), [(60, 1000)], "down a column, kept in registers"),
    "columns_shared": Case(softmax_over(0), [(1000, 100)], "down a column, kept in shared"),
    "middle_axis": Case(sum_over(1), [(7, 300, 44)], "down a column"),
    "outer_and_inner": Case(sum_over(0, 2), [(40, 5, 1000)], r"row in \d+ chunks", launches=2),
    "whole": Case(value_and_total, [(1001, 203)], r"in \d+ chunks.*vectors of 4", launches=2),
    "whole_in_a_block": Case(value_and_total, [(51, 203)], "^1 blocks.*vectors of 4"),
    "rows_and_columns": Case(both_sums, [(2203, 200)], "with partial columns", launches=2),
    "norm_and_columns": Case(norm_and_column_sum, [(9001, 129)], "partial columns", launches=2),
    "nested": Case(nested_reductions, [(50, 60, 70)], "along a row", launches=2),
    "tiles": Case(add_transposed, [(100, 70), (70, 100)], "by 32, i. by 32; 1 transposed"),
    "tiles_of_halves": Case(add_transposed, [(100, 70), (70, 100)], "by 64", dtype="float16"),
    "tiles_for_stores": Case(both_layouts, [(100, 70)], "tiles"),
    "flat_tiles": Case(channels_last, [(2, 3, 1000)], "by 256, i. by 4"),
    "pieces": Case(many_pieces, [(30, 4 * n) for n in range(1, 13)], "vectors of 4"),
    "odd_pieces": Case(many_pieces, [(30, n) for n in range(1, 13)], "loops"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_schedule(name):
    case = CASES[name]
    arrays = [shaped(shape, case.dtype) for shape in case.shapes]
    (kernel,) = compile_for("sm_90", case.function, *arrays).kernels
    assert re.search(case.schedule, kernel.schedule), kernel.schedule
    assert len(kernel.schedule.splitlines()) == case.launches, kernel.schedule
    assert "atomic" not in kernel.source
    assert "#include" not in kernel.source


@pytest.mark.parametrize("symbolic", [False, True], ids=["static", "symbolic"])
@pytest.mark.parametrize("name", CASES)
def test_the_values(name, symbolic, cuda, rng):
    case = CASES[name]
    arrays = case.arrays(rng)
    shapes = [[f"n{n}" if symbolic and n > 1 else n for n in shape] for shape in case.shapes]
    results = run(case.function, *arrays, shapes=shapes)
    for got, want in zip(results, modelled_in_float64(case.function, *arrays), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("function", [both_sums, value_and_total, add_transposed])
def test_one_compile_serves_every_size(function, cuda, rng):
    def inputs(m, n):
        shapes = [(m, n), (n, m)][: function.__code__.co_argcount - 1]
        return [sample(rng, shape, "int32") for shape in shapes]

    executable = compile_for(
        None, function, *inputs(2, 3), shapes=[["m", "n"], ["n", "m"]][: len(inputs(1, 1))]
    )
    for m, n in [(1, 1), (1, 3), (5, 4), (33, 32), (3, 33), (2, 1025), (1025, 2), (9000, 5)]:
        arrays = inputs(m, n)
        for got, want in zip(executable(*arrays), modelled(function, *arrays), strict=True):
            assert_same(np.asarray(got), want)


@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_column_sums_beside_row_sums_of_any_batch(rows, cuda, rng):
    def function(b, x):
        return [b.reduce_sum(x, [0]), b.reduce_sum(x, [1])]

    x = sample(rng, (rows, 40), "int32")
    columns, totals = run(function, x, shapes=[["batch", 40]])
    assert_same(columns, x.sum(0, "int32"))
    assert_same(totals, x.sum(1, "int32"))


@pytest.mark.parametrize(("dtype", "most"), [("int64", 1), ("int32", 3), ("int8", 9)])
def test_a_symbolic_size_that_never_fills_a_vector(dtype, most, cuda, rng):
    def function(b, x):
        head = b.slice(x, [0], [0], [most])
        return [b.reduce_max(head, [0], True), b.add(head, head)]

    executable = compile_for(None, function, shaped(1, dtype), shapes=[["n"]])
    for n in 1, 2, 20:
        x = sample(rng, n, dtype)
        largest, doubled = map(np.asarray, executable(x))
        assert_same(largest, x[:most].max(keepdims=True))
        assert_same(doubled, x[:most] + x[:most])


@pytest.mark.parametrize(("shape", "axis"), [((2**21,), 0), ((140, 2**14), 1), ((2**15, 64), 0)])
@pytest.mark.parametrize("symbolic", [False, True])
def test_a_long_sum_does_not_drift(shape, axis, symbolic, cuda):
    x = np.full(shape, 0.3, "float32")
    shapes = [["m", "n"][: len(shape)]] if symbolic else None
    (got,) = run(sum_over(axis), x, shapes=shapes)
    np.testing.assert_allclose(got, float(x.flat[0]) * shape[axis], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dividing_by_a_sum_of_any_size(dtype, cuda):
    info = np.finfo(dtype)
    tiny, huge = info.smallest_subnormal, info.max
    values = [0.0, -0.0, tiny, 3 * tiny, info.tiny, 1e-30, 1, -7, 1e30, huge / 3, huge, np.inf]
    sums = np.array([*values, np.nan], dtype)[:, None]
    parts = np.hstack([sums, np.zeros_like(sums)])
    x = np.array([values], dtype)
    (got,) = run(lambda b, x, parts: b.divide(x, b.reduce_sum(parts, [1], True)), x, parts)
    with np.errstate(all="ignore"):
        assert_ulps(got, x.astype(np.longdouble) / parts.sum(1, keepdims=True), 1.5)


def test_any_other_division_is_exact(cuda, rng):
    def function(b, x):
        return b.divide(x, b.reduce_max(x, [1], True))

    x = sample(rng, (50, 100))
    assert_same(run(function, x)[0], x / x.max(1, keepdims=True))


@pytest.mark.parametrize(
    ("shape", "index_type"),
    [((1000, 1000), "int"), ((65_537, 32_768), "int64"), (("m", 8), "int64")],
)
def test_indices_have_32_bits_where_they_fit(shape, index_type):
    (kernel,) = compile_for("sm_90", sum_over(1), shaped((1, 1), "int8"), shapes=[shape]).kernels
    assert set(re.findall(r"const (\w+) i\d+ =", kernel.source)) == {index_type}


def test_a_small_result_of_a_huge_input_has_64_bit_indices():
    def last_row(b, x):
        return b.slice(x, [0], [65_536], [65_537])

    (kernel,) = compile_for("sm_90", last_row, shaped((65_537, 32_768), "int8")).kernels
    assert set(re.findall(r"const (\w+) i\d+ =", kernel.source)) == {"int64"}


@pytest.mark.parametrize(("architecture", "kept"), [("sm_86", False), ("sm_80", True)])
def test_a_row_is_kept_only_where_shared_memory_has_room(architecture, kept):
    (kernel,) = compile_for(architecture, softmax_over(1), shaped((512, 32_000))).kernels
    assert ("kept in shared memory" in kernel.schedule) == kept


def test_a_grid_has_no_more_blocks_than_the_architecture_allows():
    (kernel,) = compile_for("sm_90", add, shaped((2**22, 1)), shaped((2**22,))).kernels
    assert kernel.schedule.startswith(f"{2**31 - 1} blocks")
    assert "task += gridDim.x" in kernel.source


def test_the_source_holds_no_name_from_the_user():
    b = cinn.frontend.NetBuilder("ours*/")
    x = b.create_input("float32", ["ours\n#error", 4], 'ours*/"')
    y = b.softmax(x)
    (kernel,) = cinn.compile(b.build(), [y], "cuda").kernels
    assert "ours" not in kernel.source


def test_a_costly_value_that_a_later_phase_and_a_wider_sweep_both_read(cuda, rng):
    def function(b, x, y):
        costly = b.mod(x, b.floor_divide(y, x))
        wide = b.broadcast_to(costly, [8, 6, 5, 2], [0, 1, 3])
        centered = b.subtract(wide, b.reduce_sum(wide, [1], True))
        return [centered, b.subtract(costly, b.reduce_sum(costly, [0], True))]

    x, y = sample(rng, (8, 6, 2), "int32"), sample(rng, (8, 6, 2), "int32")
    for got, want in zip(run(function, x, y), modelled(function, x, y), strict=True):
        assert_same(got, want)
