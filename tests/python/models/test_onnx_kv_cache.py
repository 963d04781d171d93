"""The cache of `GroupQueryAttention`, where past and present are one array."""

import mmap
import resource

import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_within
from support.grouped_attention import KEY_HEADS, WIDTH, angles, feed_for, model_for

onnxruntime = pytest.importorskip("onnxruntime")

CACHES = "past_key", "past_value"


def step(rng, lengths, count, tables, by_mask):
    """The feed but for the caches. With `by_mask` the total length is a shape, and else a value."""
    feed = feed_for(rng, lengths, count, None, packed=True) | tables
    if by_mask:
        feed["mask"] = np.ones((len(lengths), feed.pop("total_sequence_length")), np.int64)
    return feed


def caches_of(batch, capacity, value):
    return {name: np.full((batch, KEY_HEADS, capacity, WIDTH), value, "f4") for name in CACHES}


def run_in_place(session, feed, caches):
    binding = session.io_binding()
    binding.bind_output("y")
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for name, array in caches.items():
        value = cinn.onnx.OrtValue.ortvalue_from_numpy(array)
        binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output(name.replace("past", "present"), value)
    session.run_with_iobinding(binding)
    return binding.get_outputs()[0].numpy()


@pytest.mark.parametrize(("by_mask", "unused"), [(True, np.nan), (False, 7)])
def test_it_grows_in_place(rng, by_mask, unused):
    """The sequences differ in length, and what they have not used holds anything."""
    tables, lengths = angles(rng), np.array([5, 2])
    ours, theirs = caches_of(2, 12, unused), caches_of(2, 0, 0)
    model = model_for(step(rng, lengths, 5, tables, by_mask) | ours, do_rotary=1)
    session, reference = cinn.onnx.InferenceSession(model), onnxruntime.InferenceSession(model)
    for count in 5, 1, 1, 1:
        feed = step(rng, lengths, count, tables, by_mask)
        want, *presents = reference.run(None, feed | theirs)
        theirs = dict(zip(CACHES, presents, strict=True))
        got = run_in_place(session, feed, ours)
        for b, length in enumerate(lengths):
            assert_within(got[b, :length], want[b, :length], 4e-5)
            for name in CACHES:
                assert_within(ours[name][b, :, :length], theirs[name][b, :, :length], 1e-5)
        lengths += 1
    for cache in ours.values():
        assert_same(cache[:, :, 8:], np.full_like(cache[:, :, 8:], unused))


@pytest.mark.parametrize(
    ("by_mask", "lengths"), [(True, "named"), (False, "named"), (True, "unnamed"), (True, "fixed")]
)
def test_the_unused_part_is_never_touched(request, rng, by_mask, lengths):
    """Reading or writing a page of a new anonymous map would fault it in."""
    if request.config.getoption("--guard"):
        pytest.skip("guard pages need copies of the arguments")
    feed, small = step(rng, [9], 1, {}, by_mask), caches_of(1, 9, 0)
    want = onnxruntime.InferenceSession(model_for(feed | small)).run(None, feed | small)[0]
    maps = [mmap.mmap(-1, 1 << 28) for _ in CACHES]
    arrays = (np.frombuffer(m, "f4").reshape(1, KEY_HEADS, -1, WIDTH) for m in maps)
    caches = dict(zip(CACHES, arrays, strict=True))
    session = cinn.onnx.InferenceSession(model_for(feed | caches, lengths))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    got = run_in_place(session, feed, caches)
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    assert faults < 10_000  # Each map has 65,536 pages.
    assert_within(got, want, 1e-5)


@pytest.mark.parametrize("by_mask", [True, False])
def test_a_full_cache_is_an_error_and_stays_as_it_was(rng, by_mask):
    caches = caches_of(1, 8, 7)
    session = cinn.onnx.InferenceSession(model_for(step(rng, [8], 1, {}, by_mask) | caches))
    for count in 1, 3:
        with pytest.raises(ValueError, match=r"node 'layer' is .*9, 32\].*the cache is full"):
            run_in_place(session, step(rng, [9], count, {}, by_mask), caches)
    for cache in caches.values():
        assert np.all(cache == 7)
    run_in_place(session, step(rng, [8], 1, {}, by_mask), caches)
    assert np.all(caches["past_key"][:, :, :7] == 7) and np.all(caches["past_key"][:, :, 7] != 7)


def test_the_keys_of_a_group_are_read_once(rng):
    feed = step(rng, [9], 1, {}, True) | caches_of(1, 9, 0)
    report = cinn.onnx.InferenceSession(model_for(feed)).compile(feed).explain()
    (schedule,) = (k.schedule for k in report.kernels if "stays in scratch" in k.schedule)
    assert schedule.startswith(f"{KEY_HEADS}*batch*")  # A block for each head of keys.
