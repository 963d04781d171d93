"""The command line of a benchmark that has named cases and several engines."""

import argparse
import re
from collections.abc import Collection
from pathlib import Path


def parse(
    suite: str, about: str | None, cases: Collection[str], engines: Collection[str], seconds: float
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(f"python -m benchmarks.{suite}", description=about)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="of names")
    parser.add_argument("--engines", nargs="+", choices=engines, default=list(engines))
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument(
        "--seconds", type=float, default=seconds, help=f"of a turn (default: {seconds})"
    )
    arguments = parser.parse_args()
    if not any(map(arguments.only.search, cases)):
        parser.error(f"no case matches {arguments.only.pattern!r}")
    return arguments
