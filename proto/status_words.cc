#include "proto/status_words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "proto/member.pb.h"

namespace muster {

std::string DeviceName(const v1::Process& process) {
  if (process.device() != v1::DEVICE_KIND_CUDA) return "cpu";
  return absl::StrFormat("cuda:%d", process.device_index());
}

std::string StateName(const v1::Job& job) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(job.state()), "JOB_STATE_"));
}

bool IsFinished(const v1::Job& job) {
  return job.state() != v1::JOB_STATE_QUEUED && job.state() != v1::JOB_STATE_RUNNING;
}

}  // namespace muster
