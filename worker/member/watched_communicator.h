// A backend's communicator as a member uses it: the coordinator can tell what it waits in, and its
// errors say who is at fault.
#pragma once

#include <memory>
#include <string>

#include "worker/comm/communicator.h"
#include "worker/member/group.h"
#include "worker/member/session.h"

namespace muster {

// The result must not outlive the session or the epoch. `name` is for messages.
std::unique_ptr<Communicator> Watch(std::unique_ptr<Communicator> backend, std::string name,
                                    const Group& group, Session& session, Epoch& epoch);
// For a result of Watch.
Communicator& BackendOf(Communicator& watched);

// Asks the coordinator, briefly, what lies behind an error that blames a peer. Returns what ended
// the epoch if something has, and otherwise the error, with any diagnosis.
absl::Status Explain(const absl::Status& error, Session& session, Epoch& epoch);

}  // namespace muster
