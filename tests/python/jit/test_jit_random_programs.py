"""Random programs with loops, branches, writes and outside state do what plain Python does.

`python -m fuzz --jit` runs many more, and shrinks those that fail.
"""

import pytest

from fuzz.python_case import MOST_REFUSED, PythonCase, Refusal

BATCH = 60


@pytest.mark.parametrize("first", [0, BATCH])
def test_random_programs_agree_and_few_are_refused(first):
    refusals = []
    for case in map(PythonCase.drawn, range(first, first + BATCH)):
        try:
            case.check()
        except Refusal as refusal:
            refusals.append(f"seed {case.seed}: {refusal}")
        except Exception as error:
            raise AssertionError(f"{case}\n{error}") from error
    assert len(refusals) <= MOST_REFUSED * BATCH, "\n".join(refusals)
