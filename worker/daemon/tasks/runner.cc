#include "worker/daemon/tasks/runner.h"

#include <algorithm>
#include <new>
#include <type_traits>
#include <utility>

#include "common/status.h"
#include "proto/groups.h"
#include "worker/comm/host/reduction.h"
#include "worker/daemon/tasks/check.h"
#include "worker/daemon/tasks/operation.h"

namespace muster {
namespace {

// The field that lists elements of type T.
template <typename T>
auto& ListOf(v1::Tensor& tensor) {
  if constexpr (!std::is_integral_v<T>) {
    return *tensor.mutable_floats();
  } else if constexpr (std::is_signed_v<T>) {
    return *tensor.mutable_ints();
  } else {
    return *tensor.mutable_uints();
  }
}

absl::StatusOr<v1::Tensor> RunCollective(const Group& group, v1::Task::RunCollective& task,
                                         Gpu* gpu) {
  MUSTER_ASSIGN_OR_RETURN(Operation operation,
                          Operation::Prepare(group, task.collective(), task.count(), gpu));
  const std::span<char> input = operation.input<char>();
  task.input().data().copy(input.data(), input.size());
  VisitType(operation.type(), [&]<typename T>(T) {
    const auto& values = ListOf<T>(*task.mutable_input());
    const std::span<T> elements = operation.input<T>();
    for (int i = 0; i < std::min<int64_t>(values.size(), std::ssize(elements)); ++i) {
      elements[i] = static_cast<T>(static_cast<Number<T>>(values[i]));
    }
  });
  MUSTER_RETURN_IF_ERROR(operation.Run());

  v1::Tensor output;
  if (task.output_as_data()) {
    output.set_data(operation.output<char>().data(), operation.output<char>().size());
    return output;
  }
  VisitType(operation.type(), [&]<typename T>(T) {
    for (const T value : operation.output<T>())
      ListOf<T>(output).Add(static_cast<Number<T>>(value));
  });
  return output;
}

absl::Status RunTask(v1::Task& task, World& world, Gpu* gpu, v1::TaskResult& result) try {
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> ranks, ExpandRanks(task.group().ranks(), world.size()));
  MUSTER_ASSIGN_OR_RETURN(const Group group,
                          world.CreateGroup(task.group().name(), std::move(ranks)));
  if (task.has_destroy()) return world.DestroyGroup(task.group().name());
  if (task.has_check()) {
    MUSTER_ASSIGN_OR_RETURN(v1::CheckReport report, CheckCluster(world, task.check(), gpu));
    if (world.is_main_process()) *result.mutable_report() = std::move(report);
    return absl::OkStatus();
  }
  if (!task.has_run_collective()) return absl::UnimplementedError("the task is of an unknown kind");
  MUSTER_ASSIGN_OR_RETURN(*result.mutable_output(),
                          RunCollective(group, *task.mutable_run_collective(), gpu));
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
}

}  // namespace

absl::Status RunTasks(Session& session, Epoch& epoch, World& world, Gpu* gpu) {
  while (std::optional<v1::Task> task = epoch.NextTask()) {
    v1::Request request;
    request.mutable_task_result()->set_id(task->id());
    MUSTER_RETURN_IF_ERROR(RunTask(*task, world, gpu, *request.mutable_task_result()));
    MUSTER_RETURN_IF_ERROR(
        session.Call(epoch, std::move(request), absl::InfiniteDuration()).status());
  }
  return absl::OkStatus();
}

}  // namespace muster
