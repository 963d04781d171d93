"""The default lists of passes."""

from cinn import _core


def get_default_program_pass() -> list[str]:
    """With the default graph passes after them, what an empty list of passes stands for."""
    return _core.default_program_passes()


def get_default_graph_pass() -> list[str]:
    return _core.default_graph_passes()


def get_default_opfusion_pass() -> list[str]:
    """CINN's two fusion passes. The default graph passes have `StitchFusionPass` instead."""
    return _core.default_fusion_passes()
