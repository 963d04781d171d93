"""PyTorch, eager and through torch.compile."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.engines import Call
from benchmarks.engines.array_forms import ArrayForms, Form, Results
from benchmarks.workloads import EPSILON, MOMENTUM, STRETCHED, Array

VERSION = str(torch.__version__)


class TorchForms(ArrayForms):
    def cast_broadcast_max(self, x: Tensor) -> Results:
        return (x.half().expand(-1, *STRETCHED).float().amax(-1),)

    def batch_norm_f16(
        self, x: Tensor, weight: Tensor, bias: Tensor, old_mean: Tensor, old_variance: Tensor
    ) -> Results:
        y = functional.batch_norm(
            x, old_mean, old_variance, weight, bias, True, 1 - MOMENTUM, EPSILON
        )
        return y, old_mean, old_variance  # Updated in place.

    def masked_softmax(self, x: Tensor, mask: Tensor) -> Results:
        return (functional.softmax(x / 8 + mask, -1),)

    def residual_layer_norm(
        self, x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor
    ) -> Results:
        return (functional.layer_norm(x + residual, weight.shape, weight, bias, EPSILON),)

    def bias_gelu(self, x: Tensor, bias: Tensor) -> Results:
        return (functional.gelu(x + bias, approximate="tanh"),)

    def log_sum_exp(self, x: Tensor) -> Results:
        return (torch.logsumexp(x, -1),)


def eager(workload: str) -> Form:
    form: Form = getattr(TorchForms(torch), workload)
    return form


def compiled(form: Form) -> Form:
    torch.compiler.reset()
    function: Form = torch.compile(form, fullgraph=True, dynamic=False)
    return function


def prepare_eager(workload: str, arrays: list[Array]) -> Call:
    return partial(eager(workload), *map(torch.tensor, arrays))


def prepare_inductor(workload: str, arrays: list[Array]) -> Call:
    return partial(compiled(eager(workload)), *map(torch.tensor, arrays))
