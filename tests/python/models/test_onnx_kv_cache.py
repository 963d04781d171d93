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


@pytest.mark.parametrize("by_mask", [True, False])
@pytest.mark.parametrize("unused", [np.nan, 7])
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
        got = session.compile(feed | ours)(feed | ours, out=[None, *ours.values()])[0]
        for b, length in enumerate(lengths):
            assert_within(got[b, :length], want[b, :length], 4e-5)
            for name in CACHES:
                assert_within(ours[name][b, :, :length], theirs[name][b, :, :length], 1e-5)
        lengths += 1
    for cache in ours.values():
        assert_same(cache[:, :, 8:], np.full_like(cache[:, :, 8:], unused))


@pytest.mark.parametrize("by_mask", [True, False])
def test_the_unused_part_is_never_touched(rng, by_mask):
    """Reading or writing a page of a new anonymous map would fault it in."""
    feed, small = step(rng, [9], 1, {}, by_mask), caches_of(1, 9, 0)
    code = cinn.onnx.InferenceSession(model_for(feed | small)).compile(feed | small)
    want = code(feed | small)[0]
    maps = [mmap.mmap(-1, 1 << 28) for _ in CACHES]
    caches = [np.frombuffer(m, "f4").reshape(1, KEY_HEADS, -1, WIDTH) for m in maps]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    got = code(feed | dict(zip(CACHES, caches, strict=True)), out=[None, *caches])[0]
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 1000
    assert_same(got, want)


def test_the_keys_of_a_group_are_read_once(rng):
    feed = step(rng, [9], 1, {}, True) | caches_of(1, 9, 0)
    report = cinn.onnx.InferenceSession(model_for(feed)).compile(feed).explain()
    (schedule,) = (k.schedule for k in report.kernels if "stays in scratch" in k.schedule)
    assert schedule.startswith(f"{KEY_HEADS}*batch*")  # A block for each head of keys.
