"""The lines of model_cases/torch.txt under torch.compile, against eager mode."""

import pytest

from support.model_cases import as_function, cases

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("error:cinn leaves")


def arguments(rows):
    torch.manual_seed(rows)
    shapes = {"x": (rows, 6), "y": (rows, 6), "v": (6,), "t": (3, rows, 6)}
    shapes |= {"g": (2, 4, rows + 2, 8), "w": (4, 4, 3, 3)}
    return {name: torch.randn(shape, requires_grad=True) for name, shape in shapes.items()} | {
        "i": torch.randint(-9, 10, (rows, 6), dtype=torch.int32),
        "m": torch.rand(rows, 6) < 0.5,
        "k": torch.randint(0, 5, (7,)),
        "j": torch.randint(0, 6, (rows, 2)),
    }


def results_and_gradients(function, inputs):
    results = torch.utils._pytree.tree_leaves(function(*inputs))
    varying = [y for y in results if y.requires_grad]
    if not varying:
        return results, []
    torch.manual_seed(0)
    weights = [torch.randn(y.shape).to(y.dtype) for y in varying]
    leaves = [x for x in inputs if x.requires_grad]
    return results, torch.autograd.grad(varying, leaves, weights, materialize_grads=True)


def strides_that_matter(tensor):
    return [stride for stride, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]


@pytest.mark.sampled(8)
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("source", cases("torch"))
def test_it_agrees_with_eager_mode(source, dynamic):
    torch.compiler.reset()
    function, names = as_function(source, "xyvtgwimkj", torch=torch, F=torch.nn.functional)
    compiled = torch.compile(function, backend="cinn", fullgraph=True, dynamic=dynamic)
    for rows in (5, 9) if dynamic else (5,):
        inputs = list(map(arguments(rows).get, names))
        got, want = (results_and_gradients(f, inputs) for f in (compiled, function))
        tolerance = 2e-2 if "half()" in source else 1e-4
        torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)
        assert list(map(strides_that_matter, got[0])) == list(map(strides_that_matter, want[0]))
