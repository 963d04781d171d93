"""The table of rules, by the paths of their functions.

A rule takes a `Results`, and then the arguments of the call. It yields each array among them with a
function that gives its gradient, which is called only if that is wanted.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from cinn._jit.calls.routing import call_numpy
from cinn._library.allowed import function_at

Terms: TypeAlias = Iterator[tuple[Any, Callable[[], Any]]]
Rule: TypeAlias = Callable[..., Terms]

RULES: dict[str, Rule] = {}


class Results(NamedTuple):
    values: list[Any]
    gradients: list[Any]  # None for a result that the loss does not depend on.


def rule_of(*paths: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(paths, rule))
        return rule

    return register


def call(path: str, *args: Any, **kwargs: Any) -> Any:
    """By its path, so that SciPy need not be imported before."""
    return call_numpy(function_at(path), *args, **kwargs)
