"""Where the function body in a schema departs from the specification of its op."""

import copy
import dataclasses
from typing import Any

from cinn._trace.lengths import replaced
from cinn._trace.primitives import conformed
from cinn.onnx._graph import Node

CHOICES = {
    ("Attention", "qk_matmul_output_mode"): (0, 1, 2, 3),
    ("NegativeLogLikelihoodLoss", "reduction"): ("none", "sum", "mean"),
    ("SoftmaxCrossEntropyLoss", "reduction"): ("none", "sum", "mean"),
}
"""The values of these attributes. A body would take any other for the default."""

_COUNTS_OF_HEADS = ("q_num_heads", "kv_num_heads")


def as_its_body_needs(node: Node, operands: list[Any]) -> Node:
    """Given counts of heads, the body of Attention splits operands that are split already."""
    if node.full_op != "Attention" or operands[0].ndim != 4:
        return node
    for name, x in zip(_COUNTS_OF_HEADS, operands, strict=False):
        conformed(x, replaced(x.dims, 1, node.attributes.get(name) or x.dims[1]))
    call = copy.deepcopy(node.call)
    for attribute in [a for a in call.attribute if a.name in _COUNTS_OF_HEADS]:
        call.attribute.remove(attribute)
    return dataclasses.replace(node, call=call)
