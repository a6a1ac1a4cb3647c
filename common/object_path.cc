#include "common/object_path.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/status.h"

namespace muster {
namespace {

constexpr size_t kMaxKeyBytes = 1024;

// It becomes part of a host name.
bool IsBucket(std::string_view name) {
  return name.size() >= 3 && name.size() <= 63 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == name.npos &&
         absl::ascii_isalnum(name.front()) && absl::ascii_isalnum(name.back());
}

// `?name=`, as opposed to a wildcard.
bool HasQuery(std::string_view key) {
  bool after_mark = false;
  for (const char c : key) {
    if (c == '=' && after_mark) return true;
    if (c == '?' || c == '/') after_mark = c == '?';
  }
  return false;
}

// Some stores and proxies tidy a path as they would a file's.
bool IsPlainName(absl::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         std::ranges::none_of(name, [](char c) { return c == '\\' || absl::ascii_iscntrl(c); });
}

}  // namespace

bool IsUrl(std::string_view path) {
  const size_t end = path.find("://");
  return end != path.npos && end > 0 &&
         std::ranges::all_of(path.substr(0, end), absl::ascii_isalnum);
}

absl::StatusOr<std::string> ParseObjectPath(std::string_view path) {
  if (!path.starts_with(kS3Scheme)) {
    return InvalidArgument("%s:// is not supported: a path is local or starts with %s",
                           path.substr(0, path.find(':')), kS3Scheme);
  }
  if (path.ends_with('/') && path != kS3Scheme) path.remove_suffix(1);
  const std::string_view rest = path.substr(kS3Scheme.size());
  const size_t slash = rest.find('/');
  if (!IsBucket(rest.substr(0, slash)) || HasQuery(rest)) {
    return InvalidArgument(
        "an object's path is s3://BUCKET/KEY, with a bucket name in lower case; credentials, the "
        "endpoint and other options go in AWS_* variables");
  }
  if (slash == rest.npos) return std::string(path);
  const std::string key(rest.substr(slash + 1));
  if (key.size() > kMaxKeyBytes) return InvalidArgument("a key has at most %d bytes", kMaxKeyBytes);
  for (const absl::string_view name : absl::StrSplit(key, '/')) {
    if (IsPlainName(name)) continue;
    return InvalidArgument("%s: a key may not have //, . or .., a backslash or a control character",
                           path);
  }
  return std::string(path);
}

absl::Status CheckSharedPath(std::string_view path) {
  if (IsUrl(path)) return ParseObjectPath(path).status();
  if (path.starts_with('/')) return absl::OkStatus();
  return InvalidArgument("the path '%s' is not absolute", path);
}

}  // namespace muster
