"""The random programs with regions, each as the body of a `map` whose examples differ."""

import dataclasses
import itertools
import random

from fuzz.regions import INPUTS, RegionCase, Writer


def mapped_case(seed):
    rng = random.Random(seed)
    writer = Writer(rng, INPUTS, [("e", "N")] * rng.randrange(2), itertools.count(), 0, False)
    for name in rng.sample(list(INPUTS), rng.randint(1, 3)):
        own = f"small(b.multiply({name}, b.add(b.pick(u, [e]), b.cast(b.value_of(e), T))))"
        writer.let(writer.values.pop(name), own)
    writer.statements(rng.randint(1, 4))
    last = list(writer.values.items())[-3:]
    results = ", ".join(f"total({name})" if kind == "ragged" else name for name, kind in last)
    lines = [
        "def example(e):",
        *(f"    {line}" for line in [*writer.lines, f"return [{results}]"]),
        "return b.map(N, example)",
    ]
    source = f"def f(N, M, {', '.join(INPUTS)}):\n" + "".join(f"    {x}\n" for x in lines)
    return dataclasses.replace(RegionCase.drawn(seed, may_be_large=False), source=source)
