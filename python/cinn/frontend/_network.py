"""The layers of `NetBuilder`, and their gradients."""

from cinn._core import Variable
from cinn._typing import Axes, ShapeLike
from cinn.frontend._builder import Builder


class NetworkOps(Builder):
    """They work in float32 on 16-bit floats."""

    def softmax(
        self, x: Variable, axes: Axes = (-1,), mode: str = "fast", data_format: str = "AnyLayout"
    ) -> Variable:
        """The modes "fast" and "accurate" both subtract the maximum; "log" gives the logarithm.

        `data_format` has no effect.
        """
        return self._op("softmax", x, axes=axes, mode=mode)

    def batchnorm(
        self,
        x: Variable,
        scale: Variable,
        bias: Variable,
        mean: Variable,
        variance: Variable,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        data_layout: str = "NCHW",
        is_test: bool = True,
    ) -> list[Variable]:
        """Inference gives `[y]`, from the statistics that it is passed.

        Training gives `[y, batch_mean, batch_variance, new_mean, new_variance]`. Parameters and
        statistics are all float32, or all of the dtype of `x`.
        """
        return self._append(
            "batch_norm" if is_test else "batch_norm_train",
            [x, scale, bias, mean, variance],
            epsilon=epsilon,
            momentum=momentum,
            data_layout=data_layout,
        )

    def layer_norm(
        self,
        x: Variable,
        scale: Variable | None = None,
        bias: Variable | None = None,
        epsilon: float = 1e-5,
        begin_norm_axis: int = -1,
    ) -> Variable:
        """Normalises over the axes from `begin_norm_axis` on.

        The parameters have the shape of those axes, or are flat. For a 16-bit `x` they may be
        float32.
        """
        parameters = [operand for operand in (scale, bias) if operand is not None]
        return self._op(
            "layer_norm",
            x,
            *parameters,
            epsilon=epsilon,
            begin_norm_axis=begin_norm_axis,
            has_scale=scale is not None,
        )

    def rms_norm(
        self,
        x: Variable,
        scale: Variable | None = None,
        epsilon: float = 1e-6,
        begin_norm_axis: int = -1,
    ) -> Variable:
        """Divides by the root of the mean square over the axes from `begin_norm_axis` on."""
        parameters = [] if scale is None else [scale]
        return self._op(
            "rms_norm", x, *parameters, epsilon=epsilon, begin_norm_axis=begin_norm_axis
        )

    def dropout_infer(
        self,
        x: Variable,
        dropout_prob: float = 0.5,
        dropout_implementation: str = "downgrade_in_infer",
    ) -> Variable:
        """`x * (1 - dropout_prob)`, or with "upscale_in_train" just `x`."""
        return self._op(
            "dropout_infer",
            x,
            dropout_prob=dropout_prob,
            dropout_implementation=dropout_implementation,
        )

    def resize(self, x: Variable, out_shape: ShapeLike, mode: str = "bilinear") -> Variable:
        """Scales NCHW images to `[height, width]`, as Paddle's `interpolate` and OpenCV do.

        "nearest" takes cell `i * old // new`. "bilinear" and "bicubic" (Keys's, with a = -0.75)
        sample at `(i + 0.5) * old / new - 0.5`, repeat the edges, and round integers to nearest.
        """
        return self._op("resize", x, out_shape=out_shape, mode=mode)

    def relu_grad(self, dout: Variable, x: Variable) -> Variable:
        """`dout` where `x` is above 0, and 0 elsewhere."""
        return self._op("relu_grad", dout, x)

    def elementwise_add_grad(
        self, dout: Variable, x: Variable, y: Variable, axis: int = -1
    ) -> list[Variable]:
        """Gives `[dx, dy]`: `dout`, summed over the axes along which each operand stretched."""
        return self._append("elementwise_add_grad", [dout, x, y], axis=axis)

    def batch_norm_grad(
        self,
        dy: Variable,
        x: Variable,
        scale: Variable,
        save_mean: Variable,
        save_variance: Variable,
        epsilon: float = 1e-5,
        data_layout: str = "NCHW",
    ) -> list[Variable]:
        """Gives `[dx, dscale, dbias]`, from the batch's mean and variance."""
        return self._append(
            "batch_norm_grad",
            [dy, x, scale, save_mean, save_variance],
            epsilon=epsilon,
            data_layout=data_layout,
        )
