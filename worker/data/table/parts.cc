#include "worker/data/table/parts.h"

#include <algorithm>
#include <array>

#include "common/status.h"
#include "worker/data/files/compressed_text.h"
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

// Goes by the first bytes, not by the name.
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

// Each rank decompresses the files that overlap its share of the bytes, as it is likely to read
// those, and learns the sizes of the others.
absl::Status MeasureCompressedFiles(std::span<TablePart> parts, const TableOptions& options) {
  std::vector<int64_t> starts = {0};
  for (const TablePart& part : parts) starts.push_back(starts.back() + part.file.size);
  const RowSet mine = RowSet::Part(starts.back(), options.peers.rank(), options.peers.size());
  const std::shared_ptr<Spool> spool = MakeSpool();
  std::vector<int64_t> sizes(parts.size());
  MUSTER_RETURN_IF_ERROR(RunInOrder(options, parts.size(), 0, [&](size_t i, Scratch&) {
    InputFile& file = parts[i].file;
    MUSTER_ASSIGN_OR_RETURN(file.text, CompressedText::Open(file, spool, options.interrupted));
    if (file.text && mine.Within(starts[i], starts[i + 1]).size() > 0) {
      MUSTER_ASSIGN_OR_RETURN(sizes[i], file.text->Decompress());
    }
    return absl::OkStatus();
  }));
  const auto is_compressed = [](const TablePart& part) { return part.file.text != nullptr; };
  if (std::ranges::none_of(parts, is_compressed)) return absl::OkStatus();
  MUSTER_ASSIGN_OR_RETURN(sizes, options.peers.Gather(std::move(sizes)));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!is_compressed(parts[i])) continue;
    int64_t& size = parts[i].file.size = 0;
    for (size_t k = i; k < sizes.size(); k += parts.size()) size = std::max(size, sizes[k]);
  }
  return absl::OkStatus();
}

absl::Status CheckOneKindOfFile(std::span<const TablePart> parts) {
  const auto is_sparse = [](const TablePart& part) { return part.reader->header().is_sparse; };
  const auto sparse = std::ranges::find_if(parts, is_sparse);
  if (sparse == parts.end()) return absl::OkStatus();
  for (const TablePart& part : parts) {
    if (is_sparse(part) || part.reader->header().names.empty()) continue;
    return InvalidArgument("%s is LibSVM, but %s is not; they cannot be one table",
                           sparse->file.path, part.file.path);
  }
  return absl::OkStatus();
}

absl::Status CheckSameOnEveryRank(std::span<const TablePart> parts, const TableOptions& options) {
  std::vector<uint64_t> mine(parts.size());
  MUSTER_RETURN_IF_ERROR(RunInOrder(options, parts.size(), 0, [&](size_t i, Scratch&) {
    MUSTER_ASSIGN_OR_RETURN(mine[i], parts[i].file.Fingerprint());
    return absl::OkStatus();
  }));
  const int rank = options.peers.rank();
  MUSTER_ASSIGN_OR_RETURN(const std::vector<uint64_t> rank_0s,
                          options.peers.Gather(rank == 0 ? mine : std::vector<uint64_t>()));
  const size_t i = std::ranges::mismatch(mine, rank_0s).in1 - mine.begin();
  absl::Status status;
  if (mine.size() != rank_0s.size()) {
    status = InvalidArgument("rank %d finds %d data or side files where rank 0 finds %d", rank,
                             mine.size(), rank_0s.size());
  } else if (i < mine.size()) {
    status = InvalidArgument("%s differs between ranks 0 and %d", parts[i].file.path, rank);
  }
  return options.peers.FirstError(Annotate(status, "every worker must see the same input"));
}

}  // namespace

absl::StatusOr<std::vector<TablePart>> OpenParts(std::span<const InputFile> files,
                                                 const TableOptions& options) {
  std::vector<TablePart> parts;
  for (const InputFile& file : files) parts.push_back({file});
  if (options.peers.size() > 1) MUSTER_RETURN_IF_ERROR(CheckSameOnEveryRank(parts, options));
  MUSTER_RETURN_IF_ERROR(MeasureCompressedFiles(parts, options));
  MUSTER_RETURN_IF_ERROR(RunInOrder(options, parts.size(), 0, [&](size_t i, Scratch&) {
    MUSTER_ASSIGN_OR_RETURN(parts[i].reader, OpenTableFile(parts[i].file, options.files));
    return absl::OkStatus();
  }));
  MUSTER_RETURN_IF_ERROR(CheckOneKindOfFile(parts));
  return parts;
}

}  // namespace muster
