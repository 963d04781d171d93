"""The passes that rewrite matmuls keep their values. tests/cpp has what they rewrite them to."""

import numpy as np
import pytest

import cinn
from cinn.frontend import Program
from support.dtypes import sample
from support.programs import check_close, kernel_ops, rewritten

FOLDS = ["TransposeFoldingInput", "GemmRewriter", "TransposeFoldingOutput", "GemmRewriter"]


def swapped(b, x):
    return b.transpose(x, [0, 2, 1])


def everything_around(b, x, w, bias):
    x = b.scale(swapped(b, x), 0.5)
    w = b.identity(swapped(b, b.broadcast_to(w, [2, 5, 3], [1, 2])))
    return b.add(bias, b.scale(swapped(b, b.matmul(x, w, alpha=3)), -2), 1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ops_fold_into_one_gemm_on_a_gpu(dtype, target, rng):
    arrays = [sample(rng, shape, dtype) for shape in [(2, 3, 4), (5, 3), 5]]
    assert rewritten(FOLDS, everything_around, *arrays, on="cuda") == ["identity", "gemm"]
    on_cpu = ["identity", "matmul", "transpose", "scale", "elementwise_add"]
    assert rewritten(FOLDS, everything_around, *arrays, on="cpu") == on_cpu
    check_close(everything_around, *arrays, passes=FOLDS)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y = gemm(x)", "gemm: expected 2 or 3 operands, got 1"),
        ("y = gemm(x, x, z)", r"gemm: expected an addend that stretches to float32\[2, 2\]"),
    ],
)
def test_a_malformed_gemm_is_refused(line, message):
    with pytest.raises(ValueError, match=message):
        Program.parse(f"x = input() : float32[2, 2]  z = input() : float32[3, 2, 2]  {line}")


@pytest.mark.sampled(8)
@pytest.mark.parametrize("name", ["DotMerger", "DenseMergePass"])
@pytest.mark.parametrize("shared_first", [False, True])
@pytest.mark.parametrize("transposes", [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("batches", [((), ()), ((2,), ()), ((), (3,))])
def test_matmuls_that_share_an_operand_merge(name, shared_first, transposes, batches, target, rng):
    def function(b, shared, *others):
        results = []
        for other in others:
            operands = (shared, b.abs(other)) if shared_first else (b.abs(other), shared)
            results.append(b.negative(b.matmul(*operands, *transposes, alpha=2)))
        return results

    def operand(batch, is_first, length):
        sums_last = is_first != transposes[0 if is_first else 1]
        return sample(rng, (*batch, length, 4) if sums_last else (*batch, 4, length))

    lengths = [5, 1, 6] if name == "DotMerger" else [5, 5, 5]
    shared = operand(batches[0], shared_first, 3)
    others = [operand(batches[1], not shared_first, length) for length in lengths]
    executable = check_close(function, shared, *others, passes=[name, "StitchFusionPass"])
    assert kernel_ops(executable).count("matmul") == 1


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("rows", "widths", "products"),
    [((300,), [4, 16, 7], 1), ((5, 60), [4, 4, 100], 2), ((300,), [64, 64], 2), ((8,), [4, 4], 2)],
)
def test_by_default_only_tall_and_narrow_products_merge(rows, widths, products, rng):
    x = rng.standard_normal((*rows, 50))
    weights = [rng.standard_normal((50, width)) for width in widths]
    function = cinn.jit(lambda x: [np.tanh(x @ w) for w in weights])
    for got, w in zip(function(x), weights, strict=True):
        np.testing.assert_allclose(got, np.tanh(x @ w), atol=1e-13)
    assert kernel_ops(function.compile(x)).count("matmul") == products
