"""Cuts a training graph in two, and chooses the layout of what the forward pass saves."""

from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition

from cinn._torch.tensors import Layout

aten = torch.ops.aten
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def forward_and_backward(
    joint: Any, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[Any, Any]:
    """On the CPU, convolutions work with the channels last, so their images are saved that way.

    Each pass gets a copy between the two layouts, which compiles to nothing.
    """
    forward, backward = min_cut_rematerialization_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    (output,) = forward.graph.find_nodes(op="output")
    results = list(output.args[0])
    images = _images_in(forward.graph) - set(results[:num_fwd_outputs])
    receivers = {node.name: node for node in backward.graph.find_nodes(op="placeholder")}
    after_inputs = next(node for node in backward.graph.nodes if node.op != "placeholder")
    for i, node in enumerate(results):
        if node not in images or node.name not in receivers:
            continue
        receiver, plain = receivers[node.name], node.meta["val"]
        results[i] = _copy(node, _CHANNELS_LAST[plain.dim()], before=output)
        receiver.meta["val"] = results[i].meta["val"]
        restored = _copy(receiver, torch.contiguous_format, before=after_inputs)
        receiver.replace_all_uses_with(restored, lambda user, copy=restored: user is not copy)
    output.args = (tuple(results),)
    forward.recompile()
    backward.recompile()
    return forward, backward


def _images_in(graph: Any) -> set[Any]:
    """The results of convolutions, and what is computed from them, if their channels come first."""
    reached: set[Any] = set()
    images: set[Any] = set()
    for node in graph.nodes:
        if node.target is aten.convolution.default or reached.intersection(node.all_input_nodes):
            fake = node.meta.get("val")
            if isinstance(fake, tuple | list) or _is_image(fake):
                reached.add(node)
            if _is_image(fake) and not getattr(node.target, "is_view", False):
                images.add(node)
    return images


def _is_image(fake: Any) -> bool:
    if not (isinstance(fake, torch.Tensor) and fake.is_cpu and fake.dim() in _CHANNELS_LAST):
        return False
    layout = Layout(fake)
    is_plain = layout.is_dense and layout.order == sorted(layout.order)
    return is_plain and 1 in layout.long_axes and layout.long_axes[-1] > 1


def _copy(node: Any, memory_format: Any, before: Any) -> Any:
    with node.graph.inserting_before(before):
        copy = node.graph.call_function(
            aten.clone.default, (node,), {"memory_format": memory_format}
        )
    fake = node.meta["val"]
    with fake.fake_mode:
        copy.meta["val"] = fake.clone(memory_format=memory_format)
    return copy
