#include "coordinator/reservations/tasks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <absl/strings/str_cat.h>

#include "common/status.h"
#include "proto/collective.h"
#include "proto/groups.h"

namespace muster::coordinator {
namespace {

using v1::Collective;
using Results = absl::StatusOr<std::vector<v1::TaskResult>>;
using Tasks = absl::StatusOr<std::vector<v1::Task>>;

// Keeps a response within the 4 MiB that gRPC's clients accept by default.
constexpr int64_t kMaxElements = 1 << 18;
constexpr int64_t kMinCheckBytes = 1 << 10;
constexpr int64_t kMaxCheckBytes = 1 << 30;

absl::Status CheckOptions(const Collective& collective, int size) {
  const Collective::Kind kind = collective.kind();
  if (!Collective::Kind_IsValid(kind) || kind == Collective::KIND_UNSPECIFIED) {
    return InvalidArgument("the collective needs a known kind");
  }
  if (!Collective::Type_IsValid(collective.type()) ||
      (collective.type() == Collective::TYPE_UNSPECIFIED && kind != Collective::KIND_BARRIER)) {
    return InvalidArgument("%s needs a known type", Name(kind));
  }
  if (!Collective::Op_IsValid(collective.op())) return InvalidArgument("the op is unknown");
  const bool has_root = StartsAtRoot(kind) || kind == Collective::KIND_REDUCE;
  for (const auto& [field, stray] :
       {std::pair{"op", collective.op() != Collective::OP_SUM && !Reduces(kind)},
        {"root", collective.root() != 0 && !has_root},
        {"peer", collective.peer() != 0 && kind != Collective::KIND_SEND},
        {"counts", !collective.counts().empty() && kind != Collective::KIND_REDUCE_SCATTER}}) {
    if (stray) return InvalidArgument("%s takes no %s", Name(kind), field);
  }
  for (const int rank : {collective.root(), collective.peer()}) {
    if (rank < 0 || rank >= size) {
      return InvalidArgument("group rank %d is outside a group of %d", rank, size);
    }
  }
  if (kind == Collective::KIND_SEND && collective.root() == collective.peer()) {
    return InvalidArgument("send needs a peer other than its root");
  }
  return absl::OkStatus();
}

// The least magnitude that rounds to infinity.
double Overflow(Collective::Type type) {
  if (type == Collective::TYPE_FLOAT16) return 0x1.ffep15;
  if (type == Collective::TYPE_BFLOAT16) return 0x1.ffp127;
  return type == Collective::TYPE_FLOAT32 ? 0x1.ffffffp127 : INFINITY;
}

absl::Status CheckRange(const v1::Tensor& tensor, Collective::Type type) {
  const int unused_bits = 64 - 8 * Describe(type).bytes;
  const auto misfit = [&](auto value) {
    return InvalidArgument("%s does not fit %s", absl::StrCat(value), Name(type));
  };
  for (const double value : tensor.floats()) {
    if (std::isfinite(value) && std::abs(value) >= Overflow(type)) return misfit(value);
  }
  for (const int64_t value : tensor.ints()) {
    if (value << unused_bits >> unused_bits != value) return misfit(value);
  }
  for (const uint64_t value : tensor.uints()) {
    if (value << unused_bits >> unused_bits != value) return misfit(value);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountElements(const v1::Tensor& tensor, Collective::Type type) {
  const auto [form, bytes] = Describe(type);
  const std::pair<const char*, int> lists[] = {{"floats", tensor.floats_size()},
                                               {"ints", tensor.ints_size()},
                                               {"uints", tensor.uints_size()}};
  const auto [field, count] = lists[static_cast<int>(form)];
  const int listed = tensor.floats_size() + tensor.ints_size() + tensor.uints_size();
  if (listed != (tensor.data().empty() ? count : 0)) {
    return InvalidArgument("%s comes either as %s or as data", Name(type), field);
  }
  if (tensor.data().size() % bytes != 0) {
    return InvalidArgument("%d bytes are no whole number of %s", tensor.data().size(), Name(type));
  }
  MUSTER_RETURN_IF_ERROR(CheckRange(tensor, type));
  return count + std::ssize(tensor.data()) / bytes;
}

absl::StatusOr<std::vector<int64_t>> MeasureInputs(const v1::RunCollectiveRequest& request,
                                                   int size) {
  const Collective::Kind kind = request.collective().kind();
  const int expected = kind == Collective::KIND_BARRIER ? 0 : StartsAtRoot(kind) ? 1 : size;
  if (request.inputs_size() != expected) {
    return InvalidArgument("%s in a group of %d takes %d inputs, not %d", Name(kind), size,
                           expected, request.inputs_size());
  }
  std::vector<int64_t> lengths;
  for (int i = 0; i < expected; ++i) {
    const auto length = CountElements(request.inputs(i), request.collective().type());
    MUSTER_RETURN_IF_ERROR(Annotate(length.status(), absl::StrFormat("input %d", i)));
    lengths.push_back(*length);
    if (kind != Collective::KIND_ALL_GATHER && *length != lengths[0]) {
      return InvalidArgument("input %d has %d elements, but input 0 has %d", i, *length,
                             lengths[0]);
    }
  }
  return lengths;
}

// Checks the counts of a collective that cuts its inputs into blocks, or fills them in.
absl::Status CutIntoBlocks(Collective& collective, int64_t count, int size) {
  auto& counts = *collective.mutable_counts();
  if (counts.empty()) {
    if (count % size != 0) {
      return InvalidArgument("%d elements do not divide among %d ranks", count, size);
    }
    if (collective.kind() == Collective::KIND_REDUCE_SCATTER) counts.Resize(size, count / size);
    return absl::OkStatus();
  }
  const auto in_range = [&](int64_t block) { return block >= 0 && block <= count; };
  if (counts.size() == size && std::ranges::all_of(counts, in_range) &&
      std::reduce(counts.begin(), counts.end()) == count) {
    return absl::OkStatus();
  }
  return InvalidArgument("counts must share %d elements among %d ranks", count, size);
}

Tasks PlanCollective(const v1::RunCollectiveRequest& request, int size) {
  MUSTER_RETURN_IF_ERROR(CheckOptions(request.collective(), size));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int64_t> lengths, MeasureInputs(request, size));
  v1::Task task;
  v1::Task::RunCollective& run = *task.mutable_run_collective();
  Collective& collective = *run.mutable_collective() = request.collective();
  const Collective::Kind kind = collective.kind();
  if (kind == Collective::KIND_BARRIER) {
    collective.set_type(Collective::TYPE_UINT8);
  } else if (kind == Collective::KIND_ALL_GATHER) {
    collective.mutable_counts()->Assign(lengths.begin(), lengths.end());
  } else {
    run.set_count(lengths[0]);
  }
  if (kind == Collective::KIND_REDUCE_SCATTER || kind == Collective::KIND_ALL_TO_ALL) {
    MUSTER_RETURN_IF_ERROR(CutIntoBlocks(collective, run.count(), size));
  }

  int64_t outputs = 0;
  for (int rank = 0; rank < size; ++rank) outputs += OutputCount(collective, run.count(), rank);
  const int64_t inputs = std::reduce(lengths.begin(), lengths.end());
  if (std::max(inputs, outputs) > kMaxElements) {
    return InvalidArgument("a call carries at most %d elements each way, not %d in and %d out",
                           kMaxElements, inputs, outputs);
  }

  run.set_output_as_data(std::ranges::any_of(
      request.inputs(), [](const v1::Tensor& input) { return !input.data().empty(); }));
  std::vector<v1::Task> tasks(size, task);
  for (int i = 0; i < request.inputs_size(); ++i) {
    const int rank = StartsAtRoot(kind) ? collective.root() : i;
    *tasks[rank].mutable_run_collective()->mutable_input() = request.inputs(i);
  }
  return tasks;
}

}  // namespace

WorkerCall CollectiveCall(const v1::RunCollectiveRequest& request,
                          Done<v1::RunCollectiveResponse> done) {
  return {.group = request.group().empty() ? kWorldGroup : request.group(),
          .plan = std::bind_front(PlanCollective, request),
          .done = [done = std::move(done)](Results results) {
            if (!results.ok()) return done(results.status());
            v1::RunCollectiveResponse response;
            for (auto& result : *results) response.add_outputs()->Swap(result.mutable_output());
            done(std::move(response));
          }};
}

WorkerCall DestroyGroupCall(const std::string& group, Done<v1::DestroyResponse> done) {
  const auto plan = [group](int size) -> Tasks {
    MUSTER_RETURN_IF_ERROR(CheckDestroyable(group));
    v1::Task task;
    task.mutable_destroy();
    return std::vector(size, task);
  };
  return {.group = group, .plan = plan, .done = [done = std::move(done)](const Results& results) {
            results.ok() ? done(v1::DestroyResponse()) : done(results.status());
          }};
}

WorkerCall CheckCall(const World& world, int64_t bytes, Done<v1::CheckResponse> done) {
  v1::CheckResponse response;
  response.set_mesh(FormatMeshShape(world.mesh()->shape()));
  for (const Member* member : world.members()) *response.add_members() = member->process();
  if (bytes == 0)
    bytes = response.members(0).device() == v1::DEVICE_KIND_CUDA ? 128 << 20 : 4 << 20;

  const auto plan = [mesh = response.mesh(), bytes](int size) -> Tasks {
    if (bytes < kMinCheckBytes || bytes > kMaxCheckBytes) {
      return InvalidArgument("a check takes %d to %d bytes, not %d", kMinCheckBytes, kMaxCheckBytes,
                             bytes);
    }
    v1::Task task;
    task.mutable_check()->set_mesh(mesh);
    task.mutable_check()->set_bytes(bytes);
    return std::vector(size, task);
  };
  return {.group = kWorldGroup,
          .plan = plan,
          .done = [response, done = std::move(done)](Results results) mutable {
            if (!results.ok()) return done(results.status());
            response.mutable_report()->Swap(results->front().mutable_report());
            done(std::move(response));
          }};
}

}  // namespace muster::coordinator
