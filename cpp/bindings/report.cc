#include "bindings/report.h"

#include "bindings/convert.h"
#include "cinn/compiler/report/profile.h"

namespace cinn::python {
namespace {

using compiler::Boundary;
using compiler::KernelReport;
using compiler::OpReport;
using compiler::Report;
using compiler::ValueReport;
using graph::Origin;

template <class Class, class Field>
void DefField(py::class_<Class>& bound, const char* name, Field Class::* field) {
  bound.def_property_readonly(name, [field](const Class& self) { return ToPython(self.*field); });
}

py::object NumberOrNone(std::optional<double> number) {
  return number ? py::object(py::float_(*number)) : py::none();
}

py::object FileName(const Origin& origin) {
  return Steal(PyUnicode_DecodeFSDefault(origin.file.c_str()));
}

py::tuple FileAndLine(const Origin& origin) {
  return py::make_tuple(FileName(origin), origin.line);
}

/// From where tracebacks get it, so a notebook's cells have their lines too.
std::string ReadLine(const Origin& origin) {
  const py::object line =
      py::module_::import("linecache").attr("getline")(FileName(origin), origin.line);
  return line.attr("strip")().attr("encode")("utf-8", "backslashreplace").cast<std::string>();
}

/// A file's name need not be UTF-8.
py::object ReportText(const Report& report) {
  const std::string text = report.str(ReadLine);
  return Steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void BindOps(py::module_& module) {
  py::class_<ValueReport> value(module, "ValueReport");
  DefField(value, "id", &ValueReport::id);
  DefField(value, "shape", &ValueReport::shape);
  value.def_property_readonly("dtype", [](const ValueReport& self) { return self.type.str(); });

  py::class_<OpReport> op(module, "OpReport");
  DefField(op, "type", &OpReport::type);
  DefField(op, "operands", &OpReport::operands);
  DefField(op, "results", &OpReport::results);
  DefField(op, "fill", &OpReport::fill);
  op.def_property_readonly("origin", [](const OpReport& self) { return FileAndLine(self.origin); });
}

void BindKernel(py::module_& module) {
  py::class_<KernelReport> kernel(module, "Kernel", "One fusion group, and the code made for it.");
  DefField(kernel, "name", &KernelReport::name);
  DefField(kernel, "_ops", &KernelReport::ops);
  DefField(kernel, "reads", &KernelReport::reads);
  DefField(kernel, "writes", &KernelReport::writes);
  DefField(kernel, "bytes_moved", &KernelReport::bytes_moved);
  DefField(kernel, "schedule", &KernelReport::schedule);
  DefField(kernel, "regions", &KernelReport::regions);
  kernel.def_property_readonly("source",
                               [](const KernelReport& self) { return self.source.str(); });
  kernel.def_property_readonly("ops", [](const KernelReport& self) {
    py::list types;
    for (const OpReport& op : self.ops) types.append(op.type);
    return types;
  });
  kernel.def_property_readonly("lines", [](const KernelReport& self) {
    py::list lines;
    for (const Origin& origin : self.Lines()) lines.append(FileAndLine(origin));
    return lines;
  });
  kernel.def_property_readonly("seconds",
                               [](const KernelReport& self) { return NumberOrNone(self.seconds); });
  kernel.def_property_readonly(
      "bandwidth", [](const KernelReport& self) { return NumberOrNone(self.Bandwidth()); });
  kernel.def("__repr__", [](const KernelReport& self) {
    return Str(self.name, ": ", ListStr(self.ops, &OpReport::type));
  });
}

py::object PageModule() { return py::module_::import("cinn._report"); }

}  // namespace

void BindReport(py::module_& module) {
  BindOps(module);
  BindKernel(module);

  py::class_<Boundary> boundary(module, "Boundary", "Why two kernels are not one.");
  DefField(boundary, "first", &Boundary::first);
  DefField(boundary, "second", &Boundary::second);
  DefField(boundary, "value", &Boundary::value);
  DefField(boundary, "reason", &Boundary::reason);

  py::class_<Report> report(module, "Report", "What the compiler did with a program, and why.");
  DefField(report, "kernels", &Report::kernels);
  DefField(report, "boundaries", &Report::boundaries);
  DefField(report, "temporary_bytes", &Report::temporary_bytes);
  DefField(report, "_inputs", &Report::inputs);
  DefField(report, "_outputs", &Report::outputs);
  DefField(report, "_on_gpu", &Report::on_gpu);
  DefField(report, "_runs", &Report::runs);
  DefField(report, "_sizes", &Report::sizes);
  DefField(report, "outside", &Report::outside);
  report.def("__repr__", ReportText)
      .def("_with_outside",
           [](Report copy, py::handle lines) {
             copy.outside = Argument<std::vector<std::string>>("outside", lines);
             return copy;
           })
      .def("_repr_html_", [](py::handle self) { return PageModule().attr("embedded")(self); })
      .def(
          "save", [](py::handle self, py::handle path) { PageModule().attr("save")(self, path); },
          py::arg("path"), "Writes the report as one HTML page, which needs no other file.");

  module.def("bytes_text",
             [](py::handle bytes) { return compiler::BytesStr(Argument<Dim>("bytes", bytes)); });
  module.def("seconds_text", compiler::SecondsStr);
  module.def("bandwidth_text", compiler::BandwidthStr);
}

Report ProfileCalls(const Executable& executable, const py::args& inputs, py::handle runs,
                    py::handle stream) {
  const auto call = [&](const Executable& timed) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    py::cast(timed, py::return_value_policy::reference)(*inputs, py::arg("stream") = stream);
  };
  return compiler::Profile(executable, Argument<int64_t>("profile: runs", runs), call);
}

}  // namespace cinn::python
