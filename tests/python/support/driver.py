"""Compiles and launches CUDA C on the emulator by hand, with no part of cinn in between."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np


class DriverError(Exception):
    pass


class Driver:
    """Keeps the context of device 0 current until `close`."""

    def __init__(self, emulator):
        self.library, self.nvrtc = emulator.driver, emulator.nvrtc
        self.allocations = []
        self.call("cuInit", 0)
        self.push(0)

    def close(self):
        for address in self.allocations:
            self.call("cuMemFree_v2", address)
        self.pop()

    def call(self, name, *arguments):
        if result := getattr(self.library, name)(*arguments):
            text = ctypes.c_char_p()
            self.library.cuGetErrorString(result, byref(text))
            raise DriverError(text.value.decode())

    def create(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def push(self, device):
        self.call("cuCtxPushCurrent_v2", self.create("cuDevicePrimaryCtxRetain", device))

    def pop(self):
        self.create("cuCtxPopCurrent_v2")

    def function(self, source, name, architecture="sm_90"):
        program, size = c_void_p(), c_size_t()
        options = (ctypes.c_char_p * 1)(f"-arch={architecture}".encode())
        nvrtc = self.nvrtc
        assert not nvrtc.nvrtcCreateProgram(byref(program), source.encode(), None, 0, None, None)
        assert not nvrtc.nvrtcCompileProgram(program, 1, options)
        assert not nvrtc.nvrtcGetCUBINSize(program, byref(size))
        cubin = ctypes.create_string_buffer(size.value)
        assert not nvrtc.nvrtcGetCUBIN(program, cubin)
        assert not nvrtc.nvrtcDestroyProgram(byref(program))
        module = self.create("cuModuleLoadData", cubin)
        return self.create("cuModuleGetFunction", module, name.encode())

    def allocate(self, size):
        self.allocations.append(self.create("cuMemAlloc_v2", c_size_t(size)))
        return self.allocations[-1]

    def upload(self, array):
        address, size = self.allocate(array.nbytes), c_size_t(array.nbytes)
        self.call("cuMemcpyHtoDAsync_v2", address, array.ctypes, size, None)
        self.call("cuStreamSynchronize", None)
        return address

    def download(self, address, shape, dtype="float32", stream=None):
        array = np.zeros(shape, dtype)
        self.call("cuMemcpyDtoHAsync_v2", array.ctypes, address, c_size_t(array.nbytes), stream)
        self.call("cuStreamSynchronize", stream)
        return array

    def launch(self, function, blocks, threads, *addresses, shared=0, stream=None):
        words = [c_uint64(address.value) for address in addresses]
        pointers = (c_void_p * len(words))(*map(ctypes.addressof, words))
        grid = (blocks, 1, 1, threads, 1, 1)
        self.call("cuLaunchKernel", function, *grid, shared, stream, pointers, None)
