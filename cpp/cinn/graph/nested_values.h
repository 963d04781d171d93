// The shape and elements of nested vectors of numbers, for Builder::Constant.
#pragma once

#include <vector>

#include "cinn/runtime/tensor.h"

namespace cinn::graph {

class NestedValues {
 public:
  template <class T>
  explicit NestedValues(const std::vector<T>& rows) {
    Measure(rows);
    Collect(rows, 0);
  }

  /// The dtype of the C++ numbers.
  Type type() const { return type_; }
  Tensor ToTensor(Type type) const { return Tensor::FromScalars(type, shape_, elements_); }

 private:
  /// Takes the shape from the first row at each depth.
  template <class T>
  void Measure(const std::vector<T>& rows) {
    shape_.push_back(std::ssize(rows));
    if constexpr (std::is_arithmetic_v<T>) {
      type_ = runtime::DtypeOf<T>();
    } else {
      Measure(rows.empty() ? T{} : rows[0]);
    }
  }

  template <class T>
  void Collect(const std::vector<T>& rows, size_t depth) {
    if (std::ssize(rows) != shape_[depth]) {
      throw ValueError("expected rows of one length, got ", shape_[depth], " and ", rows.size());
    }
    for (const T& row : rows) {
      if constexpr (std::is_arithmetic_v<T>) {
        elements_.emplace_back(row);
      } else {
        Collect(row, depth + 1);
      }
    }
  }

  Type type_;
  std::vector<int64_t> shape_;
  std::vector<Scalar> elements_;
};

}  // namespace cinn::graph
