"""torch.compile(backend="cinn"): training, strides, changes in place, and frozen weights."""

import copy
import gc
import warnings
import weakref

import pytest

from support.processes import output_of

torch = pytest.importorskip("torch")
nn, assert_close = torch.nn, torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings("error:cinn leaves")


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def executables(monkeypatch):
    """Those that are compiled, each with the arrays of its calls."""
    from cinn._torch import part

    calls = {}

    def compile_and_watch(*arguments, compile_model=part.compile_model):
        executable = compile_model(*arguments)
        calls[executable] = []
        return lambda *arrays, out: (calls[executable].append(arrays), executable(*arrays, out=out))

    monkeypatch.setattr(part, "compile_model", compile_and_watch)
    return calls


def compiled(function, **options):
    return torch.compile(function, backend="cinn", **options)


def test_it_needs_no_import():
    script = """
        del sys.modules["cinn"]
        import torch
        print(torch.compile(lambda x: x * 2, backend="cinn")(torch.ones(2)).tolist())
    """
    assert output_of(script) == "[2.0, 2.0]\n"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_a_transformer_trains_as_in_eager_mode(dropout):
    layer = nn.TransformerEncoderLayer(32, 4, 64, dropout, "gelu", batch_first=True)
    start = nn.Sequential(nn.Embedding(50, 32), layer, copy.deepcopy(layer), nn.Linear(32, 50))
    tokens = torch.randint(0, 50, (4, 13))

    def losses(wrap):
        torch.manual_seed(1)
        model = copy.deepcopy(start)
        optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
        loss_of = wrap(lambda: nn.functional.cross_entropy(model(tokens[:, :-1]).mT, tokens[:, 1:]))
        for _ in range(20):
            optimizer.zero_grad()
            (loss := loss_of()).backward()
            optimizer.step()
            yield loss.item()

    got, want = list(losses(compiled)), list(losses(lambda function: function))
    assert want[-1] < want[0] / 2
    assert got == pytest.approx(want, rel=1e-3)


def test_random_numbers_are_those_of_eager_mode_and_cut_nothing(executables):
    def noisy(x):
        return nn.functional.dropout(x.t().sin(), 0.3).cos() + torch.rand(x.shape[0])

    x, results = torch.randn(5, 7), []
    for function in (compiled(noisy), noisy):
        torch.manual_seed(3)
        results.append([function(x), function(x)])
    assert_close(*results)
    assert len(executables) == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_batch_norm_updates_its_statistics(dynamic):
    model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3))
    twin, x = copy.deepcopy(model), torch.randn(4, 2, 6, 6)
    assert_close(compiled(model, dynamic=dynamic)(x), twin(x))
    assert_close(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.permute(2, 0, 1),
        lambda x: x[1:, ::2, 1:4],
        lambda x: x[:, :1].expand(-1, 3, -1),
        lambda x: x.unfold(2, 3, 1),
        lambda x: x[1, 2, 3],
    ],
)
def test_a_tensor_crosses_without_a_copy(executables, view):
    x = view(torch.randn(4, 5, 6))
    assert_close(compiled(lambda x: x * 2 + 1)(x), x * 2 + 1, check_stride=True)
    (((array,),),) = executables.values()
    assert array.is_contiguous()
    assert array.data_ptr() == x.data_ptr()


def test_results_alias_as_in_eager_mode():
    def views(x):
        y = x * 2
        return y, y.t(), y[1:, ::2], x[0], y.clone()

    x = torch.randn(3, 4)
    y, transposed, part, row, separate = results = compiled(views)(x)
    assert_close(results, views(x), check_stride=True)
    y.zero_()
    assert not transposed.any()
    assert not part.any()
    assert separate.all()
    assert row.data_ptr() == x.data_ptr()


def test_a_result_may_be_changed_in_place_before_the_backward_pass():
    x = torch.randn(3, 4, requires_grad=True)
    compiled(lambda x: x.t() * 2)(x).mul_(3).sum().backward()
    assert_close(x.grad, torch.full((3, 4), 6.0))


def test_inputs_are_changed_in_place():
    def step(a, b):
        a.mul_(2)
        b[1:, 0] += a[:-1, 1]
        return a + b

    for make in (lambda x: (x[0], x[1]), lambda x: (x[0].t(), x[1]), lambda x: (x[0], x[0])):
        torch.compiler.reset()
        ours = torch.randn(2, 4, 4)
        theirs = ours.clone()
        assert_close(compiled(step)(*make(ours)), step(*make(theirs)))
        assert_close(ours, theirs)


def test_one_compile_serves_every_size(executables):
    def attend(x, count):
        scores = (x @ x.mT / x.shape[-1] ** 0.5).tril().softmax(-1)
        return scores.flatten(1)[:, 1:] + count, torch.arange(count * 2), x.shape[1] + 1

    function = compiled(attend, dynamic=True)
    for shape, count in [((2, 5, 7), 4), ((3, 9, 4), 6), ((6, 3, 11), 9)]:
        x = torch.randn(shape)
        assert_close(function(x, count), attend(x, count))
    assert len(executables) == 1


def test_a_long_window_on_audio_of_two_lengths():
    model = nn.Conv1d(1, 80, 1024, stride=256)
    function = compiled(model)
    for samples in (16_000, 24_000):
        x = torch.randn(1, 1, samples, requires_grad=True)
        got, want = (
            (y, torch.autograd.grad(y.square().mean(), [x, model.weight]))
            for y in (function(x), model(x))
        )
        assert_close(got, want, rtol=1e-4, atol=1e-4)


def test_a_remainder_by_a_length_needs_no_check(monkeypatch):
    monkeypatch.setattr("cinn._torch.ops.elementwise.require", None)
    x = torch.randn(5, 7)
    assert_close(compiled(lambda x: x.roll(1, 1), dynamic=True)(x), x.roll(1, 1))


def test_numbers_may_change_and_be_negative():
    function, x = compiled(lambda x, n, f: x * n + f, dynamic=True), torch.randn(3)
    for n, f in [(3, 0.5), (-4, 1.5), (7, -2.0)]:
        assert_close(function(x, n, f), x * n + f)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_other_floats(dtype):
    model = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.LayerNorm(8)).to(dtype)
    x, tolerance = torch.randn(8, 3, dtype=dtype).t(), 16 * torch.finfo(dtype).eps
    with torch.no_grad():
        assert_close(compiled(model)(x), model(x), rtol=tolerance, atol=tolerance)


@torch.library.custom_op("cinn_tests::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return x * 2


doubled.register_fake(torch.empty_like)


def test_an_op_that_cinn_lacks_runs_in_pytorch_with_one_warning(executables):
    def mixed(x):
        y = torch.lgamma(x.exp().t()[1:]) * 2
        return doubled(torch.lgamma(y.abs() + 1)).sum(0) + x.sum()

    x, function = torch.randn(3, 4), compiled(mixed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert_close(function(x), mixed(x))
    assert [str(w.message) for w in caught if "cinn leaves" in str(w.message)] == [
        "cinn leaves aten.lgamma.default to PyTorch: cinn lacks it",
        "cinn leaves cinn_tests.doubled.default to PyTorch: cinn lacks it",
    ]
    assert len(executables) == 3


def test_complex_numbers_and_sizes_from_data_are_left_to_pytorch():
    def spectrum(x):
        strong = torch.fft.rfft(x * 2).abs() + 1
        return strong[strong > 3] * (x > 0).sum().item()

    function = compiled(spectrum, fullgraph=True)
    with pytest.warns(UserWarning, match="cinn leaves"):
        for x in torch.randn(2, 16):
            assert_close(function(x), spectrum(x))


@pytest.mark.parametrize("index", [3, -1])
def test_an_embedding_out_of_range_raises(index):
    with pytest.raises(IndexError):
        compiled(nn.Embedding(3, 2))(torch.tensor([0, index]))


def small_network():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(16, 3)
    ).eval()


@pytest.mark.parametrize("freeze", [False, True])
@torch.no_grad()
def test_a_changed_weight_is_seen_unless_it_is_frozen(executables, freeze):
    model, x = small_network(), torch.randn(2, 2, 4, 4)
    function, before = compiled(model, options={"freeze": freeze}), model(x)
    assert_close(function(x), before)
    for parameter in model.parameters():
        parameter.mul_(2)
    assert_close(function(x), before if freeze else model(x))
    ((arrays, _),) = executables.values()
    assert (len(arrays) == 1) == freeze


@torch.no_grad()
def test_each_model_has_its_own_frozen_weights_and_is_not_kept_alive():
    x, models = torch.randn(2, 2, 4, 4), [small_network(), small_network()]
    function = compiled(lambda model: model(x), options={"freeze": True})
    for i in (0, 1, 0):
        assert_close(function(models[i]), models[i](x))
    weight = weakref.ref(models.pop()[0].weight)
    gc.collect()
    assert weight() is None


@torch.no_grad()
def test_graphs_share_frozen_weights_unless_those_have_changed(monkeypatch):
    from cinn._torch import part

    table, arrays = nn.Embedding(50, 8), []
    table.weight[0, 0] = torch.nan
    constant = part.constant
    monkeypatch.setattr(part, "constant", lambda array: (arrays.append(array), constant(array))[1])
    function = compiled(table, options={"freeze": True}, dynamic=False)
    for count in 1, 2, 3:
        if count == 3:
            table.weight.data[-1] += 1
        rows = torch.arange(50 - count, 50)
        assert_close(function(rows), table(rows))
    first, second, third = arrays
    assert first is second is not third


def test_what_changes_is_never_frozen():
    class Counter(nn.Linear):
        def __init__(self):
            super().__init__(2, 2)
            self.count = nn.Buffer(torch.zeros(2))

        def forward(self, x):
            return super().forward(x) + self.count.add_(1)

    model, x = Counter(), torch.zeros(2)
    function = compiled(model, options={"freeze": True})
    with torch.no_grad():
        assert_close([function(x), function(x)], [model.bias + 1, model.bias + 2])
    function(x).sum().backward()
    model.bias.data += 10
    assert_close(function(x), model.bias + 4)


@torch.no_grad()
def test_state_is_never_frozen(executables):
    model, x = nn.Linear(2, 2), torch.ones(2)
    model.state, model.offset = nn.Buffer(torch.zeros(2)), torch.zeros(2)

    def step():
        model.state = model(x) + model.state + model.offset
        return model.state

    function = compiled(step, options={"freeze": True})
    for _ in range(3):
        model.offset += 1
        want = model(x) + model.state + model.offset
        assert_close(function(), want)
    assert len(executables) == 1


def test_an_unknown_option():
    with pytest.raises(Exception, match=r"only the option 'freeze', got \['frozen'\]"):
        compiled(lambda x: x + 1, options={"frozen": True})(torch.ones(1))
