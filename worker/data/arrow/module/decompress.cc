#include <utility>

#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include "worker/data/arrow/module/check.h"
#include "worker/data/arrow/module/entries.h"
#include "worker/data/arrow/module/source_file.h"

namespace muster::arrow_module {
namespace {

arrow::Compression::type TypeOf(Codec codec) {
  if (codec == Codec::kGzip) return arrow::Compression::GZIP;
  return codec == Codec::kZstd ? arrow::Compression::ZSTD : arrow::Compression::BZ2;
}

class Stream final : public TextStream {
 public:
  Stream(Source source, Codec codec)
      : codec_(Checked(arrow::util::Codec::Create(TypeOf(codec)))),
        text_(Checked(arrow::io::CompressedInputStream::Make(
            codec_.get(), std::make_shared<SourceFile>(std::move(source)),
            arrow::system_memory_pool()))) {}

  int64_t Read(std::span<char> bytes) override {
    return Checked(text_->Read(std::ssize(bytes), bytes.data()));
  }

 private:
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::CompressedInputStream> text_;
};

}  // namespace

std::unique_ptr<TextStream> Decompress(Source source, Codec codec) {
  return std::make_unique<Stream>(std::move(source), codec);
}

}  // namespace muster::arrow_module
