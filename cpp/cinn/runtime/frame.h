// One call of a plan, on any target: its checked arguments, its sizes and where its buffers are.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cinn/runtime/atom_values.h"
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
  std::vector<int64_t>& symbols() { return symbols_; }
  /// As in ", where n = 3". Of the run-time symbols, it has those in `about`.
  std::string SymbolsStr(const Shape& about = {}) const;
  void Check(const Requirement& requirement) const;
  int64_t ValueOf(const Dim& dim) const {
    return dim.is_constant() ? dim.constant()
           : atoms_          ? atoms_->Evaluate(dim, plan_.symbols, symbols_)
                             : Evaluate(dim, plan_.symbols, symbols_);
  }
  std::vector<int64_t> ShapeOf(const Plan::Buffer& buffer) const;

  /// Where the buffers are. It starts as kHost.
  void set_device(int device) { device_ = device; }
  void allow_interleaving() { may_interleave_ = true; }
  /// The destination of an output if kernels can write straight to it, and else null.
  const Tensor* DirectDestination(size_t output) const;
  /// Gives the next input or output its address.
  void Place(void* address) { addresses_.push_back(address); }
  /// Then places the other buffers. `constant(buffer)` is the address of a constant.
  template <class Constant>
  void PlaceRest(void* arena, Constant constant) {
    for (size_t i = addresses_.size(); i < plan_.buffers.size(); ++i) {
      const Plan::Buffer& buffer = plan_.buffers[i];
      Place(buffer.has_block            ? nullptr
            : buffer.constant.defined() ? constant(i)
                                        : static_cast<char*>(arena) + ValueOf(buffer.arena_offset));
    }
  }
  void Move(int buffer, void* address) { addresses_[buffer] = address; }
  /// A frame for another thread of the same call. It holds none of the blocks.
  std::unique_ptr<Frame> WithoutBlocks() const;
  void* address(int buffer) const { return addresses_[buffer]; }
  const std::vector<void*>& addresses() const { return addresses_; }
  Tensor View(int buffer) const;
  /// That of a buffer that has one. It is undefined until it is first reserved.
  const Tensor& block(int buffer);
  /// Gives the block that the buffer had.
  Tensor ExchangeBlock(int buffer, Tensor block);

  /// The function is given host tensors.
  void CallPacked(const Plan::PackedCall& call, Stream stream = nullptr) const;
  /// Fills in the results that have blocks.
  void CollectBlocks(std::vector<Tensor>& results);
  /// Replaces each result that has a destination by it, with a copy where one is needed.
  void Deliver(std::vector<Tensor>& results, Stream stream = nullptr) const;

 private:
  void BindSymbols();
  void Check(std::string_view role, const Tensor& tensor, const Plan::Buffer& wanted) const;

  const Plan& plan_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> destinations_;
  std::vector<int64_t> symbols_;
  mutable std::optional<AtomValues> atoms_;  // For a long plan whose symbols seldom change.
  int device_ = kHost;
  bool may_interleave_ = false;
  std::vector<void*> addresses_;
  std::vector<Tensor> blocks_;  // By buffer. Empty until a block is asked for.
};

}  // namespace cinn::runtime
