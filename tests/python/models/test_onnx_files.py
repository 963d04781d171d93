"""A session gives the values that it loaded, whatever becomes of the model's files."""

import gc
import os
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import onnx, parsed
from support.processes import output_of

# A `b` of one row broadcasts, and so needs another version.
LOOKUP = """
    g (int64[n] i, float[m, 64] b) => (float[] rows, float[] y) {
        rows = Gather(table, i)
        product = MatMul(rows, w)
        y = Add(product, b)
    }"""
LARGE, SMALL = 70_000, 300  # Rows of the table. A large model's weights are set aside.
PICKED = np.int64([-1, 0, 5])


def saved(rng, folder, rows=LARGE, is_external=True):
    weights = {"table": (rows, 64), "w": (64, 64)}
    weights = {name: rng.standard_normal(shape, "float32") for name, shape in weights.items()}
    folder.mkdir(exist_ok=True)
    (folder / "data").unlink(missing_ok=True)
    path = folder / "model.onnx"
    onnx.save(parsed(LOOKUP, **weights), path, save_as_external_data=is_external, location="data")
    return path, weights


def check_versions(session, table, w):
    for count in (3, 1):
        rows, y = session.run(None, {"i": PICKED, "b": np.ones((count, 64), "float32")})
        assert_same(rows, table[PICKED])
        assert_close(y, table[PICKED].astype("float64") @ w + 1)


def overwritten(file):
    status = file.stat()
    with file.open("r+b") as stream:
        stream.write(bytes(status.st_size))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def replaced(file):
    size = file.stat().st_size
    file.unlink()
    file.write_bytes(bytes(size))


CHANGES = {
    "overwritten": overwritten,
    "cut": lambda file: os.truncate(file, 10),
    "replaced": replaced,
    "deleted": Path.unlink,
    "folder gone": lambda file: shutil.rmtree(file.parent),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("name", "rows"), [("data", LARGE), ("data", SMALL), ("model.onnx", LARGE)]
)
def test_old_and_new_versions_after_a_change(rng, tmp_path, name, rows, change):
    path, weights = saved(rng, tmp_path / "folder", rows, is_external=name == "data")
    session = cinn.onnx.InferenceSession(path)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    CHANGES[change](path.with_name(name))
    check_versions(session, **weights)


def test_external_data_in_branches_functions_and_attributes(rng, tmp_path):
    model = parsed("""
        g (bool flag) => (float[] y) {
            y = If(flag) <
                then_branch = yes () => (float[] a) { a = Constant<value = float[1] {0}>() },
                else_branch = no () => (float[] b) { b = local.Sum<given = float[1] {0}>() }
            >
        }
        <domain: "local", opset_import: ["": 21]>
        Sum <given> () => (c) {
            a = Constant<value: tensor = @given>()
            b = Constant<value = float[1] {0}>()
            c = Add(a, b)
        }""")
    nodes = [branch.g.node[0] for branch in model.graph.node[0].attribute]
    arrays = rng.standard_normal((3, 50), "float32")
    for i, node in enumerate([*nodes, model.functions[0].node[1]]):
        tensor = node.attribute[0].t
        tensor.CopyFrom(onnx.numpy_helper.from_array(arrays[i]))
        (tmp_path / f"data{i}").write_bytes(tensor.raw_data)
        onnx.external_data_helper.set_external_data(tensor, f"data{i}")
        tensor.ClearField("raw_data")
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    files = cinn.onnx._model.external_files(path)
    assert files == [tmp_path / f"data{i}" for i in range(3)]
    session = cinn.onnx.InferenceSession(path)
    for file in files:
        overwritten(file)
    assert_same(session.run(None, {"flag": True})[0], arrays[0])
    assert_same(session.run(None, {"flag": False})[0], arrays[1] + arrays[2])


def test_versions_share_a_table_and_packed_weights_are_not_kept_as_arrays(rng, tmp_path):
    table, w = (rng.standard_normal((n, 2048), "float32") for n in (1024, 2048))
    onnx.save(parsed(LOOKUP.replace("m, 64", "m, 2048"), table=table, w=w), tmp_path / "m")
    tracemalloc.start()
    try:
        session = cinn.onnx.InferenceSession(tmp_path / "m")
        for count in (3, 1):
            y = session.run(["y"], {"i": PICKED, "b": np.zeros((count, 2048), "float32")})[0]
            assert_close(y, table[PICKED].astype("float64") @ w)
            assert tracemalloc.get_traced_memory()[0] < 1.5 * table.nbytes
    finally:
        tracemalloc.stop()


def test_the_copy_has_no_name_and_goes_with_its_session(rng, tmp_path, monkeypatch):
    path, _ = saved(rng, tmp_path / "folder")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    def open_copies():
        links = map(os.path.realpath, Path("/proc/self/fd").iterdir())
        return sum(link.startswith(str(scratch)) for link in links)

    session = cinn.onnx.InferenceSession(path)
    assert (open_copies(), list(scratch.iterdir())) == (1, [])
    del session
    gc.collect()
    assert open_copies() == 0


def test_weights_stay_in_memory_if_the_disk_is_full(rng, tmp_path, monkeypatch):
    path, weights = saved(rng, tmp_path)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b", 0))  # noqa: SIM115
    session = cinn.onnx.InferenceSession(path)
    overwritten(path.with_name("data"))
    check_versions(session, **weights)


@pytest.mark.native
def test_a_child_that_is_forked_while_a_version_compiles_makes_its_own(rng, tmp_path):
    path, _ = saved(rng, tmp_path)
    script = f"""
        import os, signal, threading
        from cinn._model.compiling import listener

        session = cinn.onnx.InferenceSession({str(path)!r})
        feed = {{"i": np.arange(3), "b": np.ones((3, 64), "float32")}}
        want = session.run(None, feed)[1]
        feed["b"] = feed["b"][:1]
        modules, compiling, forked = set(sys.modules), threading.Event(), threading.Event()

        def compile_slowly():
            listener.set(lambda done, total: (compiling.set(), forked.wait()))
            session.run(None, feed)

        thread = threading.Thread(target=compile_slowly)
        thread.start()
        compiling.wait()
        if os.fork() == 0:
            signal.alarm(100)
            os._exit(not np.allclose(session.run(None, feed)[1], want, atol=1e-4))
        forked.set()
        thread.join()
        # A module that a compile imports has a lock, which a child could find taken.
        print(os.wait()[1], set(sys.modules) - modules)
    """
    assert output_of(script).strip() == "0 set()"
