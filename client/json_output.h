// What the commands print with --json. docs/commands.md lists the fields.
#pragma once

#include <string>

#include "proto/coordinator.pb.h"

namespace muster {

std::string ResultJson(const v1::Job& job);
std::string JobsJson(const v1::ClusterStatus& status);
std::string StatusJson(const v1::ClusterStatus& status);

}  // namespace muster
