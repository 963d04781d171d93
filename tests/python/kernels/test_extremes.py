"""Programs that are wider or of higher rank than one kernel is made for."""

import numpy as np
import pytest

import cinn
from support.dtypes import sample
from support.programs import PIPELINES, check, check_close, compiled, expect_close, run

pytestmark = pytest.mark.usefixtures("target")


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("sections", [[66], [*range(1, 70), -1], [*[2] * 16, -1]])
def test_a_split_into_many_parts(sections, pipeline, rng):
    x = sample(rng, (2, 66 * 40, 3))
    check(lambda b, x: b.split(x, sections, 1), x, passes=PIPELINES[pipeline])


def test_many_heads_each_with_a_softmax(rng):
    def function(b, x):
        return b.concat([b.softmax(head) for head in b.split(x, [32], 2)], 2)

    check_close(function, sample(rng, (2, 8, 128)))


def test_many_results_that_only_broadcast_their_operands(rng):
    others = [sample(rng, (3,)) for _ in range(20)]
    check(lambda b, x, *ys: [b.subtract(x, y) for y in ys], sample(rng, (2, 2, 2, 1)), *others)


@pytest.mark.parametrize("op", ["reduce_sum", "softmax"])
def test_many_symbolic_axes(op, rng):
    def function(b, x):
        return getattr(b, op)(x, [0, 2, 4, 6])

    x = sample(rng, (2, 3, 1, 2, 5, 2, 9, 3))
    expect_close(compiled(function, x, shapes=[list("abcdefgh")]), function, x)


def test_an_op_too_large_for_a_kernel_asks_for_the_decomposer():
    def function(b, x):
        return b.sum([x] * 20_000)

    x = np.ones(3, np.float32)
    with pytest.raises(cinn.Error, match="Decomposer"):
        run(function, x, passes=["StitchFusionPass"])


def test_a_float64_sum_over_many_short_rows_does_not_drift():
    x, weight = np.full((100_000, 50), 0.3), np.ones(50)
    (total,) = run(lambda b, x, w: b.reduce_sum(b.multiply(x, w), []), x, weight)
    np.testing.assert_allclose(total, 5_000_000 * 0.3, rtol=10 * np.finfo(np.float64).eps)
