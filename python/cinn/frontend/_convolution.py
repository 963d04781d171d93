"""The convolutions of `NetBuilder`."""

from collections.abc import Sequence

from cinn._core import Variable
from cinn._typing import ShapeLike
from cinn.frontend._builder import Builder


class ConvolutionOps(Builder):
    """Operands of rank 3 to 5 convolve over 1 to 3 axes. An empty list means 1, or no padding.

    Filters are [out, in / groups, ...] for "NCHW", and [out, ..., in / groups] for "NHWC".
    `paddings` has an amount for each axis, or those before each axis and then those after.
    """

    def conv(
        self,
        x: Variable,
        w: Variable,
        strides: Sequence[int] = (),
        paddings: Sequence[int] = (),
        dilations: Sequence[int] = (),
        groups: int = 1,
        conv_type: str = "forward",
        data_format: str = "NCHW",
        padding_algorithm: str = "EXPLICIT",
        output_shape: ShapeLike = (),
    ) -> Variable:
        """`conv2d`, or one of its gradients, whose shape is `output_shape`.

        "backward_data" takes `(w, dy)`, and "backward_filter" takes `(x, dy)`.
        """
        return self._op(
            "conv2d",
            x,
            w,
            stride=strides,
            padding=paddings,
            dilation=dilations,
            groups=groups,
            data_format=data_format,
            conv_type=conv_type,
            padding_algorithm=padding_algorithm,
            output_shape=output_shape,
        )

    def conv2d(
        self,
        x: Variable,
        w: Variable,
        strides: Sequence[int] = (),
        paddings: Sequence[int] = (),
        dilations: Sequence[int] = (),
        groups: int = 1,
        data_format: str = "NCHW",
        padding_algorithm: str = "EXPLICIT",
    ) -> Variable:
        """The `padding_algorithm` "SAME" or "VALID" replaces `paddings`."""
        return self.conv(
            x, w, strides, paddings, dilations, groups, "forward", data_format, padding_algorithm
        )

    def depthwise_conv2d(
        self,
        x: Variable,
        w: Variable,
        strides: Sequence[int] = (),
        paddings: Sequence[int] = (),
        dilations: Sequence[int] = (),
        groups: int = 1,
        data_format: str = "NCHW",
        padding_algorithm: str = "EXPLICIT",
    ) -> Variable:
        """`conv2d`, where filters of one channel need no `groups`."""
        return self._op(
            "depthwise_conv2d",
            x,
            w,
            stride=strides,
            padding=paddings,
            dilation=dilations,
            groups=groups,
            data_format=data_format,
            padding_algorithm=padding_algorithm,
        )

    def conv2d_transpose(
        self,
        x: Variable,
        w: Variable,
        strides: Sequence[int] = (),
        paddings: Sequence[int] = (),
        dilations: Sequence[int] = (),
        groups: int = 1,
        data_format: str = "NCHW",
        output_padding: Sequence[int] = (),
    ) -> Variable:
        """The gradient of `conv2d` for its input. The first axis of `w` is the channels of `x`."""
        return self._op(
            "conv2d_transpose",
            x,
            w,
            stride=strides,
            padding=paddings,
            dilation=dilations,
            groups=groups,
            data_format=data_format,
            output_padding=output_padding,
        )
