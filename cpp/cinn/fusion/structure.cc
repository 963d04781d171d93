#include "cinn/fusion/structure.h"

#include <bit>
#include <unordered_map>

namespace cinn::fusion {
namespace {

class StructureWriter {
 public:
  std::string Write(const Group& group) && {
    for (const graph::Instruction& op : group.ops) {
      if (!op->regions.empty()) return {};
      Add(std::bit_cast<uintptr_t>(op->def));
      Add(op->inputs);
      Add(op->outputs);
      for (const graph::Attribute& attribute : op->attributes)
        std::visit([&](const auto& value) { Add(value); }, attribute.value);
    }
    Add(group.outputs);
    return std::move(bytes_);
  }

 private:
  /// Seven bits in a byte, since most numbers are small.
  void Add(std::integral auto number) {
    auto rest = static_cast<uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes_.push_back(static_cast<char>(rest | 0x80));
    bytes_.push_back(static_cast<char>(rest));
  }
  void Add(double number) { Add(std::bit_cast<uint64_t>(number)); }
  void Add(Type type) { Add(type.bits() * 16 + static_cast<int>(type.kind())); }
  void Add(const Scalar& number) {
    Add(number.type());
    Add(number.ToBits(number.type()));
  }
  void Add(const std::string& text) {
    Add(text.size());
    bytes_ += text;
  }
  /// An expression is interned, so the address of any of its parts identifies it.
  void Add(const ir::Expr& atom) { Add(std::bit_cast<uintptr_t>(&atom.operands())); }
  void Add(const Dim::Term& term) {
    Add(term.coefficient);
    Add(term.atoms);
  }
  void Add(const Dim& size) {
    Add(size.constant());
    Add(size.terms());
  }
  void Add(const graph::TensorType& type) {
    Add(type.type);
    Add(type.shape);
  }
  /// Lowering takes a lone element as a number, and loads any others.
  void Add(const Tensor& values) {
    if (values.size() == 1) Add(values.At(0));
  }
  void Add(const graph::Variable& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value.id(), numbers_.size());
    Add(entry->second);
    if (is_new) Add(*value);
  }
  template <class T>
  void Add(const std::vector<T>& items) {
    Add(items.size());
    for (const T& item : items) Add(item);
  }

  std::string bytes_;
  std::unordered_map<std::string_view, size_t> numbers_;
};

}  // namespace

std::string StructureOf(const Group& group) { return StructureWriter().Write(group); }

}  // namespace cinn::fusion
