// The process between a launcher and one rank's command. It adopts whatever the command leaves
// behind, and kills all of that once the launcher closes their socket, as it does by dying.
#pragma once

#include <csignal>

namespace muster::run {

// The hidden command: `muster keep COMMAND...`.
inline constexpr char kKeeperCommand[] = "keep";

// The keeper's end of a socket of packets. It sends the command's pid_t and later its ProcessExit,
// and takes signals to pass on, each an int.
inline constexpr int kKeeperSocket = 3;

// Such a signal goes to the command alone, since it would end helpers that do not expect it. Any
// other asks to stop, and goes to whole process groups.
constexpr bool IsNotice(int signal) { return signal == SIGUSR1 || signal == SIGUSR2; }

// Needs all signals blocked. Returns an exit status once no descendant is left.
int Keep(char** command);

}  // namespace muster::run
