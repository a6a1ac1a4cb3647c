// Collective operations among the ranks of one group.
#pragma once

#include <cstddef>
#include <span>

#include <absl/status/status.h>

struct CUstream_st;

namespace muster {

enum class DataType {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

// Integer sums and products wrap round, and an integer average is the sum divided towards zero.
enum class ReduceOp { kSum, kProduct, kMin, kMax, kAverage };

// Where a communicator's buffers live.
enum class Memory { kHost, kCuda };

// A cudaStream_t. Host communicators take only null.
using Stream = CUstream_st*;

// Every rank of the group makes the same calls in the same order, from one thread at a time. Ranks
// are group ranks, counts are in elements, and zero is a valid count.
//
// An operation is ordered after the earlier work on its stream, and its output is valid for later
// work on that stream, and for the host once Wait returns OK. Host communicators finish each
// operation before they return.
//
// Errors: INVALID_ARGUMENT (a bad call or, between host ranks, calls that differ),
// DEADLINE_EXCEEDED (a peer did not arrive in time), UNAVAILABLE (a peer was lost), INTERNAL (a GPU
// failed), or the reason given to Abort. After a failure that involved a peer, every later call
// fails the same way.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual Memory memory() const = 0;

  // `send` may equal `receive`.
  virtual absl::Status AllReduce(const void* send, void* receive, size_t count, DataType type,
                                 ReduceOp op, Stream stream) = 0;

  // Only the root's `receive` is written, and may equal its `send`; the others' may be null.
  virtual absl::Status Reduce(const void* send, void* receive, size_t count, DataType type,
                              ReduceOp op, int root, Stream stream) = 0;

  // Rank r receives the reduction of block r of `send`, which holds consecutive blocks of
  // counts[0], counts[1], ... elements. The buffers do not overlap.
  virtual absl::Status ReduceScatter(const void* send, void* receive,
                                     std::span<const size_t> counts, DataType type, ReduceOp op,
                                     Stream stream) = 0;

  // Rank r sends counts[r] elements, and every rank receives all of them in rank order. The buffers
  // do not overlap.
  virtual absl::Status AllGather(const void* send, void* receive, std::span<const size_t> counts,
                                 DataType type, Stream stream) = 0;

  virtual absl::Status Broadcast(void* buffer, size_t count, DataType type, int root,
                                 Stream stream) = 0;

  // Block j of rank i's `send` becomes block i of rank j's `receive`. A block has `count` elements.
  // The buffers do not overlap.
  virtual absl::Status AllToAll(const void* send, void* receive, size_t count, DataType type,
                                Stream stream) = 0;

  // Only the two ranks take part. Nothing is buffered: a send finishes when the peer receives.
  virtual absl::Status Send(const void* send, size_t count, DataType type, int to,
                            Stream stream) = 0;
  virtual absl::Status Receive(void* receive, size_t count, DataType type, int from,
                               Stream stream) = 0;

  // A send and a receive that advance together, as in a shift round a ring: neither may depend on
  // the end of the other. When `to` equals `from`, that rank calls SendReceive too; it may be this
  // rank itself. The buffers do not overlap.
  virtual absl::Status SendReceive(const void* send, size_t send_count, int to, void* receive,
                                   size_t receive_count, int from, DataType type,
                                   Stream stream) = 0;

  // Finishes once every rank has reached it.
  virtual absl::Status Barrier(Stream stream) = 0;

  // Blocks until the stream's work is done, the deadline passes or the communicator fails.
  virtual absl::Status Wait(Stream stream) = 0;

  // Makes the call in progress and every later one return `reason`. Safe from any thread.
  virtual void Abort(absl::Status reason) = 0;
};

}  // namespace muster
