"""Products, softmax and norms."""

from collections.abc import Sequence
from typing import Any

from cinn._model import activations, normalization, products
from cinn._model.dtypes import widen
from cinn._torch.ops.gradients import pulled_back
from cinn._torch.ops.table import Result, op, operand
from cinn._trace import TracedArray
from cinn._trace.dtypes import widened
from cinn._trace.functions.products import matmul
from cinn._trace.primitives import cast, emit, filled, require, reshaped

op("mm bmm")(matmul)


@op("addmm")
def addmm(
    bias: TracedArray, x: TracedArray, weights: TracedArray, *, beta: Any = 1, alpha: Any = 1
) -> TracedArray:
    if type(alpha) in (int, float) and alpha == 0 and widened(x.dtype) != x.dtype:
        raise NotImplementedError("whether an alpha of 0 hides NaN depends on PyTorch's kernel")
    dtype = widened(x.dtype)
    alpha, beta = (n if type(n) in (int, float) else operand(n, dtype) for n in (alpha, beta))
    return products.addmm(bias, x, weights, alpha, beta)


@op("binary_cross_entropy")
def binary_cross_entropy(
    x: TracedArray,
    target: TracedArray,
    weight: TracedArray | None = None,
    reduction: int = 1,
    *,
    result: Result,
) -> TracedArray:
    x, target = widen(x), reshaped(widen(target), x.dims)
    if result.is_on_cpu:
        are_inside = (x >= 0) & (x <= 1) & (target >= 0) & (target <= 1)
        message = "all elements of input and target should be between 0 and 1"
        require(are_inside.all(), message, RuntimeError)
    hit, miss = (activations.clamped(y, -100, None) for y in (emit("log", x), emit("log1p", -x)))
    losses = normalization.affine((target - 1) * miss - target * hit, weight, None)
    return [lambda: losses, losses.mean, losses.sum][reduction]()


@op("_softmax")
def softmax(x: TracedArray, dim: int, half_to_float: bool, *, result: Result) -> TracedArray:
    return activations.softmax(cast(x, result.dtype), dim)


@op("_log_softmax")
def log_softmax(x: TracedArray, dim: int, half_to_float: bool, *, result: Result) -> TracedArray:
    return activations.softmax(cast(x, result.dtype), dim, log=True)


@op("native_layer_norm")
def layer_norm(
    x: TracedArray,
    shape: Sequence[object],
    weight: TracedArray | None,
    bias: TracedArray | None,
    eps: float,
) -> list[TracedArray]:
    y, centre, variance = normalization.standardized(x, range(x.ndim - len(shape), x.ndim), eps)
    return [normalization.affine(y, weight, bias), centre, emit("rsqrt", variance + eps)]


@op("native_group_norm")
def group_norm(
    x: TracedArray, weight: TracedArray | None, bias: TracedArray | None, *rest: Any
) -> list[TracedArray]:
    *_, groups, eps = rest
    y, centre, variance = normalization.group_norm(x, weight, bias, groups, eps)
    return [y, centre, emit("rsqrt", variance + eps)]


@op("_native_batch_norm_legit_no_training")
def batch_norm(
    x: TracedArray,
    weight: TracedArray | None,
    bias: TracedArray | None,
    mean: TracedArray,
    variance: TracedArray,
    momentum: float,
    eps: float,
    *,
    result: Result,
) -> list[TracedArray]:
    weight = filled(1, mean.dtype, mean.dims) if weight is None else weight
    bias = filled(0, mean.dtype, mean.dims) if bias is None else bias
    y = normalization.batch_norm(x, weight, bias, mean, variance, epsilon=eps)
    saved = [mean, emit("rsqrt", widen(variance) + eps)]
    keeps_nothing = result.node.meta["val"][1].numel() == 0  # As on the CPU.
    return [y, *(statistic[:0] if keeps_nothing else statistic for statistic in saved)]


@op("_weight_norm_interface_backward")
def weight_norm_gradients(
    gradient: TracedArray, direction: TracedArray, length: TracedArray, norm: TracedArray, dim: int
) -> list[TracedArray]:
    others = tuple(d for d in range(direction.ndim) if d != dim)

    def weights(direction: TracedArray, length: TracedArray) -> TracedArray:
        return direction * (
            length * emit("rsqrt", (direction * direction).sum(others, keepdims=True))
        )

    return pulled_back(gradient, weights, direction, length)
