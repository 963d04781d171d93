"""Sequences and optional values: as inputs and outputs, and through loops and branches."""

import re

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.onnx_models import session_of


def floats(rng, *shape):
    return rng.standard_normal(shape, "float32")


def assert_same_list(got, want):
    assert type(got) is list
    for pair in zip(got, want, strict=True):
        assert_same(*pair)


def compiles_for(session, feeds):
    return len(set(map(session.compile, feeds)))


EDITS = """
    edits (seq(float[?, 2]) xs, float[n, 2] x, int64 i) => (
        seq(float[?, 2]) more, seq(float[?, 2]) fewer, float[?, 2] one, int64 count, float[?, 2] all
    ) {
        more = SequenceInsert(xs, x, i)
        fewer = SequenceErase(xs, i)
        one = SequenceAt(xs, i)
        count = SequenceLength(more)
        all = ConcatFromSequence<axis = 0>(more)
    }"""


def test_one_compile_serves_every_length_and_position(rng):
    session, feeds = session_of(EDITS), []
    assert [x.type for x in session.get_inputs()[:2]] == ["seq(tensor(float))", "tensor(float)"]
    for lengths in [3], [2, 0, 5], [1, 4, 1, 2, 7]:
        xs, x = [floats(rng, n, 2) for n in lengths], floats(rng, len(lengths), 2)
        for i in range(-len(xs), len(xs)):
            feeds.append({"xs": xs, "x": x, "i": i})
            more, fewer = list(xs), list(xs)
            more.insert(i, x)
            got = session.run(None, feeds[-1])
            assert_same(got[2], fewer.pop(i))
            assert_same_list(got[0], more)
            assert_same_list(got[1], fewer)
            assert_same(got[3], np.int64(len(more)))
            assert_same(got[4], np.concatenate(more))
    assert compiles_for(session, feeds) == 1


@pytest.mark.parametrize(
    ("xs", "i", "error", "message"),
    [
        ([np.ones((1, 2), "f")], 1, IndexError, "outside its sequence"),
        ([np.ones((1, 2), "f")], -2, IndexError, "outside its sequence"),
        ([], 0, (IndexError, ValueError), "sequence"),
        (np.ones((1, 1, 2), "f"), 0, TypeError, "'xs'.*a list of arrays"),
        (None, 0, TypeError, "'xs'.*a list of arrays"),
        ([np.ones((1, 2))], 0, TypeError, r"'xs\[0\]': expected the dtype float32, got float64"),
        ([np.ones((1, 3), "f")], 0, ValueError, "."),
    ],
)
def test_a_bad_sequence_or_position(xs, i, error, message):
    with pytest.raises(error, match=message) as caught:
        session_of(EDITS).run(None, {"xs": xs, "x": np.ones((1, 2), "f"), "i": i})
    assert isinstance(caught.value, cinn.Error)


MAPPED = """
    mapped (seq(float{0}) xs, float[m] x) => (seq(float{0}) ys) {{
        ys = SequenceMap(xs) <body = each (float[] a) => (float[] b) {{ b = Mul(a, x) }}>
    }}"""


@pytest.mark.parametrize("shape", ["[?]", "[]"])
@pytest.mark.parametrize("shapes", [[], [(3,), (3,)], [(3,), (1,)], [(), (2, 3), (3,)]], ids=str)
def test_the_tensors_of_a_sequence_may_broadcast_and_differ_in_rank(rng, shape, shapes):
    xs, x = [floats(rng, *each) for each in shapes], floats(rng, 3)
    (ys,) = session_of(MAPPED.format(shape)).run(None, {"xs": xs, "x": x})
    assert_same_list(ys, [np.asarray(a * x) for a in xs])


def test_a_free_axis_is_split_with_one_compile(rng):
    text = """
        parts (float[2, n] x, int64 each, int64[k] lengths) => (
            seq(float[2]) columns, seq(float[2, ?]) even, seq(float[2, ?]) uneven, float[2, n] again
        ) {
            columns = SplitToSequence<axis = 1, keepdims = 0>(x)
            even = SplitToSequence<axis = 1>(x, each)
            uneven = SplitToSequence<axis = -1>(x, lengths)
            again = ConcatFromSequence<axis = 1, new_axis = 1>(columns)
        }"""
    session, feeds = session_of(text), []
    for each, lengths in (1, [1]), (3, [2, 0, 5]), (4, [4, 4]):
        x = floats(rng, 2, sum(lengths))
        feeds.append({"x": x, "each": each, "lengths": lengths})
        columns, even, uneven, again = session.run(None, feeds[-1])
        assert_same_list(columns, list(x.T))
        assert_same_list(even, np.split(x, range(each, x.shape[1], each), 1))
        assert_same_list(uneven, np.split(x, np.cumsum(lengths)[:-1], 1))
        assert_same(again, x)
    assert compiles_for(session, feeds) == 1
    for wrong in {"each": 0}, {"lengths": [3, 3]}, {"lengths": [9, -1]}:
        with pytest.raises(ValueError, match="expected"):
            session.run(None, feeds[-1] | wrong)


COUNTED = """
    counted (float[64] x, int64 n) => (float[n, 64] y) {
        none = SequenceEmpty()
        rows = Loop(n, "", none) <
            body = step (int64 i, bool go, seq(float[64]) old) => (bool on, seq(float[64]) new) {
                on = Identity(go)
                scale = CastLike(i, x)
                row = Mul(x, scale)
                new = SequenceInsert(old, row)
            }
        >
        y = ConcatFromSequence<axis = 0, new_axis = 1>(rows)
    }"""


def test_a_loop_appends_any_number_of_rows(rng):
    session, x = session_of(COUNTED), floats(rng, 64)
    for count in 1, 2, 1000:
        (y,) = session.run(None, {"x": x, "n": count})
        assert_same(y, np.arange(count, dtype="float32")[:, None] * x)
    with pytest.raises(ValueError, match="got an empty one"):
        session.run(None, {"x": x, "n": 0})


@pytest.mark.usefixtures("cpu")
def test_appending_does_not_copy_the_sequence(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("CINN_DUMP", str(tmp_path))
    x = floats(rng, 64)
    (y,) = session_of(COUNTED).run(None, {"x": x, "n": 300})
    assert_same(y, np.arange(300, dtype="float32")[:, None] * x)
    plan = max(tmp_path.glob("*plan.txt")).read_text()
    growing = re.findall(r"(\w+): .*in its own block", plan)
    assert growing
    assert not set(re.findall(r"  copy (\w+) to", plan)) & set(growing)


def test_an_optional_input_may_be_none_or_left_out():
    session = session_of("""
        shifted (float[2] x, optional(float[2]) shift) => (float[2] y, optional(float[2]) same) {
            has = OptionalHasElement(shift)
            y = If(has) <
                then_branch = yes () => (float[2] a) {
                    s = OptionalGetElement(shift)
                    a = Add(x, s)
                },
                else_branch = no () => (float[2] b) { b = Identity(x) }
            >
            same = Identity(shift)
        }""")
    x = np.float32([1, 2])
    assert session.get_inputs()[1].type == "optional(tensor(float))"
    assert_same_list(session.run(None, {"x": x, "shift": x}), [2 * x, x])
    for feed in {"x": x}, {"x": x, "shift": None}:
        y, same = session.run(None, feed)
        assert_same(y, x)
        assert same is None


def test_an_optional_sequence_that_is_empty_is_not_none():
    text = "g (optional(seq(float[])) xs) => (optional(seq(float[])) ys) { ys = Identity(xs) }"
    session = session_of(text)
    assert [session.run(None, {"xs": xs}) for xs in ([], None)] == [[[]], [None]]


FIRST_POSITIVE = """
    first (float[n] x) => (optional(float) found{}) {{
        none = Optional<type = float>()
        count = Size(x)
        found = Loop(count, always, none) <
            body = step (int64 i, bool go, optional(float) old) => (bool on, optional(float) new) {{
                item = Gather(x, i)
                on = LessOrEqual(item, zero)
                new = If(on) <
                    then_branch = yes () => (optional(float) a) {{ a = Identity(old) }},
                    else_branch = no () => (optional(float) b) {{ b = Optional(item) }}
                >
            }}
        >
        {}
    }}"""


def test_data_may_decide_whether_an_optional_value_is_empty():
    session = session_of(FIRST_POSITIVE.format("", ""), zero=np.float32(0), always=True)
    feeds = [{"x": np.float32(x)} for x in ([], [-1, -2], [-1, 3, 4])]
    assert [session.run(None, feed) for feed in feeds] == [[None], [None], [3]]
    assert compiles_for(session, feeds) == 1
    text = FIRST_POSITIVE.format(", float y", "y = OptionalGetElement(found)")
    with pytest.raises(ValueError, match="got an empty one"):
        session_of(text, zero=np.float32(0), always=True).run(None, feeds[1])
