// A client's calls that workers carry out. Whatever a worker could object to is refused here, for
// a task that fails ends its world.
#pragma once

#include <cstdint>
#include <string>

#include "coordinator/reservations/task_queue.h"

namespace muster::coordinator {

WorkerCall CollectiveCall(const v1::RunCollectiveRequest& request,
                          Done<v1::RunCollectiveResponse> done);
WorkerCall DestroyGroupCall(const std::string& group, Done<v1::DestroyResponse> done);
WorkerCall CheckCall(const World& world, int64_t bytes, Done<v1::CheckResponse> done);

}  // namespace muster::coordinator
