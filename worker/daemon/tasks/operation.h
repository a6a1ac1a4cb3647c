#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <absl/status/statusor.h>

#include "proto/task.pb.h"
#include "worker/member/group.h"

namespace muster {

class Gpu;

// What an element of type T converts to and from: itself, or float for the 16-bit types.
template <typename T>
using Number = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

// One rank's part in a collective that the protocol describes, with buffers on the worker's device.
class Operation {
 public:
  // `collective` and `count` are as in a Task. `gpu` is null on a CPU worker. The input is zero.
  static absl::StatusOr<Operation> Prepare(const Group& group, const v1::Collective& collective,
                                           int64_t count, Gpu* gpu);

  DataType type() const { return input_.buffer.type; }
  // Both in host memory. T is the C++ type of type(), or a byte.
  template <typename T>
  std::span<T> input() {
    return (in_place_ ? output_ : input_).OnHost<T>();
  }
  template <typename T>
  std::span<T> output() {
    return output_.OnHost<T>();
  }

  // Takes input(), and fills output().
  absl::Status Run();

  // For timing: the collective alone, which a GPU only queues, and the wait for all such calls.
  absl::Status Start() const;
  absl::Status Wait() const;

 private:
  struct Array {
    template <typename T>
    std::span<T> OnHost() {
      return {static_cast<T*>(host.get()), bytes / sizeof(T)};
    }

    size_t bytes = 0;
    std::shared_ptr<void> host;
    std::shared_ptr<void> device;  // Null on a CPU worker.
    Buffer buffer;
  };

  Operation(Group group, const v1::Collective& collective, Gpu* gpu);
  absl::StatusOr<Array> Allocate(size_t count) const;

  Group group_;
  v1::Collective collective_;
  std::vector<size_t> counts_;
  Gpu* gpu_;
  bool in_place_;  // At the root of a broadcast.
  Array input_;
  Array output_;
};

}  // namespace muster
