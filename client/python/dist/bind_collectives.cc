#include "client/python/dist/bind_collectives.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "client/python/dist/membership.h"
#include "common/status.h"

namespace muster::python {
namespace {

namespace nb = nanobind;

// Anything that has DLPack or the buffer protocol, and the cudaStream_t that orders its use.
using Exported = std::pair<nb::object, uintptr_t>;

enum class Access { kRead, kWrite };

// Elements that a collective can use for as long as this lives.
struct Array {
  nb::ndarray<nb::ro> owner;
  Buffer buffer;
  // If not, `buffer` has its bytes.
  bool reducible = false;
};

std::optional<DataType> TypeOf(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  constexpr std::tuple<nb::dlpack::dtype_code, int, DataType> kTypes[] = {
      {Float, 32, DataType::kFloat32}, {Float, 64, DataType::kFloat64},
      {Float, 16, DataType::kFloat16}, {Bfloat, 16, DataType::kBFloat16},
      {Int, 8, DataType::kInt8},       {UInt, 8, DataType::kUint8},
      {Int, 32, DataType::kInt32},     {UInt, 32, DataType::kUint32},
      {Int, 64, DataType::kInt64},     {UInt, 64, DataType::kUint64}};
  for (const auto& [code, bits, ours] : kTypes) {
    if (type == nb::dlpack::dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(bits), 1}) {
      return ours;
    }
  }
  return std::nullopt;
}

Memory MemoryOf(const nb::ndarray<nb::ro>& array, const World& world) {
  const int device = array.device_type();
  if (device == nb::device::cpu::value || device == nb::device::cuda_host::value) {
    return Memory::kHost;
  }
  if (device != nb::device::cuda::value && device != nb::device::cuda_managed::value) {
    throw nb::value_error("an array must be in host memory or on a CUDA GPU");
  }
  if (array.device_id() != world.cuda_device()) {
    RaiseIfError(InvalidArgument("the array is on GPU %d, and this rank uses GPU %d: see init()",
                                 array.device_id(), world.cuda_device()));
  }
  return Memory::kCuda;
}

bool IsRowMajor(const nb::ndarray<nb::ro>& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0; stride *= static_cast<int64_t>(array.shape(axis))) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return array.size() == 0;
  }
  return true;
}

// Never converts, since a copy would swallow the result.
Array Import(const GroupHandle& group, const Exported& exported, Access access) {
  const auto& [object, stream] = exported;
  Array array;
  if (nb::ndarray<> writable; access == Access::kWrite && nb::try_cast(object, writable, false)) {
    array.owner = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(object, array.owner, false) || !array.owner.is_valid()) {
    throw nb::type_error("expected an array of numbers, as of NumPy, PyTorch or CuPy");
  } else if (access == Access::kWrite) {
    throw nb::value_error("the array is read-only");
  }
  if (!array.owner.is_valid()) throw nb::type_error("expected an array, not None");
  if (!IsRowMajor(array.owner)) throw nb::value_error("the array is not C-contiguous");
  const std::optional<DataType> type = TypeOf(array.owner.dtype());
  array.reducible = type.has_value();
  array.buffer = Buffer(
      const_cast<void*>(array.owner.data()), type ? array.owner.size() : array.owner.nbytes(),
      type.value_or(DataType::kUint8), MemoryOf(array.owner, group.membership->world()),
      reinterpret_cast<Stream>(stream));  // NOLINT(performance-no-int-to-ptr)
  return array;
}

struct Operands {
  Operands(const GroupHandle& group, const Exported& to, const Exported& from)
      : out(Import(group, to, Access::kWrite)), in(Import(group, from, Access::kRead)) {
    if (out.owner.dtype() != in.owner.dtype()) throw nb::type_error("the arrays differ in dtype");
  }

  Array out;
  Array in;
};

ReduceOp ReductionOf(const Array& array, std::string_view name) {
  if (!array.reducible) {
    throw nb::type_error("only floats of 16 to 64 bits and integers of 8, 32 or 64 can be reduced");
  }
  using enum ReduceOp;
  for (const auto& [known, op] : {std::pair{"sum", kSum},
                                  {"avg", kAverage},
                                  {"min", kMin},
                                  {"max", kMax},
                                  {"prod", kProduct}}) {
    if (name == known) return op;
  }
  throw nb::value_error("op must be 'sum', 'avg', 'min', 'max' or 'prod'");
}

int GroupRankOf(const GroupHandle& group, int world_rank) {
  const absl::StatusOr<int> rank = group.part.ToGroupRank(world_rank);
  if (!rank.ok()) {
    RaiseIfError(InvalidArgument("rank %d is not in group '%s'", world_rank, group.part.name()));
  }
  return *rank;
}

void Run(const GroupHandle& group, const Array& array, bool wait,
         absl::FunctionRef<absl::Status()> collective) {
  group.membership->WaitAlone([&] {
    MUSTER_RETURN_IF_ERROR(collective());
    const bool queued = array.buffer.memory == Memory::kCuda;
    return queued && wait ? group.part.Wait(array.buffer.stream) : absl::OkStatus();
  });
}

void AllReduce(const GroupHandle& group, const Exported& values, std::string_view op, bool wait) {
  const Array array = Import(group, values, Access::kWrite);
  const ReduceOp reduction = ReductionOf(array, op);
  Run(group, array, wait, [&] { return group.part.AllReduce(array.buffer, reduction); });
}

void Reduce(const GroupHandle& group, const Exported& values, int to, std::string_view op,
            bool wait) {
  const int root = GroupRankOf(group, to);
  const Array array =
      Import(group, values, root == group.part.rank() ? Access::kWrite : Access::kRead);
  const ReduceOp reduction = ReductionOf(array, op);
  Run(group, array, wait,
      [&] { return group.part.Reduce(array.buffer, array.buffer, root, reduction); });
}

void Broadcast(const GroupHandle& group, const Exported& values, int from, bool wait) {
  const int root = GroupRankOf(group, from);
  const Array array =
      Import(group, values, root == group.part.rank() ? Access::kRead : Access::kWrite);
  Run(group, array, wait, [&] { return group.part.Broadcast(array.buffer, root); });
}

void AllGather(const GroupHandle& group, const Exported& out, const Exported& in,
               std::vector<size_t> counts, bool wait) {
  const Operands arrays(group, out, in);
  for (size_t& count : counts) count *= arrays.in.reducible ? 1 : arrays.in.owner.itemsize();
  Run(group, arrays.out, wait,
      [&] { return group.part.AllGather(arrays.in.buffer, arrays.out.buffer, counts); });
}

void ReduceScatter(const GroupHandle& group, const Exported& out, const Exported& in,
                   std::string_view op, const std::vector<size_t>& counts, bool wait) {
  const Operands arrays(group, out, in);
  const ReduceOp reduction = ReductionOf(arrays.in, op);
  Run(group, arrays.out, wait, [&] {
    return group.part.ReduceScatter(arrays.in.buffer, arrays.out.buffer, reduction, counts);
  });
}

void AllToAll(const GroupHandle& group, const Exported& out, const Exported& in, bool wait) {
  const Operands arrays(group, out, in);
  // Bytes might divide where elements do not.
  if (arrays.in.owner.size() % group.part.size() != 0) {
    throw nb::value_error("the array's elements do not divide among the group's ranks");
  }
  Run(group, arrays.out, wait,
      [&] { return group.part.AllToAll(arrays.in.buffer, arrays.out.buffer); });
}

void Send(const GroupHandle& group, const Exported& values, int to, bool wait) {
  const Array array = Import(group, values, Access::kRead);
  const int peer = GroupRankOf(group, to);
  Run(group, array, wait, [&] { return group.part.Send(array.buffer, peer); });
}

void Receive(const GroupHandle& group, const Exported& values, int from, bool wait) {
  const Array array = Import(group, values, Access::kWrite);
  const int peer = GroupRankOf(group, from);
  Run(group, array, wait, [&] { return group.part.Receive(array.buffer, peer); });
}

void SendReceive(const GroupHandle& group, const Exported& out, const Exported& in, int to,
                 int from, bool wait) {
  const Operands arrays(group, out, in);
  const int receiver = GroupRankOf(group, to);
  const int sender = GroupRankOf(group, from);
  Run(group, arrays.out, wait, [&] {
    return group.part.SendReceive(arrays.in.buffer, receiver, arrays.out.buffer, sender);
  });
}

void Synchronize(const GroupHandle& group, const Exported& values) {
  Run(group, Import(group, values, Access::kRead), true, absl::OkStatus);
}

void Barrier(const GroupHandle& group) {
  group.membership->WaitAlone([&] {
    MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, group.part.GetCommunicator(Memory::kHost));
    return comm->Barrier(nullptr);
  });
}

}  // namespace

void BindCollectives(nb::module_& module) {
  module.def("all_reduce", AllReduce)
      .def("reduce", Reduce)
      .def("broadcast", Broadcast)
      .def("all_gather", AllGather)
      .def("reduce_scatter", ReduceScatter)
      .def("all_to_all", AllToAll)
      .def("send", Send)
      .def("recv", Receive)
      .def("send_recv", SendReceive)
      .def("synchronize", Synchronize)
      .def("barrier", Barrier);
}

}  // namespace muster::python
