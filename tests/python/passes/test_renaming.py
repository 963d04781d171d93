"""A reshape beside a routine takes over its operand's buffer."""

import numpy as np
import pytest

from support.compare import assert_same
from support.programs import compiled

pytestmark = pytest.mark.usefixtures("target")

INDEX = np.array([7, 0, 7, 22])


def scattered(b, x, updates, index):
    return b.reshape(b.scatter_add(b.reshape(x, [-1]), updates, index), [-1, 3])


def expected(x, updates):
    flat = x.flatten()
    np.add.at(flat, INDEX, updates)
    return flat.reshape(-1, 3)


@pytest.mark.parametrize("rows", [4, "n"])
def test_a_scatter_between_reshapes_needs_no_temporary(rows, rng):
    x, updates = rng.standard_normal((4, 6)), rng.standard_normal(4)
    before = x.copy()
    executable = compiled(scattered, x, updates, INDEX, shapes=[[rows, 6], [4], [4]])
    assert_same(executable(x, updates, INDEX)[0], expected(before, updates))
    assert_same(x, before)
    assert sum("renames" in kernel.schedule for kernel in executable.kernels) == 2


def test_a_value_that_is_read_later_keeps_its_elements(rng):
    def function(b, x, updates, index):
        y = b.sort(x, axis=1)
        return [scattered(b, y, updates, index), y]

    x, updates = rng.standard_normal((4, 6)), rng.standard_normal(4)
    changed, kept = compiled(function, x, updates, INDEX)(x, updates, INDEX)
    assert_same(changed, expected(np.sort(x), updates))
    assert_same(kept, np.sort(x))
