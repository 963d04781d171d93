"""Random programs with loops, branches, writes and outside state do what plain Python does.

`python -m fuzz --jit` runs many more, and shrinks those that fail.
"""

from fuzz.python_case import MOST_REFUSED, PythonCase, Refusal

COUNT = 80


def test_random_programs_agree_and_few_are_refused():
    refusals = []
    for case in map(PythonCase.drawn, range(COUNT)):
        try:
            case.check()
        except Refusal as refusal:
            refusals.append(f"seed {case.seed}: {refusal}")
        except Exception as error:
            raise AssertionError(f"{case}\n{error}") from error
    assert len(refusals) <= MOST_REFUSED * COUNT, "\n".join(refusals)
