// Taking and giving up the interpreter's lock, safely from any thread and during exit.
#pragma once

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <memory>

#include "cinn/common/interrupt.h"
#include "cinn/runtime/allowance.h"

namespace cinn::python {

/// Before 3.14, Python ends a thread that asks for the lock during exit by unwinding its stack,
/// which aborts the process at the first destructor. Such a thread waits here instead.
template <class Action>
auto WaitIfExiting(Action action) {
  try {
    return action();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) { runtime::AllocateThreadLocals(); }
  ~WithoutGil() {
    WaitIfExiting([&] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil() : state_(WaitIfExiting(PyGILState_Ensure)) {}
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyGILState_STATE state_;
};

template <class Action>
auto RunWithoutGil(Action action) {
  const WithoutGil released;
  return action();
}

/// For long work. It stops with what a signal's handler raises, such as KeyboardInterrupt.
template <class Action>
auto RunInterruptibly(Action action) {
  const Interruptible by_signals([] {
    const WithGil held;
    if (WaitIfExiting(PyErr_CheckSignals) != 0) throw pybind11::error_already_set();
  });
  return RunWithoutGil(action);
}

/// A reference that any thread may copy and drop. Once the interpreter is gone, it is left alone.
inline std::shared_ptr<PyObject> ShareAcrossThreads(pybind11::object object) {
  return {object.release().ptr(), [](PyObject* owned) {
            if (Py_IsInitialized() == 0) return;
            const WithGil held;
            WaitIfExiting([&] { Py_DECREF(owned); });
          }};
}

}  // namespace cinn::python
