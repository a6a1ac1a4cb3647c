#pragma once

#include <memory>
#include <span>
#include <string>

#include <absl/status/status.h>

#include "worker/comm/host/link.h"
#include "worker/comm/rendezvous.h"

namespace muster {

// Fills the null entries of `links`, other than the rank's own, with links over Gloo's TCP
// transport. Called by every rank. Closing one of these links closes them all.
//
// Gloo's writes can raise SIGPIPE, so the process ignores it from here on, unless it has a handler.
absl::Status ConnectGloo(Rendezvous& rendezvous, const std::string& local_address,
                         const LinkOptions& options, std::span<std::unique_ptr<Link>> links);

}  // namespace muster
