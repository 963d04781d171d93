// A tensor program: inputs, instructions in an order in which they can run, and outputs.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "cinn/graph/attributes.h"
#include "cinn/graph/origin.h"

namespace cinn::graph {

struct OpDef;
class Program;

/// The core op or the layer of that name, or an error that lists those there are.
const OpDef& FindOp(std::string_view name);
/// A front end has its own, which also knows its spellings.
using OpFinder = const OpDef& (*)(std::string_view name);

/// A shared handle to a tensor value. Its id identifies it within a program.
class Variable {
 public:
  struct Data : TensorType {
    std::string id;
    bool is_input = false;
  };

  Variable() = default;
  /// An empty id is replaced by a generated one.
  explicit Variable(TensorType type, std::string id = {});

  Data* operator->() const { return data_.get(); }
  Data& operator*() const { return *data_; }
  bool defined() const { return data_ != nullptr; }
  const std::string& id() const { return data_->id; }
  Type type() const { return data_->type; }
  const Shape& shape() const { return data_->shape; }
  int64_t rank() const { return data_->rank(); }
  /// Whether both are handles to one value.
  bool operator==(const Variable&) const = default;

 private:
  std::shared_ptr<Data> data_;
};

using Variables = std::vector<Variable>;
using IdSet = std::unordered_set<std::string>;

std::vector<TensorType> TypesOf(const Variables& variables);
IdSet IdsOf(const Variables& variables);
/// The same, in order.
std::vector<std::string> IdList(const Variables& variables);

/// A variable that the caller feeds.
class Placeholder : public Variable {
 public:
  Placeholder(Type type, Shape shape, std::string id = {});
};

/// Restarts generated ids.
void ResetNameId();

/// Throws unless a tensor of this type can exist.
void CheckTensorType(const TensorType& type);

/// Throws unless a region can lie within `depth - 1` others.
void CheckNesting(size_t depth);

/// One use of an op.
struct Operation {
  const OpDef* def;
  Variables inputs;
  Attributes attributes;  // All that `def` declares, in its order.
  Variables outputs;
  Origin origin;
  /// The run-time symbols that it defines. The counter of a `for` or a `map` comes first.
  std::vector<ir::Expr> symbols;
  /// The bodies of a loop or a branch. They read nothing but their inputs, which it passes them.
  std::vector<Program> regions;

  std::string_view op_type() const;
  const Variable& output() const { return outputs[0]; }

  /// Null if the op has no attribute of that name.
  const AttrValue* FindAttr(std::string_view name) const;
  template <class T>
  const T& operator[](AttrKey<T> key) const {
    return std::get<T>(*FindAttr(key.name));
  }
  /// The op must declare the attribute, with that type.
  void Set(Attribute attribute);

  /// Those of its symbols that later ops may use, which are all but a counter.
  std::span<const ir::Expr> lasting_symbols() const;
  /// Whether it must run in its turn even if nothing reads its results: it or an op in its regions
  /// calls the host, checks something, or defines a symbol for later ops.
  bool has_effects() const;

  /// Its lines of the text form.
  std::string str() const;
};

/// A shared handle to an Operation. Passes make new ones and never change those they were given.
using Instruction = std::shared_ptr<Operation>;

class Program {
 public:
  Program() = default;
  Program(Variables inputs, std::vector<Instruction> instructions, Variables outputs = {})
      : inputs_(std::move(inputs)),
        instructions_(std::move(instructions)),
        outputs_(std::move(outputs)) {}

  /// The inverse of `str()`. The front end defines it, since a text may use CINN's spellings.
  static Program Parse(std::string_view text);

  size_t size() const { return instructions_.size(); }
  const Instruction& operator[](size_t i) const;
  const std::vector<Instruction>& instructions() const { return instructions_; }
  const Variables& GetInputs() const { return inputs_; }
  /// What a region gives its op. The outermost program has none, since each compile names its own.
  const Variables& outputs() const { return outputs_; }

  /// The variables with these ids, or an error that names the first unknown one.
  Variables Find(const std::vector<std::string>& ids) const;
  /// The ids of the values that no instruction reads.
  IdSet UnreadIds() const;

  std::string str() const;

 private:
  Variables inputs_;
  std::vector<Instruction> instructions_;
  Variables outputs_;
};

/// Calls `visit` for `op`, and then for each op in its regions, at any depth.
void ForEachOp(const Operation& op, const std::function<void(const Operation&)>& visit);
/// The symbols that the types, attributes and limits of `op` mention, with those of its regions.
std::vector<ir::Expr> SymbolsIn(const Operation& op);
/// The same without its regions.
std::vector<ir::Expr> OwnSymbolsIn(const Operation& op);

}  // namespace cinn::graph
