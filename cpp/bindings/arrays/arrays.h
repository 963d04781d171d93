// Python's arrays as tensors, and tensors as NumPy arrays.
#pragma once

#include <pybind11/numpy.h>

#include <optional>
#include <span>

#include "bindings/arrays/dlpack.h"
#include "bindings/convert.h"
#include "cinn/runtime/tensor.h"

namespace cinn::python {

void InitArrays();

/// The dtype that a NumPy dtype or scalar class stands for. Nothing if `object` is neither.
std::optional<Type> TypeOfNumpyDtype(pybind11::handle object);

/// Whether `object` is a NumPy scalar of one of our dtypes.
bool IsNumpyNumber(pybind11::handle object);
/// Python's or NumPy's. The test above holds only for real ones.
bool IsComplexNumber(pybind11::handle object);

/// An array over the tensor's memory, which it keeps alive.
pybind11::object ToNumpy(const Tensor& tensor);

/// An array over that memory. If it is on a GPU, NumPy can describe it but must never read it.
pybind11::object ToNumpy(const ForeignArray& foreign);

/// `array.transpose(axes)`, for a writable NumPy array and a tuple that is a permutation.
pybind11::object Transposed(pybind11::object array, pybind11::handle axes);

/// A 0-D array with a Python float or a NumPy scalar.
pybind11::object ArrayOfNumber(pybind11::handle number);

/// Whether some byte is in an element of both. It reads no elements.
bool SharesMemory(const pybind11::array& first, const pybind11::array& second);

/// Runs `action`, which asks `object` for its memory. What the object raises becomes our error.
template <class Action>
auto PassingOnRefusal(pybind11::handle object, Action action) {
  try {
    return action();
  } catch (const py::error_already_set& refusal) {
    if (!refusal.matches(PyExc_Exception)) throw;
    throw TypeError(Unexpected("an array that shares its memory", object).what(), ": ",
                    py::str(refusal.value()).cast<std::string>());
  }
}

void ExpectWritable(bool writable);

/// An array on the host: NumPy's, an object with DLPack, `__array__` or the buffer protocol, or a
/// float. The tensors that it gives are good for as long as it lives.
class ArrayArgument {
 public:
  explicit ArrayArgument(pybind11::handle object);

  static bool Accepts(pybind11::handle object);

  const pybind11::array& array() const { return array_; }
  Type type() const { return type_; }

  /// The array's own memory where that is contiguous, and otherwise a copy.
  Tensor Read() const;
  /// In elements, for an array that is not contiguous but can be read where it lies. Else empty.
  std::vector<int64_t> Strides() const;
  /// For such an array: its memory from the lowest element to the highest.
  Tensor Span() const;
  /// A view of the array. The offset and the strides are in bytes.
  pybind11::object View(int64_t offset, std::span<const int64_t> shape,
                        std::span<const int64_t> strides, bool writable) const;
  /// A tensor that outlives this. It shares the memory of a contiguous, writable array.
  Tensor Share() const;
  /// The same for an array that never changes, whose memory is shared even if it is read-only.
  Tensor Adopt() const;
  /// Where to write the array's new elements. WriteBack must follow.
  Tensor Destination() const;
  void WriteBack(const Tensor& destination) const;

 private:
  /// The array's own memory, or else new memory of its dtype and shape.
  Tensor ViewOrAllocate() const;

  pybind11::array array_;
  Type type_;
  bool is_dense_ = false;  // Contiguous, and in the machine's byte order.
};

}  // namespace cinn::python
