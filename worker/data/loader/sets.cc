#include "worker/data/loader/sets.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/formats/matching.h"
#include "worker/data/loader/survey.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/search/find_files.h"

namespace muster {
namespace {

// A column that the first file lacks would otherwise go unused without a word.
absl::Status CheckNoExtraColumns(const Table& table, const Table::Part& first) {
  for (const Table::Part& part : table.parts()) {
    const Header& header = part.reader->header();
    std::vector<std::string> unused = header.has_names ? header.names : std::vector<std::string>();
    for (const int position : part.positions) {
      if (position >= 0 && header.has_names) unused[position].clear();
    }
    for (const std::string& name : unused) {
      if (name.empty()) continue;
      return InvalidArgument("%s has a column %s, but %s has none", part.file.path, Quoted(name),
                             first.file.path);
    }
  }
  return absl::OkStatus();
}

// The columns that `source` gives by name.
std::vector<std::string> NamesIn(const DataSource& source) {
  std::vector<std::string> names = {source.label, source.weight, source.query};
  names.insert(names.end(), source.ignore.begin(), source.ignore.end());
  names.insert(names.end(), source.categorical.begin(), source.categorical.end());
  std::erase_if(names, [](const std::string& name) { return ParseCell(name).has_value(); });
  return names;
}

absl::Status Index(Table& table) {
  if (table.num_rows() == 0) MUSTER_RETURN_IF_ERROR(table.Index());
  return table.num_rows() > 0 ? absl::OkStatus() : table.NoRows();
}

class Opener {
 public:
  Opener(const DataSource& source, const LoadOptions& options, const Peers& peers,
         const MemoryBudget& memory)
      : source_(source),
        options_(options),
        memory_(memory),
        table_options_{peers,
                       {.known_names = NamesIn(source), .block_bytes = options.block_bytes},
                       options.interrupted} {}

  absl::StatusOr<Sets> Open() && {
    MUSTER_ASSIGN_OR_RETURN(Table train, source_.tables.empty()
                                             ? OpenFiles(source_.train)
                                             : Table::Open(*source_.tables[0], table_options_));
    MUSTER_ASSIGN_OR_RETURN(const Table::Part* first, train.FirstWithColumns());
    MUSTER_ASSIGN_OR_RETURN(const Header header,
                            train.is_sparse() ? FindSparseHeader(train) : first->reader->header());
    MUSTER_RETURN_IF_ERROR(Annotate(ChooseRoles(header), first->file.path));
    MUSTER_RETURN_IF_ERROR(Match(train));
    MUSTER_RETURN_IF_ERROR(CheckNoExtraColumns(train, *first));
    std::string note = first->file.path + " is " + first->reader->header().format;
    // A wrong path or header is reported before the long work starts.
    MUSTER_ASSIGN_OR_RETURN(std::vector<Table> valid, OpenValidationSets());
    MUSTER_RETURN_IF_ERROR(Index(train));
    for (Table& table : valid) MUSTER_RETURN_IF_ERROR(Index(table));
    return Sets{std::move(train), std::move(valid), std::move(roles_), std::move(note)};
  }

 private:
  absl::StatusOr<Table> OpenFiles(const std::vector<std::string>& paths) const {
    absl::StatusOr<std::vector<InputFile>> files = FindDataFiles(paths, *options_.roots);
    if (files.ok()) std::ranges::sort(*files, {}, &InputFile::path);
    return Table::Open(files, table_options_);
  }

  absl::StatusOr<Header> FindSparseHeader(Table& train) const {
    MUSTER_RETURN_IF_ERROR(Index(train));
    const int64_t width = options_.base ? std::ssize(UnlabelledColumns(options_.base->schema))
                                        : std::max<int64_t>(train.num_indices(), 1);
    MUSTER_RETURN_IF_ERROR(
        Annotate(memory_.Check(SurveyBytes(train, width, options_), train.peers()),
                 absl::StrFormat("with indices up to %d", width - 1)));
    return SparseHeader(width);
  }

  absl::Status ChooseRoles(const Header& header) {
    MUSTER_ASSIGN_OR_RETURN(roles_, AssignRoles(header, source_));
    if (!options_.base) return absl::OkStatus();
    return Annotate(FollowBase(options_.base->schema, header, roles_),
                    "to continue from the base model");
  }

  absl::Status Match(Table& table) const {
    if (const MemoryTable* memory = table.memory(); memory && memory->sparse && !memory->label) {
      return InvalidArgument("%s is sparse, and needs its labels beside it", memory->name);
    }
    std::vector<Column> needed = FeatureColumns(roles_.schema);
    std::ranges::copy(TargetColumns(table, roles_, options_.label_kind, /*has_query_files=*/false),
                      std::back_inserter(needed));
    return table.Match(roles_.schema, needed);
  }

  absl::StatusOr<std::vector<Table>> OpenValidationSets() {
    ExpectSchema(roles_.schema, table_options_.files);
    std::vector<Table> tables;
    for (const std::string& path : source_.valid) {
      MUSTER_ASSIGN_OR_RETURN(Table table, OpenFiles({path}));
      MUSTER_RETURN_IF_ERROR(Match(tables.emplace_back(std::move(table))));
    }
    for (size_t i = 1; i < source_.tables.size(); ++i) {
      MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(*source_.tables[i], table_options_));
      MUSTER_RETURN_IF_ERROR(Match(tables.emplace_back(std::move(table))));
    }
    return tables;
  }

  const DataSource& source_;
  const LoadOptions& options_;
  const MemoryBudget& memory_;
  TableOptions table_options_;
  ColumnRoles roles_;
};

}  // namespace

absl::StatusOr<Sets> OpenSets(const DataSource& source, const LoadOptions& options,
                              const Peers& peers, const MemoryBudget& memory) {
  return Opener(source, options, peers, memory).Open();
}

}  // namespace muster
