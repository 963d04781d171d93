// The builder. Where it is given a Dim for a variable, or a variable for a size, it converts.
#include "bindings/arrays/arrays.h"
#include "bindings/convert.h"
#include "bindings/program/divisors.h"
#include "bindings/program/elements.h"
#include "bindings/program/frontend.h"
#include "bindings/program/gradients.h"
#include "bindings/program/ir.h"
#include "bindings/program/origin.h"
#include "bindings/submodules.h"
#include "cinn/frontend/net_builder.h"
#include "cinn/graph/batching/expand.h"
#include "cinn/graph/gradients/backward.h"
#include "cinn/graph/ops/growing.h"
#include "cinn/kernel/views.h"

namespace cinn::python {
namespace {

using graph::Variable;
using graph::Variables;

struct PythonBuilder : frontend::NetBuilder {
  using NetBuilder::NetBuilder;

  /// Gives the next ops the user's line, unless a front end for models has named a place.
  PythonBuilder& Here() {
    origin = place.known() ? place : CallersLine();
    return *this;
  }

  Dim Formula(std::string_view subject, py::handle object) {
    auto formula = Argument<Dim>(subject, object);
    if (checks_divisors) Blaming(subject, [&] { RequireDivisors(*this, {formula}); });
    return formula;
  }

  Variable Operand(std::string_view subject, py::handle object) {
    return py::isinstance<Dim>(object) ? ValueOf(Formula(subject, object))
                                       : Argument<Variable>(subject, object);
  }

  Variables Operands(std::string_view subject, py::handle objects) {
    Variables operands;
    for (const py::handle item : Blaming(subject, [&] { return Items(objects); }))
      operands.push_back(Operand(subject, item));
    return operands;
  }

  Dim Position(std::string_view subject, py::handle object) {
    if (!py::isinstance<Variable>(object)) return Formula(subject, object);
    return Blaming(subject, [&] { return IntegerOf(object.cast<const Variable&>()); });
  }

  Shape Positions(std::string_view subject, py::handle objects) {
    Shape positions;
    for (const py::handle item : Blaming(subject, [&] { return Items(objects); }))
      positions.push_back(Position(subject, item));
    return positions;
  }

  /// Calls one of the user's functions for a region. The op that follows gets the line of now.
  template <class... Arguments>
  Variables Call(std::string_view subject, py::handle function, const Arguments&... arguments) {
    const graph::Origin outer = origin;
    const py::object results = function(ToPython(arguments)...);
    origin = outer;
    return Operands(subject, results);
  }

  graph::Origin place;
  /// The tracer leaves it off. It checks the user's divisions itself, and its own may divide by the
  /// length of an empty axis.
  bool checks_divisors = false;
};

/// `value`, with a Dim for each variable in it if it is a list.
py::object WithSymbols(PythonBuilder& b, const graph::OpDef& def, py::handle name,
                       py::handle value) {
  const auto is_variable = [](py::handle item) { return py::isinstance<Variable>(item); };
  if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr()))
    return py::reinterpret_borrow<py::object>(value);
  py::list items(Items(value));
  const bool may_be_negative = name.equal(py::str("starts")) || name.equal(py::str("ends"));
  // NOLINTNEXTLINE(modernize-loop-convert): an iterator of a list cannot replace its item.
  for (size_t i = 0; i < items.size(); ++i) {
    if (!is_variable(items[i])) continue;
    const auto x = items[i].cast<Variable>();
    items[i] =
        ToPython(Blaming(def.name, [&] { return may_be_negative ? b.IntegerOf(x) : b.SizeOf(x); }));
  }
  return items;
}

py::object AppendOp(PythonBuilder& b, std::string_view op_type, py::handle inputs,
                    const py::dict& attributes, py::handle id) {
  const graph::OpDef& def = frontend::FindSpelling(op_type);
  Variables operands = b.Here().Operands(op_type, inputs);
  graph::Attributes converted;
  for (const auto& [name, value] : attributes) {
    const bool takes_sizes =
        std::holds_alternative<Shape>(def.Declared(Argument<std::string>(op_type, name)).value);
    converted.push_back(takes_sizes ? ReadAttribute(def, name, WithSymbols(b, def, name, value))
                                    : ReadAttribute(def, name, value));
  }
  Shape formulas;
  for (const graph::Attribute& attribute : converted) {
    if (const auto* sizes = std::get_if<Shape>(&attribute.value);
        sizes != nullptr && b.checks_divisors)
      formulas.insert(formulas.end(), sizes->begin(), sizes->end());
  }
  const Variables results = b.Append(op_type, std::move(operands), std::move(converted),
                                     {Argument<std::string>(op_type, id)});
  Blaming(op_type, [&] { RequireDivisors(b, formulas); });
  return ToPython(results);
}

Variable AppendComputed(PythonBuilder& b, py::handle shape, py::handle function) {
  Shape extents;
  for (const py::handle item : Blaming("compute: shape", [&] { return Items(shape); })) {
    extents.push_back(py::isinstance<Variable>(item) ? b.Here().SizeOf(item.cast<Variable>())
                                                     : b.Here().Formula("compute: shape", item));
  }
  return b.Compute(extents, [&](const compute::Expressions& indices) {
    py::list arguments;
    for (const compute::Expression& index : indices) arguments.append(ExprToPython(index.node()));
    const py::object element = function(arguments);
    b.Here();  // The function may have appended ops from other lines.
    return AsExpression("compute: the function's result", element);
  });
}

/// By the rule of a core op or a layer, for a result that something else has computed.
py::object PullBack(PythonBuilder& b, std::string_view op_type, const py::dict& attributes,
                    py::handle operands, const Variable& result, const Variable& gradient) {
  const graph::OpDef& def = graph::FindOp(op_type);
  graph::Operation op{&def, b.Operands(op_type, operands), def.attributes, {result}};
  for (const auto& [name, value] : attributes) op.Set(ReadAttribute(def, name, value));
  return ToPython(graph::PullBack(b, op, gradient));
}

py::object PlacementAttributes(const PythonBuilder& b, const Variable& view, const Variable& base) {
  const auto placement = kernel::PlacementOfView(b, view, base);
  if (!placement) return py::none();
  py::dict attributes;
  for (const auto& [name, value] : placement->attributes())
    attributes[py::str(name)] =
        std::visit([](const auto& content) { return ToPython(content); }, value);
  return attributes;
}

py::object StepsAsLists(const PythonBuilder& b, const Variable& view, const Variable& base) {
  const auto found = kernel::StepsOfView(b, view, base);
  if (!found) return py::none();
  return py::make_tuple(found->is_flat, ToPython(found->starts), ToPython(found->steps));
}

/// The functions take the carried values as one list, and give a list.
void DefControlFlow(py::class_<PythonBuilder>& bound) {
  bound
      .def("for_loop",
           [](PythonBuilder& b, py::handle start, py::handle stop, py::handle step, py::handle body,
              py::handle initial) {
             const Shape range = b.Here().Positions("for_loop", py::make_tuple(start, stop, step));
             const auto iterate = [&](const Dim& index, const Variables& carried) {
               return b.Call("for_loop", body, index, carried);
             };
             return ToPython(
                 b.ForLoop(range[0], range[1], iterate, b.Operands("for_loop", initial), range[2]));
           })
      .def(
          "while_loop",
          [](PythonBuilder& b, py::handle test, py::handle body, py::handle initial) {
            const Variables first = b.Here().Operands("while_loop", initial);
            return ToPython(b.WhileLoop(
                [&](const Variables& carried) { return b.Call("while_loop", test, carried).at(0); },
                [&](const Variables& carried) { return b.Call("while_loop", body, carried); },
                first));
          })
      .def("cond",
           [](PythonBuilder& b, py::handle predicate, py::handle if_true, py::handle if_false) {
             return ToPython(b.Cond(
                 b.Here().Operand("cond", predicate), [&] { return b.Call("cond", if_true); },
                 [&] { return b.Call("cond", if_false); }));
           })
      .def("record",
           [](PythonBuilder& b, py::handle body) {
             const graph::Program region = b.BuildRegion({}, [&](const Variables&) {
               body();
               return Variables();
             });
             py::list instructions;
             for (const graph::Instruction& op : region.instructions()) instructions.append(op);
             return instructions;
           })
      .def("outermost",
           [](PythonBuilder& b, py::handle body) {
             py::object result;
             b.AtDepth(0, [&] { result = body(); });
             return result;
           })
      .def("op_count", [](const PythonBuilder& b) { return b.value_count(); })
      .def("map_over",
           [](PythonBuilder& b, py::handle count, py::handle body) {
             const auto each = [&](const Dim& index) { return b.Call("map", body, index); };
             return std::make_shared<graph::Operation>(
                 MapOver(b, b.Here().Position("map", count), each));
           })
      .def("append_map",
           [](PythonBuilder& b, const graph::Instruction& map) { return ToPython(b.Append(*map)); })
      .def("expand_map",
           [](PythonBuilder& b, const graph::Instruction& map, bool keeps_shared) {
             return ToPython(keeps_shared ? ExpandKeepingShared(b, *map) : ExpandMap(b, *map));
           })
      .def("map", [](PythonBuilder& b, py::handle count, py::handle body) {
        return ToPython(b.Map(b.Here().Position("map", count),
                              [&](const Dim& index) { return b.Call("map", body, index); }));
      });
}

void DefRunTimeSizes(py::class_<PythonBuilder>& bound) {
  bound
      .def("size_of",
           [](PythonBuilder& b, py::handle x, py::handle most) {
             const auto limit = most.is_none()
                                    ? std::nullopt
                                    : std::optional(b.Here().Formula("size_of: most", most));
             return ToPython(b.SizeOf(b.Here().Operand("size_of", x), limit));
           })
      .def("integer_of", [](PythonBuilder& b,
                            py::handle x) { return ToPython(b.Here().Position("integer_of", x)); })
      .def("nonzero",
           [](PythonBuilder& b, py::handle x) { return b.NonZero(b.Here().Operand("nonzero", x)); })
      .def("with_room",
           [](PythonBuilder& b, const Variable& x, const Variable& needed) {
             return graph::ops::WithRoom(b.Here(), x, needed);
           })
      .def("pick",
           [](PythonBuilder& b, py::handle x, py::handle index) {
             const Variable operand = b.Here().Operand("pick", x);
             return b.Pick(operand, b.Positions("pick", index));
           })
      .def("update", [](PythonBuilder& b, py::handle x, py::handle starts, py::handle values) {
        const Variables operands = b.Here().Operands("update", py::make_tuple(x, values));
        return b.Update(operands[0], b.Positions("update", starts), operands[1]);
      });
}

}  // namespace

void BindBuilder(py::module_& module) {
  py::class_<PythonBuilder> bound(module, "Builder");
  bound
      .def(py::init([](py::handle name) {
        return PythonBuilder(Argument<std::string>("NetBuilder: name", name));
      }))
      .def("name", &PythonBuilder::name)
      .def_readwrite("checks_divisors", &PythonBuilder::checks_divisors)
      .def("create_input",
           [](PythonBuilder& self, py::handle type, py::handle shape, py::handle id) {
             return self.CreateInput(Argument<Type>("create_input: type", type),
                                     Argument<Shape>("create_input: shape", shape),
                                     Argument<std::string>("create_input: id_hint", id));
           })
      .def("append", AppendOp)
      .def("compute", AppendComputed)
      .def("adopt_constant",
           [](PythonBuilder& self, py::handle array) {
             return self.Here().AppendOutermost(
                 "assign_value", {graph::attr::kValues(ArrayArgument(array).Adopt())});
           })
      .def("set_origin",
           [](PythonBuilder& self, py::handle place, int line) {
             self.place = {Argument<std::string>("set_origin", place), line};
           })
      .def("gradients",
           [](PythonBuilder& self, py::handle loss, py::handle values, py::handle host_rule) {
             const Variable result = self.Here().Operand("gradients", loss);
             return ToPython(pass::Gradients(self, result, self.Operands("gradients", values),
                                             AsHostRule(host_rule)));
           })
      .def("pull_back", PullBack)
      .def("producer", &PythonBuilder::ProducerOf)
      .def("placement", PlacementAttributes)
      .def("steps", StepsAsLists)
      .def("so_far",
           [](const PythonBuilder& self) {
             return graph::Program(self.inputs(), self.instructions());
           })
      .def("append_instruction", &PythonBuilder::AppendInstruction)
      .def("build", [](PythonBuilder& self) { return self.Build(); });
  BindBackward(module);
  DefControlFlow(bound);
  DefRunTimeSizes(bound);
}

}  // namespace cinn::python
