// A compiled program. It is immutable, so many threads may call it at once.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cinn/common/target.h"
#include "cinn/compiler/report/report.h"
#include "cinn/graph/program.h"
#include "cinn/runtime/plan.h"

namespace cinn::compiler {

class Source;
struct Rewritten;

class Executable {
 public:
  Executable(runtime::Plan plan, Report report, std::shared_ptr<const Source> source)
      : plan_(std::move(plan)), report_(std::move(report)), source_(std::move(source)) {}

  /// `out` is empty, or has for each result a tensor to write it to or an undefined one.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs,
                                 const std::vector<Tensor>& out = {}) const {
    return runtime::Run(plan_, inputs, out);
  }

  const std::vector<KernelReport>& kernels() const { return report_.kernels; }
  const Report& Explain() const { return report_; }
  const runtime::Plan& plan() const { return plan_; }

  /// Writes the program, its weights and its machine code, for Load. An earlier file of that name
  /// stays until the new one is complete.
  void Save(const std::filesystem::path& path) const;

  // For saving.
  const Source& source() const { return *source_; }
  /// What a model calls its outputs, or none.
  const std::vector<std::string>& output_names() const { return output_names_; }
  Executable WithOutputNames(std::vector<std::string> names) &&;

 private:
  runtime::Plan plan_;
  Report report_;
  std::shared_ptr<const Source> source_;
  std::vector<std::string> output_names_;
};

/// Where the saved code does not suit this machine or this build, the program is compiled again.
/// That code is run, so a file must be trusted as a library would be.
Executable Load(const std::filesystem::path& path);

/// Is told, on any thread, when another of a program's kernels has been compiled.
using Progress = std::function<void(size_t done, size_t total)>;

/// The executable takes the program's inputs in order of creation. No `passes` means the default.
Executable Compile(graph::Program program, const graph::Variables& outputs,
                   const Target& target = common::DefaultHostTarget(),
                   const std::vector<std::string>& passes = {}, const Progress& progress = {});

/// The same, but the program passes rewrite `program`, and the executable takes `feeds`, which
/// must include every input that the outputs need. If it throws, `program` is unchanged.
Executable CompileInPlace(graph::Program* program, const graph::Variables& feeds,
                          const graph::Variables& outputs, const Target& target,
                          const std::vector<std::string>& passes);

/// The end of a compile, for a program that was saved.
Executable CompileRewritten(Rewritten rewritten);

}  // namespace cinn::compiler

namespace cinn {
using compiler::Compile;
using compiler::Executable;
using compiler::Load;
}  // namespace cinn
