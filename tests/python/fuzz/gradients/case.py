"""What the two kinds of program share: their inputs, PyTorch's answer and the comparison.

A program *has ties* if its values are small whole numbers. It then uses only exact ops until its
last line, so cinn and PyTorch meet the same ties and kinks. Other programs have random values.
"""

import random
from dataclasses import dataclass

import numpy as np
import torch

TOLERANCE = 1e-9
NUDGES = 12


class Unsettled(Exception):
    """The program cannot show whether its gradient is right. The message says why."""


def weighted(x):
    """A sum in which all elements count differently, so that a misplaced gradient shows."""
    flat = x.reshape(-1)
    return (flat * (torch.arange(len(flat)) - 1.5)).sum()


def _gradients(loss, leaves):
    # A loss that depends on no leaf would be an error in PyTorch.
    loss = loss + sum(0 * leaf.sum() for leaf in leaves)
    return torch.autograd.grad(loss, leaves, create_graph=True)


def _are_near(got, wanted):
    scale = max(1, *(np.abs(x).max(initial=0) for x in wanted))
    return all(np.all(abs(x - y) <= TOLERANCE * scale) for x, y in zip(got, wanted, strict=True))


@dataclass(frozen=True)
class GradientCase:
    """A subclass has `written`, `inputs`, `torch_loss` and `compiled`."""

    seed: int
    has_ties: bool
    is_dynamic: bool
    is_second: bool  # The loss is then a weighted sum of the function's gradients.
    source: str

    @classmethod
    def drawn(cls, seed):
        rng = random.Random(seed)
        has_ties, is_dynamic, is_second = (rng.random() < share for share in (0.45, 0.25, 0.05))
        return cls(seed, has_ties, is_dynamic, is_second, cls.written(rng, has_ties))

    def __str__(self):
        settings = ", ".join(f"{k}={v}" for k, v in vars(self).items() if k != "source")
        return f"{type(self).__name__}({settings}, source='''\\\n{self.source}''').check()"

    def values(self, rng, shape, low, high):
        if self.has_ties:
            return np.array(rng.integers(low, high, shape), float)
        return np.array(rng.uniform(low, high, shape))

    def expected(self, arrays):
        """The loss, and its gradient for each array of floats."""
        tensors = [torch.tensor(x, requires_grad=x.dtype.kind == "f") for x in arrays]
        leaves = [x for x in tensors if x.requires_grad]
        # PyTorch saves copies for its backward pass, so that the program may write to anything.
        with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
            loss = self.torch_loss(*tensors)
            if self.is_second:
                loss = sum(map(weighted, _gradients(loss, leaves)))
            return [x.detach().numpy() for x in (loss, *_gradients(loss, leaves))]

    def runs_plain(self):
        """Whether it makes sense, which one that has been shrunk may not."""
        try:
            self.expected(self.inputs())
        except Exception:
            return False
        return True

    def _depends_on_rounding(self, arrays, wanted):
        rng = np.random.default_rng(self.seed)

        def nudged(x):
            return x * rng.normal(1, 1e-14, x.shape) if x.dtype.kind == "f" else x

        tries = (self.expected(list(map(nudged, arrays))) for _ in range(NUDGES))
        return not self.has_ties and not all(_are_near(each, wanted) for each in tries)

    def check(self, target="cpu"):
        arrays = self.inputs()
        wanted = self.expected(arrays)
        if not all(np.isfinite(x).all() for x in wanted):
            raise Unsettled("PyTorch's result is not finite")
        got = self.compiled(target, *[x.copy() for x in arrays])
        assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in wanted]
        if _are_near(got[:1], wanted[:1]) and _are_near(got[1:], wanted[1:]):
            return
        if self._depends_on_rounding(arrays, wanted):
            raise Unsettled("PyTorch's result changes with the last bits of the inputs")
        pairs = [pair for pair in zip(got, wanted, strict=True) if not _are_near(*zip(pair))]
        lines = [f"got\n{x}\nexpected\n{y}" for x, y in pairs[:2]]
        raise AssertionError("the loss and gradients are not those of PyTorch\n" + "\n".join(lines))
