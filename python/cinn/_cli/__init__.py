"""The command `cinn`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cinn import _core
from cinn._cli import machine, outputs, running
from cinn._cli.feeds import SHAPE
from cinn._errors import Error, without_place


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, got {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument(
        "model",
        help="an ONNX file, the prefix that paddle.jit.save was given, or a compiled model",
    )
    model.add_argument(
        "files",
        nargs="*",
        metavar="INPUT",
        help="NAME=FILE.npy; FILE.npy, for the input of that name or else the next; or FILE.npz",
    )
    model.add_argument(
        "--shape",
        action="append",
        default=[],
        metavar="NAME=1x128 ...",
        help="gives those inputs random values; one of a fixed shape gets them unasked",
    )
    model.add_argument("--target", choices=["cpu", "cuda"], help="by default, the CPU")
    model.add_argument("--threads", type=_positive, help="by default, one for each core")

    parser = argparse.ArgumentParser(prog="cinn", description="A fusing tensor compiler.")
    parser.add_argument("--version", action="version", version=f"cinn {_core.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", parents=[model], help="run a model once")
    run.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="save the results, as .npz or .npy"
    )
    run.set_defaults(act=running.run)

    bench = commands.add_parser("bench", parents=[model], help="time a model")
    bench.add_argument("--runs", type=_positive, help="by default, as many as fit in two seconds")
    bench.set_defaults(act=running.bench)

    explain = commands.add_parser("explain", parents=[model], help="show a model's kernels")
    explain.add_argument("--profile", action="store_true", help="also time each kernel")
    explain.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="save the report as an HTML page"
    )
    explain.set_defaults(act=running.explain)

    compiling = commands.add_parser("compile", parents=[model], help="save a compiled model")
    compiling.add_argument(
        "-o", "--output", type=Path, metavar="FILE", required=True, help="as in m.cinn"
    )
    compiling.set_defaults(act=running.compile_to_file)

    info = commands.add_parser("info", help="show the CPU's features, the GPUs and the cache")
    info.set_defaults(act=machine.info)

    cache = commands.add_parser("cache", help="manage the cache of compiled code")
    actions = cache.add_subparsers(required=True, metavar="ACTION")
    actions.add_parser("clear", help="empty it").set_defaults(act=machine.clear_cache)
    return parser


def _with_one_shape_each(arguments: Sequence[str]) -> list[str]:
    """Repeats `--shape` for each shape that follows it. With `nargs` it would take files too."""
    words: list[str] = []
    follows_shape = False
    for word in arguments:
        is_further = follows_shape and SHAPE.fullmatch(word) is not None
        follows_shape = is_further or words[-1:] == ["--shape"] or word.startswith("--shape=")
        words.append(f"--shape={word}" if is_further else word)
    return words


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(
        _with_one_shape_each(sys.argv[1:] if arguments is None else arguments)
    )
    # argparse takes no more positional arguments once an option has come between them.
    if rest and ("files" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        options.files += rest
    try:
        if getattr(options, "threads", None):
            _core.set_num_threads(options.threads)
        if getattr(options, "output", None):
            outputs.check_is_not_read(options)
        options.act(options)
        sys.stdout.flush()
    except BrokenPipeError:  # As when `head` has read enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Error, OSError, MemoryError) as error:
        print(f"cinn: error: {without_place(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
