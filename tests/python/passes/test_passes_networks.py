"""What the default pipeline does for networks: constants, batch norm and the layout."""

import numpy as np
import pytest

from support.compare import assert_same
from support.dtypes import sample
from support.programs import (
    check,
    check_close,
    compiled,
    kernel_ops,
    rewritten,
    run,
)


def test_constants_are_computed_once(target, llvm, rng):
    w, scale = sample(rng, (2, 70, 80))

    def function(b, x):
        scaled = b.multiply(b.constant(w), b.abs(b.constant(scale)))
        return [b.subtract(x, b.reverse(scaled, [0])), b.reduce_max(scaled, [0])]

    ops = kernel_ops(check(function, sample(rng, (70, 80))))
    assert set(ops) == {"assign_value", "reverse", "subtract"}


@pytest.mark.parametrize(
    "constant",
    [
        lambda b, row: b.reverse(row, [0]),
        lambda b, row: b.multiply(row, b.expand_dims(row, [1])),
        lambda b, row: b.abs(b.broadcast_to(row, [100, 100], [1])),
        lambda b, row: b.abs(b.fill_constant([100], -2, dtype="float32")),
    ],
    ids=["view", "outer product", "broadcast", "fill"],
)
def test_views_fills_and_constants_that_grow_stay(constant, rng):
    row = sample(rng, 100)

    def function(b, x):
        return b.max(x, constant(b, b.constant(row)))

    folded, plain = (check(function, row, passes=[name]) for name in ["ConstPropagate", "DCE"])
    assert kernel_ops(folded) == kernel_ops(plain)


def test_a_constant_that_depends_on_a_symbol_stays():
    def function(b, x):
        return b.reduce_sum(b.broadcast_to(b.constant(np.int32([1, 2])), ["n", 2], [1]), [0])

    x = np.zeros(5)
    assert_same(run(function, x, shapes=[["n"]])[0], np.int32([5, 10]))


def test_a_bad_constant_index_fails_the_call_and_not_the_compile():
    executable = compiled(lambda b: b.gather(b.constant([1.0, 2.0]), b.constant([0, 2])))
    with pytest.raises(IndexError, match="gather"):
        executable()


class Layers:
    """Layers whose random constants are the same for a builder and for the model."""

    def __init__(self, b, dtype="float32"):
        self.b, self.dtype, self.rng = b, dtype, np.random.default_rng(0)

    def weights(self, *shape):
        return self.b.constant(sample(self.rng, shape, self.dtype))

    def conv(self, x, outputs, inputs, size, stride=1, groups=1, rank=2):
        w = self.weights(outputs, inputs, *[size] * rank)
        return self.b.conv2d(x, w, [stride] * rank, [size // 2] * rank, [1] * rank, groups)

    def norm(self, x, channels, layout="NCHW", is_test=True):
        parameters = map(
            self.b.constant, self.rng.uniform(0.5, 2, (4, channels)).astype(self.dtype)
        )
        return self.b.batchnorm(x, *parameters, data_layout=layout, is_test=is_test)[0]


NORMALIZED = {
    "convolution": lambda n, x: n.norm(n.conv(x, 6, 2, 3, groups=2), 6),
    "bias": lambda n, x: n.norm(n.b.add(n.conv(x, 3, 4, 1), n.weights(3), 1), 3),
    "reshaped bias": lambda n, x: n.norm(
        n.b.add(n.b.reshape(n.weights(3), [3, 1, 1]), n.conv(x, 3, 4, 1)), 3
    ),
    "matmul": lambda n, x: n.norm(n.b.matmul(n.b.reshape(x, [-1, 5]), n.weights(5, 7)), 7),
    "transposed": lambda n, x: n.norm(n.b.matmul(x, n.weights(7, 5), False, True), 7, "NHWC"),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", NORMALIZED)
@pytest.mark.sampled(6)
def test_batch_norm_folds_into_the_weights(name, dtype, target, llvm, rng):
    def function(b, x):
        return NORMALIZED[name](Layers(b, dtype), x)

    ops = kernel_ops(check_close(function, sample(rng, (2, 4, 5, 5), dtype)))
    assert not {"subtract", "sqrt"} & set(ops)
    assert ops.count("elementwise_mul") <= 1  # By the powers of two that the weights leave.
    assert ops.count("elementwise_add") == 1


@pytest.mark.parametrize(
    "layer",
    [
        lambda n, x: n.norm(n.b.conv2d(x, x), 2),
        lambda n, x: n.norm(n.b.matmul(x, n.weights(5, 4)), 4),
        lambda n, x: n.norm(n.b.add(n.conv(x, 5, 4, 1), n.weights(5)), 5),
        lambda n, x: [y := n.conv(x, 3, 4, 1), n.norm(y, 3)],
    ],
    ids=["fed weights", "other axis", "bias along a row", "fetched"],
)
def test_batch_norm_that_cannot_fold_stays(layer, rng):
    x = sample(rng, (2, 4, 5, 5))
    assert "batch_norm" in rewritten(["BatchNormFolding"], lambda b, x: layer(Layers(b), x), x)


def test_batch_norm_without_variance_gives_what_division_gives():
    def function(b, x):
        one, zero = (b.fill_constant([1], v, dtype="float32") for v in (1, 0))
        y = b.matmul(x, b.constant(np.float32([[2], [-1]])))
        return b.batchnorm(y, one, zero, zero, zero, epsilon=0)

    assert_same(run(function, np.float32([[1, 1], [1, 3]]))[0], np.float32([[np.inf], [-np.inf]]))


def residual_network(b, x):
    n = Layers(b)
    stem = b.pool2d(b.relu(n.norm(n.conv(x, 4, 3, 3), 4)), "max", [3, 3], [2, 2], [1, 1])
    y = b.add(n.conv(b.relu(n.conv(stem, 2, 4, 1)), 4, 2, 3), stem)
    y = b.multiply(y, b.sigmoid(b.reduce_max(y, [2, 3], True)))
    y = b.concat([b.pad(stem, [(0, 0), (1, 0), (0, 0), (0, 0)]), b.split(y, [1, 3], 1)[1]], 1)
    y = b.subtract(n.norm(y, 8, is_test=False), n.weights(3, 4))
    return [stem, b.add(n.conv(y, 8, 1, 3, groups=8), n.weights(8), 1)]


@pytest.mark.parametrize("batch", [2, "n"])
def test_a_chain_of_convolutions_keeps_its_values(batch, rng):
    x = sample(rng, (2, 3, 6, 7))
    check_close(residual_network, x, shapes=[[batch, 3, 6, 7]])


def test_only_the_ends_of_a_chain_are_transposed(rng):
    executable = check_close(residual_network, sample(rng, (2, 3, 6, 7)), passes=["AlterLayout"])
    assert kernel_ops(executable).count("transpose") == 1 + 4 + 2  # Input, weights, results.


@pytest.mark.parametrize("rank", [1, 3])
def test_the_layout_changes_for_any_rank_but_only_on_the_cpu(rank, target, rng):
    def function(b, x):
        return b.relu(Layers(b).conv(x, 4, 3, 3, rank=rank))

    executable = check_close(function, sample(rng, (2, 3, *[4] * rank)))
    assert ("transpose" in kernel_ops(executable)) == (target == "cpu")
