"""The ops of `NetBuilder` on matrices."""

from cinn._core import Variable
from cinn.frontend._builder import Builder


class LinearAlgebraOps(Builder):
    """The last two axes are a matrix, and those before them a batch, which broadcasts."""

    def matmul(
        self,
        x: Variable,
        y: Variable,
        transpose_x: bool = False,
        transpose_y: bool = False,
        alpha: float = 1.0,
    ) -> Variable:
        """`alpha * np.matmul(x, y)`. Two vectors give shape [1]."""
        return self._op(
            "matmul", x, y, trans_a=transpose_x, trans_b=transpose_y, alpha=alpha, at_least_1d=True
        )

    def mul(
        self,
        x: Variable,
        y: Variable,
        x_num_col_dims: int = 1,
        y_num_col_dims: int = 1,
        is_infer: bool = False,
    ) -> Variable:
        """A matmul in which so many leading axes of each operand are its rows.

        With `is_infer`, `y` is transposed.
        """
        return self._op(
            "mul",
            x,
            y,
            x_num_col_dims=x_num_col_dims,
            y_num_col_dims=y_num_col_dims,
            is_infer=is_infer,
        )

    def cholesky(self, x: Variable, upper: bool = False) -> Variable:
        """The triangular factor. A matrix that is not positive definite makes the call raise."""
        return self._op("cholesky", x, upper=upper)

    def triangular_solve(
        self,
        input1: Variable,
        input2: Variable,
        left_side: bool = True,
        upper: bool = False,
        transpose_a: bool = False,
        unit_diagonal: bool = False,
    ) -> Variable:
        """Solves `input1 @ x = input2`, or if not `left_side`, `x @ input1 = input2`."""
        return self._op(
            "triangular_solve",
            input1,
            input2,
            left_side=left_side,
            upper=upper,
            transpose_a=transpose_a,
            unit_diagonal=unit_diagonal,
        )
