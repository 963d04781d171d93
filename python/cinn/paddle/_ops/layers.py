"""Products, softmax, norms and losses."""

from typing import Any

import numpy as np

from cinn._model import activations, indexing, normalization
from cinn._model.products import addmm
from cinn._trace import TracedArray
from cinn._trace.functions.products import matmul, vecdot
from cinn._trace.primitives import emit, filled, length_value, masked
from cinn.paddle._ops.checks import checked
from cinn.paddle._ops.spatial import channels_first
from cinn.paddle._ops.table import FOR_TRAINING, op

op("bmm mv")(matmul)
op("dot")(lambda x, y: vecdot(x, y))
op("einsum")(lambda operands, *, equation: np.einsum(equation, *operands))
op("addmm")(lambda bias, x, y, *, alpha, beta: addmm(bias, x, y, alpha, beta))
op("softmax")(lambda x, *, axis: activations.softmax(x, axis))
op("log_softmax")(lambda x, *, axis: activations.softmax(x, axis, log=True))


@op("matmul")
def product(x: TracedArray, y: TracedArray, *, transpose_x: bool, transpose_y: bool) -> TracedArray:
    return matmul(
        x.mT if transpose_x and x.ndim > 1 else x, y.mT if transpose_y and y.ndim > 1 else y
    )


@op("layer_norm")
def layer_norm(
    x: TracedArray,
    scale: TracedArray | None,
    bias: TracedArray | None,
    *,
    begin_norm_axis: int,
    epsilon: float,
) -> TracedArray:
    parameters = [p for p in (scale, bias) if p is not None]
    attributes = {"begin_norm_axis": begin_norm_axis, "epsilon": epsilon}
    return emit("layer_norm", x, *parameters, has_scale=scale is not None, **attributes)


@op("group_norm")
def group_norm(
    x: TracedArray,
    scale: TracedArray | None,
    bias: TracedArray | None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
) -> TracedArray:
    return channels_first(
        x, data_format, lambda y: normalization.group_norm(y, scale, bias, groups, epsilon)[0]
    )


@op("instance_norm")
def instance_norm(
    x: TracedArray, scale: TracedArray | None, bias: TracedArray | None, *, epsilon: float
) -> TracedArray:
    return normalization.instance_norm(x, scale, bias, epsilon)


@op("batch_norm", ignoring={"momentum": FOR_TRAINING})
def batch_norm(
    x: TracedArray,
    mean: TracedArray,
    variance: TracedArray,
    scale: TracedArray | None,
    bias: TracedArray | None,
    *,
    epsilon: float,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> TracedArray:
    if not (use_global_stats or (is_test and not trainable_statistics)):
        raise NotImplementedError("batch norm in training mode is not supported: call eval() first")
    scale = filled(1, mean.dtype, mean.dims) if scale is None else scale
    bias = filled(0, mean.dtype, mean.dims) if bias is None else bias
    last = data_format.endswith("C")
    return normalization.batch_norm(
        x, scale, bias, mean, variance, epsilon=epsilon, channels_last=last
    )


@op("cross_entropy_with_softmax", ignoring={"numeric_stable_mode": "The stable way serves both."})
def cross_entropy(
    x: TracedArray,
    label: TracedArray,
    *,
    soft_label: bool,
    use_softmax: bool,
    ignore_index: int,
    axis: int,
) -> tuple[TracedArray, Any]:
    logarithms = activations.softmax(x, axis, log=True) if use_softmax else emit("log", x)
    if soft_label:
        terms = masked(label * logarithms, label != 0, 0)  # A class may be masked with -inf.
        return emit("exp", logarithms), -terms.sum(axis, keepdims=True)
    counts = label != ignore_index
    index = checked("cross_entropy", masked(label, counts, 0), length_value(x.dims[axis]))
    picked = indexing.gather_elements(logarithms, index, axis)
    return emit("exp", logarithms), masked(-picked, counts, 0)
