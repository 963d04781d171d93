#include "cinn/compiler/report/plan_text.h"

#include "cinn/ir/symbol.h"

namespace cinn::compiler {
namespace {

using runtime::Plan;

class PlanPrinter {
 public:
  explicit PlanPrinter(const Plan& plan) : plan_(plan) {}

  std::string Print() && {
    for (size_t i = 0; i < plan_.buffers.size(); ++i)
      Line(plan_.buffers[i].name, ": ", plan_.buffers[i], ", ", PlaceOf(i));
    Line("");
    Steps(plan_.steps.size());
    return std::move(text_);
  }

 private:
  std::string PlaceOf(size_t number) const {
    const Plan::Buffer& buffer = plan_.buffers[number];
    if (number < plan_.input_count) return "input";
    if (number < plan_.input_count + plan_.output_count) return "output";
    if (buffer.constant.defined()) return "constant";
    return buffer.has_block ? "in its own block" : Str("in the arena at ", buffer.arena_offset);
  }

  const std::string& Name(int buffer) const { return plan_.buffers[buffer].name; }
  std::string Names(const std::vector<int>& buffers) const {
    return Str("(", Join(buffers, ", ", [&](int buffer) { return Name(buffer); }), ")");
  }
  void Line(const auto&... parts) { text_ += Str(std::string(2 * depth_, ' '), parts..., "\n"); }

  void Steps(size_t count) {
    for (const size_t end = next_ + count; next_ < end;)
      std::visit([&](const auto& step) { Show(step); }, plan_.steps[next_++]);
  }
  void Nested(size_t count) {
    ++depth_;
    Steps(count);
    --depth_;
  }

  void Show(const Plan::Launch& step) {
    Line("launch", Names(step.buffers), ", tasks: ", step.tasks);
  }
  void Show(const Plan::GpuLaunch& step) {
    Line("launch", Names(step.buffers), ", blocks: ", step.blocks);
  }
  void Show(const Plan::GpuMatmul& step) {
    Line("cuBLAS", Names({step.lhs.buffer, step.rhs.buffer, step.result.buffer}));
  }
  void Show(const Plan::PackedCall& step) {
    Line(Names(step.outputs), " = call ", Quote(step.name), Names(step.inputs));
  }
  void Show(const Plan::Copy& step) { Line("copy ", Name(step.from), " to ", Name(step.to)); }
  void Show(const Plan::Mark& /*step*/) { Line("take the time"); }
  void Show(const runtime::Requirement& step) { Line("require ", step.non_negative, " >= 0"); }
  void Show(const Plan::Assert& step) { Line("assert ", Name(step.buffer)); }
  void Show(const Plan::ReadSize& step) {
    Line(plan_.symbols[step.symbol], " = ", Name(step.buffer));
  }
  void Show(const Plan::SetSizes& step) {
    for (const auto& [symbol, size] : step.sizes) Line(plan_.symbols[symbol], " = ", size);
  }
  void Show(const Plan::NextKey& /*step*/) { Line("take the next random key"); }
  void Show(const Plan::Reserve& step) { Line("reserve ", Name(step.buffer)); }
  void Show(const Plan::SwapBlocks& step) { Line("swap", Names({step.first, step.second})); }
  void Show(const Plan::Loop& step) {
    if (step.counter) {
      const ir::Expr& counter = plan_.symbols[*step.counter];
      Line("for ", counter, " below ", LimitOf(counter).value_or(0), ":");
    } else {
      Line("while ", Name(step.test), ":");
    }
    Nested(step.length);
  }
  void Show(const Plan::Branch& step) {
    Line("if ", Name(step.predicate), ":");
    Nested(step.true_length);
    Line("else:");
    Nested(step.false_length);
  }
  void Show(const Plan::Inlined& step) {
    Line("inlined kernel", step.length == 0 ? "" : ", or if it is large:");
    Nested(step.length);
  }
  void Show(const Plan::Choice& step) {
    Line("variant", Names(step.buffers), " for a small ", plan_.symbols[step.symbol], ", or else:");
    Nested(step.length);
  }

  const Plan& plan_;
  std::string text_;
  size_t next_ = 0;
  size_t depth_ = 0;
};

}  // namespace

std::string PlanStr(const Plan& plan) { return PlanPrinter(plan).Print(); }

}  // namespace cinn::compiler
