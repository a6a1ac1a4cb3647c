#include "worker/comm/checked_communicator.h"

#include "common/status.h"

namespace muster {

absl::Status CheckedCommunicator::AllReduce(const void* send, void* receive, size_t count,
                                            DataType type, ReduceOp op, Stream stream) {
  return CheckAndRun({.collective = Collective::kAllReduce,
                      .send = send,
                      .receive = receive,
                      .count = count,
                      .type = type,
                      .op = op,
                      .stream = stream});
}

absl::Status CheckedCommunicator::Reduce(const void* send, void* receive, size_t count,
                                         DataType type, ReduceOp op, int root, Stream stream) {
  return CheckAndRun({.collective = Collective::kReduce,
                      .send = send,
                      .receive = receive,
                      .count = count,
                      .type = type,
                      .op = op,
                      .root = root,
                      .stream = stream});
}

absl::Status CheckedCommunicator::ReduceScatter(const void* send, void* receive,
                                                std::span<const size_t> counts, DataType type,
                                                ReduceOp op, Stream stream) {
  return CheckAndRun({.collective = Collective::kReduceScatter,
                      .send = send,
                      .receive = receive,
                      .counts = counts,
                      .type = type,
                      .op = op,
                      .stream = stream});
}

absl::Status CheckedCommunicator::AllGather(const void* send, void* receive,
                                            std::span<const size_t> counts, DataType type,
                                            Stream stream) {
  return CheckAndRun({.collective = Collective::kAllGather,
                      .send = send,
                      .receive = receive,
                      .counts = counts,
                      .type = type,
                      .stream = stream});
}

absl::Status CheckedCommunicator::Broadcast(void* buffer, size_t count, DataType type, int root,
                                            Stream stream) {
  return CheckAndRun({.collective = Collective::kBroadcast,
                      .send = buffer,
                      .receive = buffer,
                      .count = count,
                      .type = type,
                      .root = root,
                      .stream = stream});
}

absl::Status CheckedCommunicator::AllToAll(const void* send, void* receive, size_t count,
                                           DataType type, Stream stream) {
  return CheckAndRun({.collective = Collective::kAllToAll,
                      .send = send,
                      .receive = receive,
                      .count = count,
                      .type = type,
                      .stream = stream});
}

absl::Status CheckedCommunicator::Send(const void* send, size_t count, DataType type, int to,
                                       Stream stream) {
  return CheckAndRun({.collective = Collective::kSend,
                      .send = send,
                      .count = count,
                      .type = type,
                      .to = to,
                      .stream = stream});
}

absl::Status CheckedCommunicator::Receive(void* receive, size_t count, DataType type, int from,
                                          Stream stream) {
  return CheckAndRun({.collective = Collective::kReceive,
                      .receive = receive,
                      .receive_count = count,
                      .type = type,
                      .from = from,
                      .stream = stream});
}

absl::Status CheckedCommunicator::SendReceive(const void* send, size_t send_count, int to,
                                              void* receive, size_t receive_count, int from,
                                              DataType type, Stream stream) {
  return CheckAndRun({.collective = Collective::kSendReceive,
                      .send = send,
                      .receive = receive,
                      .count = send_count,
                      .receive_count = receive_count,
                      .type = type,
                      .to = to,
                      .from = from,
                      .stream = stream});
}

absl::Status CheckedCommunicator::Barrier(Stream stream) {
  return CheckAndRun({.collective = Collective::kBarrier, .stream = stream});
}

absl::Status CheckedCommunicator::CheckAndRun(const Call& call) {
  if (memory_ == Memory::kHost && call.stream != nullptr) {
    return InvalidArgument("%s: a host communicator takes no stream", Name(call.collective));
  }
  const absl::Status checked = CheckCall(call, rank_, size_);
  return checked.ok() ? Run(call) : Annotate(checked, Name(call.collective));
}

}  // namespace muster
