"""The jitted examples give NumPy's answers at small, odd sizes."""

import pytest

from benchmarks.examples.engines import EXAMPLES, load
from examples.race import race

SIZES = {
    "black_scholes": [1001],
    "k_means": [501, 5, 3],
    "heat": [37],
    "n_body": [45],
    "gpt2": [9, 24, 2],
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_agrees_with_numpy(example, capsys):
    module = load(example)
    race(getattr(module, example), *module.inputs(*SIZES[example]))
    assert f"{example} agrees with NumPy" in capsys.readouterr().out
