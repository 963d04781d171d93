"""The pooling ops of `NetBuilder`."""

from collections.abc import Sequence

from cinn._core import Variable
from cinn.frontend._builder import Builder


class PoolingOps(Builder):
    """Operands of rank 3 to 5 pool over 1 to 3 axes. One size, stride or padding stands for all.

    `padding` is [height, width] or [top, left, bottom, right], and "SAME" or "VALID" replaces it.
    """

    def pool2d(
        self,
        x: Variable,
        pooling_type: str,
        kernel_size: Sequence[int],
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        ceil_mode: bool = False,
        exclusive: bool = True,
        global_pooling: bool = False,
        data_format: str = "NCHW",
        adaptive: bool = False,
        padding_algorithm: str = "EXPLICIT",
    ) -> Variable:
        """The "max" or "avg" of each window. An `exclusive` average leaves padding out.

        With `adaptive`, `kernel_size` is the size of the result. What `ceil_mode` adds is never
        counted. A window that holds only padding gives the lowest value, or an average of 0.
        """
        return self._op(
            "pool2d",
            x,
            pool_type=pooling_type,
            kernel_size=kernel_size,
            stride_size=stride,
            padding_size=padding,
            ceil_mode=ceil_mode,
            exclusive=exclusive,
            global_pooling=global_pooling,
            data_format=data_format,
            adaptive=adaptive,
            padding_algorithm=padding_algorithm,
        )

    def pool2d_grad(
        self,
        x: Variable,
        y: Variable,
        dy: Variable,
        pooling_type: str,
        kernel_size: Sequence[int],
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        ceil_mode: bool = False,
        exclusive: bool = True,
        global_pooling: bool = False,
        data_format: str = "NCHW",
        adaptive: bool = False,
        padding_algorithm: str = "EXPLICIT",
    ) -> Variable:
        """The gradient for `x`, where `y` is what `pool2d` gave. Of equal maxima the first wins."""
        return self._op(
            "pool2d_grad",
            x,
            y,
            dy,
            pool_type=pooling_type,
            kernel_size=kernel_size,
            stride_size=stride,
            padding_size=padding,
            ceil_mode=ceil_mode,
            exclusive=exclusive,
            global_pooling=global_pooling,
            data_format=data_format,
            adaptive=adaptive,
            padding_algorithm=padding_algorithm,
        )
