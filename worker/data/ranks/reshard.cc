#include "worker/data/ranks/reshard.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/status.h"
#include "worker/data/ranks/packing.h"

namespace muster {
namespace {

// Columns move in this many rounds, so that little of a shard is in memory twice.
constexpr int kReshardRounds = 8;

// `part` counts in `items`, which may be unused and so empty.
template <typename T>
void PackPart(const std::vector<T>& items, const RowSet& part, std::string& out) {
  PackAll(
      items.empty() ? std::span<const T>() : std::span(items).subspan(part.begin(), part.size()),
      out);
}

void PackColumn(const BinColumn& column, Storage storage, RowSet part, std::string& out) {
  if (storage == Storage::kSparse) {
    const auto count_before = [&](int64_t row) {
      return std::ranges::lower_bound(column.rows, row) - column.rows.begin();
    };
    part = {count_before(part.begin()), count_before(part.end()) - count_before(part.begin())};
  }
  PackPart(column.bytes, part, out);
  PackPart(column.words, part, out);
  PackPart(column.rows, part, out);
}

class Resharder {
 public:
  struct Ranges {
    RowSet held{0, 0};
    RowSet wanted{0, 0};
  };

  Resharder(std::vector<Ranges> ranges, const Peers& peers)
      : ranges_(std::move(ranges)), mine_(ranges_[peers.rank()]), peers_(peers) {}

  absl::Status MoveNumbers(std::vector<double>& numbers) const {
    const auto pack = [&](const RowSet& part, std::string& out) { PackPart(numbers, part, out); };
    std::vector<double> moved;
    MUSTER_RETURN_IF_ERROR(Move(pack, [&](Unpacker& in, int64_t) { in.AppendAll(moved); }));
    moved.shrink_to_fit();
    numbers = std::move(moved);
    return absl::OkStatus();
  }

  absl::Status MoveColumns(std::span<BinColumn> columns, std::span<const FeatureBins> bins) const {
    const auto pack = [&](const RowSet& part, std::string& out) {
      for (size_t i = 0; i < columns.size(); ++i)
        PackColumn(columns[i], bins[i].storage, part, out);
    };
    std::vector<BinColumn> moved(columns.size());
    MUSTER_RETURN_IF_ERROR(Move(pack, [&](Unpacker& in, int64_t shift) {
      for (BinColumn& column : moved) {
        const size_t old_size = column.rows.size();
        in.AppendAll(column.bytes);
        in.AppendAll(column.words);
        in.AppendAll(column.rows);
        for (uint32_t& row : std::span(column.rows).subspan(old_size)) row += shift;
      }
    }));
    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i] = BinColumn(moved[i]);  // A copy has no spare capacity.
      moved[i] = BinColumn();
    }
    return absl::OkStatus();
  }

 private:
  // Unpacks in row order. `shift` turns the sender's row numbers into the new shard's.
  absl::Status Move(const std::function<void(const RowSet&, std::string&)>& pack,
                    const std::function<void(Unpacker&, int64_t shift)>& unpack) const {
    std::vector<std::string> messages(ranges_.size());
    for (size_t rank = 0; rank < ranges_.size(); ++rank) {
      const RowSet part =
          mine_.held.Within(ranges_[rank].wanted.begin(), ranges_[rank].wanted.end());
      if (part.size() > 0) pack({part.begin() - mine_.held.begin(), part.size()}, messages[rank]);
    }
    MUSTER_ASSIGN_OR_RETURN(messages, peers_.Exchange(std::move(messages)));
    for (size_t rank = 0; rank < ranges_.size(); ++rank) {
      const std::string message = std::move(messages[rank]);
      Unpacker in(message);
      if (!message.empty()) unpack(in, ranges_[rank].held.begin() - mine_.wanted.begin());
    }
    return absl::OkStatus();
  }

  std::vector<Ranges> ranges_;  // By rank.
  Ranges mine_;
  const Peers& peers_;
};

}  // namespace

absl::StatusOr<Shard> Reshard(Shard slice, int num_scores, const RowSet& wanted,
                              std::span<const FeatureBins> bins, const Peers& peers) {
  using Ranges = Resharder::Ranges;
  MUSTER_ASSIGN_OR_RETURN(
      std::vector<Ranges> ranges,
      peers.Gather(std::vector{Ranges{{slice.first_row, slice.num_rows}, wanted}}));
  const auto stays = [](const Ranges& own) {
    return own.held.begin() == own.wanted.begin() && own.held.size() == own.wanted.size();
  };
  if (std::ranges::all_of(ranges, stays)) return slice;

  const Resharder resharder(std::move(ranges), peers);
  MUSTER_RETURN_IF_ERROR(resharder.MoveNumbers(slice.labels));
  MUSTER_RETURN_IF_ERROR(resharder.MoveNumbers(slice.weights));
  std::vector<double> scores;
  for (int output = 0; output < num_scores; ++output) {
    const auto first = slice.initial_scores.begin() + output * slice.num_rows;
    std::vector<double> own(first, first + slice.num_rows);
    MUSTER_RETURN_IF_ERROR(resharder.MoveNumbers(own));
    scores.insert(scores.end(), own.begin(), own.end());
  }
  slice.initial_scores = std::move(scores);
  for (int round = 0; round < kReshardRounds; ++round) {
    const RowSet part = RowSet::Part(std::ssize(bins), round, kReshardRounds);
    MUSTER_RETURN_IF_ERROR(
        resharder.MoveColumns(std::span(slice.columns).subspan(part.begin(), part.size()),
                              bins.subspan(part.begin(), part.size())));
  }
  slice.first_row = wanted.begin();
  slice.num_rows = wanted.size();
  return slice;
}

}  // namespace muster
