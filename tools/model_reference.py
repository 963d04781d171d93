"""Writes docs/model-ops.md from the tables of the front ends for models."""

from collections.abc import Iterable

from cinn._torch.ops import TABLE as TORCH_OPS
from cinn.onnx._ops import TABLE as ONNX_OPS
from cinn.paddle._ops import TABLE as PADDLE_OPS


def _listed(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(set(names)))


def page() -> str:
    paddle_ops = (name for name in PADDLE_OPS if "." not in name)
    torch_ops = (name.split(".")[0] for name in TORCH_OPS if not name.startswith("prims."))
    return f"""# The ops of models

`tools/model_reference.py` writes this page. The pages on [ONNX](onnx.md), [PyTorch](pytorch.md) and
[Paddle](paddle.md) have what is refused.

## ONNX

{_listed(ONNX_OPS)}

Any other op that has a function body in its schema is expanded from it. Among them are `Attention`,
`RotaryEmbedding`, `SoftmaxCrossEntropyLoss` and `NegativeLogLikelihoodLoss`.

## PyTorch

{_listed(torch_ops)}

Several hundred more come down to these through PyTorch's decompositions.

## Paddle

{_listed(paddle_ops)}

So do their forms that work in place.
"""


if __name__ == "__main__":
    print(page(), end="")
