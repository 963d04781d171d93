// Writes LLVM IR as text. Pointers are typed, which LLVM 14 needs and later releases still read.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cinn/common/text.h"
#include "cinn/ir/expr.h"

namespace cinn::backend::cpu {

/// Bools are i1, and 16-bit floats are their bits.
std::string TypeName(Type type, int lanes = 1);
/// The form that the name of an intrinsic takes, such as "v8f32".
std::string TypeSuffix(Type type, int lanes);

/// A scalar, or a vector of several lanes.
struct Value {
  std::string name;
  Type type;
  int lanes = 1;

  bool defined() const { return !name.empty(); }
  std::string type_name() const { return TypeName(type, lanes); }
  /// As an operand, with its type.
  std::string str() const { return Str(type_name(), " ", name); }
};

Value Constant(const ir::Expr& constant);
inline Value IndexConstant(int64_t number) { return {Str(number), Int(64)}; }
/// The vector whose lane `i` is `element(i)`.
Value IntegerVector(Type type, int lanes, const std::function<int64_t(int)>& element);
inline Value LaneNumbers(Type type, int lanes) {
  return IntegerVector(type, lanes, std::identity());
}

class LlvmWriter {
 public:
  void BeginFunction(std::string_view name, std::string_view parameters);
  void EndFunction();
  /// The whole module.
  std::string Text() const;

  /// Appends an instruction, and gives the name of its result.
  template <class... Pieces>
  std::string Define(const Pieces&... pieces) {
    std::string name = NewName();
    Line(name, " = ", pieces...);
    return name;
  }
  template <class... Pieces>
  Value Emit(Type type, int lanes, const Pieces&... pieces) {
    return {Define(pieces...), type, lanes};
  }
  /// Appends an instruction that has no result.
  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    body_ += "  ";
    (AppendTo(body_, pieces), ...);
    body_ += '\n';
  }

  std::string NewName(std::string_view hint = "v") { return Str("%", hint, names_++); }
  void BeginBlock(const std::string& label);
  const std::string& current_block() const { return block_; }

  /// A stack slot, as an operand with its type.
  std::string Allocate(Type type, int lanes);
  /// Declares and calls an intrinsic. Each argument is a type and a value.
  std::string CallIntrinsic(const std::string& result_type, const std::string& name,
                            const std::vector<std::string>& arguments);

  /// `value` in every lane. A vector stays as it is.
  Value Splat(const Value& value, int lanes);
  /// Lane `i` is lane `source(i)` of `a` followed by `b`.
  Value Shuffle(const Value& a, const Value& b, int lanes,
                const std::function<int64_t(int)>& source);

 private:
  std::string functions_;
  std::set<std::string> declarations_;

  // Of the present function.
  std::string entry_;
  std::string body_;
  std::string block_;
  std::map<std::string, Value> constant_splats_;
  int names_ = 0;
};

}  // namespace cinn::backend::cpu
