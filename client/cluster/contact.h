#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "common/credentials.h"
#include "common/status.h"

namespace muster {

// How a command reaches its coordinator, as typed.
struct Contact {
  std::string address = kDefaultCoordinatorAddress;
  Credentials credentials;

  // Parses the address, and checks that the credentials suit it.
  absl::StatusOr<Address> Check() const {
    MUSTER_ASSIGN_OR_RETURN(Address parsed, ParseAddress(address));
    MUSTER_RETURN_IF_ERROR(CheckCredentials(credentials, parsed));
    return parsed;
  }
};

}  // namespace muster
