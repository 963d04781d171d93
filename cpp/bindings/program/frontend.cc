// Variables, instructions and programs.
#include "bindings/program/frontend.h"

#include <algorithm>

#include "bindings/arrays/arrays.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/program/elements.h"
#include "bindings/program/origin.h"
#include "bindings/program/truth.h"
#include "bindings/submodules.h"
#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/op.h"
#include "cinn/graph/program_builder.h"
#include "cinn/graph/text_form.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/traits.h"

namespace cinn::python {
namespace {

using graph::Attribute;
using graph::Instruction;
using graph::OpDef;
using graph::Operation;
using graph::Placeholder;
using graph::Program;
using graph::ProgramBuilder;
using graph::TensorType;
using graph::Variable;
using graph::Variables;

void Retype(std::string_view subject, const Variable& variable, const TensorType& type) {
  Blaming(subject, [&] { graph::CheckTensorType(type); });
  static_cast<TensorType&>(*variable) = type;
}

void BindVariable(py::module_& module) {
  py::class_<Variable>(module, "Variable", "A tensor value in a program.")
      .def("id", &Variable::id)
      .def("name", &Variable::id)
      .def("shape", [](const Variable& self) { return ToPython(self.shape()); })
      .def("type", [](const Variable& self) { return self.type().str(); })
      .def(
          "set_type",
          [](const Variable& self, py::handle type) {
            Retype("set_type", self, {Argument<Type>("set_type", type), self.shape()});
            return self;
          },
          py::arg("type"))
      .def(
          "set_shape",
          [](const Variable& self, py::handle shape) {
            Retype("set_shape", self, {self.type(), Argument<Shape>("set_shape", shape)});
            return self;
          },
          py::arg("shape"))
      .def("__getitem__", ElementAt)
      .def("__eq__", Equals<Variable>)
      .def("__bool__", [](const Variable& self) { return TruthOf(self); })
      .def("__hash__", [](const Variable& self) { return std::hash<std::string>()(self.id()); })
      .def("__str__", &Variable::id)
      .def("__repr__", [](const Variable& self) { return Str(QuoteName(self.id()), ": ", *self); });
  // Python would otherwise iterate over a variable by its indices, and never end.
  module.attr("Variable").attr("__iter__") = py::none();

  const auto make_placeholder = [](py::handle type, py::handle shape, py::handle id) {
    return Placeholder(Argument<Type>("Placeholder: type", type),
                       Argument<Shape>("Placeholder: shape", shape),
                       Argument<std::string>("Placeholder: id", id));
  };
  py::class_<Placeholder, Variable>(module, "Placeholder", "A variable that the caller feeds.")
      .def(py::init(make_placeholder), py::arg("type"), py::arg("shape"), py::arg("id") = "");
}

py::object GetAttribute(const Operation& op, py::handle name) {
  const Attribute& declared = op.def->Declared(Argument<std::string>(op.op_type(), name));
  return std::visit([](const auto& content) { return ToPython(content); },
                    *op.FindAttr(declared.name));
}

py::dict AllAttributes(const Operation& op) {
  py::dict attributes;
  for (const Attribute& attribute : op.attributes)
    attributes[py::str(attribute.name)] = GetAttribute(op, py::str(attribute.name));
  return attributes;
}

void SetAttribute(Operation& op, py::handle name, py::handle value) {
  Operation changed = op;
  changed.Set(ReadAttribute(*op.def, name, value));
  Blaming("set_attr", [&] { InferAgain(changed); });
  op = std::move(changed);
}

void BindOperation(py::module_& module) {
  py::class_<Operation, Instruction>(module, "Operation")
      .def("op_type", &Operation::op_type)
      .def("inputs", [](const Operation& self) { return ToPython(self.inputs); })
      .def("outputs", [](const Operation& self) { return ToPython(self.outputs); })
      .def("is_pure", pass::IsPure)
      .def("is_pointwise", pass::IsPointwise)
      .def("attributes", AllAttributes)
      .def("get_attr", GetAttribute)
      .def("set_attr", SetAttribute)
      .def("__str__", &Operation::str);
}

std::vector<std::string> OpNames(std::string_view subject, py::handle given) {
  auto names = Argument<std::vector<std::string>>(subject, given);
  for (const std::string& name : names) Blaming(subject, [&] { frontend::FindSpelling(name); });
  return names;
}

py::object DecomposeInPlace(Program& program, py::handle results, py::handle blacklist,
                            py::handle whitelist) {
  const Variables kept = FindVariables("decompose", program, results);
  const std::vector barred = OpNames("decompose: blacklist", blacklist);
  const std::vector allowed = OpNames("decompose: whitelist", whitelist);
  program = pass::Decompose(Checked(program), IdsOf(kept), [&](const Operation& op) {
    return std::ranges::count(barred, op.op_type()) == 0 &&
           (allowed.empty() || std::ranges::count(allowed, op.op_type()) != 0);
  });
  return ToPython(program.Find(IdList(kept)));
}

void BindProgram(py::module_& module) {
  py::class_<Program>(module, "Program")
      .def(py::init<>())
      .def_static("parse",
                  [](py::handle text) {
                    const auto encoded = Argument<Utf8>("Program.parse", text);
                    return RunInterruptibly([&] { return Program::Parse(encoded.text); });
                  })
      .def("size", &Program::size)
      .def("at", [](const Program& self, size_t position) { return self[position]; })
      .def("inputs", [](const Program& self) { return ToPython(self.GetInputs()); })
      .def("decompose", DecomposeInPlace)
      .def("__str__", &Program::str);
  module.def("find_variables",
             [](std::string_view subject, const Program& program, py::handle wanted) {
               return ToPython(FindVariables(subject, program, wanted));
             });
}

/// For the op reference and the tests.
py::dict DescribeOps(const graph::OpTable& defs) {
  using namespace py::literals;
  py::dict table;
  for (const OpDef& def : defs) {
    py::dict defaults;
    for (const auto& [name, value] : def.attributes)
      defaults[py::str(name)] = graph::AttrStr(value);
    table[py::str(def.name)] =
        py::dict("operands"_a = def.operands, "defaults"_a = defaults,
                 "has_value"_a = def.value != nullptr, "decomposes"_a = def.decompose != nullptr,
                 "stays_whole"_a = def.stays_whole, "widens"_a = def.widens);
  }
  return table;
}

}  // namespace

Attribute ReadAttribute(const OpDef& def, py::handle name, py::handle value) {
  Attribute attribute = def.Declared(Argument<std::string>(def.name, name));
  Blaming(Str(def.name, ": ", attribute.name),
          [&] { std::visit([&](auto& content) { Read(value, content); }, attribute.value); });
  return attribute;
}

Program Checked(const Program& program) {
  ProgramBuilder checker;
  for (const Variable& input : program.GetInputs()) checker.Assume(input);
  for (const Instruction& instruction : program.instructions()) {
    for (const Program& region : instruction->regions) Checked(region);
    checker.AppendInstruction(instruction);
  }
  return program;
}

Variables FindVariables(std::string_view subject, const Program& program, py::handle wanted) {
  return Blaming(subject, [&] {
    const py::tuple items = Items(wanted);
    std::vector<std::string> ids;
    for (const py::handle item : items) {
      if (py::isinstance<py::str>(item)) {
        Read(item, ids.emplace_back());
      } else {
        ids.push_back(Unwrap<Variable>(item, "a Variable or its id").id());
      }
    }
    Variables found = program.Find(ids);
    for (size_t i = 0; i < found.size(); ++i) {
      if (!py::isinstance<Variable>(items[i])) continue;
      const TensorType& given = *items[i].cast<const Variable&>();
      if (given != *found[i]) {
        throw ValueError(Quote(ids[i]), " is ", *found[i], " in this program, got ", given);
      }
    }
    return found;
  });
}

void BindFrontend(py::module_& module) {
  InitOrigins();
  BindVariable(module);
  BindOperation(module);
  BindProgram(module);
  BindBuilder(module);
  BindEvaluate(module);
  module.def("op_tables", [] {
    return py::make_tuple(DescribeOps(graph::CoreOps()), DescribeOps(graph::Layers()),
                          DescribeOps(frontend::Spellings()));
  });
}

}  // namespace cinn::python
