#include "worker/data/parquet_column.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <parquet/column_reader.h>

#include "common/status.h"
#include "worker/data/times.h"

namespace muster {
namespace {

constexpr int64_t kBatchRows = 8192;
constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr int64_t kSecondsPerDay = 86400;

int64_t TicksPerSecond(parquet::LogicalType::TimeUnit::unit unit) {
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return 1000;
  return unit == parquet::LogicalType::TimeUnit::MICROS ? 1'000'000 : kNanosecondsPerSecond;
}

// Gives each cell the value that the same cell has in a text file.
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
  // Why the last cell was refused.
  const std::string& objection() const { return objection_; }

  std::optional<double> Null() { return Number(kMissing); }

  std::optional<double> operator()(bool flag) { return Number(flag); }
  std::optional<double> operator()(double number) {
    return Number(std::isnan(number) ? kMissing : number);
  }

  template <std::signed_integral Integer>
  std::optional<double> operator()(Integer integer) {
    switch (meaning_) {
      case kDecimal:
        return Decimal(integer);
      case kDays:
        return Time(static_cast<double>(integer) * kSecondsPerDay);
      case kTicks: {
        const int64_t rest = (integer % ticks_ + ticks_) % ticks_;
        const int64_t seconds = integer / ticks_ - (integer < 0 && rest > 0);
        return Time(JoinSeconds(seconds, rest * (kNanosecondsPerSecond / ticks_)));
      }
      default:
        return is_unsigned_ ? Whole(static_cast<std::make_unsigned_t<Integer>>(integer))
                            : Whole(integer);
    }
  }

  std::optional<double> operator()(const parquet::Int96& stamp) {
    const uint64_t nanoseconds = uint64_t{stamp.value[1]} << 32 | stamp.value[0];
    const int64_t days = stamp.value[2] - parquet::kJulianToUnixEpochDays;
    return Time(JoinSeconds(
        days * kSecondsPerDay + static_cast<int64_t>(nanoseconds / kNanosecondsPerSecond),
        nanoseconds % kNanosecondsPerSecond));
  }

  std::optional<double> operator()(parquet::ByteArray bytes) {
    if (meaning_ == kDecimal) return Decimal(bytes.ptr, bytes.len);
    const absl::string_view text =
        absl::StripAsciiWhitespace({reinterpret_cast<const char*>(bytes.ptr), bytes.len});
    return Text({text.data(), text.size()});
  }

  std::optional<double> operator()(parquet::FixedLenByteArray bytes) {
    if (meaning_ == kDecimal) return Decimal(bytes.ptr, length_);
    if (meaning_ == kHalf)
      return (*this)(arrow::util::Float16::FromLittleEndian(bytes.ptr).ToDouble());
    return Text("0x" + absl::BytesToHexString({reinterpret_cast<const char*>(bytes.ptr),
                                               static_cast<size_t>(length_)}));
  }

 private:
  enum Meaning { kPlain, kDecimal, kDays, kTicks, kHalf, kUnsupported };

  std::optional<double> Number(double number) {
    if (cells_.keeps_numbers()) return number;
    const std::optional<double> value = cells_.FromNumber(number);
    if (!value) objection_ = cells_.Objection(FormatNumber(number));
    return value;
  }

  std::optional<double> Text(std::string_view text) {
    const std::optional<double> value = cells_.FromText(text);
    if (!value) objection_ = cells_.Objection(text);
    return value;
  }

  std::optional<double> Time(double seconds) {
    const std::optional<double> value = cells_.FromTime(seconds);
    if (!value) objection_ = "a date or time is not a number";
    return value;
  }

  template <typename Integer>
  std::optional<double> Whole(Integer integer) {
    const auto number = static_cast<double>(integer);
    if (cells_.keeps_numbers() || std::abs(number) < kExactBound) return Number(number);
    return Text(std::to_string(integer));
  }

  std::optional<double> Decimal(int64_t unscaled) {
    // A quotient of two exact doubles is rounded once, as parsing rounds.
    constexpr int kExactPowers = 22;
    if (std::abs(static_cast<double>(unscaled)) < kExactBound && scale_ <= kExactPowers) {
      double divisor = 1;
      for (int i = 0; i < scale_; ++i) divisor *= 10;
      return Number(unscaled / divisor);
    }
    return Text(arrow::Decimal256(unscaled).ToString(scale_));
  }

  std::optional<double> Decimal(const uint8_t* big_endian, int length) {
    const arrow::Result<arrow::Decimal256> unscaled =
        arrow::Decimal256::FromBigEndian(big_endian, length);
    if (!unscaled.ok()) throw parquet::ParquetException(unscaled.status().message());
    const auto low = static_cast<int64_t>(unscaled->low_bits());
    return *unscaled == arrow::Decimal256(low) ? Decimal(low) : Text(unscaled->ToString(scale_));
  }

  CellReader cells_;
  Meaning meaning_ = kPlain;
  bool is_unsigned_ = false;
  int length_;
  int scale_ = 0;
  int64_t ticks_ = 1;  // Per second.
  std::string objection_;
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
  return {InvalidArgument("the type %s is not supported; --ignore leaves a column out of training",
                          name.substr(0, name.find('('))),
          block.first_row};
}

}  // namespace muster
