"""Both ends of DLPack in ctypes, as another library would have them."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import ClassVar

import numpy as np

CPU, CUDA, PINNED, ROCM, CUDA_MANAGED = 1, 2, 3, 10, 13
READ_ONLY, IS_COPY = 1, 2
TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
Release = ctypes.CFUNCTYPE(None, c_void_p)  # Calling one gives up the interpreter's lock.


class Description(ctypes.Structure):
    _fields_: ClassVar = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class Legacy(ctypes.Structure):
    name = b"dltensor"
    used_name = b"used_dltensor"
    _fields_: ClassVar = [("tensor", Description), ("context", c_void_p), ("deleter", Release)]


class Versioned(ctypes.Structure):
    name = b"dltensor_versioned"
    used_name = b"used_dltensor_versioned"
    _fields_: ClassVar = [
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Release),
        ("flags", c_uint64),
        ("tensor", Description),
    ]


def _python(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_new_capsule = _python("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, Release)
_name_of = _python("PyCapsule_GetName", c_char_p, c_void_p)
_pointer_of = _python("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
_rename = _python("PyCapsule_SetName", c_int, ctypes.py_object, c_char_p)
_LAYOUTS = {layout.name: layout for layout in (Legacy, Versioned)}
_lent = {}  # By address, each structure that is out, and its producer.


@Release
def _take_back(address):
    _, producer = _lent.pop(address)
    producer.loans -= 1


@Release
def _destroy_capsule(capsule):
    if (name := _name_of(capsule)) in _LAYOUTS:
        _take_back(_pointer_of(capsule, name))


class Producer:
    """Describes memory at `address`, laid out as the NumPy array `like`, and counts its loans."""

    def __init__(self, address, like, device=(CUDA, 0), offset=0, flags=0):
        self.address, self.like, self.device = address, like, device
        self.offset, self.flags = offset, flags
        self.loans = 0
        self.streams = []  # What each call of `__dlpack__` named.

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        managed = self.lend(Versioned if max_version and max_version[0] >= 1 else Legacy)
        return _new_capsule(ctypes.addressof(managed), managed.name, _destroy_capsule)

    def lend(self, layout):
        like, extents = self.like, c_int64 * self.like.ndim
        tensor = Description(
            self.address,
            self.device,
            like.ndim,
            TYPE_CODES[like.dtype.name.rstrip("0123456789")],
            8 * like.itemsize,
            1,
            extents(*like.shape),
            extents(*(stride // like.itemsize for stride in like.strides)),
            self.offset,
        )
        managed = layout(tensor=tensor, deleter=_take_back)
        if layout is Versioned:
            managed.version, managed.flags = (1, 3), self.flags
        _lent[ctypes.addressof(managed)] = managed, self
        self.loans += 1
        return managed


_FromObject = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(c_void_p))
_CurrentStream = ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))


class _Exchange(ctypes.Structure):
    name = b"dlpack_exchange_api"
    _fields_: ClassVar = [
        ("version", c_uint32 * 2),
        ("older", c_void_p),
        ("allocate", c_void_p),
        ("from_object", _FromObject),
        ("to_object", c_void_p),
        ("view_object", c_void_p),
        ("current_stream", _CurrentStream),
    ]


def exchange_api(current_stream, newer_major=None):
    """Attributes for a class of Producers. `newer_major` puts a table of that version in front."""

    def from_object(producer, out):
        out[0] = ctypes.addressof(producer.lend(Versioned))
        return 0

    def tell_stream(device_type, device_id, out):
        out[0] = current_stream
        return 0

    tables = [
        _Exchange(
            (1, 3), from_object=_FromObject(from_object), current_stream=_CurrentStream(tell_stream)
        )
    ]
    if newer_major:
        tables.append(_Exchange((newer_major, 0), ctypes.addressof(tables[0])))
    capsule = _new_capsule(ctypes.addressof(tables[-1]), _Exchange.name, Release())
    return {"__dlpack_c_exchange_api__": capsule, "tables": tables}


class Consumer:
    """Takes over a capsule, and keeps the memory until `release`."""

    def __init__(self, capsule):
        layout = _LAYOUTS[_name_of(id(capsule))]
        self.managed = layout.from_address(_pointer_of(id(capsule), layout.name))
        _rename(capsule, layout.used_name)
        tensor = self.managed.tensor
        (kind,) = [kind for kind, code in TYPE_CODES.items() if code == tensor.code]
        assert tensor.lanes == 1
        self.dtype = np.dtype(f"b{tensor.bits // 8}" if kind == "bool" else f"{kind}{tensor.bits}")
        self.address = (tensor.data or 0) + tensor.byte_offset
        self.device = tuple(tensor.device)
        self.shape = tuple(tensor.shape[: tensor.rank])
        self.strides = tuple(tensor.strides[: tensor.rank])

    def release(self):
        self.managed.deleter(ctypes.addressof(self.managed))
