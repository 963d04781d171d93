// The host steps by which a running call acts on the outside: prints, appends, draws and errors.
#pragma once

#include <vector>

#include "bindings/jit/arguments.h"
#include "cinn/runtime/packed_func.h"

namespace cinn::python::jit {

/// While it lives, the steps "cinn.effect: <n> ..." on this thread build the tree `effects[n]`.
/// An effect may itself call a jitted function, so these nest.
class RunningCall {
 public:
  RunningCall(const std::vector<Tree>& effects, const Arguments& arguments);
  ~RunningCall();
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;

  static void RegisterFamilies();
  /// Takes a Python lock, and keeps it until the innermost call ends.
  static void Hold(const py::object& lock);

 private:
  static RunningCall& Innermost();
  static CINNValue RunEffect(PackedFunc::Args args);

  const std::vector<Tree>& effects_;
  const Arguments& arguments_;
  RunningCall* outer_;
  std::vector<py::object> locks_;
};

}  // namespace cinn::python::jit
