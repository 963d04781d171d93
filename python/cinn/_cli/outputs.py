"""The file that `-o` names: what it may replace, and how results are written to it."""

import argparse
import itertools
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cinn._cli.feeds import paths_in
from cinn._cli.models import files_of
from cinn._errors import CinnValueError
from cinn._typing import Array


def check_is_not_read(options: argparse.Namespace) -> None:
    output = options.output
    if not output.is_file():
        return
    inputs = [path for argument in options.files for path in paths_in(argument)]
    for path in itertools.chain(inputs, files_of(options.model)):
        if path.exists() and path.samefile(output):
            raise CinnValueError(
                f"-o {output} would overwrite {path}, which this command reads: name another file"
            )


def check_is_replaceable(output: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    if output.is_file() and output.stat().st_size and not is_of_kind(output):
        raise CinnValueError(f"{output} exists and is no {kind}: name another file")


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in (".html", ".htm") or file.read(9) == b"<!DOCTYPE"


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in ("", ".npy", ".npz"):
        raise CinnValueError(f"-o {path}: results are saved as .npz or .npy, not {path.suffix}")


def save_results(results: dict[str, Array], path: Path) -> None:
    results = {
        k: y.astype("float32") if y.dtype.name == "bfloat16" else y for k, y in results.items()
    }
    if path.suffix.lower() == ".npy":
        if len(results) != 1:
            raise CinnValueError(f"a .npy file holds one array: save {list(results)} as .npz")
        with path.open("wb") as file:
            np.save(file, next(iter(results.values())))
        return
    # np.savez would take an output that is named "file" for its own parameter.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
