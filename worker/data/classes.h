// Labels that name one of two classes.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "worker/data/peers.h"
#include "worker/data/table_file.h"

namespace muster {

// Turns one rank's label cells into class indices. Cells that spell the same number are one class.
class ClassCollector {
 public:
  // Writes a provisional code for each value. Safe from several threads at once.
  void Add(const Piece& piece, double* codes);

  // Called by every rank. Replaces the codes with indices of `classes`. If that is empty, it is
  // first filled with the two classes that the ranks found, in numeric or else bytewise order.
  absl::Status Settle(const Peers& peers, std::vector<std::string>& classes,
                      std::span<double> codes) const;

 private:
  std::mutex mutex_;
  std::vector<Word> words_;  // By code.
};

}  // namespace muster
