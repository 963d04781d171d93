// Collects the buffers and steps of a plan, and lays the temporaries out in memory.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cinn/backend/cpu/loops/outermost_loop.h"
#include "cinn/backend/slots.h"
#include "cinn/compiler/signature.h"

namespace cinn::compiler {

class PlanBuilder {
 public:
  /// The first buffers are the signature's inputs, and then its outputs.
  explicit PlanBuilder(const Signature& signature);

  int AddConstant(const graph::Variable& variable, const Tensor& values);
  int AddTemporary(std::string name, Type type, Shape shape);
  runtime::Plan::Buffer& buffer(int number) { return plan_.buffers[number]; }
  size_t NumberOf(const ir::Expr& symbol) const;

  /// `uses` are the buffers that must be live while it runs. A block is reserved before its first.
  void AddStep(runtime::Plan::Step step, const std::vector<int>& uses);
  /// Makes a buffer live at the next step, and reserves nothing.
  void Touch(int buffer);
  void Reserve(int buffer);

  /// Each of these nests the steps that the functions add.
  using Steps = std::function<void()>;
  /// The buffers that a loop with independent iterations carries.
  struct Independent {
    std::vector<int> arrays;
    runtime::Reductions reductions;
  };
  void AddLoop(const runtime::Plan::Loop& loop, const std::optional<Independent>& independent,
               const Steps& body);
  void AddBranch(int predicate, const Steps& if_true, const Steps& if_false);
  void AddChoice(runtime::Plan::Choice choice, const Steps& otherwise);
  void AddInlined(backend::cpu::InlinedKernel kernel, const Steps& when_large);

  size_t step_count() const { return plan_.steps.size(); }
  bool in_loop() const { return loop_depth_ > 0; }
  void KeepLoaded(std::shared_ptr<const void> code) { plan_.code.push_back(std::move(code)); }

  /// The outermost loops so far.
  const std::vector<backend::cpu::OutermostLoop>& nests() const { return nests_; }
  runtime::Plan Build();

 private:
  bool IsArgument(int buffer) const;
  bool StaysIndependent(size_t position, const std::vector<int>& arrays) const;
  void ReleaseDeadBlocks();

  runtime::Plan plan_;
  std::unordered_map<int, Tensor> constants_;  // The plan holds only those that a step uses.
  std::vector<int> used_;                      // The buffers, in order of first use.
  std::unordered_map<int, backend::Lifetime> lifetimes_;
  std::vector<backend::cpu::OutermostLoop> nests_;
  int loop_depth_ = 0;
};

}  // namespace cinn::compiler
