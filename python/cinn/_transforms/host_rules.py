"""Applies the rules in Python that host steps have for their gradients."""

import inspect

from cinn._core import Backward
from cinn._library.steps import FAMILY, Slot, Step, mapped
from cinn._trace import Kind, TracedArray
from cinn._trace.dtypes import is_complex
from cinn._trace.primitives import reshaped
from cinn._trace.refusals import active_recording
from cinn._transforms.rules import RULES, Results


def _summed_to(gradient: TracedArray, x: TracedArray) -> TracedArray:
    """Undoes the broadcast of `x`."""
    shape = (1,) * (gradient.ndim - x.ndim) + x.dims
    axes = tuple(d for d, n in enumerate(shape) if n == 1 and gradient.dims[d] != 1)
    return (
        reshaped(gradient.sum(axes, keepdims=True), x.dims) if axes or shape != x.dims else gradient
    )


def apply_host_rule(step: Backward) -> bool:
    """Whether there is a rule for the step, with those of its options."""
    name, (operand_count, result_count) = step.function(), step.counts()
    operands = [TracedArray(step.operand(i)) for i in range(operand_count)]
    rule, args, kwargs = active_recording().host_rules.get(name), operands, {}
    if name.startswith(FAMILY):
        call = Step.named(name)
        rule = RULES.get(call.path)
        if "fft" not in call.path and any(is_complex(x.dtype) for x in operands):
            return False

        def fill(x: object) -> object:
            if type(x) is not Slot:
                return x
            operands[x.position].kind = Kind.NUMBER if x.form == "number" else Kind.ARRAY
            return operands[x.position]

        args, kwargs = mapped(fill, call.args), {k: mapped(fill, x) for k, x in call.kwargs.items()}
    if rule is None:
        return False
    try:
        inspect.signature(rule).bind(None, *args, **kwargs)
    except TypeError:
        return False
    results = Results(
        [TracedArray(step.result(i)) for i in range(result_count)],
        [TracedArray(step.gradient(i)) if step.has(i) else None for i in range(result_count)],
    )
    terms = {id(x): term for x, term in rule(results, *args, **kwargs)}
    wanted = [i for i in range(operand_count) if step.wants(i)]
    if any(id(operands[i]) not in terms for i in wanted):
        return False
    for i in wanted:
        step.add(i, _summed_to(terms[id(operands[i])](), operands[i]).variable)
    return True
