"""The command `cinn`."""

import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import cinn
from cinn._cli import main
from cinn._cli.feeds import feed_for
from cinn._cli.models import Input
from support.compare import assert_close, assert_same
from support.onnx_models import onnx, parsed, perceptron


@pytest.fixture
def cinn_says(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        output = capsys.readouterr()
        assert bool(output.err) == bool(status)
        return output.out + output.err

    return run


@pytest.fixture
def network(rng, tmp_path):
    """Saves m.onnx and x.npy, and gives the first result."""
    model, function = perceptron(rng)
    onnx.save(model, tmp_path / "m.onnx")
    x = rng.standard_normal((3, 24), "float32")
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "other.npy", x)
    np.savez(tmp_path / "named.npz", x=x)
    np.savez(tmp_path / "unnamed.npz", x)
    return function(x)


@pytest.mark.parametrize(
    "inputs", ["x.npy", "other.npy", "x=other.npy", "named.npz", "unnamed.npz"]
)
def test_run_reads_and_saves_arrays(cinn_says, network, inputs):
    assert cinn_says(f"run m.onnx -o y.npz {inputs}") == "y: float32[3, 40]\ntotal: float32[3]\n"
    assert_close(np.load("y.npz")["y"], network)


def test_inputs_go_by_name_and_then_in_order(cinn_says):
    text = """g (float[n] a, float[n] "b=0", int64[n] mask, float[2] c) => (float[n] file) {
        file = Sub(a, "b=0")
    }"""
    onnx.save(parsed(text), "m.onnx")
    np.save("a.npy", np.float32([5, 7]))
    np.save("ones.npy", np.float32([1, 1]))
    for inputs in ("ones.npy a.npy", "b=0=ones.npy a=a.npy"):
        assert cinn_says(f"run m.onnx {inputs}") == "file: float32[2]\n[4. 6.]\n"
    cinn_says("run m.onnx a.npy ones.npy -o y.npy")
    assert_same(np.load("y.npy"), np.float32([4, 6]))
    assert "file: float32[9]" in cinn_says("run m.onnx --shape b=0=9 -o y.npz")


def test_float32_stands_for_bfloat16_in_files(cinn_says):
    onnx.save(parsed("g (bfloat16[2] x) => (bfloat16[2] y) { y = Neg(x) }"), "m.onnx")
    np.save("x.npy", np.float32([1.5, -2]))
    cinn_says("run m.onnx x.npy -o y.npy")
    assert_same(np.load("y.npy"), np.float32([-1.5, 2]))


def test_a_seeded_model_gives_the_same_numbers_in_each_run(cinn_says):
    text = "g (float[4] x) => (float[4] y) { y = RandomUniformLike<seed=3.0>(x) }"
    onnx.save(parsed(text), "m.onnx")
    assert cinn_says("run m.onnx") == cinn_says("run m.onnx")


def test_bench(cinn_says, network, set_num_threads):
    lines = cinn_says("bench m.onnx --shape x=8x24 --runs 3 --threads 1").splitlines()
    assert lines[0] == "x: float32[8, 24]"
    assert lines[1].startswith("first result:")
    assert "over 3 runs" in lines[2]


def test_explain(cinn_says, network, tmp_path):
    assert "dense" in cinn_says("explain m.onnx")
    assert "time:" in cinn_says("explain m.onnx x.npy --profile")
    cinn_says("explain m.onnx -o report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_a_paddle_model(cinn_says, rng):
    paddle = pytest.importorskip("paddle")
    model, x = paddle.nn.Linear(5, 2), rng.standard_normal((3, 5), "float32")
    paddle.jit.save(model, "./linear", [paddle.static.InputSpec([None, 5], "float32", "x")])
    np.save("x.npy", x)
    for name in ("linear", "linear.json"):
        cinn_says(f"run {name} x.npy -o y.npy")
        assert_close(np.load("y.npy"), model(paddle.to_tensor(x)).numpy())
    assert "matmul" in cinn_says("explain linear")
    for file in ("linear.json", "linear.pdiparams"):
        assert "which this command reads" in cinn_says(f"explain linear -o {file}", 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.onnx", "No such model: 'absent.onnx'"),
        ("run x.npy", "x.npy is cut off, or is no ONNX model"),
        ("run m.onnx", "['batch', 24]: give a file for it, or its sizes, as in --shape x=1x24"),
        ("run m.onnx --shape y=1x24", "no input 'y': it takes ['x']"),
        ("run m.onnx y=x.npy", "no input 'y': it takes ['x']"),
        ("run m.onnx --shape x=1y24", "expected NAME=SIZES"),
        ("run m.onnx --shape x=-1x24", "expected NAME=SIZES"),
        ("run m.onnx --shape x=24", "expected rank 2"),
        ("run m.onnx --shape x=99999999999999999999x24", "cannot make an array"),
        ("run m.onnx x.npy --shape x=1x24", "given twice"),
        ("run m.onnx x.npy other.npy", "more files than inputs"),
        ("run m.onnx absent.npy", "absent.npy"),
        ("run m.onnx m.onnx", "m.onnx is no .npy or .npz file"),
        ("run m.onnx x.npy -o y.npy", "save ['y', 'total'] as .npz"),
        ("run m.onnx x.npy -o y.csv", "saved as .npz or .npy, not .csv"),
        ("run m.onnx x.npy -o absent/y.npz", "absent/y.npz"),
    ],
)
def test_bad_input_gets_one_line(cinn_says, network, line, message):
    (error,) = cinn_says(line, status=1).splitlines()
    assert error.startswith("cinn: error: ")
    assert message in error
    assert "(at " not in error


@pytest.mark.parametrize("command", ["run", "explain", "compile"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_no_command_overwrites_what_it_reads(cinn_says, network, tmp_path, command, link):
    onnx.save(onnx.load("m.onnx"), "e.onnx", save_as_external_data=True, location="weights.npy")
    cinn_says("compile m.onnx -o m.cinn")
    os.mkdir("folder")
    before = {file: file.read_bytes() for file in tmp_path.glob("*.*")}
    for arguments, read in [
        ("m.onnx x.npy", "m.onnx"),
        ("m.onnx x.npy", "x.npy"),
        ("m.onnx x=other.npy", "other.npy"),
        ("m.onnx named.npz", "named.npz"),
        ("e.onnx x.npy", "weights.npy"),
        ("m.cinn x.npy", "m.cinn"),
    ]:
        output = f"folder/../{read}"
        if link:
            output = f"folder/{read}.npz"
            link(tmp_path / read, output)
        assert "which this command reads" in cinn_says(f"{command} {arguments} -o {output}", 1)
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_damaged_file_gets_one_line(rng, tmp_path, save):
    inputs = {"x": Input(np.dtype("float32"), [3])}
    with open(tmp_path / "x", "wb") as file:
        save(file, np.float32([1, 2, 3]))
    whole = (tmp_path / "x").read_bytes()
    messages = []
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + rng.bytes(1) + whole[at + 1 :]):
            (tmp_path / "x").write_bytes(damaged)
            try:
                feed_for(inputs, [str(tmp_path / "x")], [])
            except cinn.Error as error:
                messages.append(str(error))
    assert len(messages) >= len(whole)
    assert not any("\n" in message for message in messages)


@pytest.mark.parametrize(
    "line",
    [
        "m.onnx --shape x=1x4 z=1x4",
        "m.onnx --shape=x=1x4 z=1x4",
        "--shape x=1x4 z=1x4 m.onnx",
        "m.onnx --shape x=1x4 z=z.npy",
    ],
)
def test_several_shapes_follow_one_option(cinn_says, line):
    text = "g (float[a, b] x, float[c, b] z) => (float[] y) { y = Concat<axis=0>(x, z) }"
    onnx.save(parsed(text), "m.onnx")
    np.save("z.npy", np.ones((1, 4), "float32"))
    assert cinn_says(f"run {line} -o Y.NPY") == "y: float32[2, 4]\n"
    assert np.load("Y.NPY").shape == (2, 4)


def test_info_and_clearing_the_cache(cinn_says, tmp_path, monkeypatch):
    assert "cache:   off" in cinn_says("info")
    monkeypatch.setenv("CINN_CACHE_DIR", str(tmp_path))
    onnx.save(parsed("g (float[1237] x) => (float[1237] y) { y = Cosh(x) }"), "m.onnx")
    cinn_says("run m.onnx")
    info = cinn_says("info")
    assert all(part in info for part in ("sse4.2", "threads:", "GPU:", f"{tmp_path}: 1 entries"))
    assert "removed 1 entries" in cinn_says("cache clear")
    assert [file.name for file in tmp_path.iterdir()] == ["m.onnx"]


def test_progress_shows_on_a_terminal(network, tmp_path):
    script = """if True:
        import time
        from cinn._cli import models, progress
        with progress.showing_progress():
            models.open_model("m.onnx", "cpu")
            time.sleep(1)
    """
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=theirs, cwd=tmp_path, check=True)
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert "compiling: 2 of 2 kernels" in shown
    assert shown.endswith("\r\x1b[K")


def test_the_other_commands_take_a_compiled_model(cinn_says, network):
    assert "wrote m.cinn: " in cinn_says("compile m.onnx -o m.cinn")
    os.remove("m.onnx")
    assert cinn_says("run m.cinn x.npy -o y.npz") == "y: float32[3, 40]\ntotal: float32[3]\n"
    assert_close(np.load("y.npz")["y"], network)
    assert "median" in cinn_says("bench m.cinn --shape x=7x24 --runs 2")
    assert "matmul" in cinn_says("explain m.cinn")
    cinn_says("compile m.cinn -o again")
    assert "total: float32[3]" in cinn_says("run again x.npy")
    assert "compiled for --target cpu" in cinn_says("run m.cinn x.npy --target cuda", 1)
    os.truncate("m.cinn", 3)
    assert "cut short" in cinn_says("run m.cinn x.npy", 1)


def test_compiling_overwrites_only_a_compiled_model(cinn_says, network):
    for _ in range(2):
        cinn_says("compile m.onnx -o m.cinn")
    assert "is no compiled model" in cinn_says("compile m.onnx -o x.npy", 1)
    assert "is no HTML page" in cinn_says("explain m.onnx -o x.npy", 1)
    assert "No such file" in cinn_says("compile m.onnx -o nowhere/m.cinn", 1)


def test_a_model_whose_code_depends_on_values_is_not_saved(cinn_says):
    text = "g (float[6] x, int64[1] axes) => (float[a, b] y) { y = Unsqueeze(x, axes) }"
    onnx.save(parsed(text), "m.onnx")
    np.save("axes.npy", [1])
    assert "values of an input decide" in cinn_says("compile m.onnx axes.npy -o m.cinn", 1)
    assert not os.path.exists("m.cinn")


def test_a_model_that_needs_its_lengths_is_saved_for_those_given(cinn_says):
    onnx.save(parsed("g (float[n, 2] x) => (float[] y) { y = Squeeze(x) }"), "m.onnx")
    assert "--shape x=1x2" in cinn_says("compile m.onnx -o m.cinn", 1)
    assert "x: float32[1, 2]" in cinn_says("compile m.onnx --shape x=1x2 -o m.cinn")
    assert "must be float32[1, 2]" in cinn_says("run m.cinn --shape x=3x2", 1)
