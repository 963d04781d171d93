// One call of a plan, on any target: its checked arguments, its sizes and where its buffers are.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cinn/runtime/plan.h"

namespace cinn::runtime {

class Frame {
 public:
  /// Checks the arguments, which are as for Run, and must outlive the frame.
  Frame(const Plan& plan, std::span<const Tensor> inputs, std::span<const Tensor> destinations);

  const Plan& plan() const { return plan_; }
  std::span<const Tensor> inputs() const { return inputs_; }
  /// Calls `visit(buffer, tensor)` for the inputs and for the destinations that were given.
  template <class Visit>
  void ForEachArgument(Visit visit) const {
    for (size_t i = 0; i < inputs_.size(); ++i) visit(i, inputs_[i]);
    for (size_t i = 0; i < destinations_.size(); ++i) {
      if (destinations_[i].defined()) visit(inputs_.size() + i, destinations_[i]);
    }
  }
  /// As in `input "x"`.
  std::string ArgumentName(size_t buffer) const;

  const std::vector<int64_t>& symbols() const { return symbols_; }
  /// As in ", where n = 3".
  std::string SymbolsStr() const;
  int64_t ValueOf(const Dim& dim) const {
    return dim.is_constant() ? dim.constant() : Evaluate(dim, plan_.symbols, symbols_);
  }
  std::vector<int64_t> ShapeOf(const Plan::Buffer& buffer) const;

  /// Where the buffers are. It starts as kHost.
  void set_device(int device) { device_ = device; }
  /// The destination of an output if kernels can write straight to it, and else null.
  const Tensor* DirectDestination(size_t output) const;
  /// Gives the next input or output its address.
  void Place(void* address) { addresses_.push_back(address); }
  /// Then places the other buffers. `constant(buffer)` is the address of a constant.
  template <class Constant>
  void PlaceRest(void* arena, Constant constant) {
    for (size_t i = addresses_.size(); i < plan_.buffers.size(); ++i) {
      const Plan::Buffer& buffer = plan_.buffers[i];
      Place(buffer.constant.defined() ? constant(i)
                                      : static_cast<char*>(arena) + ValueOf(buffer.arena_offset));
    }
  }
  void* address(int buffer) const { return addresses_[buffer]; }
  Tensor View(int buffer) const;

  /// The function is given host tensors.
  void CallPacked(const Plan::PackedCall& call, Stream stream = nullptr) const;
  /// Replaces each result that has a destination by it, with a copy where one is needed.
  void Deliver(std::vector<Tensor>& results, Stream stream = nullptr) const;

 private:
  void BindSymbols();
  void Check(std::string_view role, const Tensor& tensor, const Plan::Buffer& wanted) const;

  const Plan& plan_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> destinations_;
  std::vector<int64_t> symbols_;
  int device_ = kHost;
  std::vector<void*> addresses_;
};

}  // namespace cinn::runtime
