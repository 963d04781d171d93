"""Checks one entry in one setting."""

import functools
import random
import re
import warnings
from collections import Counter
from typing import NamedTuple
from unittest import mock

import torch
from torch._dynamo.backends.debugging import aot_eager

from cinn._torch import backend, part
from torch_suite.cases import SEED
from torch_suite.comparing import differences
from torch_suite.running import is_alias, is_plain, permuted, run, through, through_dynamo
from torch_suite.ties import StableOrders

CASES_IN_A_GRAPH = 16
NEIGHBOURS = 8


class Setting(NamedTuple):
    dtype: str
    variant: str = "fixed"  # Or "dynamic", "permuted" or "errors".
    backward: bool = False

    def __str__(self):
        return "-".join([self.dtype, self.variant, *["backward"] * self.backward])


FIRST = Setting("float32")
FLOATS, OTHERS = ("float32", "float16", "bfloat16"), ("int64", "uint8", "bool")
# A float's backward setting also checks the results of the forward pass.
SETTINGS = [
    FIRST,
    Setting("float32", "errors"),
    Setting("float32", "permuted", backward=True),
    *(Setting(t, v, t in FLOATS) for t in FLOATS + OTHERS for v in ("fixed", "dynamic")),
    Setting("int32"),
    Setting("int8"),
]


def _cases(entry, setting, count):
    dtype = getattr(torch, setting.dtype)
    torch.manual_seed(SEED)
    random.seed(SEED)
    if setting.variant == "errors":
        return entry.errors()
    if not entry.takes(dtype, backward=False):
        return []
    cases = entry.samples(dtype, setting.backward and entry.takes(dtype, backward=True))
    if setting.variant == "permuted":
        cases = [c._replace(tensors=list(map(permuted, c.tensors))) for c in cases]
        cases = [c for c in cases if not all(map(_is_contiguous, c.tensors))]
    if count and len(cases) > count:
        cases = random.Random(f"{entry.name} {setting}").sample(cases, count)
    return cases


def _is_contiguous(x):
    return x.layout != torch.strided or x.is_contiguous()


def _reading_its_views(case, eager):
    """PyTorch makes a result that is a view, so a copy of it has to test cinn's reading."""
    views = [i for i, y in enumerate(eager.results) if is_alias(y, eager.inputs)]

    def with_copies(*tensors):
        results = case.function(*tensors)
        return results + [results[i].clone() for i in views]

    return case._replace(function=with_copies) if views else case


def _in_float64(case):
    def wide(x):
        return x.detach().double().requires_grad_(x.requires_grad) if x.is_floating_point() else x

    return run([case._replace(tensors=list(map(wide, case.tensors)))])[0]


def _nudged(case):
    """Each 16-bit float has moved by about one of its last places."""

    def nudged(x):
        if x.dtype not in (torch.float16, torch.bfloat16):
            return x
        factors = 1 + torch.finfo(x.dtype).eps * torch.randn(x.shape)
        return (x.detach() * factors).to(x.dtype).requires_grad_(x.requires_grad)

    return case._replace(tensors=list(map(nudged, case.tensors)))


def _is_cancellation(case, got, found):
    """Where terms cancel, a gradient is all rounding noise, and eager mode may have hit 0 by luck.

    So cinn's error is held against the largest that eager mode makes on neighbouring inputs.
    """
    places = [re.fullmatch(r"gradients\[(\d+)\]", aspect) for aspect in found]
    if not all(places) or not all("values, such as" in text for text in found.values()):
        return False

    def errors(ours, case):
        exact = _in_float64(case).gradients
        return torch.stack([(ours.gradients[i] - exact[i]).abs().max() for i in numbers])

    numbers = [int(place[1]) for place in places]
    neighbours = [_nudged(case) for _ in range(NEIGHBOURS)]
    noise = torch.stack([errors(*run([near]), near) for near in neighbours]).amax(0)
    return bool((errors(got, case) <= 2 * noise).all())


def _with_stable_ties(case):
    with StableOrders():
        return run([case])[0]


class _Checker:
    def __init__(self, entry, setting):
        self.counts, self.faults = Counter(), []
        self._entry, self._dynamic = entry, setting.variant == "dynamic"

    def _differences(self, case, got, want):
        exact = functools.cache(lambda: _in_float64(case))
        return differences(got, want, exact, self._entry.has_values)

    def check(self, pairs, way=through):
        """Cases that differ in a shared graph are run again alone."""
        is_provisional = way is through and not pairs[0][1].error
        with warnings.catch_warnings():
            if is_provisional:  # Dynamo may break the graph into pieces that cinn does compile.
                warnings.filterwarnings("error", "cinn leaves a graph")
            runs = run([case for case, _ in pairs], way(backend, self._dynamic))
        for (case, want), got in zip(pairs, runs, strict=True):
            if not (found := self._differences(case, got, want)):
                self.counts["agreed"] += 1
            elif len(pairs) > 1:
                self.check([(case, want)])
            elif got.error and is_provisional:
                self.check(pairs, through_dynamo)
            elif not want.error and not self._differences(case, got, _with_stable_ties(case)):
                self.counts["agreed but for ties"] += 1
            elif _is_cancellation(case, got, found):
                self.counts["agreed but for cancellation"] += 1
            else:
                self._blame(case, want, got, found, way)

    def _blame(self, case, want, got, found, way):
        (theirs,) = run([case], way(aot_eager, self._dynamic))
        excused = self._differences(case, theirs, want)
        # Where tracing fails in PyTorch itself, nothing is known of the results.
        ours = {} if theirs.error and excused else {k: found[k] for k in found.keys() - excused}
        if want.error and got.error and theirs.error and type(got.error) is type(theirs.error):
            ours = {}
        self.counts["faults" if ours else "left out"] += 1
        self.faults += [f"{case.label}: {aspect}: {text}" for aspect, text in sorted(ours.items())]


def check(entry, setting, count):
    """What happened, as plain data. `count` limits the samples, unless it is 0."""
    checker = _Checker(entry, setting)
    watch = mock.patch.object(part, "compile_model", wraps=part.compile_model)
    with warnings.catch_warnings(record=True) as caught, watch as compiles:
        warnings.simplefilter("always")
        cases = [_reading_its_views(case, *run([case])) for case in _cases(entry, setting, count)]
        pairs = [(case, *run([case])) for case in cases]
        valid = []
        for case, want in pairs:
            if not all(map(is_plain, case.tensors)):  # Dynamo keeps these from any back end.
                checker.check([(case, want)], through_dynamo)
            elif want.error:
                checker.check([(case, want)])
            else:
                valid.append((case, want))
        for start in range(0, len(valid), CASES_IN_A_GRAPH):
            checker.check(valid[start : start + CASES_IN_A_GRAPH])
    left = (re.match("cinn leaves (.*)", str(warning.message)) for warning in caught)
    return {
        "counts": checker.counts,
        "faults": checker.faults,
        "compiles": compiles.call_count,
        "left": sorted({match[1] for match in left if match}),
    }
