// How to read the processes and jobs in a cluster's status.
#pragma once

#include <string>

namespace muster {
namespace v1 {
class Job;
class Process;
}  // namespace v1

// "cpu" or "cuda:N".
std::string DeviceName(const v1::Process& process);
// Such as "running".
std::string StateName(const v1::Job& job);
bool IsFinished(const v1::Job& job);

}  // namespace muster
