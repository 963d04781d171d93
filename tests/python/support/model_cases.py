"""The lines of code in ../model_cases. A line is a case, in which "; " parts statements."""

import re
from pathlib import Path


def cases(name):
    lines = (Path(__file__).parents[1] / "model_cases" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def as_function(source, letters, **modules):
    """The function of those `letters` that the line uses, which returns its last expression."""
    used = set(re.findall(r"(?<![\w.'])([a-z])(?![\w'=])", source))
    names = [name for name in letters if name in used]
    *statements, result = source.split("; ")
    body = "".join(f"    {line}\n" for line in [*statements, f"return {result}"])
    namespace = dict(modules)
    exec(f"def case({', '.join(names)}):\n{body}", namespace)
    return namespace["case"], names
