"""What cinn cannot take under torch.compile runs in PyTorch."""

import pytest

torch = pytest.importorskip("torch")
F, assert_close = torch.nn.functional, torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings("ignore:cinn leaves")


def results_and_gradient(function, x, backend):
    torch.compiler.reset()
    torch.manual_seed(0)
    y = (torch.compile(function, backend=backend, fullgraph=True) if backend else function)(x)
    y = y.values() if y.is_nested else y
    return y, torch.autograd.grad(y.sum(), x) if y.requires_grad else None


def assert_agrees(function, x):
    assert_close(*(results_and_gradient(function, x, backend) for backend in ("cinn", None)))


@pytest.mark.filterwarnings("error:cinn leaves")
@pytest.mark.parametrize("noise", [lambda y: F.dropout(y, 0.5), lambda y: torch.rand_like(y) + y])
def test_a_checkpoint_repeats_its_random_draws(noise):
    def checkpointed(x):
        return torch.utils.checkpoint.checkpoint(lambda y: noise(y) * y, x, use_reentrant=False)

    assert_agrees(checkpointed, torch.randn(4, 5, requires_grad=True))


def test_a_jagged_tensor():
    rows = [torch.randn(2, 3), torch.randn(4, 3)]
    assert_agrees(lambda x: (x * 2).sin(), torch.nested.nested_tensor(rows, layout=torch.jagged))


def test_a_tensor_that_only_stands_for_zeros():
    assert_agrees(lambda x: x.cos() + 1, torch._efficientzerotensor(3))


def test_a_branch_on_data():
    def branching(x):
        return (
            torch.cond(x.sum() > 0, lambda y: y.sin() * 2, lambda y: y.t().cos().t(), [x * 2]) + 1
        )

    for sign in (1, -1):
        assert_agrees(branching, torch.rand(3, 4).mul(sign).requires_grad_())


def test_a_loop_on_data():
    def looping(x):
        return torch.while_loop(lambda y: y.sum() < 99, lambda y: (y * 2,), [x + 1])[0] - 1

    assert_agrees(looping, torch.rand(3))


@pytest.mark.parametrize(
    ("place", "what"),
    [
        ("tracing.NodeTracer.run", "aten.sin.default"),
        ("sizes.Sizes.note", "a graph"),
        ("part.compile_model", "a graph"),
        ("fidelity.rehearse", "a graph"),
    ],
)
def test_any_failure_inside_cinn_gives_a_warning_and_the_result(monkeypatch, place, what):
    def fail(*_):
        raise KeyError("unforeseen")

    monkeypatch.setattr(f"cinn._torch.{place}", fail)
    with pytest.warns(UserWarning, match=f"cinn leaves {what} to PyTorch: '?unforeseen"):
        assert_agrees(lambda x: x.sin(), torch.randn(3))
