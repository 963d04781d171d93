#include "bindings/loans.h"

#include <deque>

namespace cinn::python {
namespace {

struct Loan {
  runtime::cuda::Milestone needed_until;
  std::vector<pybind11::object> owners;
};

/// The interpreter's lock guards them. They are never destroyed, as that would be after it is gone.
std::deque<Loan>& Loans() {
  static auto* loans = new std::deque<Loan>;
  return *loans;
}

/// False if its work is not done. It then goes to the back, lest one slow stream hold up the rest.
bool ReturnOldest() {
  // Taken out first: dropping an owner can run any code, even this.
  Loan oldest = std::move(Loans().front());
  Loans().pop_front();
  if (oldest.needed_until.done()) return true;
  Loans().push_back(std::move(oldest));
  return false;
}

}  // namespace

void KeepLoans(std::vector<pybind11::object> owners, int device, runtime::Stream stream) {
  if (owners.empty()) return;
  Loan loan{{device, stream}, std::move(owners)};
  if (loan.needed_until.is_captured()) {
    // Kept for good, and out of the queue, where it would hold up the others.
    for (pybind11::object& owner : loan.owners) owner.release();
  } else {
    Loans().push_back(std::move(loan));
  }
}

void ReturnLoans() {
  while (!Loans().empty() && ReturnOldest()) {
  }
}

void ReturnAllDoneLoans() {
  for (size_t left = Loans().size(); left > 0 && !Loans().empty(); --left) ReturnOldest();
}

}  // namespace cinn::python
