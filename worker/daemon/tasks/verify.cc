#include "worker/daemon/tasks/verify.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <type_traits>

#include <absl/strings/str_format.h>

#include "proto/collective.h"
#include "worker/comm/host/reduction.h"

namespace muster {
namespace {

using v1::Collective;

// The inputs of a trial, and its right outputs. All are small integers that every type holds
// exactly, whatever the size of the group and the order of a reduction.
class Pattern {
 public:
  Pattern(const Trial& trial, const Group& group)
      : collective_(trial.collective),
        count_(trial.count),
        rank_(group.rank()),
        size_(group.size()),
        stride_((size_ + 2) / 3),
        reduces_(Reduces(collective_.kind())),
        starts_(collective_.counts_size()) {
    const auto& counts = collective_.counts();
    std::exclusive_scan(counts.begin(), counts.end(), starts_.begin(), int64_t{0});
  }

  int Input(int rank, int64_t i) const {
    const uint64_t hash = (i * size_ + rank + 1) * 0x9e3779b97f4a7c15 >> 40;
    if (!reduces_) return 1 + hash % 127;
    // At each position at most three ranks give anything but the op's neutral value.
    return rank % stride_ == i % stride_ ? 1 + hash % 4 : Neutral();
  }

  double Output(int64_t i) const {
    switch (collective_.kind()) {
      case Collective::KIND_BROADCAST:
      case Collective::KIND_SEND:
        return Input(collective_.root(), i);
      case Collective::KIND_SEND_RECEIVE:
        return Input((rank_ + size_ - 1) % size_, i);
      case Collective::KIND_ALL_GATHER: {
        const auto start = std::ranges::upper_bound(starts_, i) - 1;
        return Input(start - starts_.begin(), i - *start);
      }
      case Collective::KIND_ALL_TO_ALL: {
        const int64_t block = count_ / size_;
        return Input(i / block, rank_ * block + i % block);
      }
      case Collective::KIND_REDUCE_SCATTER:
        return Reduced(starts_[rank_] + i);
      default:
        return Reduced(i);
    }
  }

 private:
  int Neutral() const {
    if (collective_.op() == Collective::OP_MIN) return 5;
    return collective_.op() == Collective::OP_PRODUCT ? 1 : 0;
  }

  double Reduced(int64_t i) const {
    const Collective::Op op = collective_.op();
    int result = Neutral();
    for (int rank = i % stride_; rank < size_; rank += stride_) {
      const int value = Input(rank, i);
      result = op == Collective::OP_PRODUCT ? result * value
               : op == Collective::OP_MIN   ? std::min(result, value)
               : op == Collective::OP_MAX   ? std::max(result, value)
                                            : result + value;
    }
    return op == Collective::OP_AVERAGE ? static_cast<double>(result) / size_ : result;
  }

  const Collective& collective_;
  const int64_t count_;
  const int rank_;
  const int size_;
  const int stride_;
  const bool reduces_;
  std::vector<int64_t> starts_;  // Of the blocks that `counts` gives.
};

template <typename T>
bool IsRight(double value, double expected, Collective::Op op) {
  if (std::is_integral_v<T>) return value == std::trunc(expected);
  // A backend may round an average's terms, and bfloat16 has 8 bits.
  const double tolerance = sizeof(T) == 2 ? 0x1p-5 : 0x1p-20;
  return std::abs(value - expected) <= (op == Collective::OP_AVERAGE ? tolerance * expected : 0);
}

// `block` gives the length of each rank's block, or with rank 0 that of the whole.
Trial MakeTrial(Collective::Kind kind, int size, const std::function<int64_t(int rank)>& block) {
  Trial trial = {.count = kind == Collective::KIND_BARRIER ? 0 : block(0)};
  trial.collective.set_kind(kind);
  trial.collective.set_type(Collective::TYPE_FLOAT32);
  trial.collective.set_root(size - 1);
  if (kind == Collective::KIND_ALL_TO_ALL) {
    trial.count *= size;
  } else if (CutsIntoBlocks(kind)) {
    auto& counts = *trial.collective.mutable_counts();
    for (int rank = 0; rank < size; ++rank) counts.Add(block(rank));
    trial.count = std::reduce(counts.begin(), counts.end());
  }
  return trial;
}

}  // namespace

bool CutsIntoBlocks(Collective::Kind kind) {
  return kind == Collective::KIND_ALL_GATHER || kind == Collective::KIND_REDUCE_SCATTER ||
         kind == Collective::KIND_ALL_TO_ALL;
}

std::vector<Trial> SmallTrials(int group_size) {
  std::vector<Trial> trials;
  for (int number = Collective::KIND_ALL_REDUCE; number < Collective::KIND_BARRIER; ++number) {
    const auto kind = static_cast<Collective::Kind>(number);
    if (kind == Collective::KIND_SEND && group_size == 1) continue;
    Trial trial = MakeTrial(kind, group_size, [](int rank) { return (37 + 5 * rank) % 47; });
    for (int type = Collective::TYPE_INT8; type <= Collective::Type_MAX; ++type) {
      trial.collective.set_type(static_cast<Collective::Type>(type));
      for (int op = 0; op <= (Reduces(kind) ? Collective::Op_MAX : 0); ++op) {
        trial.collective.set_op(static_cast<Collective::Op>(op));
        trials.push_back(trial);
      }
    }
  }
  return trials;
}

Trial EvenTrial(Collective::Kind kind, int group_size, int64_t bytes) {
  const int64_t block = bytes / sizeof(float) / (CutsIntoBlocks(kind) ? group_size : 1);
  return MakeTrial(kind, group_size, [=](int) { return std::max<int64_t>(block, 1); });
}

void FillInput(const Trial& trial, const Group& group, Operation& operation) {
  const Pattern pattern(trial, group);
  VisitType(operation.type(), [&, rank = group.rank()]<typename T>(T) {
    for (int64_t i = 0; T & value : operation.input<T>()) {
      value = static_cast<T>(static_cast<Number<T>>(pattern.Input(rank, i++)));
    }
  });
}

std::optional<std::string> FindFault(const Trial& trial, const Group& group, Operation& operation) {
  const Pattern pattern(trial, group);
  const Collective& collective = trial.collective;
  std::optional<std::string> fault;
  VisitType(operation.type(), [&]<typename T>(T) {
    const std::span<T> output = operation.output<T>();
    for (int64_t i = 0; i < std::ssize(output) && !fault; ++i) {
      const double value = static_cast<Number<T>>(output[i]);
      if (IsRight<T>(value, pattern.Output(i), collective.op())) continue;
      fault = absl::StrFormat("%s%s of %s: element %d is %g, not %g", Name(collective.kind()),
                              Reduces(collective.kind()) ? " " + Name(collective.op()) : "",
                              Name(collective.type()), i, value, pattern.Output(i));
    }
  });
  return fault;
}

}  // namespace muster
