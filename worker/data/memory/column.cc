#include "worker/data/memory/column.h"

#include <algorithm>
#include <cmath>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace muster {
namespace {

class Coded final : public MemoryColumn {
 public:
  Coded(SharedColumn codes, SharedColumn dictionary, bool is_categorical)
      : MemoryColumn({codes->size(), dictionary->traits().holds_times, is_categorical}),
        codes_(std::move(codes)),
        dictionary_(std::move(dictionary)) {}

  int64_t Read(const RowSet& rows, int64_t first_row, TypedCells& cells,
               double* values) const override {
    TypedCells numbers({});
    codes_->Read(rows, first_row, numbers, values);
    absl::flat_hash_map<int64_t, double> known;
    for (int64_t i = 0; i < rows.size(); ++i) {
      const int64_t code = values[i] >= 0 ? static_cast<int64_t>(values[i]) : -1;
      const auto [entry, is_new] = known.try_emplace(code);
      if (is_new) {
        const std::optional<double> value = LookUp(code, cells);
        if (!value) return i;
        entry->second = *value;
      }
      values[i] = entry->second;
    }
    return rows.size();
  }

  void AddCategories(UsedCategories& used) const override {
    constexpr int64_t kBatchRows = 4096;
    TypedCells numbers({});
    std::vector<double> codes;
    absl::flat_hash_set<int64_t> seen;
    for (int64_t row = 0; row < size(); row += kBatchRows) {
      codes.resize(std::min(kBatchRows, size() - row));
      codes_->Read({row, std::ssize(codes)}, 0, numbers, codes.data());
      for (const double code : codes) {
        if (std::isnan(code) || code < 0) {
          used.has_nulls = true;
        } else if (seen.insert(static_cast<int64_t>(code)).second) {
          AddCategory(static_cast<int64_t>(code), used);
        }
      }
    }
  }

 private:
  void AddCategory(int64_t code, UsedCategories& used) const {
    const auto is_missing_to = [&](TypedCells& cells) {
      const std::optional<double> value = LookUp(code, cells);
      return value && !Vocabulary::IsWord(*value);
    };
    used.has_nulls |= is_missing_to(used.spellings) && is_missing_to(used.read_as_missing);
  }

  std::optional<double> LookUp(int64_t code, TypedCells& cells) const {
    if (code < 0) return cells.Null();
    if (code >= dictionary_->size()) return cells.Refuse("the code is beyond the dictionary");
    double value = 0;
    return dictionary_->Read({code, 1}, 0, cells, &value) == 1 ? std::optional(value)
                                                               : std::nullopt;
  }

  SharedColumn codes_;
  SharedColumn dictionary_;
};

class Chunked final : public MemoryColumn {
 public:
  Chunked(Traits traits, std::vector<SharedColumn> chunks, std::vector<int64_t> starts)
      : MemoryColumn(traits), chunks_(std::move(chunks)), starts_(std::move(starts)) {}

  int64_t Read(const RowSet& rows, int64_t first_row, TypedCells& cells,
               double* values) const override {
    int64_t done = 0;
    while (done < rows.size()) {
      const auto start = std::ranges::upper_bound(starts_, rows[done] - first_row) - 1;
      const MemoryColumn& chunk = *chunks_[start - starts_.begin()];
      const int64_t begin = first_row + *start;
      const RowSet own = rows.Within(begin, begin + chunk.size());
      const int64_t count = chunk.Read(own, begin, cells, values + done);
      done += count;
      if (count < own.size()) break;
    }
    return done;
  }

  void AddCategories(UsedCategories& used) const override {
    for (const SharedColumn& chunk : chunks_) chunk->AddCategories(used);
  }

 private:
  std::vector<SharedColumn> chunks_;
  std::vector<int64_t> starts_;
};

}  // namespace

SharedColumn TextColumn(std::vector<std::string> texts) {
  const MemoryColumn::Traits traits{std::ssize(texts)};
  return MakeColumn(traits, [texts = std::move(texts)](int64_t i, TypedCells& cells) {
    return cells.Text(texts[i]);
  });
}

SharedColumn CodedColumn(SharedColumn codes, SharedColumn dictionary, bool is_categorical) {
  return std::make_shared<Coded>(std::move(codes), std::move(dictionary), is_categorical);
}

SharedColumn ChunkedColumn(std::vector<SharedColumn> chunks) {
  if (chunks.size() == 1) return chunks[0];
  MemoryColumn::Traits traits = chunks.empty() ? MemoryColumn::Traits() : chunks[0]->traits();
  traits.size = 0;
  std::vector<int64_t> starts;
  for (const SharedColumn& chunk : chunks) {
    starts.push_back(traits.size);
    traits.size += chunk->size();
  }
  return std::make_shared<Chunked>(traits, std::move(chunks), std::move(starts));
}

SharedColumn UnsupportedColumn(int64_t size, const std::string& type) {
  return MakeColumn(
      {size}, [type](int64_t, TypedCells& cells) { return cells.Refuse(UnsupportedType(type)); });
}

}  // namespace muster
