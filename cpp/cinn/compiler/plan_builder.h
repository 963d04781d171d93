// Collects the steps of a plan, and gives every value a buffer.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cinn/backend/slots.h"
#include "cinn/compiler/signature.h"

namespace cinn::compiler {

class PlanBuilder {
 public:
  explicit PlanBuilder(const Signature& signature);

  /// The buffer that holds `variable`. It is a temporary unless the caller feeds or fetches it.
  int BufferOf(const frontend::Variable& variable);
  int AddConstant(const frontend::Variable& variable, const Tensor& values);
  int AddTemporary(std::string name, Type type, Shape shape);

  /// `uses` are the buffers that must be live while it runs.
  void AddStep(runtime::Plan::Step step, const std::vector<int>& uses);
  size_t step_count() const { return plan_.steps.size(); }
  void KeepLoaded(std::shared_ptr<const void> code) { plan_.code.push_back(std::move(code)); }

  /// Copies the outputs that no step writes, and lays the temporaries out in one arena.
  runtime::Plan Build() &&;

 private:
  runtime::Plan plan_;
  std::unordered_map<std::string, int> buffers_;
  std::unordered_map<int, Tensor> constants_;  // The plan holds only those that a step uses.
  std::vector<runtime::Plan::Copy> final_copies_;
  std::vector<backend::Lifetime> lifetimes_;
  std::unordered_map<int, size_t> lifetime_of_;  // By buffer.
};

}  // namespace cinn::compiler
