#include "bindings/saving.h"

#include "bindings/gil.h"
#include "bindings/nvrtc.h"
#include "cinn/compiler/saving/saved_file.h"

namespace cinn::python {
namespace {

using compiler::Saved;

std::filesystem::path PathFrom(std::string_view subject, py::handle path) {
  return Blaming(subject, [&] {
    if (!py::isinstance<py::str>(path) && !py::isinstance<py::bytes>(path) &&
        !py::hasattr(path, "__fspath__"))
      throw Unexpected("a path", path);
    auto bytes = py::module_::import("os").attr("fsencode")(path).cast<std::string>();
    if (bytes.empty() || bytes.find('\0') != std::string::npos)
      throw ValueError("expected a path, got ", Quote(bytes));
    return bytes;
  });
}

template <class Read>
Executable LoadBy(Read read) {
  Saved saved = RunInterruptibly(read);
  if (saved.rewritten.target.arch == Target::Arch::NVGPU) PreloadNvrtc();
  return RunInterruptibly([&] { return std::move(saved).Compile(); });
}

/// The name, dtype and shape of each input; the names that the outputs were saved under; their
/// count; and whether it runs on a GPU.
py::tuple Interface(const Executable& executable) {
  py::list inputs;
  for (const compiler::ValueReport& input : executable.Explain().inputs)
    inputs.append(py::make_tuple(input.id, input.type.str(), ToPython(input.shape)));
  return py::make_tuple(inputs, ToPython(executable.output_names()), executable.plan().output_count,
                        executable.plan().on_gpu);
}

}  // namespace

void Save(const Executable& executable, py::handle path) {
  const std::filesystem::path file = PathFrom("save", path);
  RunInterruptibly([&] { executable.Save(file); });
}

py::tuple Reduce(const Executable& executable) {
  const std::string bytes = RunInterruptibly([&] { return SavedBytes(executable); });
  return py::make_tuple(
      py::module_::import("cinn._pickled").attr("executable"),
      py::make_tuple(Steal(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)))));
}

void BindSaving(py::module_& module) {
  module.def("load", [](py::handle path) {
    const std::filesystem::path file = PathFrom("load", path);
    return LoadBy([&] { return Saved::FromFile(file); });
  });
  module.def("load_bytes", [](const py::bytes& bytes) {
    return LoadBy([view = std::string_view(bytes)] { return Saved::FromBytes(view); });
  });
  module.def("interface_of", Interface);
  module.def("with_output_names", [](Executable executable, py::handle names) {
    return std::move(executable)
        .WithOutputNames(Argument<std::vector<std::string>>("names", names));
  });
}

}  // namespace cinn::python
