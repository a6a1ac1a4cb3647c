#pragma once

#include <deque>
#include <list>
#include <map>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "coordinator/jobs/scheduler.h"
#include "coordinator/reservations/task_queue.h"
#include "coordinator/worlds/worlds.h"

namespace muster::coordinator {

// The worlds of workers that clients have reserved.
class Reservations {
 public:
  // Starts the name of a world that lasts as long as one call. No client can choose such a name.
  static constexpr char kCheckPrefix[] = "check/";

  Reservations(Journal& journal, Scheduler& scheduler, Worlds& worlds)
      : journal_(journal), scheduler_(scheduler), worlds_(worlds) {}
  // Call it once the worlds are restored.
  absl::Status Restore();

  // Waits only for workers that are letting go of their last world. Unlike other callbacks, `done`
  // may call Run.
  void Create(const v1::CreateWorldRequest& request, Done<World*> done);
  // Starts the worlds whose workers have become idle.
  void StartWorlds();
  // Refuses the requests whose workers went elsewhere meanwhile.
  void RefuseHopeless();

  // A running world of any kind, and a reserved one.
  absl::StatusOr<World*> FindAny(const std::string& name);
  absl::StatusOr<World*> Find(const std::string& name);

  void Run(const std::string& world, WorkerCall call);
  void Report(Member& worker, const v1::TaskResult& result);

  absl::Status Destroy(const std::string& name);
  void Fail(World& world, const absl::Status& cause);

 private:
  static constexpr size_t kFailuresKept = 100;

  struct Application {
    v1::CreateWorldRequest request;
    DeviceMatrix mesh;
    WorkerPool* pool;
    Done<World*> done;
  };
  struct Reservation {
    v1::CreateWorldRequest request;
    TaskQueue calls;
  };

  absl::StatusOr<Application> Plan(const v1::CreateWorldRequest& request);
  // The world of an equal request, null if the name is free, or an error.
  absl::StatusOr<World*> FindEqual(const v1::CreateWorldRequest& request);
  absl::StatusOr<World*> Start(const Application& application);
  void End(World& world, const absl::Status& cause);

  Journal& journal_;
  Scheduler& scheduler_;
  Worlds& worlds_;
  std::list<Application> waiting_;
  std::map<std::string, Reservation> running_;
  std::deque<std::pair<std::string, absl::Status>> failures_;  // The latest, by world.
};

}  // namespace muster::coordinator
