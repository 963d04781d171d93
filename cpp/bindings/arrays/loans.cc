#include "bindings/arrays/loans.h"

#include <deque>
#include <list>

#include "cinn/runtime/cuda/queue.h"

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

/// Those of captured calls are out of the queue, where they would hold up the others.
struct GraphLoan {
  std::weak_ptr<runtime::cuda::Capture> graph;
  std::vector<pybind11::object> owners;
};

std::list<GraphLoan>& GraphLoans() {
  static auto* loans = new std::list<GraphLoan>;
  return *loans;
}

void ReturnLoansOfFinishedGraphs() {
  if (GraphLoans().empty()) return;
  runtime::cuda::Capture::DropFinished();
  std::list<GraphLoan> finished;  // They are dropped last, since that can run any code.
  for (auto next = GraphLoans().begin(); next != GraphLoans().end();) {
    const auto loan = next++;
    if (loan->graph.expired()) finished.splice(finished.end(), GraphLoans(), loan);
  }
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
    const runtime::cuda::Queue queue(device, stream);
    GraphLoans().push_back({queue.capture(), std::move(loan.owners)});
    ReturnLoansOfFinishedGraphs();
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
  ReturnLoansOfFinishedGraphs();
}

}  // namespace cinn::python
