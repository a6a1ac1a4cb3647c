#include "worker/data/files/s3_store.h"

#include <algorithm>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "common/object_path.h"
#include "common/status.h"
#include "worker/data/arrow/load.h"

namespace muster::s3 {
namespace {

using arrow_module::Bucket;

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

// The outcome of `request(bucket, key)`. Never UNAVAILABLE, which would pass for the loss of a
// peer.
template <typename Request>
std::invoke_result_t<Request, const Bucket&, std::string> Attempt(std::string_view verb,
                                                                  const std::string& path,
                                                                  const Request& request) {
  MUSTER_ASSIGN_OR_RETURN(const auto* arrow, arrow_module::Load());
  try {
    // Arrow would take options from a URI, so it sees none with more than a bucket's name.
    const Bucket& bucket = arrow->find_bucket(path.substr(0, path.find('/', kS3Scheme.size())));
    return request(bucket, path.substr(kS3Scheme.size()));
  } catch (const arrow_module::NoSuchObject& error) {
    return Error(absl::StatusCode::kNotFound, "cannot %s %s: %s", verb, path, error.what());
  } catch (const std::exception& error) {
    return Error(absl::StatusCode::kFailedPrecondition, "cannot %s %s: %s%s", verb, path,
                 error.what(), CredentialsHint(error.what()));
  }
}

}  // namespace

absl::StatusOr<Object> Describe(const std::string& path) {
  return Attempt("read", path,
                 [&](const Bucket& bucket, const std::string& key) -> absl::StatusOr<Object> {
                   const Bucket::Head head = bucket.Describe(key);
                   Object object = {.path = path, .size = head.size, .tag = head.tag};
                   absl::ParseTime(absl::RFC3339_sec, head.modified, &object.modified, nullptr);
                   return object;
                 });
}

absl::StatusOr<std::vector<Entry>> List(const std::string& folder) {
  return Attempt("list", folder, [](const Bucket& bucket, const std::string& key) {
    std::vector<Entry> entries;
    for (const Bucket::Entry& entry : bucket.List(key)) {
      entries.push_back({std::string(kS3Scheme) + entry.key, entry.is_folder});
    }
    std::ranges::sort(entries, {}, &Entry::path);
    return absl::StatusOr<std::vector<Entry>>(std::move(entries));
  });
}

absl::Status Read(const Object& object, int64_t offset, std::span<char> bytes) {
  if (bytes.empty()) return absl::OkStatus();
  const auto count =
      Attempt("read", object.path, [&](const Bucket& bucket, const std::string& key) {
        return absl::StatusOr<int64_t>(bucket.Read(key, object.size, offset, bytes));
      });
  // Arrow cannot make a request depend on the tag, so that is compared afterwards.
  MUSTER_ASSIGN_OR_RETURN(const Object now, Describe(object.path));
  if (now.tag != object.tag || now.size != object.size ||
      (count.ok() && *count < std::ssize(bytes))) {
    return absl::OutOfRangeError(object.path + " has changed");
  }
  return count.status();
}

absl::StatusOr<Upload> Upload::Create(const std::string& path) {
  return Attempt("write", path,
                 [&](const Bucket& bucket, const std::string& key) -> absl::StatusOr<Upload> {
                   Upload upload(path, bucket.Write(key));
                   // Some stores refuse a folder only at the commit.
                   if (bucket.IsFolder(key))
                     return InvalidArgument("cannot write %s: it is a folder", path);
                   return upload;
                 });
}

absl::Status Upload::Append(std::string_view bytes) {
  return Attempt("write", path_, [&](const Bucket&, const std::string&) {
    writer_->Append(bytes);
    return absl::OkStatus();
  });
}

absl::Status Upload::Commit() {
  return Attempt("write", path_, [&](const Bucket&, const std::string&) {
    writer_->Commit();
    return absl::OkStatus();
  });
}

}  // namespace muster::s3
