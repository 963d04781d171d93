"""`cinn.grad` and `cinn.value_and_grad`."""

from collections.abc import Callable, Sequence
from typing import Any

from cinn._errors import CinnValueError, unexpected
from cinn._jit.function import JittedFunction
from cinn._locks import importing
from cinn._transforms.transformed import transformed


def _differentiated(
    subject: str, fn: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool
) -> Any:
    with importing():
        from cinn._transforms.differentiating import call_differentiated

    positions = tuple(argnums) if isinstance(argnums, tuple | list | range) else (argnums,)
    if not all(type(position) is int for position in positions):
        raise unexpected(f"{subject}: argnums", "an int or a tuple of ints", argnums)
    if not positions:
        raise CinnValueError.here(f"{subject}: expected at least one of argnums, got none")
    given = argnums if isinstance(argnums, int) else positions
    return transformed(subject, call_differentiated, fn, subject, given, bool(has_aux))


def grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> JittedFunction[..., Any]:
    """A function with the parameters of `fn`, which gives its gradient.

    It is compiled as by `cinn.jit`, and is inlined in a jitted function that calls it.

    Args:
        fn: A function of NumPy arrays, which gives one floating-point number.
        argnums: The position of the argument to differentiate for, or a tuple of positions. Each
            is a float, an array of floats, or containers of those, and its gradient is like it.
        has_aux: Whether `fn` gives a pair, of that number and anything else. Then the result is a
            pair too, of the gradient and that.
    """
    return _differentiated("grad", fn, argnums, has_aux)  # type: ignore[no-any-return]


def value_and_grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> JittedFunction[..., Any]:
    """As `cinn.grad`, but the function gives a pair: the result of `fn`, and the gradient."""
    return _differentiated("value_and_grad", fn, argnums, has_aux)  # type: ignore[no-any-return]
