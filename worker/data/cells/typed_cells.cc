#include "worker/data/cells/typed_cells.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

namespace muster {

std::optional<double> TypedCells::Checked(double number) {
  const std::optional<double> value = cells_.FromNumber(number);
  return value ? value : Refuse(cells_.Objection(FormatNumber(number)));
}

std::optional<double> TypedCells::Text(std::string_view text) {
  const absl::string_view bare = absl::StripAsciiWhitespace({text.data(), text.size()});
  text = {bare.data(), bare.size()};
  const std::optional<double> value = cells_.FromText(text);
  return value ? value : Refuse(cells_.Objection(text));
}

std::optional<double> TypedCells::Time(double seconds) {
  const std::optional<double> value = cells_.FromTime(seconds);
  return value ? value : Refuse("a date or time is not a number");
}

std::optional<double> TypedCells::Days(int64_t days) {
  return Time(static_cast<double>(days) * kSecondsPerDay);
}

std::optional<double> TypedCells::Ticks(int64_t ticks, int64_t per_second) {
  const int64_t rest = (ticks % per_second + per_second) % per_second;
  const int64_t seconds = ticks / per_second - (ticks < 0 && rest > 0);
  return Time(JoinSeconds(seconds, rest * (kNanosecondsPerSecond / per_second)));
}

std::optional<double> TypedCells::Refuse(std::string objection) {
  objection_ = std::move(objection);
  return std::nullopt;
}

std::string UnsupportedType(std::string_view type) {
  return absl::StrFormat("the type %s is not supported; --ignore leaves a column out of training",
                         type);
}

}  // namespace muster
