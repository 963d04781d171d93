#include "cinn/frontend/spellings/spellings.h"

#include <algorithm>

#include "cinn/frontend/spellings/defining.h"
#include "cinn/graph/text_form.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {

const OpTable& Spellings() {
  static const OpTable* const kTable =
      NewTable({AddAliases, AddComposites, AddProducts, AddGradients});
  return *kTable;
}

const OpDef& FindSpelling(std::string_view name) {
  const auto found = std::ranges::find(Spellings(), name, &OpDef::name);
  return found == Spellings().end() ? FindOp(name) : *found;
}

Program TranslateSpellings(const Program& program, const IdSet& fetched) {
  const Program outer = pass::RewriteRegions(program, TranslateSpellings);
  const auto is_spelled = [](const Instruction& op) { return op->def->translate != nullptr; };
  if (std::ranges::none_of(outer.instructions(), is_spelled)) return outer;
  return pass::Rewriter::Run(outer, fetched, [](Builder& b, const Operation& op) {
    return op.def->translate ? op.def->translate(b, op) : Variables();
  });
}

}  // namespace cinn::frontend

namespace cinn::graph {

Program Program::Parse(std::string_view text) { return ParseProgram(text, frontend::FindSpelling); }

}  // namespace cinn::graph
