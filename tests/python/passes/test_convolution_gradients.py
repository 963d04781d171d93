"""The faster forms of a convolution's gradients give the plain sums, and their infinities."""

import numpy as np
import pytest

from support.compare import assert_same
from support.convolution import Convolution
from support.programs import compiled, kernel_ops


class Case:
    """Its small integers have exact sums in any order."""

    def __init__(self, rng, image=(13, 21), channels=(33, 35), taps=3, **how):
        self.how = {"paddings": [1, 1], "dilations": [1, 1], "groups": 1} | how
        (inputs, outputs), (paddings, dilations, groups) = channels, self.how.values()
        self.x = rng.integers(-4, 5, (3, inputs, *image)).astype("float32")
        self.w = rng.integers(-4, 5, (outputs, inputs // groups, taps, taps)).astype("float32")
        self.plain = Convolution([1, 1], paddings, paddings, dilations, groups)
        self.dy = rng.integers(-4, 5, self.plain.forward(self.x, self.w).shape).astype("float32")

    def expected(self):
        with np.errstate(invalid="ignore"):
            return [
                self.plain.backward_data(self.w, self.dy, self.x.shape),
                self.plain.backward_filter(self.x, self.dy, self.w.shape),
            ]

    def gradients(self, b, x, w, dy):
        """The images come with their channels last."""
        x, dy = (b.transpose(image, [0, 3, 1, 2]) for image in (x, dy))
        return [
            b.conv(w, dy, conv_type="backward_data", output_shape=x.shape(), **self.how),
            b.conv(x, dy, conv_type="backward_filter", output_shape=w.shape(), **self.how),
        ]

    def arrays(self):
        return np.moveaxis(self.x, 1, 3), self.w, np.moveaxis(self.dy, 1, 3)

    def check(self, executable):
        for got, want in zip(executable(*self.arrays()), self.expected(), strict=True):
            assert_same(got, want, signed_zeros=False)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("changes", "left"),
    [
        ({"paddings": [0, 2], "image": (16, 18)}, []),
        ({"channels": (16, 48)}, ["conv2d_filter_grad"]),
        ({"taps": 4, "paddings": [3, 1]}, ["conv2d_filter_grad"]),
        ({"dilations": [2, 1]}, ["conv2d_filter_grad"]),
        ({"paddings": [3, 1]}, ["conv2d_input_grad"]),
        ({"channels": (48, 72), "groups": 3}, ["conv2d_filter_grad"]),
        ({"channels": (64, 64), "groups": 64, "image": (50, 51)}, ["conv2d_filter_grad"]),
        ({"channels": (3, 8)}, ["conv2d_filter_grad", "conv2d_input_grad"]),
    ],
)
def test_each_form_gives_the_plain_sums(changes, left, rng):
    case = Case(rng, **changes)
    executable = compiled(case.gradients, *case.arrays())
    assert [op for op in kernel_ops(executable) if op.endswith("_grad")] == left
    case.check(executable)


def test_an_infinity_goes_where_it_does_in_the_plain_sums(rng):
    case = Case(rng)
    executable = compiled(case.gradients, *case.arrays())
    assert not any(op.endswith("_grad") for op in kernel_ops(executable))
    for array, place in (case.w, (1, 2, 0, 0)), (case.x, (1, 2, 0, 5)), (case.dy, (2, 4, 6, 7)):
        array[place] = np.inf
        case.check(executable)
        array[place] = 1
    case.check(executable)
