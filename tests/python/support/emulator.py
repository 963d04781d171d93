"""Builds, loads and controls the emulated GPU of tests/emulator. As a script, it only builds."""

import ctypes
import fcntl
import functools
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FOLDER = ROOT / "build" / "emulator"


def build():
    from nvidia import cu13

    FOLDER.mkdir(parents=True, exist_ok=True)
    configure = ["cmake", "-S", ROOT / "tests/emulator", "-B", FOLDER, "-G", "Ninja"]
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in [*configure, f"-DCUDA_DIR={cu13.__path__[0]}"], ["cmake", "--build", FOLDER]:
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                raise RuntimeError(f"the emulator does not build:\n{done.stdout}{done.stderr}")


class Emulator:
    """Its attributes are the settings and the counters that tests/emulator/controls.h lists."""

    def __init__(self, with_cublas=True):
        vars(self)["nvrtc"] = ctypes.CDLL(FOLDER / "libnvrtc.so.13")
        vars(self)["driver"] = ctypes.CDLL(FOLDER / "libcuda.so.1")
        if with_cublas:
            vars(self)["cublas"] = ctypes.CDLL(FOLDER / "libcublas.so.13")
        self.driver.emulator_take_products.restype = ctypes.c_char_p
        self.driver.emulator_value.restype = ctypes.POINTER(ctypes.c_int64)
        self.driver.emulator_take_faults.restype = ctypes.c_char_p

    def _value(self, name):
        if pointer := self.driver.emulator_value(name.encode()):
            return pointer.contents
        raise AttributeError(f"the emulator has no {name}")

    def __getattr__(self, name):
        return self._value(name).value

    def __setattr__(self, name, value):
        self._value(name).value = value

    def take_faults(self):
        """Runs all waiting work, and returns a line for each fault since the last call."""
        return self.driver.emulator_take_faults().decode()

    def take_products(self):
        """The arguments of each call of cuBLAS since the last time, by name."""
        lines = self.driver.emulator_take_products().decode().splitlines()
        return [{name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", line)} for line in lines]


@functools.cache
def load():
    """Call it before anything looks for a driver, NVRTC or cuBLAS."""
    return Emulator()


if __name__ == "__main__":
    build()
