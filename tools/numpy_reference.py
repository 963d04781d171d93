"""Prints docs/numpy.md, from the tracer's table."""

from collections import defaultdict

from cinn._library import allowed
from cinn._trace.functions import special, ufuncs
from cinn._trace.table import TABLE, name_of

INTRODUCTION = """\
# What `cinn.jit` can trace

`tools/numpy_reference.py` writes this page. Each of these takes NumPy's arguments and gives its
dtypes and shapes, for bool, the integers, `float16`, `bfloat16`, `float32`, `float64` and
[complex numbers](numerics.md#complex-numbers). An argument that is not supported is
[refused](jit.md#what-is-refused), never ignored. Where NumPy raises for an argument or a value, so
does cinn, with a class that the same `except` catches.

`bfloat16` is a float throughout, also where NumPy's own code does not know it for one, as in
`nansum`, `median` and `linalg.norm`, and it becomes an integer as `float32` does.

All operators work, in place too. So does every function of the array API standard (2024.12),
through `x.__array_namespace__()`. That includes `linalg` and `fft`.

A *library step* calls NumPy's or SciPy's own code, on the host. It does not fuse."""

LIBRARY = """\
These, and the wrappers in `scipy.linalg.lapack` and `scipy.linalg.blas`. While it traces, cinn
calls the function on stand-ins to find the shapes and dtypes of its results. A later call that
gives others raises. `overwrite_a` and the like have no effect. An array for `out` or `output`, a
callable, and a routine that works in place are refused."""

# The module of the tracer, the heading, and what else to know.
FAMILIES = {
    "ufunc_calls": ("Calls of ufuncs", "With all their options, except `casting='same_value'`."),
    "reductions": (
        "Reductions",
        "`accumulate` is for `add`, `multiply`, `maximum`, `minimum` and the logical ufuncs.",
    ),
    "statistics": (
        "Statistics",
        "They work in float32 on 16-bit floats. `cov` takes no weights, and a "
        "variance no integer `dtype`.",
    ),
    "indexing": (
        "Indexing",
        "By integers, slices, `None`, `...`, arrays of integers and masks. "
        "Of equal indices the last wins. `at` is fastest for `add`, `subtract`, `multiply`, "
        "`maximum` and `minimum`. For other ufuncs it is a loop, as `reduceat` is.",
    ),
    "selecting": (
        "Sizes that depend on data",
        "`unique` always sorts. `histogram` takes a number of bins or their edges, and no name of "
        "an estimator. With weights, `bincount` gives floats unless its length is fixed at 0.",
    ),
    "views": (
        "Views",
        "They share writes with their array, as in NumPy. What depends on strides is refused: "
        "the orders 'A' and 'K', and `copy=False` unless any strides allow it or the array is "
        "known to be contiguous.",
    ),
    "joining": (
        "Joining and splitting",
        "`pad` has the modes constant, edge, reflect, symmetric and wrap, with even reflections.",
    ),
    "complex_parts": (
        "Complex numbers",
        "`real` and `imag` are views. Whatever needs an order along an axis, such as `sort` and "
        "`max`, refuses complex numbers.",
    ),
    "choosing": ("Choosing and comparing", ""),
    "ordering": (
        "Order",
        "Sorts are stable. As in NumPy, the order on each side of a partition is open, and it may "
        "differ between processors. Quantiles have the methods linear, lower, higher, nearest and "
        "midpoint, and no weights.",
    ),
    "products": (
        "Products",
        "`cross` takes vectors of length 3, and `multi_dot` takes a dynamic length for 512 as it "
        "chooses its order.",
    ),
    "einsum": (
        "Einsum",
        "It contracts two operands at a time, the smallest result first, as NumPy does with "
        "`optimize=True`. Of three or more, a partial product can thus overflow where another "
        "order would not.",
    ),
    "linalg": ("Norms and traces", "A matrix's norm of order 2, -2 or 'nuc' has a library step."),
    "solvers": (
        "Solvers",
        "They are generated for real matrices of up to 8 rows, and `cholesky` for up to 256. "
        "Others, and those whose size is dynamic, are library steps.",
    ),
    "factorizations": (
        "Factorizations",
        "They are library steps. For a real matrix, `eig` and `eigvals` raise `TypeError` if an "
        "eigenvalue is complex, since NumPy's dtype then changes. Pass them `a.astype(complex)`.",
    ),
    "fourier": (
        "Fourier transforms",
        "The transforms are library steps. `hfft`, `ifft2` and `irfft2` take no `out`.",
    ),
    "calculus": (
        "Sampled functions",
        "`gradient` takes even spacings and an `edge_order` of 1. `interp` takes no `period`.",
    ),
    "creation": (
        "Making arrays",
        "`np.ndarray`, `np.mgrid`, `np.ogrid`, `np.r_` and `np.c_` work too, and so does any "
        "pure function of NumPy's that is given only constants.",
    ),
    "attributes": ("Attributes", "Besides `dtype` and `ndim`."),
}


# Modules whose functions are listed with those of another.
PARTS = {
    "ufunc_reduce": "reductions",
    "running": "reductions",
    "covariance": "statistics",
    "without_nan": "statistics",
    "distinct": "selecting",
    "counting": "selecting",
    "editing": "joining",
    "ufunc_at": "indexing",
    "sequences": "calculus",
    "padding": "joining",
    "comparing": "choosing",
    "taking": "choosing",
    "quantiles": "ordering",
    "searching": "ordering",
    "copying": "creation",
}


def listed(names: list[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(set(names)))


def is_listed(path: str) -> bool:
    generated = [f"scipy.special.{name}" for name in special.COMPOSITES]
    return path in generated or path in map(allowed.path_of, TABLE)


def page() -> str:
    members = defaultdict(list)
    for function, entry in TABLE.items():
        module = entry.args[1].__module__.rpartition(".")[2]
        members[PARTS.get(module, module)].append(name_of(function))
    del members["namespace"]
    sections = [
        INTRODUCTION,
        "## Ufuncs",
        listed([f"np.{name}" for name in ufuncs.NUMPY]),
        listed([f"scipy.special.{name}" for name in [*special.SCIPY, *special.COMPOSITES]]),
        "Any other elementwise ufunc of NumPy's or of `scipy.special` is a library step.",
    ]
    for family in sorted(members, key=list(FAMILIES).index):
        heading, note = FAMILIES[family]
        sections += [f"## {heading}", listed(members[family]), note]
    sections += ["## Other library steps", LIBRARY]
    for module, names in allowed.NAMES.items():
        if others := [name for name in names if not is_listed(f"{module}.{name}")]:
            sections.append(f"`{module}`: {listed(others)}")
    return "\n\n".join(filter(None, sections)) + "\n"


if __name__ == "__main__":
    print(page(), end="")
