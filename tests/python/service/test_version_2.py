"""Files of format version 2 load, and hold only core ops and layers.

tests/python/stored/version_2.cinn is `with_regions`, so the meaning of that must not change.
"""

import struct

import numpy as np
import pytest

import cinn
from support import stored
from support.compare import assert_same
from support.eager_builder import EagerBuilder
from support.programs import compiled

OPS = {
    name: attributes
    for name, *attributes in map(
        str.split, (stored.FOLDER / "version_2_ops.txt").read_text().splitlines()
    )
}


def with_regions(b, x, limit):
    def grow(values):
        return b.concat([values, b.add(values, values)])

    def add_last(i, y):
        return b.update(y, [i], b.add(b.pick(y, [i]), b.pick(y, [i - 1])))

    places = b.pick(b.nonzero(x), [0])
    sums = b.for_loop(1, b.size_of(b.pick(x, [0])), add_last, x)
    grown = b.while_loop(lambda v: b.less_than(b.reduce_sum(v, [0]), limit), grow, x)
    chosen = b.cond(b.less_than(b.pick(x, [0]), limit), lambda: places, lambda: b.gather(x, places))
    return [sums, grown, chosen, b.map(3, lambda i: b.pick(x, [2 - i]))]


@pytest.mark.parametrize("limit", [1, 100])
def test_a_file_with_regions(limit):
    arguments = np.array([3, 0, 2, 5, 0]), np.array(limit)
    results = cinn.load(stored.FOLDER / "version_2.cinn")(*arguments)
    for pair in zip(results, with_regions(EagerBuilder(), *arguments), strict=True):
        assert_same(*pair)


def test_the_ops_and_attributes_still_exist():
    core, layers, _ = cinn._core.op_tables()
    for name, attributes in OPS.items():
        assert set((core | layers)[name]["defaults"]) >= set(attributes)


@pytest.mark.parametrize("passes", [(), ["OpFusionPass"]])
def test_a_file_holds_no_spelling(passes, tmp_path):
    def function(b, x, index):
        return b.reduce_sum(b.remainder(b.gather(b.mul(x, x), index), x))

    x, index = np.float32([[1, 2], [3, 5]]), np.array([1, 0])
    compiled(function, x, index, passes=passes).save(tmp_path / "f.cinn")
    content = (tmp_path / "f.cinn").read_bytes()
    for word in ("gather", "mul", "remainder", "at_least_1d", "custom_call"):
        assert struct.pack("<q", len(word)) + word.encode() not in content
    assert cinn.load(tmp_path / "f.cinn")(x, index)[0].tolist() == [((x @ x)[index] % x).sum()]
