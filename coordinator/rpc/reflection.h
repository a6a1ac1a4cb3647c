// gRPC's reflection service. Its own version takes a thread for each caller, and no token.
#pragma once

#include <grpc/reflection/v1alpha/reflection.pb.h>

namespace muster::coordinator {

namespace reflection = grpc::reflection::v1alpha;

reflection::ServerReflectionResponse Reflect(const reflection::ServerReflectionRequest& request);

// Whether it asks only about the health check, as grpcurl does before it calls that.
bool AsksAboutHealth(const reflection::ServerReflectionRequest& request);

}  // namespace muster::coordinator
