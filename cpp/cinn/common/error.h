// The one exception type. Nothing in the library aborts.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "cinn/common/text.h"

namespace cinn {

/// Each kind is also the Python built-in of that name. kAxis is both kValue and kIndex, as in
/// NumPy. Two are a RuntimeError: kInternal is a fault of ours, and kDevice is a GPU, driver or
/// NVRTC that is missing, unfit or failing. kFile is an OSError.
enum class ErrorKind : uint8_t {
  kValue,
  kType,
  kIndex,
  kAxis,
  kNotImplemented,
  kMemory,
  kInternal,
  kDevice,
  kFile
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Pieces>
Error ValueError(const Pieces&... pieces) {
  return {ErrorKind::kValue, Str(pieces...)};
}

template <class... Pieces>
Error TypeError(const Pieces&... pieces) {
  return {ErrorKind::kType, Str(pieces...)};
}

template <class... Pieces>
Error IndexError(const Pieces&... pieces) {
  return {ErrorKind::kIndex, Str(pieces...)};
}

template <class... Pieces>
Error DeviceError(const Pieces&... pieces) {
  return {ErrorKind::kDevice, Str(pieces...)};
}

template <class... Pieces>
Error InternalError(const Pieces&... pieces) {
  return {ErrorKind::kInternal, Str("internal error, please report it: ", pieces...)};
}

/// Runs `action`, and puts "`subject`: " before the message of an Error that it throws.
template <class Action>
auto Blaming(std::string_view subject, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kFile) throw;  // It names its subject.
    throw Error(error.kind(), Str(subject, ": ", error.what()));
  }
}

}  // namespace cinn
