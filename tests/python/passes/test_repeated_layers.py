"""Long programs whose layers are alike, and so share estimates, code and the values of sizes."""

import numpy as np

import cinn
from support.compare import assert_close, assert_same


def test_layers_that_differ_only_in_a_factor_share_their_code(rng):
    def layers(x):
        for factor in 0.123, 0.345, 0.567, 0.789:
            x = np.sort(x * (abs(x).max() * factor))
        return x

    x, jitted = rng.standard_normal((40, 40), "float32"), cinn.jit(layers)
    assert_same(jitted(x), layers(x))
    sources = [kernel.source for kernel in jitted.compile(x).kernels if kernel.source]
    assert len(sources) == 4 and len(set(sources)) == 1


def test_layers_that_differ_only_in_an_attribute_are_fused_apart(rng):
    def layer(x, w, shift):
        return np.roll(x, shift, 0) @ w

    def counted(*shifts):
        def layers(x, w):
            for shift in shifts:
                x = layer(np.sort(x), w, shift)
            return x

        jitted = cinn.jit(layers)
        assert_close(jitted(x, w), layers(x, w))
        return len(jitted.compile(x, w).kernels)

    x, w = rng.standard_normal((2, 24, 24))
    assert counted(0, 1, 0, 1) == 2 * (counted(0) + counted(1))


def test_a_long_plan_follows_sizes_that_change_as_it_runs(rng):
    def step(x):
        kept = np.sort(x[x % 7 != 1])
        return np.concatenate([kept[::3] + 5, kept[1::2]])

    def four_steps(x):
        return step(step(step(step(x))))

    def sieve(x):
        return four_steps(four_steps(four_steps(x)))

    jitted = cinn.jit(sieve, dynamic={"x": {0: "n"}})
    for count in 4000, 0, 333:
        x = rng.integers(0, 1000, count)
        assert_same(jitted(x), sieve(x))
    assert len(jitted.compile(x).kernels) > 50  # Most have several steps.


def test_like_layers_keep_their_own_weights_also_in_a_saved_file(rng, tmp_path):
    """The third layer has one matrix twice."""
    weights = rng.standard_normal((4, 2, 48, 48), "float32") / 7
    weights[2, 1] = weights[2, 0]
    b = cinn.frontend.NetBuilder()
    y = b.create_input("float32", ["n", 48], "x")
    want = x = rng.standard_normal((9, 48), "float32")
    for first, second in weights:
        y = b.tanh(b.matmul(b.relu(b.matmul(y, b.constant(first))), b.constant(second)))
        want = np.tanh(np.maximum(want.astype("float64") @ first, 0) @ second)
    executable = cinn.compile(b.build(), [y])
    executable.save(tmp_path / "layers.cinn")
    for code in executable, cinn.load(tmp_path / "layers.cinn"):
        assert_close(code(x)[0], want)
