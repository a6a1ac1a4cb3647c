#include "worker/data/memory/arrow_columns.h"

#include <array>
#include <deque>
#include <string_view>

#include <absl/cleanup/cleanup.h>
#include <arrow/array.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/chunked_array.h>
#include <arrow/memory_pool.h>
#include <arrow/util/float16.h>

#include "common/status.h"

namespace muster {
namespace {

using SharedArray = std::shared_ptr<arrow::Array>;

// `read(array, i, cells)` is for the cells that are not null.
template <typename Array>
SharedColumn ColumnBy(const SharedArray& untyped, auto read, bool holds_times = false) {
  const auto array = std::static_pointer_cast<Array>(untyped);
  const bool has_nulls = array->null_count() > 0;
  return MakeColumn({array->length(), holds_times}, [=](int64_t i, TypedCells& cells) {
    return has_nulls && array->IsNull(i) ? cells.Null() : read(*array, i, cells);
  });
}

constexpr auto kNumber = [](const auto& array, int64_t i, TypedCells& cells) {
  return cells.Number(array.Value(i));
};
constexpr auto kHalf = [](const auto& array, int64_t i, TypedCells& cells) {
  return cells.Number(arrow::util::Float16::FromBits(array.Value(i)).ToDouble());
};
constexpr auto kDecimal = [](const auto& array, int64_t i, TypedCells& cells) {
  return cells.Text(array.FormatValue(i));
};
constexpr auto kText = [](const auto& array, int64_t i, TypedCells& cells) {
  return cells.Text(array.GetView(i));
};
constexpr auto kDays = [](const auto& array, int64_t i, TypedCells& cells) {
  return cells.Days(array.Value(i));
};

template <typename Array>
SharedColumn NumbersOf(const SharedArray& array) {
  if (array->null_count() > 0) return ColumnBy<Array>(array, kNumber);
  return std::make_shared<NumberColumn<typename Array::value_type>>(
      static_cast<const Array&>(*array).raw_values(), array->length(), /*stride=*/1, array);
}

template <typename Array>
int64_t TicksPerSecond(const SharedArray& array) {
  constexpr std::array<int64_t, 4> kByUnit = {1, 1000, 1'000'000, kNanosecondsPerSecond};
  return kByUnit[static_cast<const Array::TypeClass&>(*array->type()).unit()];
}

template <typename Array>
SharedColumn TimeColumn(const SharedArray& array, int64_t per_second) {
  const auto read = [=](const Array& ticks, int64_t i, TypedCells& cells) {
    return cells.Ticks(ticks.Value(i), per_second);
  };
  return ColumnBy<Array>(array, read, /*holds_times=*/true);
}

template <typename Array>
SharedColumn TimeColumn(const SharedArray& array) {
  return TimeColumn<Array>(array, TicksPerSecond<Array>(array));
}

SharedColumn DurationColumn(const SharedArray& array) {
  const double per_second = TicksPerSecond<arrow::DurationArray>(array);
  return ColumnBy<arrow::DurationArray>(array,
                                        [=](const auto& ticks, int64_t i, TypedCells& cells) {
                                          return cells.Number(ticks.Value(i) / per_second);
                                        });
}

SharedColumn ColumnOf(const SharedArray& array) {
  using enum arrow::Type::type;
  switch (array->type_id()) {
    case NA:
      return MakeColumn({array->length()}, [](int64_t, TypedCells& cells) { return cells.Null(); });
    case BOOL:
      return ColumnBy<arrow::BooleanArray>(array, kNumber);
    case INT8:
      return NumbersOf<arrow::Int8Array>(array);
    case UINT8:
      return NumbersOf<arrow::UInt8Array>(array);
    case INT16:
      return NumbersOf<arrow::Int16Array>(array);
    case UINT16:
      return NumbersOf<arrow::UInt16Array>(array);
    case INT32:
      return NumbersOf<arrow::Int32Array>(array);
    case UINT32:
      return NumbersOf<arrow::UInt32Array>(array);
    case INT64:
      return NumbersOf<arrow::Int64Array>(array);
    case UINT64:
      return NumbersOf<arrow::UInt64Array>(array);
    case HALF_FLOAT:
      return ColumnBy<arrow::HalfFloatArray>(array, kHalf);
    case FLOAT:
      return NumbersOf<arrow::FloatArray>(array);
    case DOUBLE:
      return NumbersOf<arrow::DoubleArray>(array);
    case DECIMAL32:
      return ColumnBy<arrow::Decimal32Array>(array, kDecimal);
    case DECIMAL64:
      return ColumnBy<arrow::Decimal64Array>(array, kDecimal);
    case DECIMAL128:
      return ColumnBy<arrow::Decimal128Array>(array, kDecimal);
    case DECIMAL256:
      return ColumnBy<arrow::Decimal256Array>(array, kDecimal);
    case STRING:
    case BINARY:
      return ColumnBy<arrow::BinaryArray>(array, kText);
    case LARGE_STRING:
    case LARGE_BINARY:
      return ColumnBy<arrow::LargeBinaryArray>(array, kText);
    case STRING_VIEW:
    case BINARY_VIEW:
      return ColumnBy<arrow::BinaryViewArray>(array, kText);
    case DATE32:
      return ColumnBy<arrow::Date32Array>(array, kDays, /*holds_times=*/true);
    case DATE64:
      return TimeColumn<arrow::Date64Array>(array, /*per_second=*/1000);
    case TIME32:
      return TimeColumn<arrow::Time32Array>(array);
    case TIME64:
      return TimeColumn<arrow::Time64Array>(array);
    case TIMESTAMP:
      return TimeColumn<arrow::TimestampArray>(array);
    case DURATION:
      return DurationColumn(array);
    case DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
      return CodedColumn(ColumnOf(coded.indices()), ColumnOf(coded.dictionary()),
                         /*is_categorical=*/true);
    }
    default:
      return UnsupportedColumn(array->length(), array->type()->name());
  }
}

absl::Status Unreadable(std::string_view cause) {
  return InvalidArgument("the Arrow data cannot be read: %s", cause);
}

template <typename T>
absl::StatusOr<T> Checked(arrow::Result<T> result) {
  if (result.ok()) return *std::move(result);
  return Unreadable(result.status().message());
}

absl::StatusOr<ArrowColumns> ColumnsOf(const std::shared_ptr<arrow::ChunkedArray>& whole) {
  ArrowColumns result;
  std::vector<std::shared_ptr<arrow::ChunkedArray>> fields = {whole};
  if (whole->type()->id() == arrow::Type::STRUCT) {
    MUSTER_ASSIGN_OR_RETURN(fields, Checked(whole->Flatten(arrow::system_memory_pool())));
    for (const auto& field : whole->type()->fields()) result.names.push_back(field->name());
  }
  for (const auto& field : fields) {
    std::vector<SharedColumn> chunks;
    for (const SharedArray& chunk : field->chunks()) chunks.push_back(ColumnOf(chunk));
    if (chunks.empty()) {  // A rank without rows must still agree with the others on the type.
      MUSTER_ASSIGN_OR_RETURN(
          const SharedArray none,
          Checked(arrow::MakeEmptyArray(field->type(), arrow::system_memory_pool())));
      chunks.push_back(ColumnOf(none));
    }
    result.columns.push_back(ChunkedColumn(std::move(chunks)));
  }
  return result;
}

// A view of a schema, in which Polars' own types are those of Arrow that have the same layout.
class StandardSchema {
 public:
  explicit StandardSchema(const ArrowSchema& schema) { View(schema); }

  absl::StatusOr<std::shared_ptr<arrow::DataType>> Import() && {
    return Checked(arrow::ImportType(&nodes_.front()));
  }

 private:
  ArrowSchema* View(const ArrowSchema& given) {
    ArrowSchema& node = nodes_.emplace_back(given);
    node.release = [](ArrowSchema* view) { view->release = nullptr; };
    if (given.format == std::string_view("_pli128")) node.format = "d:38,0";
    if (given.format == std::string_view("_plu128")) node.format = "w:16";
    if (given.dictionary) node.dictionary = View(*given.dictionary);
    std::vector<ArrowSchema*>& children = children_.emplace_back();
    for (int64_t i = 0; i < given.n_children; ++i) children.push_back(View(*given.children[i]));
    node.children = children.data();
    return &node;
  }

  std::deque<ArrowSchema> nodes_;
  std::deque<std::vector<ArrowSchema*>> children_;
};

absl::StatusOr<std::shared_ptr<arrow::DataType>> TakeType(ArrowSchema* schema) {
  if (ArrowSchemaIsReleased(schema)) return Unreadable("it has been read already");
  const absl::Cleanup release = [&] { ArrowSchemaRelease(schema); };
  return StandardSchema(*schema).Import();
}

}  // namespace

absl::StatusOr<ArrowColumns> ImportArrow(ArrowArrayStream* stream) {
  if (ArrowArrayStreamIsReleased(stream)) return Unreadable("it has been read already");
  const absl::Cleanup release = [&] { ArrowArrayStreamRelease(stream); };
  const auto failure = [&] {
    const char* const cause = stream->get_last_error(stream);
    return Unreadable(cause ? cause : "its source failed");
  };
  ArrowSchema schema;
  if (stream->get_schema(stream, &schema) != 0) return failure();
  MUSTER_ASSIGN_OR_RETURN(const auto type, TakeType(&schema));
  for (arrow::ArrayVector chunks;;) {
    ArrowArray chunk;
    if (stream->get_next(stream, &chunk) != 0) return failure();
    if (ArrowArrayIsReleased(&chunk))
      return ColumnsOf(std::make_shared<arrow::ChunkedArray>(std::move(chunks), type));
    MUSTER_ASSIGN_OR_RETURN(chunks.emplace_back(), Checked(arrow::ImportArray(&chunk, type)));
  }
}

absl::StatusOr<ArrowColumns> ImportArrow(ArrowSchema* schema, ArrowArray* array) {
  const absl::Cleanup release = [&] { ArrowArrayRelease(array); };
  MUSTER_ASSIGN_OR_RETURN(const auto type, TakeType(schema));
  MUSTER_ASSIGN_OR_RETURN(const SharedArray whole, Checked(arrow::ImportArray(array, type)));
  return ColumnsOf(std::make_shared<arrow::ChunkedArray>(whole));
}

}  // namespace muster
