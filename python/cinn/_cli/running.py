"""`cinn run`, `cinn bench`, `cinn explain` and `cinn compile`."""

import argparse
import statistics
import time
from typing import NamedTuple

import numpy as np

from cinn import _core
from cinn._cli import outputs
from cinn._cli.feeds import feed_for
from cinn._cli.models import is_saved, open_model, results_of
from cinn._cli.progress import showing_progress
from cinn._typing import Array

_BENCH_SECONDS = 2
_FEWEST_RUNS = 5


class _Ready(NamedTuple):
    executable: _core.Executable
    feed: dict[str, Array]


def _ready(options: argparse.Namespace) -> _Ready:
    with showing_progress():
        model = open_model(options.model, options.target)
        feed = feed_for(model.inputs, options.files, options.shape)
        return _Ready(model.code_for(feed), feed)


def _printable(text: str) -> str:
    """A name from a file may hold characters that a terminal would obey."""
    return text if text.isprintable() else ascii(text)


def _heading(name: str, array: Array) -> str:
    return f"{_printable(name)}: {array.dtype}{list(array.shape)}"


def run(options: argparse.Namespace) -> None:
    if options.output:
        outputs.check_suffix(options.output)
    with showing_progress():
        model = open_model(options.model, options.target)
        feed = feed_for(model.inputs, options.files, options.shape)
        results = dict(zip(model.output_names, model.run(feed), strict=True))
    if options.output:
        outputs.save_results(results, options.output)
    for name, array in results.items():
        print(_heading(name, array))
        if not options.output:
            print(np.array2string(array, threshold=64, edgeitems=2, max_line_width=100))


def bench(options: argparse.Namespace) -> None:
    start = time.perf_counter()
    ready = _ready(options)
    results_of(*ready)
    first = time.perf_counter() - start
    deadline = time.perf_counter() + (0 if options.runs else _BENCH_SECONDS)
    times: list[float] = []
    while len(times) < (options.runs or _FEWEST_RUNS) or time.perf_counter() < deadline:
        start = time.perf_counter()
        results_of(*ready)
        times.append(time.perf_counter() - start)
    for name, array in ready.feed.items():
        print(_heading(name, array))
    figures = first, statistics.median(times), min(times), max(times)
    wait, median, least, most = map(_core.seconds_text, figures)
    print(f"first result: {wait}, with loading and compiling")
    print(f"median:       {median} over {len(times)} runs, from {least} to {most}")


def compile_to_file(options: argparse.Namespace) -> None:
    output = options.output
    outputs.check_is_replaceable(output, "compiled model", is_saved)
    with showing_progress():
        model = open_model(options.model, options.target)
        executable = model.code_for_any or model.code_for_shapes(
            feed_for(model.inputs, options.files, options.shape)
        )
        _core.with_output_names(executable, model.output_names).save(output)
    for name, dtype, shape in _core.interface_of(executable)[0]:
        print(_printable(f"{name}: {dtype}[{', '.join(map(str, shape))}]"))
    print(f"wrote {output}: {_core.bytes_text(output.stat().st_size)}")


def explain(options: argparse.Namespace) -> None:
    if options.output:
        outputs.check_is_replaceable(options.output, "HTML page", outputs.is_page)
    if options.profile or options.files or options.shape:
        ready = _ready(options)
        executable = ready.executable
    else:
        with showing_progress():
            model = open_model(options.model, options.target)
            executable = model.code_for_any or model.code_for(feed_for(model.inputs, (), ()))
    report = executable.profile(ready.feed) if options.profile else executable.explain()
    if options.output:
        report.save(options.output)
    else:
        print(report)
