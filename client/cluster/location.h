#pragma once

#include <string>

#include <absl/status/status.h>

#include "common/address.h"
#include "common/status.h"
#include "worker/member/member_options.h"

namespace muster {

// Where a node is, as typed.
struct Location {
  std::string zone;
  std::string rack;
  std::string host;
  std::string bind;

  absl::Status Check() const {
    return bind.empty() ? absl::OkStatus() : Annotate(CheckLocalHost(bind), "--bind");
  }

  void CopyTo(MemberOptions& member) const {
    member.zone = zone;
    member.rack = rack;
    member.host = host;
    member.local_address = bind;
  }
};

}  // namespace muster
