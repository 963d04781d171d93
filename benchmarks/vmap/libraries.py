"""What the cases need of cinn and of JAX, each in its own best spelling."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Function = Callable[..., Any]


class Library(NamedTuple):
    np: Any
    vmap: Function
    grad: Function
    convolve: Function  # An image of (height, width, in), with filters of (3, 3, in, out).
    for_loop: Function  # As `jax.lax.fori_loop`.
    while_loop: Function
    cond: Function


def _convolve(image: Any, filters: Any) -> Any:
    windows = sliding_window_view(np.pad(image, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
    return np.einsum("hwcij,ijco->hwo", windows, filters, optimize=True)


def _for_loop(start: int, stop: int, step: Function, state: Any) -> Any:
    for i in range(start, stop):
        state = step(i, state)
    return state


def _while_loop(test: Function, step: Function, state: Any) -> Any:
    while test(state):
        state = step(state)
    return state


def _cond(test: Any, if_true: Function, if_false: Function) -> Any:
    return if_true() if test else if_false()


def of_cinn() -> Library:
    import cinn

    return Library(np, cinn.vmap, cinn.grad, _convolve, _for_loop, _while_loop, _cond)


def of_jax() -> Library:
    import jax
    from jax import lax

    def convolve(image: Any, filters: Any) -> Any:
        axes = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(image[None], filters, (1, 1), "SAME", None, None, axes)[0]

    return Library(jax.numpy, jax.vmap, jax.grad, convolve, lax.fori_loop, lax.while_loop, lax.cond)
