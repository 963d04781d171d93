"""A model's inputs, from files and from `--shape`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from cinn._cli.models import Input
from cinn._errors import CinnValueError
from cinn._trace.dtypes import is_float
from cinn._typing import Array

SHAPE = re.compile(r"(?s)(.+)=\s*(\d+(?:\s*[xX×,]\s*\d+)*)?\s*")  # noqa: RUF001


def feed_for(
    inputs: Mapping[str, Input], files: Sequence[str], shapes: Sequence[str]
) -> dict[str, Array]:
    random = np.random.default_rng(0)
    feed: dict[str, Array] = {}

    def check_is_open(name: str) -> None:
        if name not in inputs:
            raise CinnValueError(f"the model has no input {name!r}: it takes {list(inputs)}")
        if name in feed:
            raise CinnValueError(f"the input {name!r} is given twice")

    unnamed = []
    for name, array in (pair for file in files for pair in _arrays_in(file, inputs)):
        if name is None:
            unnamed.append(array)
        else:
            check_is_open(name)
            feed[name] = array
    for name, shape in map(_parsed_shape, shapes):
        check_is_open(name)
        feed[name] = _random_array(inputs[name], shape, random)
    open_names = [name for name in inputs if name not in feed]
    if len(unnamed) > len(open_names):
        raise CinnValueError(f"there are more files than inputs: the model takes {list(inputs)}")
    feed.update(zip(open_names, unnamed, strict=False))

    sizes = {
        symbol: size
        for name, array in feed.items()
        for symbol, size in zip(inputs[name].shape or (), array.shape, strict=False)
        if isinstance(symbol, str)
    }
    for name in open_names[len(unnamed) :]:
        feed[name] = _random_array(inputs[name], _implied_shape(name, inputs[name], sizes), random)
    return {name: _narrowed(feed[name], declared) for name, declared in inputs.items()}


def _narrowed(array: Array, declared: Input) -> Array:
    """NumPy's files cannot hold bfloat16, so float32 stands for it."""
    is_bfloat16 = declared.dtype is not None and declared.dtype.name == "bfloat16"
    return array.astype(declared.dtype) if is_bfloat16 and array.dtype == np.float32 else array


def paths_in(argument: str) -> list[Path]:
    """Each file that the argument may mean, since both names and paths can hold a `=`."""
    return [Path(argument[match.end() :]) for match in re.finditer("^|=", argument)]


def _arrays_in(argument: str, inputs: Mapping[str, Input]) -> Iterator[tuple[str | None, Array]]:
    """Each with the name of its input, if that is known."""
    named = [name for name in inputs if argument.startswith(f"{name}=")]
    name = max(named, key=len, default=None)
    if name is None and "=" in argument and not Path(argument).exists():
        name = argument.partition("=")[0]
    path = Path(argument if name is None else argument[len(name) + 1 :])
    with path.open("rb") as file:
        try:
            content = np.load(file)
            arrays = {path.stem: content} if isinstance(content, np.ndarray) else dict(content)
            if not all(isinstance(array, np.ndarray) for array in arrays.values()):
                raise ValueError("it holds other files")
        # Damage shows as an error of zipfile, zlib or the tokenizer, among others.
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise CinnValueError(f"{path} is no .npy or .npz file of numbers: {cause}") from None
    if name is not None and len(arrays) != 1:
        raise CinnValueError(f"expected one array for {name!r}, got {list(arrays)} in {path}")
    for key, array in arrays.items():
        is_positional = key not in inputs and (content is array or re.fullmatch(r"arr_\d+", key))
        yield name or (None if is_positional else key), array


def _parsed_shape(argument: str) -> tuple[str, list[int]]:
    if not (match := SHAPE.fullmatch(argument)):
        raise CinnValueError(f"--shape: expected NAME=SIZES, as in x=1x128, got {argument!r}")
    return match[1], list(map(int, re.findall(r"\d+", match[2] or "")))


def _implied_shape(name: str, declared: Input, sizes: Mapping[str, int]) -> list[int]:
    """Free lengths are those that other inputs have under the same names."""
    lengths = [sizes.get(n) if isinstance(n, str) else n for n in declared.shape or ()]
    if declared.shape is None or None in lengths:
        example = "x".join(str(1 if n is None else n) for n in lengths) or "1x128"
        raise CinnValueError(
            f"the input {name!r} has the shape {declared.shape or 'of no known rank'}: "
            f"give a file for it, or its sizes, as in --shape {name}={example}"
        )
    return [n for n in lengths if n is not None]


def _random_array(declared: Input, shape: Sequence[int], random: np.random.Generator) -> Array:
    """Integers are 0 or 1, which are valid as masks and as indices."""
    dtype = declared.dtype or np.dtype(np.float32)
    try:
        if is_float(dtype):
            return np.asarray(random.standard_normal(shape, np.float32)).astype(dtype)
        return np.asarray(random.integers(0, 2, shape, np.uint8)).astype(dtype)
    except ValueError as error:
        raise CinnValueError(f"cannot make an array of shape {shape}: {error}") from None
