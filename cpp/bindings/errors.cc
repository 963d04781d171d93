#include "bindings/errors.h"

#include <array>
#include <new>

#include "bindings/convert.h"
#include "cinn/common/files.h"

namespace cinn::python {
namespace {

py::handle errors_module;

void SetError(ErrorKind kind, const std::string& message) {
  static constexpr std::array kClasses = {
      "CinnValueError",          "CinnTypeError",   "CinnIndexError",    "CinnAxisError",
      "CinnNotImplementedError", "CinnMemoryError", "CinnInternalError", "CinnDeviceError"};
  // A message may quote text that was cut in the middle of a character.
  const py::object text =
      Steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  const py::object type = errors_module.attr(kClasses.at(static_cast<size_t>(kind)));
  const py::object instance = type.attr("here")(text);  // The message may choose another class.
  py::set_error(py::type::handle_of(instance), instance);
}

}  // namespace

void InitErrors() {
  errors_module = py::module_::import("cinn._errors").release();
  py::register_local_exception_translator(
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is pybind11's.
      [](std::exception_ptr exception) { SetPythonError(exception); });
}

void SetPythonError(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const FileError& error) {
    const py::object instance =
        errors_module.attr("CinnFileError")
            .attr("of")(error.code(), Steal(PyUnicode_DecodeFSDefault(error.path().c_str())));
    py::set_error(py::type::handle_of(instance), instance);
  } catch (const Error& error) {
    SetError(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    SetError(ErrorKind::kMemory, "out of memory");
  } catch (const std::exception& error) {
    SetError(ErrorKind::kInternal, InternalError(error.what()).what());
  }
}

}  // namespace cinn::python
