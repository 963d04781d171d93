"""torch.compile(backend="cinn") on whole training steps: saved images, optimisers and writes."""

import copy

import pytest

torch = pytest.importorskip("torch")
nn, assert_close = torch.nn, torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings("error:cinn leaves")


def compiled(function, **options):
    torch.compiler.reset()
    torch.manual_seed(0)
    return torch.compile(function, backend="cinn", **options)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dynamic", [False, True])
def test_images_are_saved_with_their_channels_last(dynamic):
    model = nn.Sequential(nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU())
    model.append(nn.Conv2d(3, 4, 2, 2))
    twin, x, saved = copy.deepcopy(model), torch.randn(5, 2, 8, 6), []
    with torch.autograd.graph.saved_tensors_hooks(lambda y: saved.append(y) or y, lambda y: y):
        result = compiled(model, dynamic=dynamic)(x)
    wanted = twin(x)
    assert_close(result, wanted, check_stride=True)
    images = [y for y in saved if y.shape == (5, 3, 6, 4)]
    assert images
    assert all(y.is_contiguous(memory_format=torch.channels_last) for y in images)
    got, want = (
        torch.autograd.grad(y.square().mean(), list(m.parameters()))
        for y, m in [(result, model), (wanted, twin)]
    )
    assert_close(got, want, check_stride=True)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("AdamW", {}),
        ("Adam", {"amsgrad": True, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("RMSprop", {"momentum": 0.5, "centered": True}),
        ("Adagrad", {}),
    ],
)
def test_an_optimiser_steps_as_in_eager_mode(name, options, foreach):
    ours = [torch.randn(3, 4, requires_grad=True), torch.randn(5, 2).T.requires_grad_()]
    theirs = copy.deepcopy(ours)
    fast, plain = (
        getattr(torch.optim, name)(weights, lr=0.1, foreach=foreach, **options)
        for weights in (ours, theirs)
    )
    step = compiled(fast.step)
    for _ in range(3):
        for x, y in zip(ours, theirs, strict=True):
            x.grad = y.grad = torch.randn_like(x)
        step()
        plain.step()
    assert_close(ours, theirs)
    assert_close(fast.state_dict()["state"], plain.state_dict()["state"])


def swap(a, b):
    old = a.clone()
    a.copy_(b * 2)
    b.copy_(old + a)
    return old, a, b[0]


def old_value_read_last(a, b):
    old = a.T.clone()
    a.add_(1)
    b.copy_(a)
    return old * a


def one_is_broadcast(a, b):
    a.copy_(b.sum(0))
    b.copy_(a.half())
    return a + 1


@pytest.mark.sampled(3)
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", [swap, old_value_read_last, one_is_broadcast])
def test_writes_in_place_keep_their_order(function, dynamic):
    ours = [torch.randn(4, 4), torch.randn(4, 4).T]
    theirs, fast = copy.deepcopy(ours), compiled(function, dynamic=dynamic)
    for _ in range(2):
        assert_close(fast(*ours), function(*theirs))
        assert_close(ours, theirs)


def test_a_write_needs_no_copy_and_autograd_sees_it():
    x, weight = torch.ones(3), torch.ones(3, requires_grad=True)
    fast, loss = compiled(lambda x: x.mul_(2)), (x * weight).sum()
    fast(torch.ones(3))
    with torch.profiler.profile() as profile:
        assert fast(x) is x
    assert "aten::copy_" not in {event.name for event in profile.events()}
    assert x.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
