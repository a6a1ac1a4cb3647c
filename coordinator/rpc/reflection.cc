#include "coordinator/rpc/reflection.h"

#include <set>

#include <absl/status/status.h>
#include <google/protobuf/descriptor.pb.h>

namespace muster::coordinator {
namespace {

using google::protobuf::FileDescriptor;

void AddWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
                    reflection::FileDescriptorResponse& files) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  files.add_file_descriptor_proto(description.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i)
    AddWithImports(*file.dependency(i), added, files);
}

const FileDescriptor* FindFile(const reflection::ServerReflectionRequest& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  return request.has_file_by_filename()
             ? pool.FindFileByName(request.file_by_filename())
             : pool.FindFileContainingSymbol(request.file_containing_symbol());
}

}  // namespace

reflection::ServerReflectionResponse Reflect(const reflection::ServerReflectionRequest& request) {
  reflection::ServerReflectionResponse response;
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const char* name : {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection",
                             "muster.v1.Coordinator"}) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (request.has_all_extension_numbers_of_type()) {
    // The API has no extensions.
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else if (const FileDescriptor* file = FindFile(request)) {
    std::set<const FileDescriptor*> added;
    AddWithImports(*file, added, *response.mutable_file_descriptor_response());
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  return response;
}

bool AsksAboutHealth(const reflection::ServerReflectionRequest& request) {
  constexpr char kPackage[] = "grpc.health.v1.";
  return request.file_containing_symbol().starts_with(kPackage) ||
         request.all_extension_numbers_of_type().starts_with(kPackage);
}

}  // namespace muster::coordinator
