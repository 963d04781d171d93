"""The gradients of NumPy's and SciPy's functions that run as library steps."""

from cinn._transforms.rules import fourier as fourier
from cinn._transforms.rules import linear_algebra as linear_algebra
from cinn._transforms.rules import special as special
from cinn._transforms.rules.table import RULES, Results

__all__ = ["RULES", "Results"]
