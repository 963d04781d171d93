"""ONNX's ops on traced arrays. Importing a family's module enters it in the table.

An op that is not here is expanded from the function body in its schema, if it has one.
"""

from cinn.onnx._ops import (  # noqa: F401
    attention,
    control,
    creation,
    deformable,
    draws,
    elementwise,
    fused,
    fused_norms,
    grouped_attention,
    indexing,
    narrow_weights,
    normalization,
    products,
    quantization,
    quantized_layers,
    quantized_products,
    quantized_tables,
    recurrent,
    reductions,
    regions_of_interest,
    resize,
    rotary,
    selections,
    sequences,
    shapes,
    signals,
    spatial,
)
from cinn.onnx._ops.table import TABLE

__all__ = ["TABLE"]
