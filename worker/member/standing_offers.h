#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/member.pb.h"

namespace muster {

// A member's values in each group's latest attempt to open a communicator. The coordinator never
// stores them, so after its restart a peer that has not had them yet would wait for ever, unless
// they are offered again.
class StandingOffers {
 public:
  // Takes any request of the current epoch, before it has an id.
  void Note(const v1::Request& request) {
    if (request.has_destroy_group()) by_group_.erase(request.destroy_group().name());
    if (!request.has_exchange()) return;
    std::vector<v1::Request>& steps = by_group_[request.exchange().group()];
    if (!steps.empty() && steps.back().exchange().attempt() != request.exchange().attempt()) {
      steps.clear();
    }
    steps.push_back(request);
  }

  std::vector<v1::Request> All() const {
    std::vector<v1::Request> all;
    for (const auto& [group, steps] : by_group_) all.insert(all.end(), steps.begin(), steps.end());
    return all;
  }

 private:
  std::map<std::string, std::vector<v1::Request>> by_group_;
};

}  // namespace muster
