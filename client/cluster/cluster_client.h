#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "client/cluster/contact.h"
#include "common/clock.h"
#include "common/ids.h"
#include "proto/coordinator.pb.h"

namespace muster {

// A client's calls to a coordinator. Each rides out a restart of the coordinator. Thread-safe.
class ClusterClient {
 public:
  // UNAVAILABLE if no coordinator answers within a few seconds.
  static absl::StatusOr<ClusterClient> Connect(const Contact& contact);

  // Asks once, and waits a few seconds at most.
  absl::Status CheckHealth() const;

  // Returns the job as it stands. It has finished only if one of its name was there already.
  absl::StatusOr<v1::Job> FindOrSubmit(const v1::JobSpec& spec) const;
  // Returns just its id.
  absl::StatusOr<std::string> Submit(const v1::JobSpec& spec) const;
  // Returns the job once it has finished, well or badly. `on_change` sees that state too.
  absl::StatusOr<v1::Job> Watch(const std::string& id,
                                const std::function<void(const v1::Job&)>& on_change) const;
  absl::StatusOr<v1::Job> Cancel(const std::string& id) const;
  absl::StatusOr<std::string> FetchModel(const std::string& id) const;
  absl::StatusOr<v1::ClusterStatus> GetStatus() const;

  // The same connection, whose calls soon end as CANCELLED once `stop` is requested.
  ClusterClient StoppedBy(std::stop_token stop) const;

  absl::StatusOr<v1::ClusterStatus::World> CreateWorld(const v1::CreateWorldRequest& request) const;
  absl::StatusOr<v1::ClusterStatus::World> GetWorld(const std::string& name) const;
  absl::Status DestroyWorld(const std::string& name) const;
  absl::StatusOr<v1::CreateGroupsResponse> CreateGroups(
      const v1::CreateGroupsRequest& request) const;
  absl::Status DestroyGroup(const v1::GroupRequest& request) const;
  absl::StatusOr<v1::RankInfo> LookUpRank(const v1::LookUpRankRequest& request) const;
  absl::StatusOr<v1::RunCollectiveResponse> RunCollective(
      const v1::RunCollectiveRequest& request) const;
  absl::StatusOr<v1::CheckResponse> Check(const v1::CheckRequest& request) const;

 private:
  class Connection;

  ClusterClient(const Address& address, const Credentials& credentials);
  absl::Status Retry(Duration patience, const std::function<absl::Status()>& call) const;
  // One of the stub's unary methods, with retries.
  template <typename Response>
  absl::StatusOr<Response> Call(auto method, const auto& request, Duration timeout) const;

  std::shared_ptr<Connection> connection_;  // Shared with copies.
  std::stop_token stop_;
};

// Tells the coordinator, if it can be reached at once, that a worker's process has ended.
void ReportExit(const Address& coordinator, const Credentials& credentials, Incarnation incarnation,
                const std::string& cause);

}  // namespace muster
