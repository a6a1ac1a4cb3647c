#include "worker/data/arrow/load.h"

#include <dlfcn.h>

#include "common/status.h"

namespace muster::arrow_module {
namespace {

absl::StatusOr<const Entries*> Open() {
  // Not globally: libparquet exports another version of OpenSSL than the system's.
  void* const module = dlopen(MUSTER_ARROW_MODULE, RTLD_LAZY | RTLD_LOCAL);
  if (const void* entries = module ? dlsym(module, kEntriesSymbol) : nullptr) {
    return static_cast<const Entries*>(entries);
  }
  return Error(absl::StatusCode::kFailedPrecondition,
               "Parquet, compressed files and S3 need a library of Muster's that does not load: %s",
               dlerror());
}

}  // namespace

absl::StatusOr<const Entries*> Load() {
  static const auto& entries = *new absl::StatusOr<const Entries*>(Open());
  return entries;
}

}  // namespace muster::arrow_module
