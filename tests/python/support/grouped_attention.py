"""A `GroupQueryAttention` node with free lengths, and feeds for it."""

import numpy as np

from support.onnx_models import onnx

INPUTS = """query key value past_key past_value seqlens_k total_sequence_length cos_cache sin_cache
    position_ids attention_bias head_sink k_scale v_scale q_norm_weight k_norm_weight query_seqlens
    """.split()  # noqa: SIM905
OUTPUTS = ["y", "present_key", "present_value"]
HEADS, KEY_HEADS, WIDTH = 6, 2, 32
_SHAPES = {
    "query": ["batch", "count", None],
    "key": ["batch", "count", None],
    "value": ["batch", "count", None],
    "past_key": ["batch", None, "held", "width"],
    "past_value": ["batch", None, "held", "width"],
    "seqlens_k": ["batch"],
    "position_ids": ["batch", "count"],
    "attention_bias": [None, None, "count", "total"],
    "query_seqlens": ["batch"],
    "mask": ["batch", "total"],
}


def feed_for(rng, lengths, count, held, packed=False, dtype="float32"):
    """`lengths` are those of the sequences after `count` new tokens. Without `held`, no past."""

    def floats(*shape):
        return rng.standard_normal(shape).astype(dtype)

    batch = len(lengths)
    heads = {"query": HEADS, "key": KEY_HEADS, "value": KEY_HEADS}
    heads = {"query": sum(heads.values())} if packed else heads
    feed = {name: floats(batch, count, number * WIDTH) for name, number in heads.items()}
    if held is not None:
        feed |= {name: floats(batch, KEY_HEADS, held, WIDTH) for name in INPUTS[3:5]}
    return feed | {
        "seqlens_k": np.int32(lengths) - 1,
        "total_sequence_length": np.array(max(*lengths, count), np.int32),
    }


def angles(rng, pairs=WIDTH // 2, rows=400, dtype="float32"):
    turns = rng.uniform(0, 7, (rows, pairs))
    return {"cos_cache": np.cos(turns).astype(dtype), "sin_cache": np.sin(turns).astype(dtype)}


def model_for(feed, lengths="named", **attributes):
    """With a "mask" in the feed, the total length is that of the mask, as exporters write it.

    The `lengths` that may vary are "named", "unnamed" or "fixed".
    """
    helper = onnx.helper
    names, nodes = set(feed), []
    if "mask" in feed:
        names.add("total_sequence_length")
        nodes = [
            helper.make_node("Shape", ["mask"], ["shape"], start=1),
            helper.make_node("Cast", ["shape"], ["total_sequence_length"], to=6),
        ]
    operands = [name if name in names else "" for name in INPUTS]
    while not operands[-1]:
        operands.pop()
    attributes = {"num_heads": HEADS, "kv_num_heads": KEY_HEADS} | attributes
    op = "GroupQueryAttention"
    nodes.append(
        helper.make_node(op, operands, OUTPUTS, "layer", None, "com.microsoft", **attributes)
    )
    inputs = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(x.dtype),
            [
                {"named": free, "unnamed": None, "fixed": n}[lengths] if free else n
                for free, n in zip(_SHAPES.get(name, [None] * x.ndim), x.shape, strict=True)
            ],
        )
        for name, x in feed.items()
    ]
    graph = helper.make_graph(nodes, "g", inputs, map(helper.make_empty_tensor_value_info, OUTPUTS))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
