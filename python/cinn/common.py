"""Types, targets and boxed values."""

from cinn import _core
from cinn._core import (
    BFloat16,
    Bool,
    DefaultHostTarget,
    DefaultNVGPUTarget,
    DefaultTarget,
    Float,
    Float16,
    Int,
    String,
    Target,
    Type,
    UInt,
    Void,
    is_compiled_with_cuda,
    make_const,
    reset_name_id,
    type_of,
)
from cinn._typing import TargetLike
from cinn._value import CINNValue

__all__ = [
    "BFloat16",
    "Bool",
    "CINNValue",
    "DefaultHostTarget",
    "DefaultNVGPUTarget",
    "DefaultTarget",
    "Float",
    "Float16",
    "Int",
    "String",
    "Target",
    "Type",
    "UInt",
    "Void",
    "get_target",
    "is_compiled_with_cuda",
    "is_compiled_with_cudnn",
    "make_const",
    "reset_name_id",
    "set_target",
    "type_of",
]

_current_target: Target | None = None


def is_compiled_with_cudnn() -> bool:
    """False: cinn does not use cuDNN."""
    return False


def get_target() -> Target:
    """What `set_target` was last given, or else the default target."""
    return DefaultTarget() if _current_target is None else _current_target


def set_target(target: TargetLike) -> None:
    """Sets what `get_target` gives. A compile uses the target that it is passed."""
    global _current_target
    _current_target = _core.as_target("set_target", target)
