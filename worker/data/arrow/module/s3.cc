#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include <arrow/filesystem/filesystem.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/config.h>
#include <arrow/util/key_value_metadata.h>

#include "worker/data/arrow/module/check.h"
#include "worker/data/arrow/module/entries.h"

namespace muster::arrow_module {
namespace {

constexpr size_t kMaxUnsentBytes = 64 << 20;

void KeepForEver(std::shared_ptr<arrow::io::OutputStream> stream) {
  static auto& kept = *new std::vector<std::shared_ptr<arrow::io::OutputStream>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(stream));
}

class Writer final : public ObjectWriter {
 public:
  explicit Writer(std::shared_ptr<arrow::io::OutputStream> stream) : stream_(std::move(stream)) {}

  ~Writer() override {
    if (stream_->closed()) return;
    std::ignore = stream_->Flush();  // A part that arrived later would be kept, and billed.
    if (stream_->Abort().ok()) return;
    // Arrow completes an open stream that is destroyed, which would replace the object with a
    // stump.
    KeepForEver(std::move(stream_));
  }

  void Append(std::string_view bytes) override {
    Check(stream_->Write(bytes));
    // Parts go in the background, and would pile up behind a slow network.
    unsent_bytes_ += bytes.size();
    if (unsent_bytes_ <= kMaxUnsentBytes) return;
    unsent_bytes_ = 0;
    Check(stream_->Flush());
  }

  void Commit() override { Check(stream_->Close()); }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
  size_t unsent_bytes_ = 0;  // At most.
};

class Client final : public Bucket {
 public:
  explicit Client(std::shared_ptr<arrow::fs::FileSystem> store) : store_(std::move(store)) {}

  Head Describe(const std::string& key) const override {
    const auto file = Checked(store_->OpenInputFile(key));
    const auto headers = Checked(file->ReadMetadata());
    const std::string modified = headers->Get("Last-Modified").ValueOr("");
    return {Checked(file->GetSize()), headers->Get("ETag").ValueOr(modified), modified};
  }

  std::vector<Entry> List(const std::string& folder) const override {
    arrow::fs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    std::vector<Entry> entries;
    for (const arrow::fs::FileInfo& info : Checked(store_->GetFileInfo(selector))) {
      entries.push_back({info.path(), info.IsDirectory()});
    }
    return entries;
  }

  bool IsFolder(const std::string& key) const override {
    const arrow::Result<arrow::fs::FileInfo> present = store_->GetFileInfo(key);
    return present.ok() && present->IsDirectory();
  }

  int64_t Read(const std::string& key, int64_t size, int64_t offset,
               std::span<char> bytes) const override {
    arrow::fs::FileInfo info(key, arrow::fs::FileType::File);
    info.set_size(size);  // Saves a request.
    return Checked(
        Checked(store_->OpenInputFile(info))->ReadAt(offset, std::ssize(bytes), bytes.data()));
  }

  std::unique_ptr<ObjectWriter> Write(const std::string& key) const override {
    return std::make_unique<Writer>(Checked(store_->OpenOutputStream(key)));
  }

 private:
  std::shared_ptr<arrow::fs::FileSystem> store_;
};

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
  const Client& For(const std::string& address) {
    const std::lock_guard lock(mutex_);
    if (const auto found = by_address_.find(address); found != by_address_.end())
      return found->second;
    const auto made = arrow::fs::FileSystemFromUri(address);
    // In older releases S3 is part of libarrow, and nothing has to be loaded.
    if (!made.ok()) Check(made.status().IsIOError() ? made.status() : loaded_ & made.status());
    // The SDK must stop before the statics that it has just made are destroyed.
    if (by_address_.empty()) std::atexit(arrow::fs::EnsureFinalized);
    return by_address_.emplace(address, *made).first->second;
  }

 private:
  arrow::Status loaded_;
  std::mutex mutex_;
  std::map<std::string, Client> by_address_;
};

}  // namespace

const Bucket& FindBucket(const std::string& address) {
  static Clients& clients = *new Clients;
  return clients.For(address);
}

}  // namespace muster::arrow_module
