"""Paddle's programs and saved models, against Paddle."""

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.paddle_programs import assert_agrees, cinn_runs, new_program, paddle, paddle_runs

nn = paddle.nn


@pytest.mark.parametrize("decomposer", [None, "paddle", "cinn"])
def test_meshgrid_arrives_whole_or_as_paddle_decomposed_it(rng, full, decomposer):
    lengths = [64] * 4 if full else [3, 4, 5, 6]
    feed = {f"x{i}": rng.random(n, "float32") for i, n in enumerate(lengths)}
    with new_program() as (program, _):
        grids = paddle.meshgrid(
            *(paddle.static.data(k, x.shape, "float32") for k, x in feed.items())
        )
        fetched = [paddle.tanh(grids[0]), paddle.sin(grids[1]), paddle.cos(grids[2])]
        if decomposer == "paddle":
            paddle.framework.core._set_prim_forward_enabled(True)
            fetched = paddle.decomposition.decompose(program, fetched)
            paddle.framework.core._set_prim_forward_enabled(False)
    ours, outputs = cinn.paddle.from_program(program, fetched)
    if decomposer == "cinn":
        outputs = cinn.decomposition.decompose(ours, outputs)
    assert ("meshgrid" in str(ours)) == (decomposer is None)
    got = cinn.compile(ours, outputs)(*feed.values())
    for pair in zip(got, paddle_runs(program, feed, fetched), strict=True):
        assert_close(*pair)


def test_a_parameter_is_a_constant_once_it_has_a_value(rng):
    x = rng.standard_normal((2, 3), "float32")
    with new_program() as (program, startup):
        y = nn.Linear(3, 4)(paddle.static.data("x", [-1, 3], "float32"))
        inputs = cinn.paddle.from_program(program, [y])[0].get_inputs()
        assert [v.shape() for v in inputs[:1]] == [["x_0", 3]]
        assert sorted(v.shape() for v in inputs[1:]) == [[3, 4], [4]]
        paddle_runs(startup, {}, [])
        assert_close(cinn_runs(program, {"x": x}, [y])[0], paddle_runs(program, {"x": x}, [y])[0])


def test_one_error_lists_the_ops_that_the_fetched_values_need_and_cinn_lacks():
    with new_program() as (program, _):
        x = paddle.static.data("x", [3], "float32")
        fetched, plain = [paddle.lgamma(x), paddle.digamma(x)], x + x
    with pytest.raises(NotImplementedError, match=r"lgamma: 1 use, in 'lgamma_\d+'\n.*digamma"):
        cinn.paddle.from_program(program, fetched)
    ones = np.ones(3, "float32")
    assert_same(cinn_runs(program, {"x": ones}, [plain])[0], ones * 2)


def test_a_shape_may_come_from_data():
    with new_program() as (program, _):
        x, shape = paddle.static.data("x", [6], "float32"), paddle.static.data("s", [2], "int64")
        y = x.reshape(shape) * 2
    executable, x = cinn.compile(*cinn.paddle.from_program(program, [y])), np.arange(6, dtype="f")
    for shape in ([2, 3], [-1, 2], [0, 1]):
        assert_same(executable(x, np.array(shape))[0], 2 * x.reshape(shape[0] or 6, shape[1]))


def test_what_cannot_be_converted():
    with new_program() as (program, _):
        x, shape = paddle.static.data("x", [6], "float32"), paddle.static.data("s", [1], "int64")
        widened, dropped = x.unsqueeze(shape), nn.functional.dropout(x)
    with new_program() as (other, _):
        paddle.static.data("y", [1], "float32")
    for given, message in [
        ((program, [widened]), "unsqueeze.*depends on values that only a call knows"),
        ((program, [dropped]), r"call eval\(\) first"),
        ((other, [x]), "another program's"),
        ((program, ["x"]), "expected values of the program, got str"),
        ((None, [x]), "expected a program of Paddle's PIR, got None"),
    ]:
        with pytest.raises(cinn.Error, match=message):
            cinn.paddle.from_program(*given)


def saved(model, shape, folder):
    model.eval()
    prefix = str(folder / "model")
    paddle.jit.save(model, prefix, [paddle.static.InputSpec([None, *shape], "float32", "x")])
    return prefix


def with_statistics(model, shape):
    """Untrained batch norms would let the values die away."""
    for layer in model.sublayers():
        if isinstance(layer, nn.BatchNorm2D):
            layer._momentum = 0.0
    model(paddle.randn([4, *shape]))
    return model


def check_saved(rng, model, shape, folder):
    executable = cinn.paddle.load(saved(model, shape, folder))
    for batch in (1, 3):
        x = rng.standard_normal((batch, *shape), "float32")
        want = paddle.utils.flatten(model(paddle.to_tensor(x)))
        for ours, theirs in zip(executable(x), want, strict=True):
            assert_agrees(ours, theirs.numpy())


@pytest.mark.sampled(0)
@pytest.mark.parametrize(
    "name",
    ["resnet18", "mobilenet_v2", "mobilenet_v3_small", "shufflenet_v2_x0_5", "squeezenet1_1"],
)
def test_a_saved_vision_model(rng, tmp_path, name):
    paddle.seed(0)
    model = with_statistics(getattr(paddle.vision.models, name)(), (3, 224, 224))
    check_saved(rng, model, (3, 224, 224), tmp_path)


LAYERS = {
    "transformer": lambda: nn.TransformerEncoderLayer(32, 4, 64),
    "convolution": lambda: nn.Sequential(nn.Conv1D(7, 4, 3), nn.BatchNorm1D(4), nn.ReLU()),
    "lstm": lambda: nn.LSTM(32, 8, 2, "bidirect"),
    "gru": lambda: nn.GRU(32, 8),
    "rnn": lambda: nn.SimpleRNN(32, 8, activation="relu"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_saved_layer(rng, tmp_path, name):
    paddle.seed(0)
    check_saved(rng, LAYERS[name](), (7, 32), tmp_path)
    assert paddle.in_dynamic_mode()


@pytest.mark.parametrize("suffix", ["json", "pdiparams"])
def test_a_saved_model_that_is_cut_off_or_missing(tmp_path, suffix):
    prefix, file = saved(nn.Linear(30, 4), [30], tmp_path), tmp_path / f"model.{suffix}"
    data = file.read_bytes()
    for length in (0, 10, len(data) // 2, len(data) - 4):
        file.write_bytes(data[:length])
        with pytest.raises(cinn.Error, match=suffix):
            cinn.paddle.load(prefix)
    file.unlink()
    with pytest.raises(cinn.Error, match=suffix):
        cinn.paddle.load(prefix)


def test_inputs_whose_names_differ_only_in_signs_have_lengths_of_their_own():
    with new_program() as (program, _):
        total = paddle.concat([paddle.static.data(k, [-1], "float32") for k in ("a.b", "a_b")])
    feed = {"a.b": np.float32([1, 2]), "a_b": np.float32([3, 4, 5])}
    assert_same(cinn_runs(program, feed, [total])[0], np.float32([1, 2, 3, 4, 5]))


def test_what_is_no_path():
    with pytest.raises(cinn.Error, match="a path"):
        cinn.paddle.load(3)
