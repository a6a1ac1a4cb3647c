#include "worker/data/files/arrow_source.h"

#include <memory>

#include "common/file_descriptor.h"
#include "common/status.h"
#include "worker/data/files/read_exactly.h"

namespace muster {

absl::StatusOr<arrow_module::Source> OpenForArrow(const InputFile& file, Access access) {
  // Arrow's reads are many and small, so a local file is opened only once.
  const auto local = std::make_shared<FileDescriptor>();
  if (!file.object && !file.text) {
    MUSTER_ASSIGN_OR_RETURN(*local, file.roots->Open(file.path));
  }
  const auto fill = [&file, access, local](int64_t offset, std::span<char> bytes) {
    const absl::Status status = local->valid() ? ReadExactly(local->get(), offset, bytes, file.path)
                                               : file.Fill(offset, bytes, access);
    return status.ok() ? std::nullopt : std::optional<std::string>(status.message());
  };
  return arrow_module::Source{file.size, fill};
}

}  // namespace muster
