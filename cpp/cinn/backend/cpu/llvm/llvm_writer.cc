#include "cinn/backend/cpu/llvm/llvm_writer.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace cinn::backend::cpu {
namespace {

bool IsLlvmFloat(Type type) { return type.is_float() && !type.is_half(); }

std::string Hexadecimal(uint64_t bits) {
  std::array<char, 16> digits{};
  return "0x" +
         std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), bits, 16).ptr);
}

}  // namespace

std::string TypeName(Type type, int lanes) {
  if (lanes > 1) return Str("<", lanes, " x ", TypeName(type), ">");
  if (IsLlvmFloat(type)) return type.bits() == 32 ? "float" : "double";
  return Str("i", type.bits());
}

std::string TypeSuffix(Type type, int lanes) {
  return Str(lanes > 1 ? Str("v", lanes) : "", IsLlvmFloat(type) ? "f" : "i", type.bits());
}

Value Constant(const ir::Expr& constant) {
  const Type type = constant.type();
  if (type.is_bool()) return {constant.is_true() ? "true" : "false", type};
  const int unused_bits = 64 - type.bits();
  const int64_t bits = (constant.payload() << unused_bits) >> unused_bits;
  if (!IsLlvmFloat(type)) return {Str(bits), type};
  // A float is written as the bits of a double, which would change the payload of a NaN.
  const auto number = constant.constant().as<double>();
  if (!std::isnan(number)) return {Hexadecimal(std::bit_cast<uint64_t>(number)), type};
  return {Str("bitcast (i", type.bits(), " ", bits, " to ", TypeName(type), ")"), type};
}

Value IntegerVector(Type type, int lanes, const std::function<int64_t(int)>& element) {
  const std::string prefix = TypeName(type) + " ";
  std::string text = "<";
  for (int i = 0; i < lanes; ++i) text += Str(i == 0 ? "" : ", ", prefix, element(i));
  return {text + ">", type, lanes};
}

void LlvmWriter::BeginFunction(std::string_view name, std::string_view parameters) {
  entry_ = Str("define void @", name, "(", parameters, ") nounwind {\nentry:\n");
  block_ = "%entry";
  body_.clear();
  constant_splats_.clear();
  names_ = 0;
}

void LlvmWriter::EndFunction() { functions_ += Str(entry_, body_, "  ret void\n}\n\n"); }

std::string LlvmWriter::Text() const { return functions_ + Join(declarations_, ""); }

void LlvmWriter::BeginBlock(const std::string& label) {
  body_ += Str(label.substr(1), ":\n");
  block_ = label;
}

std::string LlvmWriter::Allocate(Type type, int lanes) {
  const std::string name = NewName("slot");
  entry_ += Str("  ", name, " = alloca ", TypeName(type, lanes), ", align 16\n");
  return Str(TypeName(type, lanes), "* ", name);
}

std::string LlvmWriter::CallIntrinsic(const std::string& result_type, const std::string& name,
                                      const std::vector<std::string>& arguments) {
  const auto type_of = [](const std::string& argument) {
    return argument.substr(0, argument.find(' ', argument[0] == '<' ? argument.find('>') : 0));
  };
  const std::string callee = Str(result_type, " @llvm.", name);
  declarations_.insert(Str("declare ", callee, "(", Join(arguments, ", ", type_of), ")\n"));
  if (result_type != "void") return Define("call ", callee, "(", Join(arguments), ")");
  Line("call ", callee, "(", Join(arguments), ")");
  return {};
}

Value LlvmWriter::Splat(const Value& value, int lanes) {
  if (value.lanes == lanes) return value;
  const std::string vector = TypeName(value.type, lanes);
  const auto emit = [&] {
    const std::string first = Define("insertelement ", vector, " undef, ", value, ", i32 0");
    return Emit(value.type, lanes, "shufflevector ", vector, " ", first, ", ", vector, " undef, ",
                TypeName(Int(32), lanes), " zeroinitializer");
  };
  if (value.name[0] == '%') return emit();
  Value& known = constant_splats_[Str(lanes, value.type, value.name)];
  if (!known.defined()) {
    std::swap(body_, entry_);
    known = emit();
    std::swap(body_, entry_);
  }
  return known;
}

Value LlvmWriter::Shuffle(const Value& a, const Value& b, int lanes,
                          const std::function<int64_t(int)>& source) {
  if (lanes == 1) return Emit(a.type, 1, "extractelement ", a, ", i32 ", source(0));
  return Emit(a.type, lanes, "shufflevector ", a, ", ", b, ", ",
              IntegerVector(Int(32), lanes, source));
}

}  // namespace cinn::backend::cpu
