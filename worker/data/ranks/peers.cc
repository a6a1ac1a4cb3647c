#include "worker/data/ranks/peers.h"

#include <algorithm>

#include "worker/comm/relayed_error.h"

namespace muster {

absl::StatusOr<std::vector<std::string>> Peers::Gather(const std::vector<std::string>& mine) const {
  std::vector<size_t> my_lengths;
  std::vector<char> my_bytes;
  for (const std::string& text : mine) {
    my_lengths.push_back(text.size());
    my_bytes.insert(my_bytes.end(), text.begin(), text.end());
  }
  MUSTER_ASSIGN_OR_RETURN(const std::vector<size_t> lengths, Gather(std::move(my_lengths)));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<char> bytes, Gather(std::move(my_bytes)));
  std::vector<std::string> all;
  auto next = bytes.begin();
  for (const size_t length : lengths) {
    all.emplace_back(next, next + length);
    next += length;
  }
  return all;
}

absl::StatusOr<std::vector<std::string>> Peers::Exchange(std::vector<std::string> outgoing) const {
  if (!world_) return outgoing;
  std::vector<int64_t> outgoing_sizes(size());
  std::ranges::transform(outgoing, outgoing_sizes.begin(), std::ranges::ssize);
  std::vector<int64_t> incoming_sizes(size());
  MUSTER_RETURN_IF_ERROR(
      world_->AllToAll(outgoing_sizes.data(), incoming_sizes.data(), 1, DataType::kInt64, nullptr));
  std::vector<std::string> incoming(size());
  incoming[rank()] = std::move(outgoing[rank()]);
  for (int distance = 1; distance < size(); ++distance) {
    const int to = (rank() + distance) % size();
    const int from = (rank() + size() - distance) % size();
    const std::string sent = std::move(outgoing[to]);
    incoming[from].resize(incoming_sizes[from]);
    MUSTER_RETURN_IF_ERROR(world_->SendReceive(sent.data(), sent.size(), to, incoming[from].data(),
                                               incoming[from].size(), from, DataType::kUint8,
                                               nullptr));
  }
  return incoming;
}

absl::Status Peers::FirstError(const absl::Status& mine, int64_t order) const {
  struct Report {
    int64_t order;
    int code;
    int rank;
  };
  std::vector<Report> my_reports;
  std::vector<std::string> my_messages;
  if (!mine.ok()) {
    my_reports.push_back({order, mine.raw_code(), rank()});
    my_messages.emplace_back(mine.message());
  }
  const absl::StatusOr<std::vector<Report>> reports = Gather(std::move(my_reports));
  if (!reports.ok()) return mine.ok() ? reports.status() : mine;
  if (reports->empty()) return absl::OkStatus();
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> messages, Gather(my_messages));
  const auto first = std::ranges::min_element(*reports, {}, &Report::order);
  if (first->rank == rank()) return mine;
  return Relayed({static_cast<absl::StatusCode>(first->code), messages[first - reports->begin()]});
}

absl::Status Peers::CheckSame(const std::vector<std::string>& facts) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> rank_0s,
                          Gather(rank() == 0 ? facts : std::vector<std::string>()));
  const auto [own, expected] = std::ranges::mismatch(facts, rank_0s);
  if (own == facts.end()) return FirstError(absl::OkStatus());
  return FirstError(InvalidArgument("rank %d has %s where rank 0 has %s", rank(), *own, *expected));
}

}  // namespace muster
