// Dates and times as people spell them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace muster {

inline constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
inline constexpr int64_t kSecondsPerDay = 86400;

// The ways to read a date of three numbers, by their names in FeatureEncoding::time_format.
inline constexpr std::array<std::string_view, 3> kDateOrders = {"dmy", "mdy", "ymd"};

// A cell that looks like a date, a time of day or both.
struct TimeCell {
  // Seconds under each of kDateOrders that makes sense of the cell, or NaN if the century is then
  // unclear. All the same if the spelling leaves no doubt, and all absent if it is not understood.
  std::array<std::optional<double>, kDateOrders.size()> readings;

  // With an empty `order`, the readings must agree.
  std::optional<double> Seconds(std::string_view order) const;
  // Why Seconds failed, as what follows the quoted cell in a message.
  std::string_view Objection(std::string_view order) const;
};

// Nothing if `text` does not look like a time. One without a zone is taken as UTC.
std::optional<TimeCell> ParseTime(std::string_view text);

// The one of kDateOrders that the distinct cells of a column call for. Empty if there is none.
std::string_view SettleDateOrder(std::span<const TimeCell> cells);

// Every format goes through this, so that the same instant is the same double.
inline double JoinSeconds(int64_t seconds, int64_t nanoseconds) {
  return static_cast<double>(seconds) + static_cast<double>(nanoseconds) / 1e9;
}

}  // namespace muster
