"""Every op of the table runs, survives the text form and gives what NumPy does.

An op without a case here fails. Its attributes are varied in the test_ops_*.py of its family.
"""

import numpy as np
import pytest

import cinn
from cinn import _core
from cinn.frontend import Program
from support import elementwise
from support.compare import assert_same, assert_within
from support.convolution import Convolution
from support.dtypes import is_float
from support.model import REDUCTIONS
from support.pooling import Pooling, sliding
from support.programs import build, compile_program, modelled, op_names, run
from support.running_totals import running_totals

pytestmark = pytest.mark.usefixtures("target")

X = np.float32([[0.25, 0.75, 0.5], [0.875, 0.125, 0.375]])
Y = np.float32([[0.5, 0.75, -2], [-1.5, 3, 0.25]])
ROW = np.float32([2, 0.5, 3])
INTS, COUNTS = np.int32([[5, -6, 0], [77, 1, -1]]), np.int32([[1, 2, 0], [3, 0, 4]])
INDEX = np.int64([1, 0])
BYTES, SIGNED = np.uint8([[255, 254, 0], [7, 161, 90]]), np.int8([[-128, -127, 5], [127, 0, -1]])
BYTE_PRODUCT = np.int32(BYTES) @ np.int32(SIGNED).T
IMAGE = np.float32(np.arange(32) * 7 % 11).reshape(1, 2, 4, 4)
FILTERS = np.float32(np.arange(16) % 5).reshape(2, 2, 2, 2)
SQUARE = np.float32([[4, 2], [2, 10]])
WIDE = np.float64(SQUARE)
PLAIN = Convolution([1, 1], [0, 0], [0, 0], [1, 1])
HALVING = Pooling("max", [sliding(4, 2, 2)] * 2)
POOLED = np.float32(HALVING.forward(IMAGE))
Z = (X - X.mean(0)) / X.std(0)


def method(name, operands, *arguments, gives=None):
    """A call of a builder's method, and what it `gives` if support.model does not know."""

    def function(b, *xs):
        return getattr(b, name)(*xs, *arguments)

    return function, operands, gives


def primitive(name, operands, gives, **attributes):
    return (lambda b, *xs: b._append(name, xs, **attributes)), operands, gives


def complex_part(name):
    return lambda b, x, y: b._op(name, b._op("complex", x, y))


def of_a_list(name, operands):
    return (lambda b, *xs: getattr(b, name)(list(xs))), operands, None


def packed_call():
    def function(b, x):
        cinn.register_packed_func("test_op_table.double", override=True)(lambda v: 2 * v)
        return b.call_packed("test_op_table.double", [x], [(x.shape(), x.type())])

    return function, [X], 2 * X


def doubled_until_large(b, x):
    def is_small(x):
        return b.less_than(b.reduce_sum(x), b.constant(20, dtype=x.type()))

    return b.while_loop(is_small, lambda x: b.add(x, x), x)


def every_nth(b, x, n):
    return b.for_loop(0, 3, lambda i, y: b.update(y, [i], b.pick(x, [0, 0])), b.pick(x, [1]), n)


def if_positive(b, x):
    zero = b.constant(0, dtype=x.type())
    b._append("assert_true", [b.greater_than(x, zero)], message="not positive")
    return b.identity(x)


def moments(name, *arguments, gives):
    """The mean and the mean square of many random numbers, to the nearest whole number."""

    def function(b):
        x = b.cast(getattr(b, name)([40_000], *arguments), "float32")
        return [b.round(b.scale(b.reduce_sum(v), 1 / 40_000)) for v in (x, b.multiply(x, x))]

    return function, [], [np.float32([moment]) for moment in gives]


def elementwise_cases():
    op_of = {"is_nan": "isnan", "is_inf": "isinf", "is_finite": "isfinite"}
    for name, (dtypes, _) in elementwise.EXACT_UNARY.items():
        x = np.float32([np.nan, -np.inf, 0, 0.25, -2.5, 7]) if "float32" in dtypes else INTS
        yield op_of.get(name, name), method(name, [x])
    for name, (dtypes, _) in elementwise.EXACT_BINARY.items():
        on_floats = "float32" in dtypes and "logical" not in name
        yield name, method(name, [X, Y] if on_floats else [INTS, COUNTS])
    for name in [*elementwise.MATH_UNARY, *elementwise.COMPOSITES]:
        yield name, method(name, [X + 1 if name == "acosh" else X])
    for name in elementwise.MATH_BINARY:
        yield name, method(name, [X, Y])
    for name in REDUCTIONS:
        yield name, method(name, [Y > 0 if name in ("reduce_all", "reduce_any") else Y], [0])
    for name in ["exp2", "expm1", "log1p", "signbit"]:
        yield name, primitive(name, [X - 0.5], getattr(np, name)(X - 0.5))
    for name in ["copysign", "fmod", "hypot", "logaddexp", "nextafter"]:
        yield name, primitive(name, [X, Y], getattr(np, name)(X, Y))


CASES = {
    **dict(elementwise_cases()),
    "rint": primitive("rint", [Y], np.rint(Y)),
    "store": primitive("store", [X], X),
    "cast": method("cast", [Y], "int8"),
    "select": method("select", [Y > 0, X, Y]),
    "sum": of_a_list("sum", [X, Y, X]),
    "bitcast_convert": method("bitcast_convert", [X], "int32", gives=X.view("int32")),
    "scale": method("scale", [X], 2, 3),
    "isclose": method("isclose", [X, Y], gives=np.isclose(X, Y)),
    "argmax": method("argmax", [X], 1),
    "argmin": method("argmin", [X], 1),
    # Constants.
    "fill_constant": method("fill_constant", [], [2], 3, "", "int8"),
    "const_scalar": method("constant", [], 3, gives=np.int64([3])),
    "assign_value": method("constant", [], X, gives=X),
    "arange": method("arange", [], 1, 9, 3, "int32"),
    "iota": primitive("iota", [], np.int8([[0, 0], [1, 1]]), shape=[2, 2], dtype="int8"),
    "element_count": primitive("element_count", [], np.int8(6), shape=[2, 3], dtype="int8"),
    # Shape.
    "reshape": method("reshape", [X], [3, 2]),
    "ensure_shape": primitive("ensure_shape", [X], X, shape=[2, 3]),
    "squeeze": method("squeeze", [IMAGE]),
    "expand_dims": method("expand_dims", [X], [1]),
    "transpose": method("transpose", [X], [1, 0]),
    "broadcast_to": method("broadcast_to", [ROW], [3, 2], [0]),
    "reverse": method("reverse", [X], [1]),
    "repeat": method("repeat", [X], 2, 1),
    "tile": method("tile", [X], [2], gives=np.tile(X, 2)),
    "concat": of_a_list("concat", [X, Y]),
    "split": method("split", [X], [2]),
    "meshgrid": of_a_list("meshgrid", [ROW, X[0]]),
    "pad": method("pad", [ROW], [(1, 2)], gives=np.pad(ROW, (1, 2))),
    "overlaps": primitive(
        "overlaps",
        [SQUARE],
        np.float32([[4, 0], [2, 2], [0, 10]]),
        axes=[0, 1],
        before=[0],
        shape=[3],
    ),
    "windows": primitive(
        "windows", [ROW], ROW[[[0, 1], [1, 2]]], axes=[0], window=[2], stride=[1], dilation=[1]
    ),
    "bins": primitive("bins", [ROW], np.float32([[0, 2], [0.5, 3]]), bins=[2, 2, -1, 1, 1]),
    # Indexing.
    "slice": method("slice", [X], [1], [1], [3]),
    "slice_assign": method("slice_assign", [X, Y[:1]], [0], [1], [2], gives=np.stack([X[0], Y[0]])),
    "gather": method("gather", [X, INDEX]),
    "take": primitive("take", [X, INDEX], X[:, INDEX], axis=1),
    "take_along_axis": primitive(
        "take_along_axis", [X, INDEX[:, None]], np.take_along_axis(X, INDEX[:, None], 1), axis=1
    ),
    "gather_nd": method("gather_nd", [X, INDEX], gives=X[1, 0]),
    "lookup_table": method("lookup_table", [X, INDEX[:, None]], -1, gives=X[INDEX]),
    "one_hot": method("one_hot", [INDEX, ROW[:1], ROW[2:]], 2, gives=np.float32([[3, 2], [2, 3]])),
    "scatter_assign": method("scatter_assign", [X, Y, INDEX], gives=Y[::-1]),
    "scatter_add": method("scatter_add", [X, Y, INDEX], gives=X + Y[::-1]),
    "scatter_mul": primitive("scatter_mul", [X, Y, INDEX], X * Y[::-1]),
    "scatter_max": primitive("scatter_max", [X, Y, INDEX], np.maximum(X, Y[::-1])),
    "scatter_min": primitive("scatter_min", [X, Y, INDEX], np.minimum(X, Y[::-1])),
    "scatter": primitive("scatter", [X, Y, INDEX], X + Y[::-1], mode="add"),
    # Order.
    "sort": method("sort", [X], 1, True, gives=np.sort(X)),
    "argsort": method(
        "argsort", [Y], 1, True, gives=list(np.int32([Y.argsort(), Y.argsort().argsort()]))
    ),
    "top_k": method("top_k", [ROW], 2, 0, True, gives=[ROW[[2, 0]], np.int64([2, 0])]),
    "cumsum": method("cumsum", [X], gives=X.cumsum(1)),
    "cumprod": primitive("cumprod", [X], X.cumprod(1)),
    "cummax": primitive("cummax", [X], np.maximum.accumulate(X, 1)),
    "cummin": primitive("cummin", [X], np.minimum.accumulate(X, 1)),
    "partial_sort": primitive("partial_sort", [ROW], [ROW[[1, 0]], np.int64([1, 0])], k=2),
    "partition": primitive("partition", [ROW, np.int64([1])], np.sort(ROW)),
    "argpartition": primitive("argpartition", [ROW, np.int64([1])], np.argsort(ROW)),
    "search_sorted": primitive(
        "search_sorted", [np.sort(ROW), X], np.searchsorted(np.sort(ROW), X)
    ),
    "first_true": primitive("first_true", [INTS < 0], np.int64([1, 2])),
    "first_false": primitive("first_false", [INTS != 0], np.int64([2, 3])),
    "count_true": primitive("count_true", [INTS > 0], np.int64([1, 2])),
    "true_positions": primitive("true_positions", [INTS > 0], np.int64([0, 3, 4]), shape=[3]),
    "ordered_prod": primitive("ordered_prod", [X], X.prod(1, keepdims=True)),
    "scan": primitive("scan", [X], X.cumsum(1)),
    # Linear algebra and images.
    "contract": primitive("contract", [X, ROW], X @ ROW, lhs_labels=[0, -1], rhs_labels=[-1]),
    "integer_contract": primitive(
        "integer_contract", [BYTES, SIGNED], BYTE_PRODUCT, lhs_labels=[0, -1], rhs_labels=[1, -1]
    ),
    "integer_matmul": primitive("integer_matmul", [BYTES, SIGNED], BYTE_PRODUCT, trans_b=True),
    "integer_conv2d": primitive(
        "integer_conv2d",
        [np.uint8(IMAGE), np.int8(FILTERS - 2), np.array(200, "uint8")],
        np.int32(
            PLAIN.forward(
                np.pad(IMAGE, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=200), FILTERS - 2
            )
        ),
        padding=[1, 1],
    ),
    "blocked_matmul": primitive(
        "blocked_matmul",
        [SIGNED[:, None], X[:, :1], INTS[:, :1], BYTES[:, None], Y[:, :1], BYTES[:, 1:2]],
        np.float32((BYTE_PRODUCT.T - INTS[:, :1] * BYTES[:, 1]) * X[:, :1] * Y[:, 0]),
    ),
    "nibbles": primitive("nibbles", [BYTES], np.stack([BYTES % 16, BYTES // 16], -1)),
    "matmul": method("matmul", [SQUARE, X], gives=SQUARE @ X),
    "gemm": primitive("gemm", [SQUARE, X, ROW], SQUARE @ X + ROW),
    "mul": method("mul", [SQUARE, X], gives=SQUARE @ X),
    "cholesky": method("cholesky", [SQUARE], gives=np.linalg.cholesky(SQUARE)),
    "triangular_solve": method(
        "triangular_solve", [SQUARE, X], gives=np.linalg.solve(np.tril(SQUARE), X)
    ),
    "upper_cholesky": primitive("upper_cholesky", [WIDE], np.linalg.cholesky(WIDE).T),
    "forward_substitution": primitive(
        "forward_substitution", [WIDE, WIDE], np.linalg.solve(np.tril(WIDE), WIDE)
    ),
    "conv2d": method("conv2d", [IMAGE, FILTERS], gives=PLAIN.forward(IMAGE, FILTERS)),
    "depthwise_conv2d": method(
        "depthwise_conv2d", [IMAGE, ROW[:2].reshape(2, 1, 1, 1)], gives=IMAGE * ROW[:2, None, None]
    ),
    "conv2d_input_grad": primitive(
        "conv2d_input_grad",
        [FILTERS, IMAGE],
        PLAIN.backward_data(FILTERS, IMAGE, [1, 2, 5, 5]),
        output_shape=[1, 2, 5, 5],
    ),
    "conv2d_filter_grad": primitive(
        "conv2d_filter_grad",
        [IMAGE, FILTERS[:1]],
        PLAIN.backward_filter(IMAGE, FILTERS[:1], [2, 2, 3, 3]),
        output_shape=[2, 2, 3, 3],
    ),
    "conv2d_transpose": method(
        "conv2d_transpose",
        [IMAGE, FILTERS],
        gives=PLAIN.backward_data(FILTERS, IMAGE, [1, 2, 5, 5]),
    ),
    "pool2d": method("pool2d", [IMAGE], "max", [2], [2], gives=POOLED),
    "pool2d_grad": method(
        "pool2d_grad",
        [IMAGE, POOLED, -POOLED],
        *["max", [2], [2]],
        gives=np.float32(HALVING.backward(IMAGE, -POOLED)),
    ),
    "resize": method("resize", [IMAGE], [2, 4], gives=IMAGE.reshape(1, 2, 2, 2, 4).mean(3)),
    # Layers and gradients.
    "softmax": method("softmax", [Y]),
    "batch_norm": method("batchnorm", [Y, ROW, Y[0], X[0], X[1]]),
    "batch_norm_train": method("batchnorm", [Y, ROW, Y[0], X[0], X[1]], 1e-5, 0.9, "NCHW", False),
    "batch_norm_grad": method(
        "batch_norm_grad",
        [Y, X, ROW, X.mean(0), X.var(0)],
        0,
        gives=[ROW / X.std(0) * (Y - Y.mean(0) - Z * (Y * Z).mean(0)), (Y * Z).sum(0), Y.sum(0)],
    ),
    "layer_norm": method("layer_norm", [ROW], gives=(ROW - ROW.mean()) / ROW.std()),
    "rms_norm": method("rms_norm", [ROW], gives=ROW / np.sqrt(np.mean(ROW**2))),
    "dropout_infer": method("dropout_infer", [X], gives=X / 2),
    "relu_grad": method("relu_grad", [X, Y], gives=X * (Y > 0)),
    "elementwise_add_grad": method("elementwise_add_grad", [Y, X, ROW], gives=[Y, Y.sum(0)]),
    # The rest.
    "gaussian_random": moments("gaussian_random", 1, 2, 7, gives=[1, 5]),
    "uniform_random": moments("uniform_random", -2, 4, 7, gives=[1, 4]),
    "randint": moments("randint", -2, 5, 7, gives=[1, 5]),
    "assert_true": (if_positive, [X], X),
    "call_packed": packed_call(),
    "for": (running_totals, [ROW, X], ROW + np.cumsum(X, 0)),
    "while": (doubled_until_large, [ROW], 4 * ROW),
    "if": (lambda b, p, x: b.cond(p, lambda: x, lambda: b.negative(x)), [np.array(False), X], -X),
    "map": (lambda b, x: b.map(3, lambda i: b.pick(x, [1, 2 - i])), [X], X[1, ::-1]),
    "read_size": (lambda b, x, n: b.slice(x, [0], [0], [n]), [ROW, np.array(2)], ROW[:2]),
    "require": (every_nth, [X, np.array(2)], np.float32([0.25, 0.125, 0.25])),
    "complex": (complex_part("real"), [X, Y], X),
    "real": (complex_part("real"), [X, Y], X),
    "imag": (complex_part("imag"), [X, Y], Y),
    "strided_view": (lambda b, x: b.pick(x, [-1]), [X], X[-1]),
    "update": (lambda b, x, y: b.update(x, [1], y), [X, ROW], np.stack([X[0], ROW])),
}


@pytest.mark.parametrize("name", sorted(set().union(*_core.op_tables())))
def test_op(name):
    if name not in CASES:
        pytest.fail(f"{name} needs a case")
    function, operands, gives = CASES[name]
    program, outputs = build(function, *operands)
    assert name in op_names(program)
    parsed = Program.parse(str(program))
    results = compile_program(parsed, [str(output) for output in outputs])(*operands)
    wanted = modelled(function, *operands) if gives is None else gives
    for got, want in zip(results, wanted if isinstance(wanted, list) else [wanted], strict=True):
        assert got.dtype == want.dtype
        if is_float(got.dtype):
            assert_within(got, want, 1e-5 * np.maximum(np.abs(want), 1))
        else:
            assert_same(got, want)


def test_a_false_assertion_fails_the_call():
    with pytest.raises(cinn.Error, match="not positive"):
        run(if_positive, Y)
