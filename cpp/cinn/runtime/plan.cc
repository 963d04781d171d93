#include "cinn/runtime/plan.h"

#include <algorithm>

#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::runtime {
namespace {

/// Less work than this, about 5 us, takes longer to hand to another thread than to do.
constexpr int64_t kWorkPerThread = 150'000;

/// A number stands for a 0-D tensor of `type`: that is what NumPy gives in place of one.
Tensor ResultTensor(const CINNValue& result, Type type) {
  const auto tensor = [&](Scalar number) { return Tensor::FromScalars(type, {}, {&number, 1}); };
  if (result.is<bool>() && type.is_bool()) return tensor(result.as<bool>());
  if (result.is<int64_t>() && !type.is_bool()) return tensor(result.as<int64_t>());
  if (result.is<double>() && type.is_float()) return tensor(result.as<double>());
  return result.as<Tensor>();
}

class Call {
 public:
  Call(const Plan& plan, std::span<const Tensor> inputs) : plan_(plan), inputs_(inputs) {
    if (inputs.size() != plan.input_count) {
      throw ValueError(
          "expected ", plan.input_count, " inputs ",
          ListStr(std::span(plan.buffers).first(plan.input_count), &Plan::Buffer::name), ", got ",
          inputs.size());
    }
    BindSymbols();
    for (size_t i = 0; i < inputs.size(); ++i) Check("input", inputs[i], plan.buffers[i]);
    for (const Requirement& requirement : plan.requirements) {
      if (ValueOf(requirement.non_negative) < 0) {
        throw ValueError(requirement.message, SymbolsStr());
      }
    }
  }

  std::vector<Tensor> Run(std::span<const Tensor> destinations) {
    std::vector<Tensor> results = PrepareResults(destinations);
    PlaceBuffers(results);
    for (const Plan::Step& step : plan_.steps) std::visit(*this, step);
    for (size_t i = 0; i < destinations.size(); ++i) {
      if (!destinations[i].defined()) continue;
      if (results[i].data() != destinations[i].data()) destinations[i].CopyFrom(results[i]);
      results[i] = destinations[i];
    }
    return results;
  }

  void operator()(const Plan::Launch& launch) {
    const int64_t tasks = ValueOf(launch.tasks);
    if (tasks == 0) return;
    arguments_.clear();
    arguments_.reserve(launch.buffers.size());
    for (const int buffer : launch.buffers) arguments_.push_back(addresses_[buffer]);
    const int64_t useful = std::min(tasks, ValueOf(launch.work) / kWorkPerThread);
    const int threads = static_cast<int>(std::clamp<int64_t>(useful, 1, NumThreads()));
    const int64_t scratch_bytes = ValueOf(launch.scratch_bytes);
    const std::shared_ptr<void> scratch =
        scratch_bytes == 0 ? nullptr : Allocate(scratch_bytes * threads);
    ParallelFor(tasks, threads, [&](int64_t begin, int64_t end, int thread) {
      launch.function(arguments_.data(), symbols_.data(),
                      static_cast<char*>(scratch.get()) + thread * scratch_bytes, &context_, begin,
                      end);
    });
    context_.RaiseIfFailed();
  }

  void operator()(const Plan::GpuLaunch&) { throw InternalError("a GPU launch in a CPU's plan"); }

  void operator()(const Plan::PackedCall& call) {
    // Copies, since the function may keep or change its arguments.
    CINNValue::List arguments;
    for (const int input : call.inputs) arguments.emplace_back(View(input).Clone());
    const CINNValue returned = call.function.Call(arguments);
    Blaming(Str("call_packed ", Quote(call.name)), [&] {
      CINNValue::List results;
      if (returned.is<CINNValue::List>()) {
        results = returned.as<CINNValue::List>();
      } else if (returned.defined()) {
        results.push_back(returned);
      }
      if (results.size() != call.outputs.size()) {
        throw ValueError("expected ", call.outputs.size(), " results, got ", results.size());
      }
      for (size_t i = 0; i < results.size(); ++i) {
        const Tensor result = ResultTensor(results[i], plan_.buffers[call.outputs[i]].type);
        Check("result", result, plan_.buffers[call.outputs[i]]);
        View(call.outputs[i]).CopyFrom(result);
      }
    });
  }

  void operator()(const Plan::Copy& copy) { View(copy.to).CopyFrom(View(copy.from)); }

 private:
  int64_t ValueOf(const Dim& dim) const {
    return dim.is_constant() ? dim.constant() : Evaluate(dim, plan_.symbols, symbols_);
  }

  std::vector<int64_t> ShapeOf(const Plan::Buffer& buffer) const {
    std::vector<int64_t> shape(buffer.shape.size());
    std::ranges::transform(buffer.shape, shape.begin(),
                           [&](const Dim& dim) { return ValueOf(dim); });
    return shape;
  }

  Tensor View(int buffer) const {
    return {plan_.buffers[buffer].type, ShapeOf(plan_.buffers[buffer]), addresses_[buffer]};
  }

  std::string SymbolsStr() const {
    std::string text;
    for (size_t i = 0; i < symbols_.size(); ++i) {
      text += Str(i == 0 ? ", where " : ", ", plan_.symbols[i], " = ", symbols_[i]);
    }
    return text;
  }

  /// A symbol takes its value from the first input dimension that is that symbol alone.
  void BindSymbols() {
    symbols_.resize(plan_.symbols.size());
    for (size_t i = symbols_.empty() ? 0 : inputs_.size(); i-- > 0;) {
      const Shape& shape = plan_.buffers[i].shape;
      if (inputs_[i].shape().size() != shape.size()) {
        throw ValueError("input ", Quote(plan_.buffers[i].name), " must be ", plan_.buffers[i],
                         ", got ", inputs_[i]);
      }
      for (size_t d = shape.size(); d-- > 0;) {
        if (shape[d].is_constant()) continue;
        const auto symbol = std::ranges::find(plan_.symbols, shape[d].expr());
        if (symbol != plan_.symbols.end()) {
          symbols_[symbol - plan_.symbols.begin()] = inputs_[i].shape()[d];
        }
      }
    }
  }

  void Check(std::string_view role, const Tensor& tensor, const Plan::Buffer& wanted) const {
    const bool same_type = tensor.type() == wanted.type;
    const auto same_extent = [&](int64_t extent, const Dim& dim) { return extent == ValueOf(dim); };
    if (same_type && std::ranges::equal(tensor.shape(), wanted.shape, same_extent)) return;
    throw Error(same_type ? ErrorKind::kValue : ErrorKind::kType,
                Str(role, " ", Quote(wanted.name), " must be ", wanted, ", got ", tensor,
                    same_type ? SymbolsStr() : ""));
  }

  /// Kernels write straight to a destination, unless that could change what they still read.
  std::vector<Tensor> PrepareResults(std::span<const Tensor> destinations) const {
    if (!destinations.empty() && destinations.size() != plan_.output_count) {
      throw ValueError("out: expected ", plan_.output_count, " arrays, got ", destinations.size());
    }
    std::vector<Tensor> results;
    results.reserve(plan_.output_count);
    for (size_t i = 0; i < plan_.output_count; ++i) {
      const Plan::Buffer& buffer = plan_.buffers[plan_.input_count + i];
      if (!destinations.empty() && destinations[i].defined()) {
        const Tensor& destination = destinations[i];
        Check("out for", destination, buffer);
        const auto overlaps = [&](const Tensor& other) { return destination.Overlaps(other); };
        if (reinterpret_cast<uintptr_t>(destination.data()) % kOutputAlignment == 0 &&
            std::ranges::none_of(inputs_, overlaps) &&
            std::ranges::count_if(destinations, overlaps) <= 1) {
          results.push_back(destination);
          continue;
        }
      }
      results.emplace_back(buffer.type, ShapeOf(buffer));
    }
    return results;
  }

  void PlaceBuffers(const std::vector<Tensor>& results) {
    if (const int64_t bytes = ValueOf(plan_.arena_bytes); bytes > 0) arena_ = Allocate(bytes);
    addresses_.reserve(plan_.buffers.size());
    for (const Tensor& input : inputs_) addresses_.push_back(input.data());
    for (const Tensor& result : results) addresses_.push_back(result.data());
    for (const Plan::Buffer& buffer : std::span(plan_.buffers).subspan(addresses_.size())) {
      addresses_.push_back(buffer.constant.defined()
                               ? buffer.constant.data()
                               : static_cast<char*>(arena_.get()) + ValueOf(buffer.arena_offset));
    }
  }

  const Plan& plan_;
  std::span<const Tensor> inputs_;
  std::vector<int64_t> symbols_;
  std::shared_ptr<void> arena_;
  std::vector<void*> addresses_;
  std::vector<void*> arguments_;
  CallContext context_;
};

}  // namespace

std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs, Stream) {
  return Call(plan, inputs).Run(outputs);
}

}  // namespace cinn::runtime
