"""Runs the suite: `PYTHONPATH=tests/python python -m torch_suite --help`."""

import argparse
import gc
import json
import logging
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from torch_suite.cases import entries
from torch_suite.checking import FIRST, SETTINGS, check

SECONDS_FOR_A_UNIT = 3600


def parse_options():
    parser = argparse.ArgumentParser(prog="torch_suite", description=__doc__)
    add = parser.add_argument
    add("--only", default="", help="a pattern for the names to run, such as 'roll float16-fixed'")
    add("--samples", type=int, default=0, help="run a seeded choice of so many in each setting")
    add("--units", type=int, default=0, help="run a seeded choice of so many entries and settings")
    add("--shard", default="0/1", help="run this share of the entries")
    add("--log", type=Path, help="keep the outcomes here, and skip what has passed")
    return parser.parse_args()


def units_for(options):
    """From a name to an entry and a setting."""
    shard, shards = map(int, options.shard.split("/"))
    own = entries()[shard::shards]
    units = {f"{entry.name} {setting}": (entry, setting) for setting in SETTINGS for entry in own}
    names = [name for name in units if re.search(options.only, name)]
    chosen = random.Random(0).sample(names, options.units) if options.units else names
    return {name: units[name] for name in chosen}


def read(log, start=0):
    """A unit's last line counts. Its first one says that it crashed."""
    return {line["name"]: line for line in map(json.loads, log.read_text()[start:].splitlines())}


def work(units, samples, log):
    def note(name, **outcome):
        with log.open("a") as file:
            line = {"name": name, "samples": samples, "counts": {}, **outcome}
            print(json.dumps(line), file=file)

    for name, (entry, setting) in units.items():
        note(name, faults=["the process crashed or hung"])
        signal.alarm(SECONDS_FOR_A_UNIT)
        start = time.process_time()
        try:
            outcome = check(entry, setting, samples)
        except Exception:
            outcome = {"faults": [traceback.format_exc()]}
        note(name, **outcome, seconds=round(time.process_time() - start, 2))


def finish(units, samples, log):
    """A child does the work, so that the suite goes on after a crash."""
    passed = {
        name
        for name, line in read(log).items()
        if not line["faults"] and line["samples"] in (0, samples)
    }
    start = log.stat().st_size
    while names := units.keys() - passed - read(log, start).keys():
        if (child := os.fork()) == 0:
            try:
                work({k: v for k, v in units.items() if k in names}, samples, log)
            finally:
                os._exit(0)
        os.waitpid(child, 0)


def who_runs(outcome):
    if not outcome.get("compiles"):
        return "run in PyTorch"
    return "compile in part" if outcome["left"] else "compile"


def main():
    options = parse_options()
    units = units_for(options)
    logging.disable()  # Fake tensors log each error that they raise.
    gc.freeze()  # The collector would walk all of PyTorch time and again.
    with tempfile.TemporaryDirectory() as folder:
        log = options.log or Path(folder, "log")
        log.touch()
        finish(units, options.samples, log)
        outcomes = {name: outcome for name, outcome in read(log).items() if name in units}
    faults = [f"{name}: {text}" for name, each in outcomes.items() for text in each["faults"]]
    print(*faults, sep="\n")
    counts = sum((Counter(outcome["counts"]) for outcome in outcomes.values()), Counter())
    print("Samples:", ", ".join(f"{count} {what}" for what, count in sorted(counts.items())))
    shares = Counter(
        (entry.kind, who_runs(outcomes[name]))
        for name, (entry, setting) in units.items()
        if setting == FIRST and outcomes[name]["counts"]
    )
    for (kind, who), count in sorted(shares.items()):
        print(f"{count} {kind} {who}")
    return bool(faults)


sys.exit(main())
