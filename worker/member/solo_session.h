#pragma once

#include <memory>
#include <string>

#include "worker/member/session.h"

namespace muster {

// Answers for the coordinator in a world of one. It starts no thread and opens no socket.
std::unique_ptr<Session> OpenSoloSession(const MemberOptions& options, const std::string& world);

}  // namespace muster
