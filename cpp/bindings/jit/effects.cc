#include "bindings/jit/effects.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "bindings/call/packed_func.h"
#include "bindings/gil.h"
#include "bindings/jit/results.h"
#include "cinn/runtime/native_call.h"

namespace cinn::python::jit {
namespace {

constexpr std::string_view kEffectFamily = "cinn.effect";

thread_local RunningCall* innermost = nullptr;

}  // namespace

RunningCall::RunningCall(const std::vector<Tree>& effects, const Arguments& arguments)
    : effects_(effects), arguments_(arguments), outer_(std::exchange(innermost, this)) {}

RunningCall::~RunningCall() {
  innermost = outer_;
  for (const py::object& lock : locks_) Py_XDECREF(PyObject_CallMethod(lock.ptr(), "release", ""));
}

void RunningCall::RegisterFamilies() {
  Registry::Register(std::string(kEffectFamily), PackedFunc(RunEffect), /*override=*/true);
  Registry::Register(std::string(runtime::kNativeFamily), PackedFunc(runtime::CallNative), true);
}

void RunningCall::Hold(const py::object& lock) {
  RunningCall& call = Innermost();
  if (std::ranges::any_of(call.locks_, [&](const py::object& held) { return held.is(lock); }))
    return;
  lock.attr("acquire")();
  call.locks_.push_back(lock);
}

RunningCall& RunningCall::Innermost() {
  if (innermost == nullptr) throw ValueError("expected an effect to run within a jitted function");
  return *innermost;
}

CINNValue RunningCall::RunEffect(PackedFunc::Args args) {
  const RunningCall& call = Innermost();
  const auto& name = std::get<std::string>(args[0].content());
  size_t effect = 0;
  std::from_chars(name.data() + kEffectFamily.size() + 2, name.data() + name.size(), effect);
  const WithGil held;
  const py::tuple operands(args.size() - 1);
  for (size_t i = 1; i < args.size(); ++i)
    PyTuple_SET_ITEM(operands.ptr(), i - 1, ToNumpy(args[i].as<Tensor>()).release().ptr());
  return Pack(BuildResult(call.effects_.at(effect), operands, call.arguments_));
}

}  // namespace cinn::python::jit
