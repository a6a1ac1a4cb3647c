// What the commands print with --json. docs/commands.md lists the fields.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "proto/coordinator.pb.h"

namespace muster {

std::string ResultJson(const v1::Job& job);
std::string JobsJson(const v1::ClusterStatus& status);
std::string StatusJson(const v1::ClusterStatus& status);
std::string WorldJson(const v1::ClusterStatus::World& world);
std::string WorldsJson(const v1::ClusterStatus& status);
std::string GroupsJson(const v1::ClusterStatus::World& world);
std::string RankJson(const v1::RankInfo& info);
std::string OutputsJson(const v1::RunCollectiveResponse& response);
std::string CheckJson(const v1::CheckResponse& check, bool correct);

// A command's last step: prints one line, and returns OK.
absl::Status PrintJson(const std::string& json);

}  // namespace muster
