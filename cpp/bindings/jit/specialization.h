// What one trace of a jitted function gave: the calls that it serves, and how to run them.
#pragma once

#include <optional>
#include <vector>

#include "bindings/jit/reads.h"
#include "cinn/runtime/plan.h"

namespace cinn::python::jit {

class Specialization {
 public:
  /// `traced` is a `cinn._jit.specializer.Specialization`.
  explicit Specialization(py::handle traced);

  const py::object& executable() const { return executable_; }
  /// A line of text for each value that the function reads from outside.
  const py::object& outside() const { return outside_; }
  const runtime::Plan& plan() const { return *plan_; }
  /// The positions of the inputs that the function changes.
  const std::vector<size_t>& written() const { return written_; }

  /// Whether it serves `arguments`, whose tree is like the one that was traced. If so, they now
  /// have what the function reads from outside.
  bool Fits(Arguments& arguments) const;
  bool IsObsolete() const { return reads_.AreObsolete(); }
  /// Whether the Python error that is set would have reached a handler within the function. It then
  /// clears the error if the plain function can run instead, and else adds why it was not caught.
  bool LeavesErrorToPython() const;
  bool has_handlers() const { return !caught_.empty(); }
  py::object Run(const Arguments& arguments) const;

  /// For the garbage collector, as `tp_traverse`.
  int Traverse(visitproc visit, void* arg) const;

 private:
  static constexpr int64_t kAnySize = -1;
  /// With a sign, it stands for any stride of that sign but 1.
  static constexpr int64_t kAnyStride = int64_t{1} << 62;

  struct Pattern {
    std::vector<int64_t> shape;
    std::optional<bool> is_contiguous;
    size_t same_as;
    std::vector<int64_t> strides;  // If there are any, the plan takes the array's span.
  };

  bool InputsFit(const Arguments& arguments, size_t first) const;
  bool ReachesAWrittenInputTwice(const Arguments& arguments) const;
  bool StridesFit(const Pattern& pattern, const Input& input) const;
  /// Changes the arguments where they lie.
  py::tuple RunOnHost(const Arguments& arguments) const;

  void CheckWritable(const Arguments& arguments) const;
  /// For `out=`: the final values of changed inputs are the last outputs.
  py::tuple Destinations(const Arguments& arguments) const;

  py::object executable_;
  const runtime::Plan* plan_;
  std::optional<bool> on_gpu_;  // Nothing if the target does not follow the arguments.
  bool serves_calls_;
  bool serves_as_executable_;
  std::vector<Pattern> patterns_;
  std::vector<size_t> written_;
  py::tuple caught_;
  bool can_repeat_;
  Reads reads_;
  py::object outside_;
  Tree result_;
  std::vector<Tree> effects_;
};

}  // namespace cinn::python::jit
