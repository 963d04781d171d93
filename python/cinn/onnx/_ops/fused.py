"""The ops into which ONNX Runtime's optimisers join a product or a bias and an activation."""

from collections.abc import Sequence

from cinn._model import activations
from cinn._model.dtypes import in_float32
from cinn._trace import TracedArray
from cinn._trace.functions.products import matmul
from cinn._trace.functions.views import moveaxis
from cinn._trace.primitives import conformed
from cinn.onnx._ops.products import gemm
from cinn.onnx._ops.spatial import Ints, conv
from cinn.onnx._ops.table import TABLE, op

# The ops of ONNX that may follow a product, each with its parameters in their order.
_ACTIVATIONS = {
    "Celu": ["alpha"],
    "Clip": ["min", "max"],
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "HardSwish": [],
    "LeakyRelu": ["alpha"],
    "Relu": [],
    "Selu": ["alpha", "gamma"],
    "Sigmoid": [],
    "Softplus": [],
    "Softsign": [],
    "Tanh": [],
    "ThresholdedRelu": ["alpha"],
}
_OPSET_OF_ACTIVATIONS = 21


def _parameters_of(activation: str) -> list[str]:
    if activation and activation not in _ACTIVATIONS:
        raise NotImplementedError(f"the activation {activation!r} is not supported")
    return _ACTIVATIONS.get(activation, [])


def _activated(x: TracedArray, activation: str, parameters: dict[str, float]) -> TracedArray:
    if unknown := sorted(set(parameters) - set(_parameters_of(activation))):
        raise ValueError(f"the activation {activation!r} has no parameter {unknown[0]}")
    return TABLE[activation or "Identity"]([x], parameters, opset=_OPSET_OF_ACTIVATIONS)[0]


@op("com.microsoft.Gelu")
def gelu(x: TracedArray) -> TracedArray:
    return activations.gelu(x)


@op("com.microsoft.BiasGelu")
@in_float32
def bias_gelu(x: TracedArray, bias: TracedArray) -> TracedArray:
    return activations.gelu(x + conformed(bias, x.dims[-1:]))


@op("com.microsoft.FastGelu")
@in_float32
def fast_gelu(x: TracedArray, bias: TracedArray | None = None) -> TracedArray:
    return activations.gelu(x if bias is None else x + conformed(bias, x.dims[-1:]), "tanh")


@op("com.microsoft.QuickGelu")
def quick_gelu(x: TracedArray, *, alpha: float = 1.702) -> TracedArray:
    return activations.silu(x, alpha)


def _as_matrices(x: TracedArray, is_transposed: int, has_batch_second: int) -> TracedArray:
    if has_batch_second and x.ndim < 3:
        raise ValueError(f"expected 3 axes or more for transBatchA or transBatchB, got {x.dims}")
    x = moveaxis(x, 0, -2) if has_batch_second else x
    return x.mT if is_transposed and x.ndim > 1 else x


@op("com.microsoft.FusedMatMul")
@in_float32
def fused_matmul(
    a: TracedArray,
    b: TracedArray,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> TracedArray:
    y = matmul(_as_matrices(a, transA, transBatchA), _as_matrices(b, transB, transBatchB))
    return y if alpha == 1 else y * alpha


@op("com.microsoft.FusedGemm")
def fused_gemm(
    a: TracedArray,
    b: TracedArray,
    c: TracedArray | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> TracedArray:
    y = gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)
    given = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
    return _activated(y, activation, {k: v for k, v in given.items() if v is not None})


@op("com.microsoft.FusedConv")
@in_float32
def fused_conv(
    x: TracedArray,
    w: TracedArray,
    bias: TracedArray | None = None,
    addend: TracedArray | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    names = _parameters_of(activation)
    if len(activation_params) != len(names):
        raise ValueError(f"expected {names} as activation_params, got {activation_params}")
    y = conv(
        x,
        w,
        bias,
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    y = y if addend is None else y + conformed(addend, y.dims)
    return _activated(y, activation, dict(zip(names, activation_params, strict=True)))
