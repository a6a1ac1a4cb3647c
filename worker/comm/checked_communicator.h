#pragma once

#include "worker/comm/call.h"
#include "worker/comm/communicator.h"

namespace muster {

// The base of a backend: it checks each call's arguments, and hands the call to Run.
class CheckedCommunicator : public Communicator {
 public:
  int rank() const final { return rank_; }
  int size() const final { return size_; }
  Memory memory() const final { return memory_; }

  absl::Status AllReduce(const void* send, void* receive, size_t count, DataType type, ReduceOp op,
                         Stream stream) final;
  absl::Status Reduce(const void* send, void* receive, size_t count, DataType type, ReduceOp op,
                      int root, Stream stream) final;
  absl::Status ReduceScatter(const void* send, void* receive, std::span<const size_t> counts,
                             DataType type, ReduceOp op, Stream stream) final;
  absl::Status AllGather(const void* send, void* receive, std::span<const size_t> counts,
                         DataType type, Stream stream) final;
  absl::Status Broadcast(void* buffer, size_t count, DataType type, int root, Stream stream) final;
  absl::Status AllToAll(const void* send, void* receive, size_t count, DataType type,
                        Stream stream) final;
  absl::Status Send(const void* send, size_t count, DataType type, int to, Stream stream) final;
  absl::Status Receive(void* receive, size_t count, DataType type, int from, Stream stream) final;
  absl::Status SendReceive(const void* send, size_t send_count, int to, void* receive,
                           size_t receive_count, int from, DataType type, Stream stream) final;
  absl::Status Barrier(Stream stream) final;

 protected:
  CheckedCommunicator(int rank, int size, Memory memory)
      : rank_(rank), size_(size), memory_(memory) {}

 private:
  // `call` has passed CheckCall.
  virtual absl::Status Run(const Call& call) = 0;

  absl::Status CheckAndRun(const Call& call);

  const int rank_;
  const int size_;
  const Memory memory_;
};

}  // namespace muster
