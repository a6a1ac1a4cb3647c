#pragma once

#include <map>
#include <string>

#include <absl/status/status.h>

#include "common/clock.h"
#include "coordinator/members/answer.h"
#include "proto/key_values.h"

namespace muster::coordinator {

// A world's key-value store, and the members that wait for its keys.
class Store {
 public:
  Store(Journal& journal, uint64_t epoch) : journal_(journal), epoch_(epoch) {}
  absl::Status Restore(const std::string& key, const std::string& value);

  // Answers now or later, unless it returns an error.
  absl::Status Serve(const v1::StoreRequest& request, const Answer& answer, Instant now);
  void ExpireWaits(Instant now);

 private:
  struct Wait {
    Answer answer;
    Instant end;
  };

  void Save(const std::string& key);
  void Wake(const std::string& key);

  Journal& journal_;
  uint64_t epoch_;
  KeyValues contents_;
  std::multimap<std::string, Wait> waits_;  // By key.
};

}  // namespace muster::coordinator
