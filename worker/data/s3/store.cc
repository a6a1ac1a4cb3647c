#include "worker/data/s3/store.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include <arrow/filesystem/filesystem.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/config.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>

#include "common/object_path.h"
#include "common/status.h"

namespace muster::s3 {
namespace {

using FileSystem = std::shared_ptr<arrow::fs::FileSystem>;

constexpr size_t kMaxUnsentBytes = 64 << 20;

// Empty unless the store has refused the caller. It shows no part of a key.
std::string_view CredentialsHint(const std::string& message) {
  const auto mentions = [&](const char* code) { return message.find(code) != message.npos; };
  if (!mentions("ACCESS_DENIED") && !mentions("INVALID_ACCESS_KEY_ID") &&
      !mentions("SIGNATURE_DOES_NOT_MATCH")) {
    return "";
  }
  const char* const key = std::getenv("AWS_ACCESS_KEY_ID");
  return key && *key ? " (AWS_ACCESS_KEY_ID is set: check that key, its secret and its rights)"
                     : " (AWS_ACCESS_KEY_ID is not set: set it and AWS_SECRET_ACCESS_KEY, or check "
                       "the credentials of the AWS profile or role)";
}

// Never UNAVAILABLE, which would pass for the loss of a peer.
absl::Status Failure(std::string_view verb, const std::string& path, const arrow::Status& error) {
  if (error.ok()) return absl::OkStatus();
  if (arrow::internal::ErrnoFromStatus(error) == ENOENT) {
    return Error(absl::StatusCode::kNotFound, "cannot %s %s: no such object", verb, path);
  }
  return Error(absl::StatusCode::kFailedPrecondition, "cannot %s %s: %s%s", verb, path,
               error.message(), CredentialsHint(error.message()));
}

template <typename T>
absl::StatusOr<T> Outcome(std::string_view verb, const std::string& path, arrow::Result<T> result) {
  if (!result.ok()) return Failure(verb, path, result.status());
  return std::move(result).ValueUnsafe();
}

// Empty for the place that is built into Arrow, which in the wheel is Red Hat's.
std::string AuthoritiesFile() {
  for (const char* variable : {"AWS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* path = std::getenv(variable); path && *path) return path;
  }
  constexpr char kDebians[] = "/etc/ssl/certs/ca-certificates.crt";
  return access(kDebians, R_OK) == 0 ? kDebians : "";
}

// Made on first use, so that no other run pays for loading and starting the AWS SDK.
class Clients {
 public:
  Clients() {
    loaded_ = arrow::fs::LoadFileSystemFactories("libarrow_s3.so." ARROW_SO_VERSION);
    loaded_ &= arrow::fs::Initialize({.tls_ca_file_path = AuthoritiesFile()});
  }

  // Each bucket has its own, for its region.
  arrow::Result<FileSystem> For(const std::string& path) {
    // Arrow would take options from a URI, so it sees none with more than a bucket's name.
    const std::string bucket = path.substr(0, path.find('/', kS3Scheme.size()));
    const std::lock_guard lock(mutex_);
    if (const auto found = by_bucket_.find(bucket); found != by_bucket_.end()) return found->second;
    const arrow::Result<FileSystem> made = arrow::fs::FileSystemFromUri(bucket);
    // In older releases S3 is part of libarrow, and nothing has to be loaded.
    if (!made.ok()) return made.status().IsIOError() ? made.status() : loaded_ & made.status();
    // The SDK must stop before the statics that it has just made are destroyed.
    if (by_bucket_.empty()) std::atexit(arrow::fs::EnsureFinalized);
    return by_bucket_[bucket] = *made;
  }

 private:
  arrow::Status loaded_;
  std::mutex mutex_;
  std::map<std::string, FileSystem> by_bucket_;
};

arrow::Result<FileSystem> ClientFor(const std::string& path) {
  static Clients& clients = *new Clients;
  return clients.For(path);
}

std::string ArrowPath(const std::string& path) { return path.substr(kS3Scheme.size()); }

arrow::Result<Object> Head(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const FileSystem client, ClientFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto file, client->OpenInputFile(ArrowPath(path)));
  ARROW_ASSIGN_OR_RAISE(const auto headers, file->ReadMetadata());
  Object object = {.path = path};
  ARROW_ASSIGN_OR_RAISE(object.size, file->GetSize());
  const std::string modified = headers->Get("Last-Modified").ValueOr("");
  absl::ParseTime(absl::RFC3339_sec, modified, &object.modified, nullptr);
  object.tag = headers->Get("ETag").ValueOr(modified);
  return object;
}

arrow::Result<int64_t> Get(const Object& object, int64_t offset, std::span<char> bytes) {
  ARROW_ASSIGN_OR_RAISE(const FileSystem client, ClientFor(object.path));
  arrow::fs::FileInfo info(ArrowPath(object.path), arrow::fs::FileType::File);
  info.set_size(object.size);  // Saves a request.
  ARROW_ASSIGN_OR_RAISE(const auto file, client->OpenInputFile(info));
  return file->ReadAt(offset, std::ssize(bytes), bytes.data());
}

void KeepForEver(std::shared_ptr<arrow::io::OutputStream> stream) {
  static auto& kept = *new std::vector<std::shared_ptr<arrow::io::OutputStream>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(stream));
}

}  // namespace

absl::StatusOr<Object> Describe(const std::string& path) {
  return Outcome("read", path, Head(path));
}

absl::StatusOr<std::vector<Entry>> List(const std::string& folder) {
  MUSTER_ASSIGN_OR_RETURN(const FileSystem client, Outcome("list", folder, ClientFor(folder)));
  arrow::fs::FileSelector selector;
  selector.base_dir = ArrowPath(folder);
  selector.allow_not_found = true;
  MUSTER_ASSIGN_OR_RETURN(const auto found, Outcome("list", folder, client->GetFileInfo(selector)));
  std::vector<Entry> entries;
  entries.reserve(found.size());
  for (const arrow::fs::FileInfo& info : found) {
    entries.push_back({std::string(kS3Scheme) + info.path(), info.IsDirectory()});
  }
  std::ranges::sort(entries, {}, &Entry::path);
  return entries;
}

absl::Status Read(const Object& object, int64_t offset, std::span<char> bytes) {
  if (bytes.empty()) return absl::OkStatus();
  const arrow::Result<int64_t> count = Get(object, offset, bytes);
  // Arrow cannot make a request depend on the tag, so that is compared afterwards.
  MUSTER_ASSIGN_OR_RETURN(const Object now, Describe(object.path));
  if (now.tag != object.tag || now.size != object.size ||
      (count.ok() && *count < std::ssize(bytes))) {
    return absl::OutOfRangeError(object.path + " has changed");
  }
  return Failure("read", object.path, count.status());
}

absl::StatusOr<Upload> Upload::Create(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const FileSystem client, Outcome("write", path, ClientFor(path)));
  MUSTER_ASSIGN_OR_RETURN(auto stream,
                          Outcome("write", path, client->OpenOutputStream(ArrowPath(path))));
  Upload upload(path, std::move(stream));
  // Some stores refuse a folder only at the commit. A writer need not have the right to look.
  const arrow::Result<arrow::fs::FileInfo> present = client->GetFileInfo(ArrowPath(path));
  if (present.ok() && present->IsDirectory()) {
    return InvalidArgument("cannot write %s: it is a folder", path);
  }
  return upload;
}

Upload::Upload(std::string path, std::shared_ptr<arrow::io::OutputStream> stream)
    : path_(std::move(path)), stream_(std::move(stream)) {}

Upload::~Upload() {
  if (!stream_ || stream_->closed()) return;
  std::ignore = stream_->Flush();  // A part that arrived later would be kept, and billed.
  if (stream_->Abort().ok()) return;
  // Arrow completes an open stream that is destroyed, which would replace the object with a stump.
  KeepForEver(std::move(stream_));
}

absl::Status Upload::Append(std::string_view bytes) {
  arrow::Status status = stream_->Write(bytes);
  // Parts go in the background, and would pile up behind a slow network.
  unsent_bytes_ += bytes.size();
  if (status.ok() && unsent_bytes_ > kMaxUnsentBytes) {
    status = stream_->Flush();
    unsent_bytes_ = 0;
  }
  return Failure("write", path_, status);
}

absl::Status Upload::Commit() { return Failure("write", path_, stream_->Close()); }

}  // namespace muster::s3
