// Programs as bytes, for saved files. Unlike the text form it keeps every bit, attribute and
// origin, and leaves the data of tensors to the caller. docs/file-format.md describes it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::graph {

class Builder;

/// How the ops of a file are read.
struct Dialect {
  OpFinder find = FindOp;
  /// Appends ops that give the results of `op`, under these ids. Null to append it as it is.
  void (*append)(Builder&, Operation op, const std::vector<std::string>& ids) = nullptr;
};

/// Encoders write this version of the format, and decoders read every one up to it.
inline constexpr int64_t kFormatVersion = 2;

class Encoder {
 public:
  void Write(int64_t number);
  void Write(const std::string& text);
  void Write(const Dim& size);
  void Write(const Program& program);
  template <class T>
  void Write(const std::vector<T>& items) {
    Write(std::ssize(items));
    for (const T& item : items) Write(item);
  }

  std::string bytes;
  /// Those that `bytes` refer to by position. No two have the same data.
  std::vector<Tensor> tensors;

 private:
  void Write(bool value) { Write(int64_t{value}); }
  void Write(double value);
  void Write(const Scalar& value);
  void Write(Type type) { Write(type.str()); }
  void Write(const TensorType& type);
  void Write(const Tensor& tensor);
  void Write(const Attribute& attribute);
  void Write(const Variable& variable) { Write(variable.id()); }
  void Write(const Instruction& op);
  void Write(const ir::Expr& defined_symbol);
  void WriteFormula(const ir::Expr& node);

  std::map<std::pair<void*, int64_t>, int64_t> positions_;  // Of tensors, by their data.
};

/// Throws for any bytes that an Encoder cannot have written.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes, std::span<const Tensor> tensors = {},
                   int64_t version = kFormatVersion, Dialect dialect = {})
      : bytes_(bytes), tensors_(tensors), version_(version), dialect_(dialect) {}

  int64_t version() const { return version_; }

  void Read(int64_t& number);
  void Read(std::string& text);
  void Read(Dim& size) { size = ReadFormula(0); }
  void Read(Program& program) { program = ReadProgram(0); }
  template <class T>
  void Read(std::vector<T>& items) {
    items.clear();
    for (int64_t count = Count(); count > 0; --count) Read(items.emplace_back());
  }

  template <class T>
  T Next() {
    T value{};
    Read(value);
    return value;
  }
  /// A number from 0 up to `end`, which is left out.
  int64_t Below(int64_t end);
  /// The length of a list or a text.
  int64_t Count() { return Below(std::ssize(bytes_)); }
  bool AtEnd() const { return bytes_.empty(); }
  void ExpectEnd() const;

 private:
  void Read(bool& value) { value = Below(2) != 0; }
  void Read(double& value);
  void Read(Scalar& value);
  void Read(Type& type);
  void Read(TensorType& type);
  void Read(Tensor& tensor);
  void Read(ir::Expr& defined_symbol);
  Program ReadProgram(size_t nesting);
  void ReadOp(Builder& builder, size_t nesting);
  Variables ReadVariables(const Builder& builder);
  Attributes ReadAttributes(const OpDef& def);
  Dim ReadFormula(int depth);
  std::string_view Take(int64_t count);

  std::string_view bytes_;
  std::span<const Tensor> tensors_;
  int64_t version_;
  Dialect dialect_;
  std::vector<ir::Expr> symbols_;  // The run-time symbols that have been defined so far.
};

}  // namespace cinn::graph
