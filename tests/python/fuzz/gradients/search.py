"""Checks a batch of seeds, and shrinks the programs that fail."""

import torch

from fuzz import python_shrinking
from fuzz.gradients.builder_case import BuilderCase
from fuzz.gradients.numpy_case import NumpyCase
from fuzz.shrinking import failure_of

MOST_UNSETTLED = 0.02  # This is a share of the programs.


def drawn(seed):
    return (BuilderCase if seed % 2 else NumpyCase).drawn(seed)


def _report(seed, failure):
    if failure.startswith("Unsettled"):
        return f"{failure.splitlines()[0]} (seed {seed})"
    return "seed {}:\n{}\n{}".format(seed, *python_shrinking.shrunk(drawn(seed), failure, 20))


def reports_among(seeds):
    torch.set_num_threads(1)
    # PyTorch imports much in its first backward pass, which a forked process has no time for.
    assert drawn(0).runs_plain() and drawn(1).runs_plain()
    if failure_of(lambda: [drawn(seed).check() for seed in seeds]) is None:
        return []
    found = ((seed, python_shrinking.outcome(drawn(seed))) for seed in seeds)
    return [_report(seed, failure) for seed, failure in found if failure]
