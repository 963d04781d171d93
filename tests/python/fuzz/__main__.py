"""Checks a range of seeds on all cores, and prints each failure as a small program."""

import argparse
import collections
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cinn
from fuzz import python_shrinking
from fuzz.case import Case
from fuzz.independent import IndependentCase
from fuzz.python_case import MOST_REFUSED, PythonCase
from fuzz.regions import RegionCase
from fuzz.shrinking import check, failure_of, shrunk
from support.programs import op_names

BATCH = 20


def region_case(seed):
    return (IndependentCase if seed % 3 == 0 else RegionCase).drawn(seed)


def region_failures_among(seeds):
    def check_guarded(seed):
        cinn._core.guard_buffers("after" if seed % 2 else "before")
        region_case(seed).check()

    if failure_of(lambda: list(map(check_guarded, seeds))) is None:
        return []
    found = ((seed, failure_of(partial(check_guarded, seed))) for seed in seeds)
    reports = [f"seed {seed}:\n{region_case(seed)}\n{text}" for seed, text in found if text]
    return reports or [f"seeds {seeds} failed together, and none fails alone"]


def failures_among(seeds):
    """A process for each seed would be slow, so the seeds of a batch share one until one fails."""
    together = failure_of(lambda: [check(Case.drawn(seed)) for seed in seeds])
    if together is None:
        return []
    found = [(seed, *shrunk(Case.drawn(seed))) for seed in seeds]
    reports = [f"seed {seed}:\n{case}\n{failure}" for seed, case, failure in found if failure]
    return reports or [f"seeds {seeds} failed together, and none fails alone:\n{together}"]


def python_report(seed):
    """None if the program passes. A refusal is not shrunk."""
    case = PythonCase.drawn(seed)
    if (failure := python_shrinking.outcome(case)) is None:
        return None
    if failure.startswith("Refusal"):
        return f"{failure.splitlines()[0]} (seed {seed})"
    return "seed {}:\n{}\n{}".format(seed, *python_shrinking.shrunk(case, failure))


def python_reports_among(seeds):
    return list(filter(None, map(python_report, seeds)))


def run(search, seeds, jobs, excuse=None, most_excused=0):
    """A report that starts with the word `excuse` is no failure, unless too large a share do."""
    batches = [seeds[i : i + BATCH] for i in range(0, len(seeds), BATCH)]
    failed = excused = 0
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        for batch, reports in zip(batches, pool.map(search, batches), strict=True):
            for report in reports:
                print(report, flush=True)
                is_excused = bool(excuse) and report.startswith(excuse)
                excused, failed = excused + is_excused, failed + (not is_excused)
            if (done := batch.stop - seeds.start) % 1000 == 0 or batch is batches[-1]:
                others = f", {excused} ended in {excuse}" if excuse else ""
                print(f"{done} programs, {failed} failed{others}", flush=True)
    return int(failed > 0 or excused > most_excused * len(seeds))


def write_corpus(folder, seeds):
    """Texts and saved files to mutate. It also counts the ops and dtypes, to show what is drawn."""
    folder.mkdir(parents=True, exist_ok=True)
    ops = collections.Counter()
    for seed in seeds:
        program, outputs = Case.drawn(seed).program()
        ops.update(op_names(program))
        if len(str(program)) < 20_000 and "call_packed" not in op_names(program):
            (folder / f"{seed}.txt").write_text(str(program))
            cinn.compile(program, outputs).save(folder / f"{seed}.cinn")
    print(f"{len(seeds)} programs have {ops.total()} ops of {len(ops)} kinds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--jobs", type=int, help="by default, one for each core")
    parser.add_argument("--corpus", type=Path, help="only write the programs to this folder")
    parser.add_argument("--regions", action="store_true", help="draw loops, branches and writes")
    parser.add_argument("--jit", action="store_true", help="draw Python functions for cinn.jit")
    parser.add_argument("--gradients", action="store_true", help="compare gradients with PyTorch's")
    options = parser.parse_args()
    os.environ["CINN_CACHE_DIR"] = ""
    seeds = range(options.first, options.first + options.count)
    if options.corpus:
        return write_corpus(options.corpus, seeds)
    cinn.jit(abs)  # This imports the tracer once, for all the processes.
    if options.jit:
        return run(python_reports_among, seeds, options.jobs, "Refusal", MOST_REFUSED)
    if options.gradients:
        from fuzz.gradients import search  # Only this search needs PyTorch.

        return run(search.reports_among, seeds, options.jobs, "Unsettled", search.MOST_UNSETTLED)
    return run(region_failures_among if options.regions else failures_among, seeds, options.jobs)


sys.exit(main())
