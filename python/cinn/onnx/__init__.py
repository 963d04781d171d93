"""ONNX models, through ONNX Runtime's interface or the standard one for back ends."""

from cinn._errors import needing_extra

with needing_extra("onnx"):
    from cinn.onnx import backend
    from cinn.onnx._options import SessionOptions
    from cinn.onnx._session import InferenceSession

__all__ = ["InferenceSession", "SessionOptions", "backend"]
