#include "worker/data/files/arrow_file.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>

#include "common/status.h"

namespace muster {
namespace {

class ObjectFile final : public arrow::io::RandomAccessFile {
 public:
  ObjectFile(InputFile file, Access access) : file_(std::move(file)), access_(access) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return file_.size; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Status Seek(int64_t position) override {
    if (position < 0 || position > file_.size) return arrow::Status::IOError("it ends early");
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Read(int64_t length, void* bytes) override {
    length = Available(length);
    const absl::Status status =
        file_.Fill(position_, std::span(static_cast<char*>(bytes), length), access_);
    if (!status.ok()) return arrow::Status::IOError(std::string(status.message()));
    position_ += length;
    return length;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(Available(length), arrow::system_memory_pool()));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  int64_t Available(int64_t length) const {
    return std::clamp<int64_t>(length, 0, file_.size - position_);
  }

  InputFile file_;
  Access access_;
  int64_t position_ = 0;
};

}  // namespace

absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForArrow(const InputFile& file,
                                                                          Access access) {
  if (file.object) return std::make_shared<ObjectFile>(file, access);
  MUSTER_ASSIGN_OR_RETURN(const FileDescriptor opened, file.roots->Open(file.path));
  const auto again = arrow::io::ReadableFile::Open(PathOf(opened), arrow::system_memory_pool());
  if (again.ok()) return *again;
  return InvalidArgument("cannot read %s: %s", file.path, again.status().message());
}

}  // namespace muster
