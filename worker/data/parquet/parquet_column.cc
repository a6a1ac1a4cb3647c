#include "worker/data/parquet/parquet_column.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <absl/strings/escaping.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <parquet/column_reader.h>

#include "common/status.h"
#include "worker/data/cells/times.h"
#include "worker/data/cells/typed_cells.h"

namespace muster {
namespace {

constexpr int64_t kBatchRows = 8192;

int64_t TicksPerSecond(parquet::LogicalType::TimeUnit::unit unit) {
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return 1000;
  return unit == parquet::LogicalType::TimeUnit::MICROS ? 1'000'000 : kNanosecondsPerSecond;
}

// Passes each cell to TypedCells as what its logical type means.
class Converter {
 public:
  Converter(const parquet::ColumnDescriptor& descriptor, const Column& column)
      : cells_(column), length_(descriptor.type_length()) {
    const parquet::LogicalType& type = *descriptor.logical_type();
    if (type.is_int()) {
      is_unsigned_ = !static_cast<const parquet::IntLogicalType&>(type).is_signed();
    } else if (type.is_decimal()) {
      meaning_ = kDecimal;
      scale_ = static_cast<const parquet::DecimalLogicalType&>(type).scale();
    } else if (type.is_date()) {
      meaning_ = kDays;
    } else if (type.is_time()) {
      meaning_ = kTicks;
      ticks_ = TicksPerSecond(static_cast<const parquet::TimeLogicalType&>(type).time_unit());
    } else if (type.is_timestamp()) {
      meaning_ = kTicks;
      ticks_ = TicksPerSecond(static_cast<const parquet::TimestampLogicalType&>(type).time_unit());
    } else if (descriptor.physical_type() == parquet::Type::INT96) {
      meaning_ = kTicks;
    } else if (type.is_float16()) {
      meaning_ = kHalf;
    } else if (!type.is_none() && !type.is_null() && !type.is_string() && !type.is_enum() &&
               !type.is_UUID() && !type.is_JSON()) {
      meaning_ = kUnsupported;
    }
  }

  bool is_supported() const { return meaning_ != kUnsupported; }
  bool holds_times() const { return meaning_ == kDays || meaning_ == kTicks; }
  const Vocabulary& words() const { return cells_.words(); }
  const std::string& objection() const { return cells_.objection(); }

  std::optional<double> Null() { return cells_.Null(); }

  std::optional<double> operator()(bool flag) { return cells_.Number(flag); }
  std::optional<double> operator()(double number) { return cells_.Number(number); }

  template <std::signed_integral Integer>
  std::optional<double> operator()(Integer integer) {
    switch (meaning_) {
      case kDecimal:
        return Decimal(integer);
      case kDays:
        return cells_.Days(integer);
      case kTicks:
        return cells_.Ticks(integer, ticks_);
      default:
        return is_unsigned_ ? cells_.Number(static_cast<std::make_unsigned_t<Integer>>(integer))
                            : cells_.Number(integer);
    }
  }

  std::optional<double> operator()(const parquet::Int96& stamp) {
    const uint64_t nanoseconds = uint64_t{stamp.value[1]} << 32 | stamp.value[0];
    const int64_t days = stamp.value[2] - parquet::kJulianToUnixEpochDays;
    return cells_.Time(JoinSeconds(
        days * kSecondsPerDay + static_cast<int64_t>(nanoseconds / kNanosecondsPerSecond),
        nanoseconds % kNanosecondsPerSecond));
  }

  std::optional<double> operator()(parquet::ByteArray bytes) {
    if (meaning_ == kDecimal) return Decimal(bytes.ptr, bytes.len);
    return cells_.Text({reinterpret_cast<const char*>(bytes.ptr), bytes.len});
  }

  std::optional<double> operator()(parquet::FixedLenByteArray bytes) {
    if (meaning_ == kDecimal) return Decimal(bytes.ptr, length_);
    if (meaning_ == kHalf)
      return (*this)(arrow::util::Float16::FromLittleEndian(bytes.ptr).ToDouble());
    return cells_.Text("0x" + absl::BytesToHexString({reinterpret_cast<const char*>(bytes.ptr),
                                                      static_cast<size_t>(length_)}));
  }

 private:
  enum Meaning { kPlain, kDecimal, kDays, kTicks, kHalf, kUnsupported };

  std::optional<double> Decimal(int64_t unscaled) {
    // A quotient of two exact doubles is rounded once, as parsing rounds.
    constexpr int kExactPowers = 22;
    if (std::abs(static_cast<double>(unscaled)) < kExactBound && scale_ <= kExactPowers) {
      double divisor = 1;
      for (int i = 0; i < scale_; ++i) divisor *= 10;
      return cells_.Number(unscaled / divisor);
    }
    return cells_.Text(arrow::Decimal256(unscaled).ToString(scale_));
  }

  std::optional<double> Decimal(const uint8_t* big_endian, int length) {
    const arrow::Result<arrow::Decimal256> unscaled =
        arrow::Decimal256::FromBigEndian(big_endian, length);
    if (!unscaled.ok()) throw parquet::ParquetException(unscaled.status().message());
    const auto low = static_cast<int64_t>(unscaled->low_bits());
    return *unscaled == arrow::Decimal256(low) ? Decimal(low)
                                               : cells_.Text(unscaled->ToString(scale_));
  }

  TypedCells cells_;
  Meaning meaning_ = kPlain;
  bool is_unsigned_ = false;
  int length_;
  int scale_ = 0;
  int64_t ticks_ = 1;  // Per second.
};

template <typename Type>
Fault DecodeAs(parquet::ColumnReader& untyped, const Column& column, const Block& block,
               const RowSet& rows, const PieceSink& sink) {
  auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(untyped);
  const int64_t capacity = std::min(kBatchRows, block.num_rows);
  const auto present = std::make_unique_for_overwrite<typename Type::c_type[]>(capacity);
  std::vector<int16_t> is_present(capacity, 1);  // Left alone for a column without nulls.
  std::vector<double> values(capacity);
  int64_t row = block.first_row + reader.Skip(rows[0] - block.first_row);
  for (int64_t done = 0; done < rows.size();) {
    int64_t num_present = 0;
    const int64_t count =
        reader.ReadBatch(capacity, is_present.data(), nullptr, present.get(), &num_present);
    if (count == 0) throw parquet::ParquetException("a column ends early");
    const RowSet wanted = rows.Within(row, row + count);
    Converter convert(*reader.descr(), column);
    for (int64_t i = 0, next = 0, kept = 0; kept < wanted.size(); next += is_present[i++] != 0) {
      if (row + i != wanted[kept]) continue;
      const std::optional<double> value = is_present[i] ? convert(present[next]) : convert.Null();
      if (!value) return {absl::InvalidArgumentError(convert.objection()), row + i};
      values[kept++] = *value;
    }
    sink(
        {0, done, std::span(values).first(wanted.size()), &convert.words(), convert.holds_times()});
    done += wanted.size();
    row += count;
  }
  return {};
}

}  // namespace

Fault DecodeColumn(parquet::ColumnReader& reader, const Column& column, const Block& block,
                   const RowSet& rows, const PieceSink& sink) {
  if (Converter(*reader.descr(), column).is_supported()) {
    switch (reader.type()) {
      case parquet::Type::BOOLEAN:
        return DecodeAs<parquet::BooleanType>(reader, column, block, rows, sink);
      case parquet::Type::INT32:
        return DecodeAs<parquet::Int32Type>(reader, column, block, rows, sink);
      case parquet::Type::INT64:
        return DecodeAs<parquet::Int64Type>(reader, column, block, rows, sink);
      case parquet::Type::INT96:
        return DecodeAs<parquet::Int96Type>(reader, column, block, rows, sink);
      case parquet::Type::FLOAT:
        return DecodeAs<parquet::FloatType>(reader, column, block, rows, sink);
      case parquet::Type::DOUBLE:
        return DecodeAs<parquet::DoubleType>(reader, column, block, rows, sink);
      case parquet::Type::BYTE_ARRAY:
        return DecodeAs<parquet::ByteArrayType>(reader, column, block, rows, sink);
      case parquet::Type::FIXED_LEN_BYTE_ARRAY:
        return DecodeAs<parquet::FLBAType>(reader, column, block, rows, sink);
      default:
        break;
    }
  }
  const std::string name = reader.descr()->logical_type()->ToString();
  return {absl::InvalidArgumentError(UnsupportedType(name.substr(0, name.find('(')))),
          block.first_row};
}

}  // namespace muster
