#pragma once

#include <string>

#include "proto/monitor.pb.h"

namespace muster::coordinator {

// In Prometheus's text format. The number of series has a bound, whatever the cluster holds.
std::string FormatMetrics(const monitor::Overview& overview);

}  // namespace muster::coordinator
