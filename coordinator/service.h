#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace muster::coordinator {

class Coordinator;

// muster.v1.Coordinator on gRPC's callback API, which spends no thread on a stream.
std::unique_ptr<grpc::Service> MakeService(Coordinator& coordinator);

}  // namespace muster::coordinator
