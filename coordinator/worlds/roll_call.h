#pragma once

#include <map>
#include <utility>
#include <vector>

#include "coordinator/members/answer.h"

namespace muster::coordinator {

// Which of ranks 0 to size - 1 have arrived somewhere, and who waits for the rest.
class RollCall {
 public:
  explicit RollCall(int size) : arrived_(size), missing_(size) {}

  bool complete() const { return missing_ == 0; }

  // False if the rank had arrived before.
  bool Mark(int rank) {
    if (arrived_[rank]) return false;
    arrived_[rank] = true;
    --missing_;
    return true;
  }

  // A rank's later request replaces its earlier one.
  void Await(int rank, const Answer& answer) { waiting_.insert_or_assign(rank, answer); }
  std::map<int, Answer> TakeWaiting() { return std::exchange(waiting_, {}); }

 private:
  std::vector<bool> arrived_;
  int missing_;
  std::map<int, Answer> waiting_;
};

}  // namespace muster::coordinator
