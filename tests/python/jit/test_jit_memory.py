"""A jitted function reads its arguments where they lie, and writes only what its body writes."""

import mmap
import operator

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.processes import output_of

LAYOUTS = {
    "contiguous": lambda x: x[:6].reshape(-1)[:48].reshape(6, 8),
    "Fortran": lambda x: x.reshape(-1)[:48].reshape(8, 6).T,
    "sliced": lambda x: x[3:9, 5:13],
    "stepped": lambda x: x[:12:2, :24:3],
    "reversed": lambda x: x[11::-2, 8:0:-1],
    "misaligned": lambda x: (
        x.reshape(-1).view("uint8")[1 : 1 + 48 * x.itemsize].view(x.dtype).reshape(6, 8)
    ),
}
WRITES = [
    "a[1] = 7",
    "a[-1, 2] += 1",
    "a[0] = a[-1] = a[:, 0] = a[:, -1] = 0",
    "a[1:] = a[:-1]",
    "a[::-1] = a",
    "a[1:-1, 1:-1] = a[2:, 1:-1] + a[:-2, 1:-1]; a[0] = 1; a[1:] *= 2; a[:-1] += 1",
    "a[1:][2].T[3:5] = 9",
    "t = a[0].copy(); a[0] = a[3]; a[3] = t",
    "r = a.copy(); a[0] = 1; s = a.copy(); a[1] = 2; return r, s, a * 2",
    "a[a > 40] = -1",
    "np.add(a, 1, out=a, where=a % 3 == 0)",
    "np.copyto(a[2], 5, where=a[3] % 2 == 0)",
    "a[k[0]] = 3",
    "a[k[0], 1:4] += a[0, :3]",
    "a[k] = a[0] * 2",
    "a[k, k] += 1",
    "a[1:, k] = 4",
    "np.add.at(a, k, 2)",
    "np.add.at(a.T, (k, k), 3)",
    "np.fill_diagonal(a, 0)",
    "np.fill_diagonal(a[:, :2], k[:3], wrap=True)",
    "a[:6, :8][np.arange(48).reshape(6, 8) == 13] = -1",
    "a.view(a.dtype.str.replace('i', 'u'))[1] = 200",
    "a[2].sort(); a += 1",
]
K = np.array([2, -1, 2, 0])


def function_of(source):
    scope = {"np": np}
    exec(f"def f(a, k):\n    {source}", scope)
    return scope["f"]


def grid(dtype="int32"):
    return (np.arange(12 * 24).reshape(12, 24) * 7 % 100).astype(dtype)


@pytest.mark.sampled(150)
@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n", 1: "m"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("dtype", ["int16", "int32"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("source", WRITES)
def test_a_write_gives_what_numpy_gives(source, layout, dtype, dynamic):
    function, got, wanted = function_of(source), grid(dtype), grid(dtype)
    results = cinn.jit(function, dynamic=dynamic)(LAYOUTS[layout](got), K)
    for result, want in zip(results or (), function(LAYOUTS[layout](wanted), K) or (), strict=True):
        assert_same(result, want)
    assert_same(got, wanted)


@pytest.mark.native
@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("view", ["a", "a[:, ::2]", "a[:, 1:]"])
@pytest.mark.parametrize(
    "source",
    [
        "a[1:] += a[0, 0]",
        "a[2] = a[0]",
        "a[k[0], 3] = 1",
        "a[k[:3]] = 5",
        "np.add.at(a, (k[:3], k[:3]), 1)",
        "a[a > 0] = 2",
        "np.fill_diagonal(a[1:], k)",
        "r = a.copy(); a[1] = 1; s = a.copy(); a[2] = 2; return r, s",
        "a[1] = a[2] = a[3] = 1; a[1:, 0] = a[1:, 1] = a[1:, 2] = 2; a[2:] *= 2",
    ],
)
def test_nothing_else_is_written(source, view, dynamic):
    """The first row is a page that cannot be written to."""
    script = f"""
        import ctypes, mmap
        def f(a, k):
            {source}
        def grid():
            a = np.frombuffer(mmap.mmap(-1, 4 * mmap.PAGESIZE), "int32").reshape(4, -1)
            a[1:] = 3
            return a
        a, k = grid(), np.array({K.tolist()})
        size = ctypes.c_size_t(mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(a.ctypes.data), size, mmap.PROT_READ) == 0
        cinn.jit(f, dynamic={dynamic})({view}, k)
        got, a = a, grid()
        f({view}, k)
        print((got == a).all())
    """
    assert output_of(script).strip() == "True"


@pytest.mark.parametrize("wrap", [False, True])
def test_the_diagonal_of_any_shape_is_filled(wrap):
    def fill(a, values):
        np.fill_diagonal(a, values, wrap)

    jitted = cinn.jit(fill, dynamic={"a": {0: "n", 1: "m"}, "values": {0: "count"}})
    for rows, columns, count in np.ndindex(9, 4, 4):
        got, wanted = np.zeros((2, rows, columns), "int64")
        jitted(got, np.arange(1, count + 1))
        fill(wanted, np.arange(1, count + 1))
        assert_same(got, wanted)


@pytest.mark.parametrize("source", ["np.fill_diagonal(a, 1)", "a[np.arange(64) == 3] = 1"])
def test_a_sparse_write_does_not_pass_over_the_whole_argument(source):
    report = cinn.jit(function_of(source)).explain(np.zeros((64, 64)), K)
    assert "scatter" in report.kernels[-1].ops and report.temporary_bytes < 64 * 64


def test_arguments_that_interleave_are_both_changed():
    def swap(x, y):
        x[:], y[:] = y.copy(), x.copy()

    got, wanted = grid(), grid()
    cinn.jit(swap)(got[:, 0], got[:, 1])
    swap(wanted[:, 0], wanted[:, 1])
    assert_same(got, wanted)


@pytest.mark.parametrize("source", ["a[k[0] + 9] = 1", "a[k + 4] = 1", "a[0, :4] = a[1][k + 7]"])
def test_a_bad_index_writes_nothing(source):
    a = LAYOUTS["contiguous"](grid())
    with pytest.raises(IndexError):
        cinn.jit(function_of(source))(a, K)
    assert_same(a, LAYOUTS["contiguous"](grid()))


@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n", 1: "m"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "view",
    [
        "a[::2]",
        "a.T[1]",
        "a[-1, ::-3]",
        "a[None, 2:, 1]",
        "a[1, 2, ...]",
        "a[k[1]]",
        "a[1:, k[0]][::2]",
    ],
)
def test_a_view_of_an_argument_is_returned_as_one(view, layout, dynamic):
    function, a = function_of(f"a[0] += 1; return a, {view}"), LAYOUTS[layout](grid())
    whole, got = cinn.jit(function, dynamic=dynamic)(a, K)
    wanted = function(a, K)[1]
    assert whole is a and np.shares_memory(got, a)
    assert (got.ctypes.data, got.squeeze().strides) == (
        wanted.ctypes.data,
        wanted.squeeze().strides,
    )
    assert_same(got, wanted)


def test_a_view_at_a_traced_position_checks_it():
    row = cinn.jit(lambda a, i: a[i])
    for i in (12, -13):
        with pytest.raises(IndexError):
            row(grid(), np.int64(i))


def test_a_flattened_argument_is_a_view_only_if_it_is_contiguous():
    flatten = cinn.jit(lambda a: a.reshape(-1)[3:])
    for name, layout in LAYOUTS.items():
        a = layout(grid())
        assert_same(flatten(a), a.reshape(-1)[3:])
        assert np.shares_memory(flatten(a), a) == (name in ("contiguous", "misaligned"))


def test_a_view_keeps_a_mapped_file_open():
    view = cinn.jit(lambda a: a[1:])(np.frombuffer(mmap.mmap(-1, 16), "int32"))
    assert view.tolist() == [0, 0, 0]


@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n"}}], ids=["fixed", "dynamic"])
def test_one_function_takes_every_layout(dynamic):
    def function(a, w):
        return a @ w, a * 2, a.sum(0)

    jitted, w = cinn.jit(function, dynamic=dynamic), np.arange(8)
    arrays = [layout(grid("int64")) for layout in LAYOUTS.values()]
    arrays += [np.broadcast_to(w, (6, 8)), arrays[0].astype(">i8"), grid("int64")[:7, :8]]
    for a in arrays * 2:
        for got, want in zip(jitted(a, w), function(a, w), strict=True):
            assert_same(got, want)
            assert got.flags.f_contiguous == want.flags.f_contiguous


@pytest.mark.parametrize("shape", [(4, 4), (4, 4, 4)], ids=str)
@pytest.mark.parametrize(
    "result",
    [
        "a[1:] - a[:-1]",
        "a - a.max(0)",
        "a - a.max(1, keepdims=True)",
        "a.T * 2",
        "a.swapaxes(0, 1) * 2",
        "a[:, None] * 2",
        "a[0] * 2",
        "a + a.copy()",
        "np.add(a, 1, order='C')",
        "np.where(a > 9, a, 0)",
        "np.concatenate([a, a])",
        "np.stack([a, a])",
        "np.dstack([a, a])",
        "np.sort(a)",
        "np.argsort(a, stable=True)",
        "np.tile(a, 2)",
        "a @ a",
        "np.dot(a, a)",
    ],
)
def test_a_result_has_the_order_that_numpy_gives_it(result, shape):
    function = function_of(f"return {result}")
    a = np.asfortranarray(grid().ravel()[: np.prod(shape)].reshape(shape))
    got, want = cinn.jit(function)(a, K), function(a, K)
    assert_same(got, want)
    assert got.squeeze().strides == want.squeeze().strides


def test_it_warns_of_strides_that_keep_changing(recwarn):
    fixed, dynamic = cinn.jit(lambda a: -a), cinn.jit(lambda a: -a, dynamic={"a": {0: "n"}})
    columns = [np.arange(3 * width)[::width] for width in range(1, 9)]
    for a in columns:
        assert_same(dynamic(a), -a)
    assert not recwarn
    with pytest.warns(UserWarning, match="argument a has had 8 sets of strides"):
        for a in columns:
            assert_same(fixed(a), -a)


def test_an_executable_takes_any_layout_and_gives_arrays_of_their_own():
    a, jitted = LAYOUTS["Fortran"](grid()), cinn.jit(lambda a: (a, a[1], a + 1))
    jitted(a)
    for got, want in zip(jitted.compile(a)(a), (a, a[1], a + 1), strict=True):
        assert_same(got, want)
        assert not np.shares_memory(got, a)


@pytest.mark.cpu_only
@pytest.mark.parametrize("view", ["a", "a.T", "a[::2, ::-1]"])
@pytest.mark.parametrize(
    "source",
    [
        "t = a[0].copy(); a[0] = a[1]; a[1] = t",
        "t = a.T[3][1:] * 2; a[0] = a[1]; a[1:, 1] = t",
        "a[1:3] = a[:2]",
        "t = a[0].copy(); a[0] = 1; a[:] = t",
    ],
)
def test_a_row_that_outlives_a_write_is_all_that_is_saved(source, view):
    function = function_of(source)
    got, want = (eval(view, {"a": np.arange(200 * 200).reshape(200, 200)}) for _ in range(2))
    jitted = cinn.jit(function)
    assert jitted.explain(got, K).temporary_bytes <= 4 * got[0].nbytes
    jitted(got, K)
    function(want, K)
    assert_same(got, want)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n"}, "k": {0: "m"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize(
    ("dtype", "source"),
    [
        ("float16", "np.add.at(a, k, a[:4])"),
        ("int8", "np.multiply.at(a[::2], (k, k), 7)"),
        ("uint16", "np.maximum.at(a, k, 50)"),
        ("float32", "np.add.at(a.T, (0, k), np.arange(4.0))"),
    ],
)
def test_a_narrow_ufunc_at_costs_what_it_touches(dtype, source, dynamic):
    function = function_of(source)
    got, want = (np.resize(grid(dtype), (40_000, 3)) for _ in range(2))
    jitted = cinn.jit(function, dynamic=dynamic)
    size = jitted.explain(got, K).temporary_bytes
    assert eval(str(size), {"n": len(got), "m": len(K), "floordiv": operator.floordiv}) < 4096
    jitted(got, K)
    function(want, K)
    assert_same(got, want)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("shape", "strides", "overlaps"),
    [
        ((3, 4), (0, 4), True),
        ((3, 4), (4, -4), True),
        ((3,), (2,), True),
        ((3, 2), (16, 32), True),
        ((3, 2), (8, 12), False),
    ],
)
def test_an_argument_that_overlaps_itself_cannot_be_changed(shape, strides, overlaps):
    got, want = grid(), grid()
    views = [np.lib.stride_tricks.as_strided(a[1], shape, strides) for a in (got, want)]
    function = function_of("a += 1")
    if overlaps:
        with pytest.raises(ValueError, match="argument a, whose elements overlap"):
            cinn.jit(function)(views[0], K)
    else:
        cinn.jit(function)(views[0], K)
        function(views[1], K)
    assert_same(got, want)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n", 1: "m"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("layout", ["contiguous", "Fortran", "reversed"])
@pytest.mark.parametrize(
    "view",
    [
        "np.broadcast_to(a[1], (3, a.shape[1]))",
        "np.diagonal(a)",
        "a[1:].diagonal(-2)",
        "a[:, 1:].diagonal(3)",
        "a[None].diagonal(0, 1, 2)",
        "a[1:].view('float32').T",
        "np.split(a, 2)[1]",
        "a.reshape(3, 2, a.shape[1])",
    ],
)
def test_a_view_along_no_axis_or_several_is_returned_as_one(view, layout, dynamic):
    function, a = function_of(f"return {view}"), LAYOUTS[layout](grid())
    got, want = cinn.jit(function, dynamic=dynamic)(a, K), function(a, K)
    assert got.squeeze().__array_interface__ == want.squeeze().__array_interface__
    assert got.shape == want.shape


@pytest.mark.cpu_only
@pytest.mark.parametrize("dynamic", [{}, {"a": {0: "n"}}], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("layout", ["contiguous", "Fortran"])
@pytest.mark.parametrize(
    "results", ["y, y, y[1:]", "y.T[2], a, z, y, z[k[0]]", "y[1:], y[:-1]", "y[0], y[1], z"]
)
def test_results_share_memory_where_numpys_do(results, layout, dynamic):
    function = function_of(f"y = a + 1; z = a * 2; return {results}")
    a, jitted = LAYOUTS[layout](grid()), cinn.jit(function, dynamic=dynamic)
    got, want = jitted(a, K), function(a, K)
    for i, j in np.ndindex(len(want), len(want)):
        assert_same(got[i], want[i])
        assert (got[i] is got[j]) == (want[i] is want[j])
        assert np.shares_memory(got[i], got[j]) == np.shares_memory(want[i], want[j])
    first, *others = jitted.compile(a, K)(a, K)
    assert not any(np.shares_memory(first, other) for other in others)
