// Types, targets and numbers.
#include "bindings/arrays/arrays.h"
#include "bindings/convert.h"
#include "bindings/nvrtc.h"
#include "bindings/submodules.h"
#include "cinn/runtime/cuda/driver.h"

namespace cinn::python {
namespace {

constexpr int64_t kMaxLanes = 1 << 16;

Type WithLanes(std::string_view subject, Type element, py::handle lanes) {
  const auto count = Argument<int64_t>(subject, lanes);
  if (count < 1 || count > kMaxLanes) {
    throw ValueError(subject, ": expected 1 to ", kMaxLanes, " lanes, got ", count);
  }
  return {element.kind(), element.bits(), static_cast<int>(count)};
}

Type WithBits(std::string_view subject, Type::Kind kind, py::handle bits) {
  const auto count = Argument<int64_t>(subject, bits);
  std::vector<int> widths;
  for (const Type type : common::AllDtypes()) {
    if (type.kind() != kind) continue;
    if (type.bits() == count) return type;
    widths.push_back(type.bits());
  }
  throw ValueError(subject, ": expected one of ", ListStr(widths), " bits, got ", count);
}

void BindType(py::module_& module) {
  py::class_<Type>(module, "Type", "The type of a tensor's elements or of an expression.")
      .def("bits", &Type::bits)
      .def("lanes", &Type::lanes)
      .def("is_bool", &Type::is_bool)
      .def("is_int", &Type::is_int)
      .def("is_uint", &Type::is_uint)
      .def("is_float", &Type::is_float)
      .def("is_float16", &Type::is_float16)
      .def("is_bfloat16", &Type::is_bfloat16)
      .def("is_void", &Type::is_void)
      .def("__eq__", Equals<Type>)
      .def("__hash__", [](const Type& type) { return py::hash(py::str(type.str())); })
      .def("__repr__", &Type::str);

  const auto def_sized = [&](const char* name, Type::Kind kind) {
    const auto make = [=](py::handle bits, py::handle lanes) {
      return WithLanes(name, WithBits(name, kind, bits), lanes);
    };
    module.def(name, make, py::arg("bits"), py::arg("lanes") = 1);
  };
  const auto def_fixed = [&](const char* name, Type type) {
    const auto make = [=](py::handle lanes) { return WithLanes(name, type, lanes); };
    module.def(name, make, py::arg("lanes") = 1);
  };
  def_sized("Int", Type::Kind::kInt);
  def_sized("UInt", Type::Kind::kUInt);
  def_sized("Float", Type::Kind::kFloat);
  def_fixed("Float16", common::Float16());
  def_fixed("BFloat16", common::BFloat16());
  def_fixed("Bool", Bool());
  module.def("Void", common::Void);
  module.def("String", common::String);
  module.def(
      "type_of", [](py::handle name) { return Argument<Type>("type_of", name); }, py::arg("name"));
}

template <class Enum>
Enum TargetField(py::handle value, std::string_view wanted) {
  return Blaming("Target", [&] { return Unwrap<Enum>(value, wanted); });
}

void SetOs(Target& target, py::handle value) {
  target.os = TargetField<Target::OS>(value, "a Target.OS");
}
void SetArch(Target& target, py::handle value) {
  target.arch = TargetField<Target::Arch>(value, "a Target.Arch");
}
void SetBits(Target& target, py::handle value) {
  target.bits = TargetField<Target::Bit>(value, "a Target.Bit");
}
void SetFeatures(Target& target, py::handle value) {
  target.features = Argument<std::vector<std::string>>("Target: features", value);
}

Target MakeTarget(py::handle os, py::handle arch, py::handle bits, py::handle features) {
  Target target;
  SetOs(target, os);
  SetArch(target, arch);
  SetBits(target, bits);
  SetFeatures(target, features);
  return target;
}

/// NVRTC is slow to load, so the driver is asked first.
bool CanUseGpu() {
  if (!runtime::cuda::HasDriver()) return false;
  PreloadNvrtc();
  return common::IsCompiledWithCuda();
}

Target UsableTarget() {
  return CanUseGpu() ? common::DefaultNVGPUTarget() : common::DefaultHostTarget();
}

void BindTarget(py::module_& module) {
  py::class_<Target> target(module, "Target", "The machine that a program is compiled for.");
  py::enum_<Target::OS>(target, "OS")
      .value("Unk", Target::OS::Unk)
      .value("Linux", Target::OS::Linux)
      .value("Windows", Target::OS::Windows);
  py::enum_<Target::Arch>(target, "Arch")
      .value("Unk", Target::Arch::Unk)
      .value("X86", Target::Arch::X86)
      .value("ARM", Target::Arch::ARM)
      .value("NVGPU", Target::Arch::NVGPU);
  py::enum_<Target::Bit>(target, "Bit")
      .value("Unk", Target::Bit::Unk)
      .value("k32", Target::Bit::k32)
      .value("k64", Target::Bit::k64);
  target
      .def(py::init(&MakeTarget), py::arg("os") = Target::OS::Unk,
           py::arg("arch") = Target::Arch::Unk, py::arg("bits") = Target::Bit::Unk,
           py::arg("features") = py::tuple())
      .def_property(
          "os", [](const Target& self) { return self.os; }, SetOs)
      .def_property(
          "arch", [](const Target& self) { return self.arch; }, SetArch)
      .def_property(
          "bits", [](const Target& self) { return self.bits; }, SetBits)
      .def_property(
          "features", [](const Target& self) { return ToPython(self.features); }, SetFeatures)
      .def("defined", &Target::defined)
      .def("__eq__", Equals<Target>)
      .def("__repr__", &Target::str);

  module.def("DefaultHostTarget", common::DefaultHostTarget);
  module.def("DefaultNVGPUTarget", common::DefaultNVGPUTarget);
  module.def("DefaultTarget", UsableTarget, "The GPU where one can be used, and else the host.");
  module.def("is_compiled_with_cuda", CanUseGpu, "Whether there is a GPU, its driver and NVRTC.");
  module.def("as_target", Argument<Target>);
}

/// Converts numbers as a kernel's cast would, which NumPy does not where they are out of range.
py::object ArrayOfNumbers(std::string_view subject, py::handle dtype, py::handle shape,
                          py::handle numbers) {
  return ToPython(Tensor::FromScalars(Argument<Type>(subject, dtype),
                                      Argument<graph::Ints>(subject, shape),
                                      Argument<std::vector<Scalar>>(subject, numbers)));
}

}  // namespace

void BindCommon(py::module_& module) {
  BindType(module);
  BindTarget(module);
  module.def("reset_name_id", graph::ResetNameId, "Restarts generated ids.");
  module.def("array_of_numbers", ArrayOfNumbers);
  module.def("as_array", [](std::string_view subject, py::handle object) {
    return Blaming(subject, [&] { return ArrayArgument(object).array(); });
  });
  module.def("parse_number", [](std::string_view subject, py::handle text) {
    const auto digits = Argument<std::string>(subject, text);
    return ToPython(Blaming(subject, [&] { return Scalar::Parse(digits); }));
  });
}

}  // namespace cinn::python
