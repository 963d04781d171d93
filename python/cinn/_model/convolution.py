"""Convolutions of images whose channels come first, over one to three axes."""

from collections.abc import Sequence
from typing import Any

from cinn._model.dtypes import in_float32
from cinn._model.normalization import channel_affine
from cinn._model.windows import Window
from cinn._trace import TracedArray
from cinn._trace.lengths import Length
from cinn._trace.primitives import emit


def attributes_of(windows: Sequence[Window], groups: int) -> dict[str, Any]:
    """For the ops `conv2d` and `conv2d_transpose`."""
    return {
        "stride": [window.stride for window in windows],
        "dilation": [window.dilation for window in windows],
        "padding": [window.before for window in windows] + [window.after for window in windows],
        "groups": groups,
    }


def _unpadded(windows: Sequence[Window]) -> list[Window]:
    return [window._replace(before=0, after=0) for window in windows]


@in_float32
def convolution(
    x: TracedArray, w: TracedArray, bias: TracedArray | None, windows: Sequence[Window], groups: int
) -> TracedArray:
    if not all(window.has_plain_padding for window in windows):
        before, after = [window.before for window in windows], [window.after for window in windows]
        x, windows = (
            emit("pad", x, before=[0, 0, *before], after=[0, 0, *after]),
            _unpadded(windows),
        )
    return channel_affine(emit("conv2d", x, w, **attributes_of(windows, groups)), None, bias)


@in_float32
def transposed_convolution(
    x: TracedArray,
    w: TracedArray,
    bias: TracedArray | None,
    windows: Sequence[Window],
    groups: int,
    extra: Sequence[Length],
) -> TracedArray:
    """A window's padding is cut from the result, and `extra` elements are added at its end."""
    pairs = list(zip(windows, extra, strict=True))
    if all(v.has_plain_padding and n in range(max(v.stride, v.dilation)) for v, n in pairs):
        y = emit("conv2d_transpose", x, w, output_padding=extra, **attributes_of(windows, groups))
    else:
        y = emit("conv2d_transpose", x, w, **attributes_of(_unpadded(windows), groups))
        before, after = [-v.before for v in windows], [n - v.after for v, n in pairs]
        y = emit("pad", y, before=[0, 0, *before], after=[0, 0, *after])
    return channel_affine(y, None, bias)
