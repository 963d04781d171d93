// Compiling.
#include <algorithm>

#include "bindings/call/call.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/nvrtc.h"
#include "bindings/program/frontend.h"
#include "bindings/program/snapshot.h"
#include "bindings/report.h"
#include "bindings/saving.h"
#include "bindings/submodules.h"
#include "cinn/compiler/executable.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/frontend/passes/passes.h"

namespace cinn::python {
namespace {

using compiler::PassNames;

void BindExecutable(py::module_& module) {
  constexpr const char* kDoc =
      "A compiled program. Many threads may call it at once.\n\n"
      "Call it with the inputs in order of creation, or with one dict by name. It gives a tuple:\n"
      "NumPy arrays on the CPU, and `cinn.framework.Tensor`s on a GPU. For each result, `out`\n"
      "has an array to write it to, or None.\n\n"
      "On a GPU, device arrays come in through DLPack and host arrays are copied. The work is\n"
      "queued on `stream`: a handle, or an object with `__cuda_stream__` or `cuda_stream`.\n"
      "Without one, it is the current stream of the arrays' library, if that tells it as PyTorch\n"
      "and CuPy do, and else the legacy default stream.";
  const py::custom_type_setup callable(
      [](PyHeapTypeObject* type) { type->ht_type.tp_call = CallExecutable; });
  py::class_<Executable>(module, "Executable", kDoc, callable, py::is_final())
      .def_property_readonly("kernels",
                             [](const Executable& self) { return ToPython(self.kernels()); })
      .def("explain", &Executable::Explain, py::return_value_policy::reference_internal,
           "The groups, their lines, schedules and code, and the reason for each boundary.")
      .def("profile", ProfileCalls, py::arg("runs") = 10, py::arg("stream") = py::none(),
           "Calls the program `runs` times, and gives `explain()` with each kernel's median time\n"
           "and bandwidth. Each run calls the functions of `call_packed`.")
      .def("save", Save, py::arg("path"),
           "Writes the program, its weights and its machine code to one file, for `cinn.load`.\n"
           "An earlier file of that name stays until the new one is complete.")
      .def("__reduce__", Reduce)
      // It cannot change, so a copy would be of no use.
      .def("__copy__", [](py::handle self) { return self; })
      .def("__deepcopy__", [](py::handle self, py::handle /*memo*/) { return self; });
}

/// The arguments that every entry point shares.
struct Request {
  Request(std::string_view subject, const graph::Program& original, py::handle outputs,
          py::handle target, py::handle passes)
      : passes(Argument<PassNames>(Str(subject, ": passes"), passes)),
        // Shapes that set_shape has made stale are an error, unless InferShape is to mend them.
        program(std::ranges::count(this->passes, "InferShape") != 0
                    ? frontend::InferShape(original, {})
                    : Checked(original)),
        outputs(FindVariables(subject, original, outputs)),
        target(Argument<Target>(Str(subject, ": target"), target)) {
    program = snapshot.Copy(program);
    this->outputs = program.Find(IdList(this->outputs));
  }

  PassNames passes;
  graph::Program program;
  graph::Variables outputs;
  Target target;
  Snapshot snapshot;
};

Executable CompileProgram(const graph::Program& program, py::handle outputs, py::handle target,
                          py::handle passes) {
  Request request("compile", program, outputs, target, passes);
  if (request.target.arch == Target::Arch::NVGPU) PreloadNvrtc();
  return RunInterruptibly([&] {
    return Compile(std::move(request.program), request.outputs, request.target, request.passes);
  });
}

/// Empties `program`, so that its weights can be freed as they are packed.
Executable CompileModel(graph::Program& program, py::handle outputs, py::handle target,
                        py::handle listener) {
  Request request("compile", program, outputs, target, py::tuple());
  program = {};
  request.snapshot = {};
  if (request.target.arch == Target::Arch::NVGPU) PreloadNvrtc();
  const compiler::Progress progress = [listener](size_t done, size_t total) {
    if (listener.is_none()) return;
    const WithGil held;
    listener(done, total);
  };
  return RunInterruptibly([&] {
    return Compile(std::move(request.program), request.outputs, request.target, {}, progress);
  });
}

/// Gives the executable, and the program as the program passes left it.
py::tuple CompileWithFeeds(const graph::Program& program, py::handle feeds, py::handle outputs,
                           py::handle target, py::handle passes) {
  Request request("build_and_get_output", program, outputs, target, passes);
  const auto fed = request.snapshot.Copy(Argument<graph::Variables>("build_and_get_output", feeds));
  if (request.target.arch == Target::Arch::NVGPU) PreloadNvrtc();
  Executable executable = RunInterruptibly([&] {
    return compiler::CompileInPlace(&request.program, fed, request.outputs, request.target,
                                    request.passes);
  });
  return py::make_tuple(std::move(executable), request.snapshot.Restore(request.program));
}

size_t ApplyPasses(graph::Program& program, py::handle fetched, py::handle target,
                   py::handle passes) {
  Request request("apply_pass", program, fetched, target, passes);
  const size_t groups = RunInterruptibly([&] {
    return compiler::Optimize(&request.program, IdsOf(request.outputs), request.target,
                              request.passes)
        .fusion_groups.size();
  });
  program = request.snapshot.Restore(request.program);
  return groups;
}

}  // namespace

void BindCompiler(py::module_& module) {
  BindReport(module);
  BindExecutable(module);
  BindSaving(module);
  module.def("compile", CompileProgram);
  module.def("compile_model", CompileModel);
  module.def("compile_with_feeds", CompileWithFeeds);
  module.def("apply_passes", ApplyPasses);
  module.def("default_program_passes", [] { return ToPython(compiler::DefaultProgramPasses()); });
  module.def("default_graph_passes", [] { return ToPython(compiler::DefaultGraphPasses()); });
  module.def("default_fusion_passes", [] { return ToPython(compiler::DefaultOpFusionPasses()); });
}

}  // namespace cinn::python
