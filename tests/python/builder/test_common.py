"""Types, targets, tensors, and what the package exports."""

import importlib
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import cinn
from cinn import common
from cinn.common import Target
from cinn.framework import Tensor
from cinn.frontend import NetBuilder
from support.dtypes import DTYPES

CONSTRUCTED = {
    "bool": common.Bool(),
    "float16": common.Float16(),
    "bfloat16": common.BFloat16(),
    **{f"int{bits}": common.Int(bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": common.UInt(bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": common.Float(bits) for bits in (32, 64)},
}


@pytest.mark.parametrize("name", DTYPES)
def test_every_way_to_name_a_dtype_gives_one_type(name):
    made = CONSTRUCTED[name]
    assert str(made) == name
    assert {made, common.type_of(name), common.type_of(np.dtype(name))} == {made}
    assert common.type_of(np.dtype(name).type) == made
    assert [other for other in CONSTRUCTED.values() if other == made] == [made]


@pytest.mark.parametrize("name", DTYPES)
def test_predicates_follow_the_name(name):
    dtype = common.type_of(name)
    assert dtype.is_bool() == (name == "bool")
    assert dtype.is_int() == name.startswith("int")
    assert dtype.is_uint() == name.startswith("uint")
    assert dtype.is_float() == ("float" in name)
    assert dtype.is_float16() == (name == "float16")
    assert dtype.is_bfloat16() == (name == "bfloat16")
    assert not dtype.is_void()


def test_types_that_no_tensor_holds():
    assert common.Void().is_void()
    assert str(common.String()) == "string"
    assert common.Float(32, lanes=4) != common.Float(32)
    for dtype in (common.Void(), common.String(), common.Float(32, 4)):
        with pytest.raises(TypeError, match=f"expected a dtype.*got {dtype}"):
            NetBuilder().create_input(dtype, [2], "x")


@pytest.mark.parametrize(
    "make", [lambda: common.Int(7), lambda: common.Float(8), lambda: common.Bool(lanes=0)]
)
def test_impossible_types_are_refused(make):
    with pytest.raises(ValueError, match="expected"):
        make()


def test_a_target_is_defined_once_its_fields_are():
    target = Target()
    assert not target.defined()
    target.os, target.arch, target.bits = Target.OS.Linux, Target.Arch.NVGPU, Target.Bit.k64
    assert target.defined()
    assert target == common.DefaultNVGPUTarget() != common.DefaultHostTarget()
    assert target == Target(Target.OS.Linux, Target.Arch.NVGPU, Target.Bit.k64, [])
    target.features = ["fast"]
    assert target.features == ["fast"]
    with pytest.raises(cinn.Error, match=r"expected a Target\.Arch, got OS"):
        target.arch = Target.OS.Linux


def test_the_default_target_is_the_gpu_only_where_one_can_be_used():
    gpu = common.is_compiled_with_cuda()
    wanted = common.DefaultNVGPUTarget() if gpu else common.DefaultHostTarget()
    assert common.DefaultTarget() == wanted


def test_the_current_target_can_be_set():
    before = common.get_target()
    common.set_target(common.DefaultNVGPUTarget())
    during = common.get_target()
    common.set_target(before)
    assert during.arch == Target.Arch.NVGPU
    assert common.get_target() == common.DefaultTarget()


def test_generated_ids_restart():
    def ids():
        common.reset_name_id()
        builder = NetBuilder()
        x = builder.create_input("float32", [2])
        return [x.id(), builder.exp(x).id()]

    first = ids()
    assert first == ids()
    assert len(set(first)) == 2


def test_a_tensor_copies_in_and_out():
    source = np.arange(6, dtype="int16").reshape(2, 3)
    tensor = Tensor()
    tensor.from_numpy(source, common.DefaultHostTarget())
    source[0, 0] = 50
    tensor.numpy(common.DefaultHostTarget())[0, 1] = 60
    assert tensor.shape() == [2, 3]
    np.testing.assert_array_equal(tensor.numpy(), np.int16([[0, 1, 2], [3, 4, 5]]), strict=True)

    tensor.from_numpy(np.int16([9, 8, 7, 6, 5, 4]))
    assert tensor.numpy().tolist() == [[9, 8, 7], [6, 5, 4]]
    with pytest.raises(TypeError, match="expected int16, got uint16"):
        tensor.from_numpy(np.zeros(6, "uint16"))
    with pytest.raises(ValueError, match="expected 6 elements, got 5"):
        tensor.from_numpy(np.zeros(5, "int16"))


def test_a_tensor_changes_dtype_as_a_cast_does():
    tensor = Tensor()
    tensor.from_numpy(np.float32([-1.9, 300, np.nan]))
    tensor.set_type(common.Int(8))
    np.testing.assert_array_equal(tensor.numpy(), np.int8([-1, 127, 0]), strict=True)


def test_a_tensor_takes_and_gives_bfloat16_as_bits():
    tensor = Tensor()
    tensor.from_numpy(np.array([1, -2], ml_dtypes.bfloat16))
    np.testing.assert_array_equal(tensor.numpy(), np.uint16([0x3F80, 0xC000]), strict=True)
    tensor.from_numpy(np.uint16([0x4040, 0]))
    assert np.asarray(tensor).astype("float32").tolist() == [3, 0]


@pytest.mark.parametrize("name", ["common", "decomposition", "framework", "frontend", "ir"])
def test_a_star_import_gives_the_public_names_alone(name):
    module = getattr(cinn, name)
    assert module is importlib.import_module(f"cinn.{name}")
    imported = {}
    exec(f"from cinn.{name} import *", imported)
    assert imported.keys() - {"__builtins__"} == set(module.__all__)


def test_the_package_has_all_of_common_and_ir():
    for module in (cinn.common, cinn.ir):
        for name in module.__all__:
            assert getattr(cinn, name) is getattr(module, name)


def test_the_extension_has_the_version_of_the_package():
    project = (Path(__file__).parents[3] / "pyproject.toml").read_text()
    assert re.findall(r'^version = "(.*)"', project, re.MULTILINE) == [cinn.__version__]
