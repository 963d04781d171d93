#include "bindings/arrays/dlpack_export.h"

#include <algorithm>
#include <vector>

#include "bindings/arrays/dlpack_abi.h"

namespace cinn::python {
namespace {

template <class Managed>
struct Exported {
  Managed managed;
  Tensor tensor;
  std::vector<int64_t> strides;
};

std::vector<int64_t> RowMajorStrides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * shape[d];
  return strides;
}

template <class Managed>
pybind11::object ExportWith(Managed header, Tensor source) {
  std::vector<int64_t> strides = RowMajorStrides(source.shape());
  auto* exported = new Exported<Managed>{header, std::move(source), std::move(strides)};
  const Tensor& tensor = exported->tensor;
  const auto code =
      std::ranges::find(kDlTypeCodes, tensor.type().kind(), &std::pair<Type::Kind, uint8_t>::first);
  Managed& managed = exported->managed;
  managed.tensor = {.data = tensor.size() == 0 ? nullptr : tensor.data(),
                    .device_type = tensor.on_host() ? kDlHost : kDlCuda,
                    .device_id = tensor.on_host() ? 0 : tensor.device(),
                    .rank = static_cast<int32_t>(tensor.shape().size()),
                    .type_code = code->second,
                    .type_bits = static_cast<uint8_t>(8 * tensor.type().bytes()),
                    .type_lanes = 1,
                    .shape = tensor.shape().data(),
                    .strides = exported->strides.data()};
  managed.context = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->context); };
  return DlCapsule(&managed);
}

}  // namespace

pybind11::object VersionedCapsule(Tensor tensor, bool is_copy) {
  return ExportWith(DlVersioned{.major = kDlMajor, .flags = is_copy ? kDlIsCopy : 0},
                    std::move(tensor));
}

pybind11::object LegacyCapsule(Tensor tensor) { return ExportWith(DlLegacy{}, std::move(tensor)); }

}  // namespace cinn::python
