"""Executables as files: what comes back, and what a failure leaves."""

import os
import pickle
import signal
import stat
import struct
import zlib

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support import stored
from support.compare import assert_close, assert_same
from support.dtypes import NUMBERS, sample
from support.processes import output_of
from support.programs import PIPELINES, compiled


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.cinn"


@pytest.fixture
def saved(path):
    stored.executable().save(path)
    return path


def reloaded(executable, path):
    executable.save(path)
    return cinn.load(path)


def sections_of(content):
    """Reads a file as docs/file-format.md describes it."""
    signature, version, count = struct.unpack_from("<8sqq", content)
    assert (signature, version) == (b"\x89CINN\r\n\x1a", 2)
    sections, at = [], 24
    for _ in range(count):
        (size,) = struct.unpack_from("<q", content, at)
        sections.append(content[at + 8 : (at := at + 8 + size)])
    assert content[at:] == struct.pack("<q", zlib.crc32(content[:at]))
    return sections


def test_a_loaded_program_has_the_same_results_kernels_and_report(path, target):
    first = stored.executable(target)
    second = reloaded(first, path)
    stored.check(second)
    assert [k.source for k in second.kernels] == [k.source for k in first.kernels]
    assert [k.ops for k in second.kernels] == [k.ops for k in first.kernels]
    assert "stored.py:" in str(second.explain())
    stored.check(reloaded(second, path))


def test_a_file_names_no_folder_of_its_authors_machine(saved):
    checked = cinn.jit(lambda x, i: np.linalg.cholesky(x)[i]).compile(np.eye(2), np.int64([1]))
    for content in (saved.read_bytes(), pickle.dumps(checked)):
        for file in (__file__, cinn.__file__):
            assert os.fsencode(os.path.dirname(file)) not in content


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_passes_that_were_chosen_still_decide_the_kernels(path, pipeline):
    first = stored.executable(passes=PIPELINES[pipeline])
    assert [k.ops for k in reloaded(first, path).kernels] == [k.ops for k in first.kernels]


def test_a_new_process_compiles_nothing_unless_its_cpu_differs(
    path, tmp_path, target, request, monkeypatch
):
    monkeypatch.delenv("CINN_CPU_FEATURES", raising=False)
    stored.executable(target).save(path)
    is_emulated = target == "cuda" and not request.config.getoption("--gpu")
    script = f"""
        import os
        from support import emulator, stored
        {"emulator.load()" * is_emulated}
        os.environ["CINN_CACHE_DIR"] = {str(tmp_path / "cache")!r}
        for features in ["", "sse4.2" if os.uname().machine == "x86_64" else "neon"]:
            os.environ["CINN_CPU_FEATURES"] = features
            stored.check(cinn.load({str(path)!r}))
            print(os.path.exists(os.environ["CINN_CACHE_DIR"]))
    """
    assert output_of(script).split() == ["False", str(target == "cpu")]


def test_a_file_can_be_made_for_a_cpu_that_this_one_cannot_stand_in_for(path, rng, monkeypatch):
    x, w = sample(rng, (9, 70)), sample(rng, (70, 50))
    if os.uname().machine != "x86_64":
        pytest.skip("the features are those of x86-64")
    # No CPU has both AMD's XOP and AVX-512.
    monkeypatch.setenv("CINN_CPU_FEATURES", "avx512f,avx512bw,avx512dq,avx512vl,xop")
    foreign = compiled(lambda b, x: b.matmul(x, b.abs(b.constant(w))), x)
    assert "abs" not in foreign.kernels[0].ops
    with pytest.raises(ValueError, match="that this CPU lacks"):
        foreign(x)
    monkeypatch.delenv("CINN_CPU_FEATURES")
    assert_close(reloaded(foreign, path)(x)[0], x.astype("float64") @ abs(w))


WEIGHT_USES = {
    "plain": lambda b, x, w: b.matmul(x, w),
    "transposed": lambda b, x, w: b.matmul(x, b.reshape(w, [50, 70]), False, True),
    "sliced": lambda b, x, w: b.matmul(x, b.slice(w, [1], [3], [45])),
    "in halves": lambda b, x, w: [b.matmul(x, half) for half in b.split(w, [2], 1)],
    "reversed": lambda b, x, w: b.matmul(x, b.reverse(w, [0, 1])),
    "batched": lambda b, x, w: b.matmul(b.reshape(x, [7, 9, 10]), b.reshape(w, [7, 10, 50])),
    "scrambled": lambda b, x, w: b.matmul(x, b.reshape(b.transpose(w, [1, 0]), [70, 50])),
    "read as well": lambda b, x, w: [b.matmul(x, w), b.add(w, b.slice(x, [0, 1], [0, 0], [1, 1]))],
    "as filters": lambda b, x, w: b.conv2d(
        b.reshape(x, [1, 35, 3, 6]), b.reshape(w, [25, 35, 2, 2])
    ),
}


@pytest.mark.sampled(27)
@pytest.mark.parametrize("passes", [[], ["StitchFusionPass"]], ids=["default", "unfolded"])
@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("use", WEIGHT_USES)
def test_packed_weights_are_recovered(path, rng, use, dtype, passes):
    x, w = sample(rng, (9, 70), dtype), sample(rng, (70, 50), dtype)
    first = compiled(lambda b, x: WEIGHT_USES[use](b, x, b.constant(w)), x, passes=passes)
    for got, want in zip(reloaded(first, path)(x), first(x), strict=True):
        assert_same(got, want)


def test_a_file_holds_each_weight_once_and_as_it_was(path, rng):
    x, w = sample(rng, (9, 70), "float16"), sample(rng, (70, 50), "float16")

    def function(b, x):
        weights = b.constant(w)
        return [b.matmul(x, weights), b.matmul(b.abs(x), weights)]

    compiled(function, x).save(path)
    assert sections_of(path.read_bytes())[3:] == [w.tobytes()]


def test_a_narrowed_weight_keeps_its_bits_for_other_readers(path, rng):
    x, w = sample(rng, (9, 70)), sample(rng, (70, 50))

    def function(b, x):
        weights = b.constant(w)
        return [b.matmul(x, b.cast(b.cast(weights, "float16"), "float32")), b.matmul(x, weights)]

    results = reloaded(compiled(function, x, passes=["StitchFusionPass"]), path)(x)
    assert_close(results[0], x.astype("float64") @ w.astype("float16"))
    assert_close(results[1], x.astype("float64") @ w)


def test_a_call_is_checked_as_before(path):
    x = np.zeros(6, "float32")
    loaded = reloaded(compiled(lambda b, x: b.reshape(x, [-1, 3]), x, shapes=[["n"]]), path)
    assert loaded({"x0": x})[0].shape == (2, 3)
    with pytest.raises(ValueError, match=r"reshape: .*, where n = 4"):
        loaded(x[:4])


def test_draws_keep_their_seeds(path):
    first = compiled(lambda b: [b.uniform_random([9], seed=seed) for seed in (5, 5, 0)])
    got, want = reloaded(first, path)(), first()
    assert [np.array_equal(*pair) for pair in zip(got, want, strict=True)] == [True, True, False]


def test_a_callback_is_looked_up_by_its_name(path):
    cinn.register_packed_func("saving.twice", override=True)(lambda x: 2 * x)
    x = np.int8([4])
    first = compiled(lambda b, x: b.call_packed("saving.twice", [x], [([1], "int8")]), x)
    assert_same(reloaded(first, path)(x)[0], 2 * x)
    script = f"""
        try:
            cinn.load({str(path)!r})
        except cinn.Error as error:
            print(error)
    """
    assert "saving.twice" in output_of(script)


def test_a_cut_or_lengthened_file_is_refused(saved, full):
    content = saved.read_bytes()
    ends = [*range(40), *range(40, len(content), 7 if full else 997), *range(-9, 0)]
    for damaged in [*(content[:end] for end in ends), content + b"\0"]:
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"cannot load .*f\.cinn.*(cut short|damaged)"):
            cinn.load(saved)


def test_a_changed_bit_anywhere_is_refused(saved, full):
    content = saved.read_bytes()
    for at in [*range(40), *range(40, len(content), 3 if full else 499), *range(-9, 0)]:
        damaged = bytearray(content)
        damaged[at] ^= 1 << at % 8
        with pytest.raises(ValueError, match="cannot load"):
            cinn._core.load_bytes(bytes(damaged))


def test_a_later_version_says_so(saved):
    content = saved.read_bytes()
    saved.write_bytes(content[:8] + struct.pack("<q", 3) + content[16:])
    with pytest.raises(ValueError, match=r"version from 1 to 2, got 3.*later release"):
        cinn.load(saved)


def test_what_is_no_saved_file(path, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"f\.cinn") as missing:
        cinn.load(path)
    assert isinstance(missing.value, cinn.Error)
    path.write_text("x = input() : float32[3]\n")
    with pytest.raises(ValueError, match=r"expected a file that Executable\.save"):
        cinn.load(path)
    os.mkfifo(tmp_path / "pipe")
    for use in (cinn.load, compiled(lambda b: b.constant(1)).save):
        with pytest.raises(IsADirectoryError):
            use(tmp_path)
        with pytest.raises(ValueError, match="regular file"):
            use(tmp_path / "pipe")
        with pytest.raises(TypeError, match="expected a path, got"):
            use(3)
        with pytest.raises(ValueError, match="expected a path, got"):
            use("a\0b")
        with pytest.raises(FileNotFoundError, match="nowhere"):
            use(tmp_path / "nowhere" / "f.cinn")


def test_saving_again_keeps_links_and_permissions(saved, tmp_path):
    link = tmp_path / os.fsdecode(b"li\xffnk")
    link.symlink_to(saved)
    saved.chmod(0o640)
    compiled(lambda b: b.constant(7)).save(link)
    assert link.is_symlink() and stat.S_IMODE(saved.stat().st_mode) == 0o640
    assert cinn.load(saved)()[0] == 7
    assert sorted(tmp_path.iterdir()) == [saved, link]


@pytest.mark.native
@pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "killed"])
def test_a_write_that_stops_leaves_the_earlier_file(saved, is_killed):
    """A limit on the size of files stops the write at a chosen byte, by an error or by a signal."""
    content, other = saved.read_bytes(), stored.executable(passes=PIPELINES["unfused"])
    size = len(pickle.dumps(other))
    for limit in (0, 20, size // 2, size - 200):
        status = stored.status_with_file_limit(limit, is_killed, lambda: other.save(saved))
        assert status == (-signal.SIGXFSZ if is_killed else stored.FILE_TOO_LARGE)
        assert saved.read_bytes() == content
        assert is_killed or list(saved.parent.iterdir()) == [saved]


@pytest.mark.native
def test_a_process_killed_while_it_writes_the_cache_spoils_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CINN_CACHE_DIR", str(tmp_path))
    x = np.arange(5, dtype="float32")

    def check():
        assert_same(compiled(lambda b, x: b.scale(x, 73.25), x)(x)[0], x * 73.25)

    for limit in (0, 20, 1000):
        assert stored.status_with_file_limit(limit, True, check) == -signal.SIGXFSZ
    assert not list(tmp_path.glob("*.code"))
    check()
    check()
    assert len(list(tmp_path.glob("*.code"))) == 1


def test_a_program_of_nothing(path):
    assert reloaded(cinn.compile(NetBuilder().build(), []), path)() == ()
