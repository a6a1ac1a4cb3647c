#include "worker/data/arrow/module/parquet_column.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include "worker/data/cells/cells.h"
#include "worker/data/cells/times.h"

namespace muster::arrow_module {
namespace {

constexpr int64_t kBatchRows = 8192;

int64_t TicksPerSecond(parquet::LogicalType::TimeUnit::unit unit) {
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return 1000;
  return unit == parquet::LogicalType::TimeUnit::MICROS ? 1'000'000 : kNanosecondsPerSecond;
}

std::string InHexadecimal(std::span<const uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "0x";
  for (const uint8_t byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

// Passes each cell to a sink as what its logical type means.
class Converter {
 public:
  Converter(const parquet::ColumnDescriptor& descriptor, CellSink& cells)
      : cells_(cells), keeps_numbers_(cells.keeps_numbers()), length_(descriptor.type_length()) {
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
  // Whether a value of a numeric type means just what it says.
  bool is_plain() const { return meaning_ == kPlain && !is_unsigned_; }

  std::optional<double> Null() { return Number(kMissing); }

  std::optional<double> operator()(bool flag) { return Number(flag); }
  std::optional<double> operator()(double number) { return Number(number); }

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
        return is_unsigned_ ? Whole(static_cast<std::make_unsigned_t<Integer>>(integer))
                            : Whole(integer);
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
    return cells_.Text(InHexadecimal(std::span(bytes.ptr, length_)));
  }

 private:
  enum Meaning { kPlain, kDecimal, kDays, kTicks, kHalf, kUnsupported };

  std::optional<double> Number(double number) {
    return keeps_numbers_ ? PlainValue(number) : cells_.Number(number);
  }

  std::optional<double> Whole(std::integral auto integer) {
    return keeps_numbers_ || IsExact(integer) ? Number(static_cast<double>(integer))
                                              : cells_.Text(std::to_string(integer));
  }

  std::optional<double> Decimal(int64_t unscaled) {
    // A quotient of two exact doubles is rounded once, as parsing rounds.
    constexpr int kExactPowers = 22;
    if (IsExact(unscaled) && scale_ <= kExactPowers) {
      double divisor = 1;
      for (int i = 0; i < scale_; ++i) divisor *= 10;
      return Number(unscaled / divisor);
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

  CellSink& cells_;
  bool keeps_numbers_;
  Meaning meaning_ = kPlain;
  bool is_unsigned_ = false;
  int length_;
  int scale_ = 0;
  int64_t ticks_ = 1;  // Per second.
};

// `stored` starts at `first_row`, and has every row.
template <typename Number>
void CopyPlain(const Number* __restrict stored, int64_t first_row, const RowSet& rows,
               double* __restrict values) {
  if (rows.is_range()) {  // Which the compiler vectorises.
    stored += rows.begin() - first_row;
    for (int64_t i = 0; i < rows.size(); ++i) values[i] = PlainValue(stored[i]);
  } else {
    for (int64_t i = 0; i < rows.size(); ++i) values[i] = PlainValue(stored[rows[i] - first_row]);
  }
}

template <typename Type>
std::optional<int64_t> DecodeAs(parquet::ColumnReader& untyped, int64_t first_row,
                                const RowSet& rows, Converter& convert, CellSink& cells) {
  using Stored = typename Type::c_type;
  auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(untyped);
  const int64_t capacity = std::min(kBatchRows, rows[rows.size() - 1] + 1 - rows[0]);
  const auto present = std::make_unique_for_overwrite<Stored[]>(capacity);
  std::vector<int16_t> is_present(capacity, 1);  // Left alone for a column without nulls.
  std::vector<double> values(capacity);
  int64_t row = first_row + reader.Skip(rows[0] - first_row);
  for (int64_t done = 0; done < rows.size();) {
    int64_t num_present = 0;
    const int64_t count =
        reader.ReadBatch(capacity, is_present.data(), nullptr, present.get(), &num_present);
    if (count == 0) throw parquet::ParquetException("a column ends early");
    const RowSet wanted = rows.Within(row, row + count);
    int64_t kept = 0;
    if constexpr (std::is_arithmetic_v<Stored>) {
      if (convert.is_plain() && num_present == count && wanted.size() > 0) {
        CopyPlain(present.get(), row, wanted, values.data());
        if (cells.Keeps(std::span(values).first(wanted.size()))) kept = wanted.size();
      }
    }
    for (int64_t i = 0, next = 0; kept < wanted.size(); next += is_present[i++] != 0) {
      if (row + i != wanted[kept]) continue;
      const std::optional<double> value = is_present[i] ? convert(present[next]) : convert.Null();
      if (!value) return row + i;
      values[kept++] = *value;
    }
    cells.EndBatch(std::span(values).first(kept), convert.holds_times());
    done += kept;
    row += count;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> DecodeColumn(parquet::ColumnReader& reader, int64_t first_row,
                                    const RowSet& rows, CellSink& cells) {
  if (Converter convert(*reader.descr(), cells); convert.is_supported()) {
    switch (reader.type()) {
      case parquet::Type::BOOLEAN:
        return DecodeAs<parquet::BooleanType>(reader, first_row, rows, convert, cells);
      case parquet::Type::INT32:
        return DecodeAs<parquet::Int32Type>(reader, first_row, rows, convert, cells);
      case parquet::Type::INT64:
        return DecodeAs<parquet::Int64Type>(reader, first_row, rows, convert, cells);
      case parquet::Type::INT96:
        return DecodeAs<parquet::Int96Type>(reader, first_row, rows, convert, cells);
      case parquet::Type::FLOAT:
        return DecodeAs<parquet::FloatType>(reader, first_row, rows, convert, cells);
      case parquet::Type::DOUBLE:
        return DecodeAs<parquet::DoubleType>(reader, first_row, rows, convert, cells);
      case parquet::Type::BYTE_ARRAY:
        return DecodeAs<parquet::ByteArrayType>(reader, first_row, rows, convert, cells);
      case parquet::Type::FIXED_LEN_BYTE_ARRAY:
        return DecodeAs<parquet::FLBAType>(reader, first_row, rows, convert, cells);
      default:
        break;
    }
  }
  const std::string name = reader.descr()->logical_type()->ToString();
  cells.RefuseType(name.substr(0, name.find('(')));
  return first_row;
}

}  // namespace muster::arrow_module
