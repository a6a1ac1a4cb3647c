// Any bytes as a data file: they load or are refused, the same way however they are cut into
// blocks, and what loads can be read again for prediction.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include <oneapi/tbb/global_control.h>

#include "worker/data/feature_reader.h"
#include "worker/data/load.h"

namespace muster {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

std::string Save(const uint8_t* bytes, size_t size) {
  static const int descriptor = memfd_create("data", 0);
  Require(ftruncate(descriptor, 0) == 0);
  Require(pwrite(descriptor, bytes, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void RequireSame(const Shard& one, const Shard& other) {
  Require(one.labels == other.labels && one.query_starts == other.query_starts);
  for (size_t i = 0; i < one.columns.size(); ++i) {
    const auto& [bytes, words, rows] = other.columns[i];
    Require(one.columns[i].bytes == bytes && one.columns[i].words == words &&
            one.columns[i].rows == rows);
  }
}

void ReadFeatures(const std::string& path, const TableSchema& schema) {
  absl::StatusOr<FeatureReader> reader = FeatureReader::Open({path}, schema);
  while (const size_t batches = reader.ok() ? reader->NextWindow().value_or(0) : 0) {
    reader->VisitBatch(batches - 1, [](const FeatureBatch& batch) { Require(batch.num_rows > 0); });
  }
}

void Fuzz(const uint8_t* bytes, size_t size) {
  // The length picks the options, so that a corpus file is a plain data file.
  DataSource source{.train = {Save(bytes, size)}, .label = "0"};
  if (size % 5 == 0) source.categorical = {"1"};
  constexpr LabelKind kKinds[] = {LabelKind::kNumber, LabelKind::kClasses, LabelKind::kRelevance};
  LoadOptions options{
      .label_kind = kKinds[size % 3],
      .binning = {.min_data_in_bin = 1, .bin_construct_sample_cnt = size % 2 == 0 ? 2 : 1000},
      .memory_bytes = 1 << 20};
  const absl::StatusOr<Dataset> whole = LoadDataset(source, options);
  options.block_bytes = 1 + size / 8;
  const absl::StatusOr<Dataset> cut = LoadDataset(source, options);
  Require(whole.status() == cut.status());
  if (!whole.ok()) return;
  RequireSame(whole->train, cut->train);
  ReadFeatures(source.train[0], whole->schema);
}

}  // namespace
}  // namespace muster

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  muster::Fuzz(bytes, size);
  return 0;
}
