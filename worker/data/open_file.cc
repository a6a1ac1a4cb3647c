#include "worker/data/open_file.h"

#include <array>

#include "common/status.h"
#include "worker/data/parquet/parquet_file.h"
#include "worker/data/text/text_file.h"

namespace muster {
namespace {

struct Signature {
  std::string_view first_bytes;
  std::string_view advice;
};

constexpr std::string_view kUtf16 = "UTF-16 text, which is not supported; save it as UTF-8";
constexpr std::string_view kJson = "JSON, which is not supported; use CSV or Parquet";
constexpr std::array kUnsupported = {
    Signature{"\3757zXZ", "compressed with xz, which is not supported; decompress it"},
    Signature{"PK\3\4", "a zip archive or a workbook, which is not supported; save it as CSV"},
    Signature{"ARROW1", "in Arrow's own format, which is not supported; use CSV or Parquet"},
    Signature{"\xff\xfe", kUtf16},
    Signature{"\xfe\xff", kUtf16},
    Signature{"{\"", kJson},
    Signature{"[{", kJson},
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> OpenTableFile(const InputFile& file,
                                                         const FileOptions& options) {
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view start, file.Read(0, 8, buffer, Access::kPeek));
  // The fifth byte starts a Thrift structure, and tells Parquet from a column named PAR1.
  if (start.starts_with("PAR1\x15") || start.starts_with("PAR1\x26")) return OpenParquetFile(file);
  for (const auto& [first_bytes, advice] : kUnsupported) {
    if (start.starts_with(first_bytes)) return InvalidArgument("%s is %s", file.path, advice);
  }
  return OpenTextFile(file, options);
}

}  // namespace muster
