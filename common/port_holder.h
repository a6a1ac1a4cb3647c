#pragma once

namespace muster {

enum class PortHolder { kUnknown, kThisUser, kAnotherUser };

// Who has a TCP port of this machine open, on any address. Another user's socket outweighs this
// user's. Connections count as well as listeners, because one can outlive the other.
PortHolder FindPortHolder(int port);

}  // namespace muster
