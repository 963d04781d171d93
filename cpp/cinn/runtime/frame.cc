#include "cinn/runtime/frame.h"

#include <algorithm>

#include "cinn/ir/symbol.h"
#include "cinn/runtime/failure_text.h"
#include "cinn/runtime/random.h"

namespace cinn::runtime {
namespace {

/// A number stands for a 0-D tensor of `type`: that is what NumPy gives in place of one.
Tensor ResultTensor(const CINNValue& result, Type type) {
  const auto tensor = [&](Scalar number) { return Tensor::FromScalars(type, {}, {&number, 1}); };
  if (result.is<bool>() && type.is_bool()) return tensor(result.as<bool>());
  if (result.is<int64_t>() && !type.is_bool()) return tensor(result.as<int64_t>());
  if (result.is<double>() && type.is_float()) return tensor(result.as<double>());
  return result.as<Tensor>();
}

/// With an owner that owns nothing, so that the callee sees no reason to copy it.
Tensor Lent(const Tensor& view) {
  return {view.type(), view.shape(), view.data(), std::shared_ptr<void>(view.data(), [](void*) {})};
}

}  // namespace

Frame::Frame(const Plan& plan, std::span<const Tensor> inputs, std::span<const Tensor> destinations)
    : plan_(plan), inputs_(inputs), destinations_(destinations) {
  if (inputs.size() != plan.input_count) {
    throw ValueError("expected ", plan.input_count, " inputs ",
                     ListStr(std::span(plan.buffers).first(plan.input_count), &Plan::Buffer::name),
                     ", got ", inputs.size());
  }
  constexpr size_t kLongPlan = 100;  // Its steps repay a few microseconds of setting up.
  if (plan.steps.size() >= kLongPlan && !plan.has_loops) atoms_.emplace();
  BindSymbols();
  for (size_t i = 0; i < inputs.size(); ++i) Check("input", inputs[i], plan.buffers[i]);
  for (const Requirement& requirement : plan.requirements) Check(requirement);
  if (!destinations.empty() && destinations.size() != plan.output_count) {
    throw ValueError("out: expected ", plan.output_count, " arrays, got ", destinations.size());
  }
  for (size_t i = 0; i < destinations.size(); ++i) {
    const Plan::Buffer& output = plan.buffers[inputs.size() + i];
    if (destinations[i].defined() && !output.has_block) Check("out for", destinations[i], output);
  }
  // Only now, so that a call that is refused leaves the sequence of keys alone.
  if (!symbols_.empty() && plan.symbols.back() == RandomKeySymbol() && !plan.stopwatch)
    symbols_.back() = NextRandomKey();
  addresses_.reserve(plan.buffers.size());
}

/// A symbol takes its value from the first input dimension that is that symbol alone.
void Frame::BindSymbols() {
  symbols_.resize(plan_.symbols.size());
  for (size_t i = symbols_.empty() ? 0 : inputs_.size(); i-- > 0;) {
    const Shape& shape = plan_.buffers[i].shape;
    if (inputs_[i].shape().size() != shape.size()) {
      throw ValueError("input ", Quote(plan_.buffers[i].name), " must be ", plan_.buffers[i],
                       ", got ", inputs_[i]);
    }
    for (size_t d = shape.size(); d-- > 0;) {
      const std::vector<Dim::Term>& terms = shape[d].terms();
      if (terms.size() != 1 || terms[0].atoms.size() != 1 || terms[0].coefficient != 1 ||
          shape[d].constant() != 0)
        continue;
      const auto symbol = std::ranges::find(plan_.symbols, terms[0].atoms[0]);
      if (symbol != plan_.symbols.end()) {
        symbols_[symbol - plan_.symbols.begin()] = inputs_[i].shape()[d];
      }
    }
  }
}

void Frame::Check(std::string_view role, const Tensor& tensor, const Plan::Buffer& wanted) const {
  const bool same_type = tensor.type() == wanted.type;
  const auto same_extent = [&](int64_t extent, const Dim& dim) { return extent == ValueOf(dim); };
  if (same_type && std::ranges::equal(tensor.shape(), wanted.shape, same_extent)) return;
  throw Error(same_type ? ErrorKind::kValue : ErrorKind::kType,
              Str(role, " ", Quote(wanted.name), " must be ", wanted, ", got ", tensor,
                  same_type ? SymbolsStr(wanted.shape) : ""));
}

void Frame::Check(const Requirement& requirement) const {
  if (ValueOf(requirement.non_negative) >= 0) return;
  // Run-time symbols that the requirement does not mention may have no values yet.
  const std::vector<ir::Expr> mentioned = SymbolsOf(requirement.non_negative);
  std::vector<ir::Expr> known;
  std::vector<int64_t> values;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    const ir::Expr& symbol = plan_.symbols[i];
    if (IsRunTimeSymbol(symbol) && std::ranges::count(mentioned, symbol) == 0) continue;
    known.push_back(symbol);
    values.push_back(symbols_[i]);
  }
  const auto [problem, place] = FillIn(requirement.message, known, values);
  const bool names_them = problem.find('$') != std::string::npos;
  throw Error(requirement.kind,
              problem + SymbolsStr({names_them ? requirement.non_negative : 0}) + place);
}

std::string Frame::ArgumentName(size_t buffer) const {
  return Str(buffer < inputs_.size() ? "input " : "out for ", Quote(plan_.buffers[buffer].name));
}

std::string Frame::SymbolsStr(const Shape& about) const {
  std::vector<ir::Expr> mentioned;
  for (const Dim& size : about) CollectSymbols(size, mentioned);
  std::string text;
  for (size_t i = 0; i < symbols_.size() && plan_.symbols[i] != RandomKeySymbol(); ++i) {
    const ir::Expr& symbol = plan_.symbols[i];
    if (IsRunTimeSymbol(symbol) && std::ranges::count(mentioned, symbol) == 0) continue;
    text += Str(text.empty() ? ", where " : ", ", symbol, " = ", symbols_[i]);
  }
  return text;
}

std::vector<int64_t> Frame::ShapeOf(const Plan::Buffer& buffer) const {
  std::vector<int64_t> shape(buffer.shape.size());
  std::ranges::transform(buffer.shape, shape.begin(), [&](const Dim& dim) { return ValueOf(dim); });
  return shape;
}

const Tensor* Frame::DirectDestination(size_t output) const {
  if (destinations_.empty() || !destinations_[output].defined()) return nullptr;
  const Tensor& destination = destinations_[output];
  const Plan::Buffer& buffer = plan_.buffers[inputs_.size() + output];
  // Writing must not change what kernels still read, or another result.
  const auto overlaps = [&](const Tensor& other) { return destination.Overlaps(other); };
  const bool is_in_place = buffer.starts_as >= 0 &&
                           inputs_[buffer.starts_as].data() == destination.data() &&
                           inputs_[buffer.starts_as].bytes() == destination.bytes();
  // An input that is lengthened by a run-time size is the block until that is too small.
  const bool can_be_placed =
      !buffer.has_block ||
      (is_in_place && destination.shape() == inputs_[buffer.starts_as].shape() &&
       destination.type() == buffer.type && buffer.shape != plan_.buffers[buffer.starts_as].shape);
  const bool is_aligned = reinterpret_cast<uintptr_t>(destination.data()) % kOutputAlignment == 0;
  const bool is_apart = (is_in_place && may_interleave_) ||
                        (std::ranges::count_if(inputs_, overlaps) <= (is_in_place ? 1 : 0) &&
                         std::ranges::count_if(destinations_, overlaps) <= 1);
  const bool is_direct = destination.device() == device_ && can_be_placed && is_apart &&
                         (is_aligned || (buffer.may_be_unaligned && device_ == kHost));
  return is_direct ? &destination : nullptr;
}

std::unique_ptr<Frame> Frame::WithoutBlocks() const {
  auto copy = std::make_unique<Frame>(*this);
  copy->blocks_.clear();
  return copy;
}

Tensor Frame::View(int buffer) const {
  return {
      plan_.buffers[buffer].type, ShapeOf(plan_.buffers[buffer]), addresses_[buffer], {}, device_};
}

// The code of a loop swaps only addresses, and the blocks follow them here.
const Tensor& Frame::block(int buffer) {
  if (blocks_.empty()) blocks_.resize(plan_.buffers.size());
  void* const address = addresses_[buffer];
  if (blocks_[buffer].data() == address) return blocks_[buffer];
  auto found =
      address == nullptr ? blocks_.end() : std::ranges::find(blocks_, address, &Tensor::data);
  if (found == blocks_.end() && blocks_[buffer].defined()) found = blocks_.emplace(found);
  if (found != blocks_.end()) std::swap(blocks_[buffer], *found);
  return blocks_[buffer];
}

Tensor Frame::ExchangeBlock(int buffer, Tensor block) {
  this->block(buffer);
  addresses_[buffer] = block.data();
  return std::exchange(blocks_[buffer], std::move(block));
}

void Frame::CollectBlocks(std::vector<Tensor>& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const auto number = static_cast<int>(inputs_.size() + i);
    const Plan::Buffer& buffer = plan_.buffers[number];
    if (!buffer.has_block) continue;
    results[i] = block(number).Front(buffer.type, ShapeOf(buffer));
    if (!destinations_.empty() && destinations_[i].defined())
      Check("out for", destinations_[i], buffer);
  }
}

void Frame::CallPacked(const Plan::PackedCall& call, Stream stream) const {
  // A buffer is complex only if it is an argument, whatever the function takes it for.
  const auto seen = [&](size_t position) {
    const size_t inputs = call.inputs.size();
    const Tensor view =
        View(position < inputs ? call.inputs[position] : call.outputs[position - inputs]);
    return std::ranges::count(call.complex, position) != 0 ? view.AsComplex() : view.AsPairs();
  };
  CINNValue::List arguments;
  if (call.is_of_family) arguments.emplace_back(call.name);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor view = seen(i);
    // A user's function gets copies, since it may keep or change its arguments.
    arguments.emplace_back(device_ != kHost    ? view.To(kHost, stream)
                           : call.is_of_family ? Lent(view)
                                               : view.Clone());
  }
  const CINNValue returned = call.function.Call(arguments);
  const auto deliver = [&] {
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
      const Tensor view = seen(call.inputs.size() + i);
      const Tensor result = ResultTensor(results[i], view.type());
      const Plan::Buffer& buffer = plan_.buffers[call.outputs[i]];
      if (view.type() == buffer.type) {
        Check("result", result, buffer);
      } else {
        Check("result", result,
              {buffer.name, view.type(), {view.shape().begin(), view.shape().end()}});
      }
      view.CopyFrom(result, stream);
    }
  };
  try {
    deliver();
  } catch (const Error&) {  // Quoting the name takes too long to do in every call.
    Blaming(Str("call_packed ", Quote(call.name)), [] { throw; });
  }
}

void Frame::Deliver(std::vector<Tensor>& results, Stream stream) const {
  for (size_t i = 0; i < destinations_.size(); ++i) {
    const Tensor& destination = destinations_[i];
    if (!destination.defined()) continue;
    if (results[i].data() != destination.data()) destination.CopyFrom(results[i], stream);
    results[i] = destination;
  }
}

}  // namespace cinn::runtime
