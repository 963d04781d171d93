"""Where torch.compile(backend="cinn") could differ from eager mode: rounding, strides, errors."""

import math

import pytest

from support.model_cases import as_function

torch = pytest.importorskip("torch")
F, assert_close = torch.nn.functional, torch.testing.assert_close
NAN, INF = math.nan, math.inf
all_compiled = pytest.mark.filterwarnings("error:cinn leaves")
pytestmark = pytest.mark.filterwarnings("ignore:cinn leaves")


def both(source, dynamic=False):
    """A line's function of x, y and n, compiled and plain."""
    torch.compiler.reset()
    function, _ = as_function(f"x, y, n; {source}", "xyn", torch=torch, F=F)
    return torch.compile(function, backend="cinn", fullgraph=True, dynamic=dynamic), function


def assert_agrees(source, x, y=None, n=None, dynamic=False, **options):
    got, want = (function(x, y, n) for function in both(source, dynamic))
    assert_close(got, want, equal_nan=True, **options)


@all_compiled
@pytest.mark.parametrize(("dtype", "odd"), [(torch.float16, 2049), (torch.bfloat16, 257)])
def test_a_scalar_is_rounded_to_16_bits_where_eager_mode_rounds_it(dtype, odd):
    x = torch.tensor([100, 0.1, odd - 1, odd + 1, -3, 700], dtype=dtype)
    source = (
        "x % 0.1, x.fmod(0.1), x - n, n - x, x + y, x * n, x / n, x * y, y * x, x // 0.1, x % y, "
        "x == n, x ** 0.1, x.add(x, alpha=n), x.clamp(max=n) - x, x + y.long().expand(6), "
        "x.round(decimals=2), x.round(decimals=-1), x.logaddexp(y), "
        "x.index_add(0, torch.arange(6), -x, alpha=n)"
    )
    assert_agrees(source, x, torch.tensor(float(odd)), odd, rtol=0, atol=0)


@all_compiled
def test_a_scalar_that_overflows_16_bits_is_infinite():
    x = torch.tensor([0.5, 0, 3]).half()
    assert_agrees("x.xlogy(n), torch.xlogy(n, x), torch.special.xlog1py(x, n)", x, n=70000.0)


@all_compiled
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_ldexp_by_a_power_that_the_dtype_cannot_hold(dtype):
    limits = torch.finfo(dtype)
    x = torch.tensor([0, limits.tiny, -limits.max, 3, INF], dtype=dtype)[:, None].repeat(1, 9)
    exponents = torch.tensor([0, 5, 20, -30, 200, -200, 2000, -2000, 9999]).int().repeat(5, 1)
    assert_agrees("x.ldexp(y)", x, exponents, rtol=0, atol=0)


@all_compiled
def test_a_running_product_may_pass_beyond_float32():
    assert_agrees("x.cumprod(0)", torch.tensor([1e30, 1e30, 1e-30, 1e-30]))


@all_compiled
def test_floats_become_integers_as_in_eager_mode():
    x = torch.tensor([-1, 256, 300.7, -129.5, 3e9 + 5], dtype=torch.float64)
    assert_agrees("x.byte(), x.char(), x.short(), x.int(), x.long(), x.byte() * -1 + 300", x)


LAYOUTS = (
    "x.roll(1, 2), x.copysign(y), x.flip(1), x.tril(), x.rot90(1, (2, 3)), x.sort(1), x.cumsum(1), "
    "F.pad(x, (1, 1)), F.pad(x, (1, 1, 1, 1), 'reflect'), x.softmax(1), x.masked_fill(y > 0, 1), "
    "F.pixel_shuffle(x, 2), F.glu(x, 1), x.index_fill(1, torch.arange(2), 1)"
)


@all_compiled
@pytest.mark.parametrize(("side", "dynamic"), [(5, False), (5, True), (100, False)])
def test_results_have_eager_strides(side, dynamic):
    x = torch.randn(2, side, side + 1, 8).permute(0, 3, 1, 2)
    y = torch.randn(2, 8, side + 1, side).mT
    assert_agrees(LAYOUTS, x, y, dynamic=dynamic, check_stride=True)


@all_compiled
@pytest.mark.parametrize("dynamic", [False, True])
def test_the_strides_of_results_from_a_large_tensor_with_gaps(dynamic):
    source = "F.batch_norm(x, None, None, training=True), x.slice_scatter(x[:1], 0, 0, 1)"
    assert_agrees(source, torch.randn(4, 600, 64)[..., ::2].mT, dynamic=dynamic, check_stride=True)


@all_compiled
def test_index_fill_counts_from_the_end():
    assert_agrees(
        "x.index_fill(1, y, 7), x.index_fill(0, y, x[0, 0])", torch.randn(3, 4), torch.tensor([-1])
    )


@all_compiled
def test_as_strided_reads_a_result_in_eager_order():
    x = torch.randn(2, 3, 5, 4).permute(0, 3, 1, 2)
    source = "[z.as_strided((9,), (2,), 1) + 1 for z in (x.roll(1, 2), y.copysign(-1))]"
    assert_agrees(source, x, torch.randn(5, 6).t())


@all_compiled
@pytest.mark.parametrize(
    "source",
    [
        "x.as_strided((2,), (1,), 0) + 1, x.as_strided((2,), (2,)) + 1",
        "x[1:].as_strided((5,), (1,), 1) * 2",
        "(x * 2)[:2].as_strided((4,), (1,)) + 1, (x * 2)[2:].as_strided((2,), (1,), 1) + 1",
        "x.unfold(0, 2, 1) + 1, x.view(2, 2).diagonal() + 1, x.narrow_copy(0, 1, 2)",
    ],
)
def test_an_input_may_lie_elsewhere_in_its_storage_in_each_call(source):
    fast, plain = both(source)
    for x in torch.arange(8.0).split(4):
        assert_close(fast(x, None, None), plain(x, None, None))


@pytest.mark.parametrize(
    ("source", "length"),
    [
        ("x.index_add(0, y - 1, x)", 2),
        ("x.index_copy(0, y - 1, x)", 2),
        ("x.gather(0, y + 2)", 2),
        ("x.scatter(0, y - 1, 1)", 2),
        ("x.index_fill(0, y - 3, 1)", 2),
        ("F.max_unpool1d(x.view(2, 1), y.view(2, 1) - 1, 2)", 2),
        ("F.max_unpool1d(x.view(2, 1), 2 - y.view(2, 1), 2)", 2),
        ("torch.searchsorted(x, x, sorter=y - 1)", 2),
        ("x.half().masked_fill(y > 0, x[0] * -1e9)", 2),
        ("x.char().index_fill(0, y, x[0] * 300)", 2),
        ("y // 0", 2),
        ("y // y", 2),
        ("y % y", 2),
        ("y.div(y, rounding_mode='trunc')", 2),
        ("y ** -1", 2),
        ("y ** -1", 100_000),
        ("x.half().masked_fill(y > 0, -1e9)", 2),
        ("x.half().masked_fill(y > 0, -1e9)", 100_000),
        ("F.pad(y.char(), (1, 1), value=300)", 100_000),
        ("x.half().clamp(max=1e9)", 2),
        ("F.binary_cross_entropy(x + 1, x)", 2),
    ],
)
def test_what_eager_mode_refuses_raises_its_class_of_error(source, length):
    fast, plain = both(source)
    arguments = torch.ones(length), torch.arange(length), None
    with pytest.raises((IndexError, RuntimeError)) as eager:
        plain(*arguments)
    with pytest.raises(eager.type):
        fast(*arguments)


@all_compiled
@pytest.mark.parametrize(
    ("source", "bad"), [("x ** n", -1), ("x // n", 0), ("x.char().masked_fill(x > 1, n)", 300)]
)
def test_a_number_that_changes_is_checked_in_each_call(source, bad):
    (fast, plain), x = both(source, dynamic=True), torch.arange(4)
    assert_close(fast(x, None, 3), plain(x, None, 3))
    for function in (plain, fast):
        with pytest.raises(RuntimeError):
            function(x, None, bad)


@all_compiled
def test_the_storage_of_results_and_inputs_can_be_resized():
    x = torch.ones(2, 3)
    for tensor in (*both("x * 2, x.t() + 1")[0](x, None, None), x):
        torch.arange(100.0, out=tensor.resize_(0))
        assert tensor.tolist() == list(range(100))


def test_resizing_keeps_the_order_of_a_permuted_tensor():
    x = torch.arange(24.0).view(2, 3, 4).mT
    assert_agrees("torch.ops.aten.resize_as(x, y)", x, x.contiguous())


def test_a_line_of_integers_is_rounded_as_in_eager_mode():
    assert_agrees("x + torch.linspace(4.3, -3.7, 50, dtype=torch.int32)", torch.zeros(50))


def test_a_factor_of_zero_hides_nan_where_it_does_in_eager_mode():
    source = (
        "y.addmm(x, x, alpha=0), x.addmm(y, y, beta=0), x.addmm(x, x, alpha=0, beta=0), "
        "y[0].addmv(x, x[0], alpha=0), y[None].baddbmm(x[None], x[None], alpha=0), "
        "y.addr(x[0], x[0], alpha=0), y.half().addmm(x.half(), x.half(), alpha=0)"
    )
    assert_agrees(source, torch.full((40, 40), NAN), torch.ones(40, 40))


@all_compiled
@pytest.mark.parametrize("rank", [2, 3])
def test_grid_sample_at_points_that_are_not_finite(rank):
    image = torch.arange(1.0, 3**rank + 1).view(1, 1, *[3] * rank)
    points = torch.tensor([[NAN, 0, 0], [0, NAN, 0], [INF, 0, 0], [0, -INF, 0], [0.3, 2, 0]])
    source = (
        "[F.grid_sample(x, y, mode, edge, False) for mode in ('nearest', 'bilinear', 'bicubic')[:n]"
        " for edge in ('zeros', 'border', 'reflection')]"
    )
    assert_agrees(source, image, points[:, :rank].reshape(*[1] * rank, 5, rank), 5 - rank)
