"""`GroupQueryAttention` against ONNX Runtime."""

import numpy as np
import pytest

import cinn
from support.compare import assert_within
from support.grouped_attention import HEADS, WIDTH, angles, feed_for, model_for
from support.onnx_models import parsed

onnxruntime = pytest.importorskip("onnxruntime")

# The lengths after the call, the number of new tokens, and the rows of the past.
STEPS = [
    ([5], 5, 0),  # A prompt.
    ([6], 1, 5),  # A token.
    ([9], 3, 6),  # A prompt with a past.
    ([7, 3, 5], 7, 0),  # Padded prompts.
    ([8, 4, 6], 1, 7),
    ([8, 4], 1, 20),  # The past has room to spare.
    ([150], 140, 10),  # More than one block of rows.
    ([301], 1, 300),
]


def assert_agrees(got, want, feed, tolerance=1e-5):
    """What belongs to padding is not specified."""
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in want]
    lengths = feed["seqlens_k"] + 1
    for b, new in enumerate(feed.get("query_seqlens", lengths)):
        assert_within(got[0][b, :new], want[0][b, :new], 4 * tolerance)
        for ours, theirs in zip(got[1:], want[1:], strict=True):
            assert_within(ours[b, :, : lengths[b]], theirs[b, :, : lengths[b]], tolerance)


def check(feeds, providers=None, tolerance=1e-5, **attributes):
    """One executable serves all the feeds."""
    model = model_for(feeds[0], **attributes)
    session = cinn.onnx.InferenceSession(model, providers=providers)
    reference = onnxruntime.InferenceSession(model)
    for feed in feeds:
        assert_agrees(session.run(None, feed), reference.run(None, feed), feed, tolerance)
    assert len(set(map(session.compile, feeds))) == 1


@pytest.mark.parametrize(
    ("packed", "pairs", "attributes"),
    [
        (True, 16, {"do_rotary": 1}),
        (False, 8, {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.3, "softcap": 2.0}),
        (False, 0, {"local_window_size": 3, "smooth_softmax": 1}),
        (True, 0, {"causal": 0}),
    ],
)
def test_prompts_and_tokens(rng, packed, pairs, attributes):
    tables = angles(rng, pairs) if pairs else {}
    check([feed_for(rng, *step, packed) | tables for step in STEPS], **attributes)


def test_positions_a_bias_and_sinks(rng):
    feeds = [feed_for(rng, *step) | angles(rng) for step in STEPS[:6]]
    for feed in feeds:
        batch, count, _ = feed["query"].shape
        shape = (1, HEADS, count, feed["total_sequence_length"])
        feed["position_ids"] = rng.integers(0, 300, (batch, count))
        feed["attention_bias"] = rng.standard_normal(shape, "float32")
        feed["head_sink"] = rng.standard_normal(HEADS, "float32")
    check(feeds, do_rotary=1, local_window_size=4)


def test_padded_chunks_of_a_batch(rng):
    feeds = []
    for lengths, count, new in ([9, 2, 6], 4, [4, 2, 0]), ([5, 7], 1, [0, 1]):
        feeds.append(feed_for(rng, lengths, count, 12) | angles(rng))
        feeds[-1] |= {"query_seqlens": np.int32(new), "total_sequence_length": np.array(12, "i4")}
    check(feeds, do_rotary=1)


def test_float16_without_a_past(rng):
    check([feed_for(rng, [n, 2], n, None, dtype="float16") for n in (3, 9)], tolerance=1e-3)


def test_norms_of_queries_and_keys(rng):
    """ONNX Runtime has them only on a GPU, so its feed is normalised here."""
    feed = feed_for(rng, [9], 3, 6) | angles(rng)
    weights = {f"{n}_norm_weight": rng.uniform(0.5, 2, WIDTH).astype("float32") for n in "qk"}
    model = model_for(feed | weights, do_rotary=1, qk_norm_epsilon=0.5, k_norm_epsilon=2.0)
    got = cinn.onnx.InferenceSession(model).run(None, feed | weights)
    for name, weight, epsilon in zip(("query", "key"), weights.values(), (0.5, 2), strict=True):
        x = feed[name].reshape(-1, WIDTH)
        x *= weight / np.sqrt(np.mean(x * x, -1, keepdims=True) + epsilon)
    want = onnxruntime.InferenceSession(model_for(feed, do_rotary=1)).run(None, feed)
    assert_agrees(got, want, feed)


def test_on_the_gpu(cuda, llvm, rng):
    feeds = [feed_for(rng, *step, True) | angles(rng) for step in (STEPS[0], STEPS[4])]
    check(feeds, ["CUDAExecutionProvider"], do_rotary=1)


@pytest.mark.parametrize(
    ("attributes", "error", "message"),
    [
        ({"kv_num_heads": 4}, ValueError, "kv_num_heads to divide num_heads"),
        ({"num_heads": 10}, ValueError, "query to divide into 10 heads"),
        ({"do_rotary": 1}, TypeError, "cos_cache and sin_cache"),
        ({"causal": 0, "local_window_size": 2}, ValueError, "local_window_size"),
        ({"qk_output": 1}, NotImplementedError, "qk_output"),
        ({"sliding_window_cache": 1}, NotImplementedError, "sliding_window_cache"),
        ({"k_quant_type": "PER_TENSOR"}, NotImplementedError, "a quantised cache"),
    ],
)
def test_bad_attributes(rng, attributes, error, message):
    feed = feed_for(rng, [6], 1, 5)
    with pytest.raises(error, match=f"GroupQueryAttention node 'layer'.*{message}"):
        cinn.onnx.InferenceSession(model_for(feed, **attributes)).run(None, feed)


def test_bad_lengths(rng):
    feed = feed_for(rng, [6], 1, 5) | angles(rng, rows=6)
    session = cinn.onnx.InferenceSession(model_for(feed, do_rotary=1))
    for changes, message in [
        ({"seqlens_k": np.int32([-1])}, "seqlens_k from 0 to"),
        ({"seqlens_k": np.int32([6])}, "seqlens_k from 0 to"),
        ({"past_value": feed["past_value"][:, :, 1:]}, "past_value of the shape"),
        (feed_for(rng, [6], 1, 4), "more tokens than the past has"),
        (feed_for(rng, [7], 1, 6), "positions from 0 to 5"),
    ]:
        with pytest.raises(ValueError, match=f"GroupQueryAttention node 'layer'.*{message}"):
            session.run(None, feed | changes)


@pytest.mark.parametrize("attributes", ["", "<axis = 1, epsilon = 0.5, stash_type = 1>"])
def test_the_norm_of_such_models(rng, attributes):
    """ONNX Runtime has it in ONNX's own domain."""
    x = rng.standard_normal((2, 3, 8), "float32")
    text = f"""g (float[n, 3, 8] x) => (float[n, 3, 8] y, float[n, ?, 1] inverse) {{
        y, inverse = SimplifiedLayerNormalization{attributes}(x, scale)
    }}"""
    scale = rng.standard_normal(x.shape[1 if attributes else 2 :], "float32")
    model = parsed(text, scale=scale).SerializeToString()
    sessions = cinn.onnx.InferenceSession(model), onnxruntime.InferenceSession(model)
    for got, want in zip(*(session.run(None, {"x": x}) for session in sessions), strict=True):
        assert_within(got, want, 1e-5)
