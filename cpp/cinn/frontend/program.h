// A tensor program: inputs, and instructions in an order in which they can run.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "cinn/frontend/attributes.h"
#include "cinn/frontend/origin.h"

namespace cinn::frontend {

struct OpDef;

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

/// One use of an op.
struct Operation {
  const OpDef* def;
  Variables inputs;
  Attributes attributes;  // All that `def` declares, in its order.
  Variables outputs;
  Origin origin;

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

  /// Its line of the text form.
  std::string str() const;
};

/// A shared handle to an Operation. Passes make new ones and never change those they were given.
using Instruction = std::shared_ptr<Operation>;

class Program {
 public:
  Program() = default;
  Program(Variables inputs, std::vector<Instruction> instructions)
      : inputs_(std::move(inputs)), instructions_(std::move(instructions)) {}

  /// The inverse of `str()`.
  static Program Parse(std::string_view text);

  size_t size() const { return instructions_.size(); }
  const Instruction& operator[](size_t i) const;
  const std::vector<Instruction>& instructions() const { return instructions_; }
  const Variables& GetInputs() const { return inputs_; }

  /// The variables with these ids, or an error that names the first unknown one.
  Variables Find(const std::vector<std::string>& ids) const;
  /// The ids of the values that no instruction reads.
  IdSet UnreadIds() const;

  std::string str() const;

 private:
  Variables inputs_;
  std::vector<Instruction> instructions_;
};

}  // namespace cinn::frontend
