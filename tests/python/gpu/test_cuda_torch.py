"""torch.compile on a GPU. PyTorch cannot use the emulator, so there its tensors are on the host."""

import copy

import pytest

import cinn

torch = pytest.importorskip("torch")
nn, assert_close = torch.nn, torch.testing.assert_close

BUSY_CYCLES = 200_000_000  # About a tenth of a second, in which the host gets far ahead.


@pytest.fixture
def device(request, cuda, monkeypatch):
    """The device of the tensors. The test must compile something, and only for the GPU."""
    from cinn._torch import part

    is_real = request.config.getoption("--gpu")
    if is_real and not torch.cuda.is_available():
        pytest.skip("this PyTorch is not built for CUDA")
    compile_model, runner, targets = part.compile_model, part._runner, []

    def compile_for_the_gpu(program, outputs, target):
        targets.append(target)
        return compile_model(program, outputs, "cuda")

    monkeypatch.setattr(part, "compile_model", compile_for_the_gpu)
    monkeypatch.setattr(part, "_runner", lambda code, _: runner(code, torch.device("cuda")))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.compiler.reset()
    torch.manual_seed(0)
    yield "cuda" if is_real else "cpu"
    assert set(targets) == {"cuda" if is_real else "cpu"}


@pytest.fixture
def real_gpu(request):
    if not request.config.getoption("--gpu"):
        pytest.skip("needs a real GPU")


def compiled(function, **options):
    return torch.compile(function, backend="cinn", **options)


def test_a_model_trains_as_in_eager_mode(device):
    layers = nn.Embedding(50, 32), nn.Linear(32, 32), nn.GELU(), nn.LayerNorm(32), nn.Linear(32, 50)
    start = nn.Sequential(*layers).to(device)
    tokens = torch.randint(0, 50, (24,), device=device)

    def trained(wrap):
        model = copy.deepcopy(start)
        optimizer, forward = torch.optim.SGD(model.parameters(), 0.1), wrap(model)
        for _ in range(3):
            optimizer.zero_grad()
            nn.functional.cross_entropy(forward(tokens), tokens).backward()
            optimizer.step()
        return model.state_dict()

    assert_close(trained(compiled), trained(lambda model: model), rtol=1e-4, atol=1e-5)


def test_a_convolution_keeps_channels_last(device):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()).eval().to(device)
    x = torch.randn(2, 3, 9, 9, device=device).to(memory_format=torch.channels_last)
    with torch.no_grad():
        assert_close(compiled(model)(x), model(x), check_stride=True, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_one_compile_serves_views_of_any_length(device, dtype):
    def function(x):
        return (x[1:].float() * x.shape[0]).softmax(-1).to(x.dtype)

    dynamic = compiled(function, dynamic=True)
    for rows in (5, 9):
        x = torch.rand(7, rows, device=device, dtype=getattr(torch, dtype)).T
        assert_close(dynamic(x), function(x))


def test_a_bad_index_is_reported_later_and_the_gpu_stays_usable(device):
    table, lookup = torch.randn(5, 4, device=device), compiled(nn.functional.embedding)
    good, bad = torch.tensor([[4, 0], [1, 9]], device=device)
    lookup(bad.clone(), table)
    with pytest.raises(IndexError, match="in an earlier call"):
        cinn.runtime.check_indices()
    assert_close(lookup(good.clone(), table), table[good])


def test_a_result_is_in_pytorchs_own_memory(device):
    result = compiled(torch.sin)(torch.ones(4, device=device))
    assert result.untyped_storage().resizable()


def test_record_stream_keeps_a_dropped_result_for_a_side_stream(real_gpu, device):
    double, side = compiled(lambda x: 2 * x), torch.cuda.Stream()
    x, later = torch.ones(2, 1000, device=device).cumsum(0).unbind()
    seen, result = torch.zeros_like(x), double(x)
    double(later)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
        seen.copy_(result)
    result.record_stream(side)
    del result
    double(later)
    torch.cuda.synchronize()
    assert_close(seen, 2 * x)


def test_a_lookup_and_a_product_are_captured_in_torchs_graph(real_gpu, device):
    model = nn.Sequential(nn.Embedding(50, 32), nn.Linear(32, 32)).to(device)
    tokens, forward, graph = (
        torch.arange(24, device=device),
        compiled(model),
        torch.cuda.CUDAGraph(),
    )
    with torch.no_grad():
        forward(tokens)
        with torch.cuda.graph(graph):
            result = forward(tokens)
        tokens += 7
        graph.replay()
        assert_close(result, model(tokens), rtol=1e-4, atol=1e-5)
