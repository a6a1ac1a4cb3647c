#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include "worker/data/arrow/interface.h"

namespace muster::arrow_module {

// A Source for Arrow's readers.
class SourceFile final : public arrow::io::RandomAccessFile {
 public:
  explicit SourceFile(Source source) : source_(std::move(source)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return source_.size; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Status Seek(int64_t position) override {
    if (position < 0 || position > source_.size) return arrow::Status::IOError("it ends early");
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Read(int64_t length, void* bytes) override {
    length = Available(length);
    const auto failure = source_.fill(position_, std::span(static_cast<char*>(bytes), length));
    if (failure) return arrow::Status::IOError(*failure);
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
    return std::clamp<int64_t>(length, 0, source_.size - position_);
  }

  Source source_;
  int64_t position_ = 0;
};

}  // namespace muster::arrow_module
