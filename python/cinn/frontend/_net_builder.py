"""`NetBuilder`."""

from collections.abc import Sequence

from cinn._core import Variable
from cinn._typing import DtypeLike, Number, ShapeLike
from cinn.frontend._binary import BinaryOps
from cinn.frontend._compute import ComputeOps
from cinn.frontend._constants import ConstantOps
from cinn.frontend._control_flow import ControlFlowOps
from cinn.frontend._convolution import ConvolutionOps
from cinn.frontend._indexing import IndexingOps
from cinn.frontend._linear_algebra import LinearAlgebraOps
from cinn.frontend._network import NetworkOps
from cinn.frontend._order import OrderOps
from cinn.frontend._pooling import PoolingOps
from cinn.frontend._random import RandomOps
from cinn.frontend._reduce import ReduceOps
from cinn.frontend._shape import ShapeOps
from cinn.frontend._unary import UnaryOps


class NetBuilder(
    UnaryOps,
    BinaryOps,
    ReduceOps,
    ConstantOps,
    ShapeOps,
    IndexingOps,
    OrderOps,
    LinearAlgebraOps,
    ConvolutionOps,
    PoolingOps,
    NetworkOps,
    RandomOps,
    ControlFlowOps,
    ComputeOps,
):
    """Builds a `Program`, with a method for each op.

    Shapes and dtypes are inferred at once. A call that raises changes nothing.
    """

    def cast(self, x: Variable, dtype: DtypeLike) -> Variable:
        """A float becomes an integer by truncating and saturating, and NaN gives 0."""
        return self._op("cast", x, dtype=dtype)

    def bitcast_convert(self, x: Variable, dtype: DtypeLike) -> Variable:
        """The same bits as `dtype`. A narrower one adds a last axis, and a wider one takes it."""
        return self._op("bitcast_convert", x, dtype=dtype)

    def select(self, condition: Variable, true_value: Variable, false_value: Variable) -> Variable:
        return self._op("select", condition, true_value, false_value)

    def scale(
        self, x: Variable, scale: Number = 1.0, bias: Number = 0.0, bias_after_scale: bool = True
    ) -> Variable:
        """`scale * x + bias`, or `scale * (x + bias)`, with both numbers in the dtype of `x`."""
        return self._op("scale", x, scale=scale, bias=bias, bias_after_scale=bias_after_scale)

    def sum(self, inputs: Sequence[Variable]) -> Variable:
        """Adds a list of tensors."""
        return self._append("sum", inputs)[0]

    def isclose(
        self,
        x: Variable,
        y: Variable,
        rtol: float = 1e-5,
        atol: float = 1e-8,
        equal_nan: bool = False,
    ) -> Variable:
        return self._op("isclose", x, y, rtol=rtol, atol=atol, equal_nan=equal_nan)

    def relu6(self, a: Variable, threshold: float = 6.0) -> Variable:
        """Clamps to [0, 6]. As in CINN, `threshold` has no effect."""
        return self._op("relu6", a)

    def gradients(self, loss: Variable, values: Sequence[Variable]) -> list[Variable]:
        """The gradient of `loss`, which has one element, for each of `values`."""
        return self._native.gradients(loss, values, None)

    def call_packed(
        self,
        name: str,
        inputs: Sequence[Variable],
        results: Sequence[tuple[ShapeLike, DtypeLike]],
    ) -> list[Variable]:
        """A registered `PackedFunc` as an op, with a (shape, dtype) for each of its results.

        The function gets an array for each input, and returns an array or a list of them. It is
        looked up when the program compiles, and runs exactly once in each call.
        """
        return self._append("call_packed", inputs, function=name, results=results)
