"""The patterns that PyTorch has functions for."""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.sweep.held_out_patterns import HeldOutPatterns
from benchmarks.workloads import EPSILON


class TorchPatterns(HeldOutPatterns):
    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x.to(getattr(torch, dtype))

    def permute(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        return x.permute(axes).contiguous()

    def softplus(self, x: Tensor) -> Tensor:
        return functional.softplus(x)

    def softmax(self, x: Tensor, axis: int) -> Tensor:
        return functional.softmax(x, axis)

    def log_softmax(self, x: Tensor, axis: int) -> Tensor:
        return functional.log_softmax(x, axis)

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, [len(weight)], weight, bias, EPSILON)

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(x, [len(weight)], weight, EPSILON)

    def group_norm(self, x: Tensor, groups: int) -> Tensor:
        return functional.group_norm(x, groups, eps=EPSILON)

    def sum(self, x: Tensor, axis: int | tuple[int, ...] | None) -> Tensor:
        return x.sum() if axis is None else x.sum(axis)

    def max(self, x: Tensor, axis: int | tuple[int, ...] | None) -> Tensor:
        return x.max() if axis is None else x.amax(axis)

    def variance(self, x: Tensor, axis: int | None) -> Tensor:
        return x.var(axis, correction=0)

    def distances(self, x: Tensor, y: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # cdist is neither fused nor exported.
            return cast(Tensor, super().distances(x, y))
        # By default it expands the square into a matmul, which is another, less exact, formula.
        return torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist")

    def manhattan(self, x: Tensor, y: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return cast(Tensor, super().manhattan(x, y))
        return torch.cdist(x, y, p=1)

    def embed(self, table: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        return functional.embedding(tokens, table) + positions

    def sigmoid(self, x: Tensor) -> Tensor:
        return torch.sigmoid(x)

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x, approximate="tanh")

    def mish(self, x: Tensor) -> Tensor:
        return functional.mish(x)

    def squared_error(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.mse_loss(x, y)

    def huber(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.huber_loss(x, y)

    def logistic_loss(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(x, y)

    def cross_entropy(self, x: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(x, labels)

    def erf(self, x: Tensor) -> Tensor:
        return torch.erf(x)

    def exact_gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def elu(self, x: Tensor) -> Tensor:
        return functional.elu(x)

    def hard_swish(self, x: Tensor) -> Tensor:
        return functional.hardswish(x)

    def instance_norm(self, x: Tensor) -> Tensor:
        return functional.relu(functional.instance_norm(x, eps=EPSILON))

    def log_sum_exp(self, x: Tensor, axis: int) -> Tensor:
        return torch.logsumexp(x, axis, keepdim=True)

    def margin_loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return functional.soft_margin_loss(scores, labels)

    def pixel_shuffle(self, x: Tensor) -> Tensor:
        return functional.pixel_shuffle(2 * x, 2)
