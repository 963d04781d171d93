#include "cinn/runtime/atom_values.h"

namespace cinn::runtime {

int64_t AtomValues::Evaluate(const Dim& size, std::span<const ir::Expr> symbols,
                             const std::vector<int64_t>& values) {
  constexpr size_t kEntries = 1024;  // A language model has some 50 atoms, which seldom collide.
  if (entries_.empty() || values != values_) {
    entries_.assign(kEntries, {});
    values_ = values;
  }
  int64_t sum = size.constant();
  bool overflows = false;
  for (const Dim::Term& term : size.terms()) {
    int64_t product = term.coefficient;
    for (const ir::Expr& atom : term.atoms) {
      Entry& entry = entries_[atom.hash() % kEntries];
      if (entry.atom != atom) entry = {atom, ir::Evaluate(Dim::Of(atom), symbols, values)};
      overflows |= __builtin_mul_overflow(product, entry.value, &product);
    }
    overflows |= __builtin_add_overflow(sum, product, &sum);
  }
  return overflows ? ir::Evaluate(size, symbols, values) : sum;  // That throws.
}

}  // namespace cinn::runtime
