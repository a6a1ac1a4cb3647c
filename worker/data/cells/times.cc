#include "worker/data/cells/times.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <initializer_list>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "worker/data/cells/cells.h"

namespace muster {
namespace {

enum Order { kDayFirst, kMonthFirst, kYearFirst };

constexpr size_t kLongestTime = 64;

// Two digits from the first of these to below the second could be a year of either century.
constexpr int kFirstUnclearYear = 40;
constexpr int kFirstOldYear = 69;

struct Number {
  int value = 0;
  int digits = 0;
  char lead = 0;  // The character before it.

  bool is_recent_year() const { return value >= 1900 && value <= 2100; }
};

// What a cell is made of.
struct Parts {
  std::array<Number, 3> numbers;  // Of the date.
  int num_numbers = 0;
  int named_month = 0;
  bool has_quarter = false;
  bool has_clock = false;
  int64_t seconds = 0;  // From midnight in UTC.
  int64_t nanoseconds = 0;
  bool needs_date = false;  // It has a weekday or an offset from UTC.
  int unknown_words = 0;
};

// From 1, or 0 if `word` is no name nor the start of one.
int FindName(std::string_view word, std::initializer_list<std::string_view> names) {
  const auto name = std::ranges::find_if(names, [&](auto name) { return name.starts_with(word); });
  return word.size() < 3 || name == names.end() ? 0 : name - names.begin() + 1;
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// Takes lower-case text apart. Each step returns false if the text cannot be a time.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<Parts> Scan() && {
    while (next_ < text_.size()) {
      if (!TakePart()) return std::nullopt;
    }
    return parts_;
  }

 private:
  static bool IsLetter(char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

  char Peek() const { return next_ < text_.size() ? text_[next_] : '\0'; }

  bool Take(std::string_view expected) {
    if (!text_.substr(next_).starts_with(expected)) return false;
    next_ += expected.size();
    return true;
  }

  Number TakeDigits(int most) {
    Number number{.lead = next_ > 0 ? text_[next_ - 1] : '\0'};
    for (; number.digits < most && absl::ascii_isdigit(Peek()); ++number.digits) {
      number.value = number.value * 10 + (text_[next_++] - '0');
    }
    return number;
  }

  bool TakePart() {
    if (absl::ascii_isdigit(Peek())) return TakeNumber();
    if (IsLetter(Peek())) return TakeWord();
    return std::string_view(" ,./-_").find(text_[next_++]) != std::string_view::npos;
  }

  bool TakeNumber() {
    const Number number = TakeDigits(8);
    if (number.digits == 8 && parts_.num_numbers == 0 && Take("t")) {  // As in 20240131T134500.
      parts_.numbers = {
          {{number.value / 10000, 4}, {number.value / 100 % 100, 2}, {number.value % 100, 2}}};
      parts_.num_numbers = 3;
      return TakeClock(TakeDigits(2).value);
    }
    if (number.digits > 4) return false;
    if (Take(":")) return TakeClock(number.value);
    if (parts_.num_numbers == std::ssize(parts_.numbers)) return false;
    parts_.numbers[parts_.num_numbers++] = number;
    return true;
  }

  bool TakeClock(int hours) {
    const Number minutes = TakeDigits(2);
    Number seconds{.digits = 2};
    if (Take(":") || absl::ascii_isdigit(Peek())) seconds = TakeDigits(2);
    if (parts_.has_clock || minutes.digits != 2 || seconds.digits != 2 || minutes.value > 59 ||
        seconds.value > 60) {
      return false;
    }
    if (Take(".") || Take(",")) {
      const Number fraction = TakeDigits(9);
      parts_.nanoseconds = fraction.value;
      for (int digits = fraction.digits; digits < 9; ++digits) parts_.nanoseconds *= 10;
    }
    SkipSpace();
    if (const bool is_late = Take("pm") || Take("p.m."); is_late || Take("am") || Take("a.m.")) {
      if (hours > 12) return false;
      hours = hours % 12 + (is_late ? 12 : 0);
    }
    parts_.has_clock = true;
    parts_.seconds = hours * 3600 + minutes.value * 60 + seconds.value;
    return TakeZone();
  }

  void SkipSpace() {
    while (Take(" ") || Take("\u202f") || Take("\u00a0")) {
    }
  }

  bool TakeZone() {
    SkipSpace();
    if (Take("z") || Take("utc") || Take("gmt")) SkipSpace();
    const int sign = Take("+") ? 1 : Take("-") ? -1 : 0;
    if (sign == 0) return true;
    const Number hours = TakeDigits(2);
    Take(":");
    parts_.seconds -= sign * (hours.value * 3600 + TakeDigits(2).value * 60);
    parts_.needs_date = true;
    return hours.digits > 0 && hours.value <= 14;
  }

  bool TakeWord() {
    const size_t start = next_;
    while (IsLetter(Peek())) ++next_;
    const std::string_view word = text_.substr(start, next_ - start);
    if (const int month =
            FindName(word, {"january", "february", "march", "april", "may", "june", "july",
                            "august", "september", "october", "november", "december"})) {
      return std::exchange(parts_.named_month, month) == 0;
    }
    if (word == "q") {
      const int quarter = TakeDigits(1).value;
      parts_.has_quarter = true;
      return quarter >= 1 && quarter <= 4 &&
             std::exchange(parts_.named_month, 3 * quarter - 2) == 0;
    }
    if (FindName(word,
                 {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"})) {
      parts_.needs_date = true;
    } else if (!IsOneOf(word, {"t", "z", "utc", "at", "of", "st", "nd", "rd", "th", "\u5e74",
                               "\u6708", "\u65e5"})) {
      ++parts_.unknown_words;
    }
    return true;
  }

  std::string_view text_;
  size_t next_ = 0;
  Parts parts_;
};

std::optional<double> Instant(const Parts& parts, Number year, int month, int day) {
  if ((year.digits != 2 && year.digits != 4) || month > 12 || day > 31) return std::nullopt;
  const int century = year.digits == 4 ? 0 : year.value < kFirstOldYear ? 2000 : 1900;
  const std::chrono::year_month_day date = std::chrono::year(century + year.value) / month / day;
  if (!date.ok() || parts.seconds > 2 * kSecondsPerDay) return std::nullopt;
  if (century == 2000 && year.value >= kFirstUnclearYear) return kMissing;
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return JoinSeconds(days * kSecondsPerDay + parts.seconds, parts.nanoseconds);
}

std::optional<TimeCell> Certain(std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  return TimeCell{{seconds, seconds, seconds}};
}

std::optional<TimeCell> ReadNamedMonth(const Parts& parts) {
  const auto& [first, second, third] = parts.numbers;
  if (parts.num_numbers == 1 && first.digits == 4) {
    return Certain(Instant(parts, first, parts.named_month, 1));
  }
  if (parts.has_quarter || parts.num_numbers == 0 || parts.num_numbers == 3) return std::nullopt;
  if (parts.num_numbers == 1) return TimeCell();  // Dec-11 could give a day or a year.
  return Certain(first.digits == 4 ? Instant(parts, first, parts.named_month, second.value)
                                   : Instant(parts, second, parts.named_month, first.value));
}

std::optional<TimeCell> ReadTwoNumbers(const Parts& parts) {
  const auto& [first, second, third] = parts.numbers;
  const auto [year, other] =
      first.digits == 4 ? std::pair(first, second) : std::pair(second, first);
  if (!year.is_recent_year() || other.digits > 2) return std::nullopt;
  if (parts.unknown_words > 0) {  // Perhaps a month in another language, or a week.
    return first.lead == '\0' ? std::optional(TimeCell()) : std::nullopt;
  }
  if (second.lead != '-' && second.lead != '/') return std::nullopt;
  return Certain(Instant(parts, year, other.value, 1));
}

std::optional<TimeCell> ReadThreeNumbers(const Parts& parts) {
  const auto& [first, second, third] = parts.numbers;
  if (second.digits > 2) return std::nullopt;
  if (first.digits == 4) {
    if (third.digits > 2) return std::nullopt;
    return Certain(Instant(parts, first, second.value, third.value));
  }
  // Not lists, nor versions such as 1.2.10.
  const bool is_short_date = third.digits == 2 && (second.lead == '/' || second.lead == '-' ||
                                                   (second.lead == '.' && second.digits == 2));
  if (second.lead != third.lead || (third.digits != 4 && !is_short_date)) return std::nullopt;
  TimeCell cell;
  cell.readings[kDayFirst] = Instant(parts, third, second.value, first.value);
  cell.readings[kMonthFirst] = Instant(parts, third, first.value, second.value);
  cell.readings[kYearFirst] = Instant(parts, first, second.value, third.value);
  if (cell.readings == TimeCell().readings) return std::nullopt;
  return cell;
}

std::optional<TimeCell> Read(const Parts& parts) {
  if (parts.named_month == 0 && parts.num_numbers == 2) return ReadTwoNumbers(parts);
  std::optional<TimeCell> cell;
  if (parts.named_month > 0) {
    cell = ReadNamedMonth(parts);
  } else if (parts.num_numbers == 3) {
    cell = ReadThreeNumbers(parts);
  } else if (parts.num_numbers == 0 && parts.has_clock && !parts.needs_date) {
    cell = Certain(JoinSeconds(parts.seconds, parts.nanoseconds));
  }
  if (!cell || parts.unknown_words == 0) return cell;
  // Perhaps a zone such as CST, which has several meanings.
  return parts.has_clock && parts.unknown_words == 1 ? std::optional(TimeCell()) : std::nullopt;
}

size_t IndexOf(std::string_view order) {
  return std::ranges::find(kDateOrders, order) - kDateOrders.begin();
}

}  // namespace

std::optional<double> TimeCell::Seconds(std::string_view order) const {
  std::optional<double> seconds;
  for (size_t i = 0; i < readings.size(); ++i) {
    if (!readings[i] || (!order.empty() && order != kDateOrders[i])) continue;
    if (std::isnan(*readings[i]) || (seconds && seconds != readings[i])) return std::nullopt;
    seconds = readings[i];
  }
  return seconds;
}

std::string_view TimeCell::Objection(std::string_view order) const {
  if (readings == TimeCell().readings) return "looks like a date or time, but is not understood";
  if (const size_t i = IndexOf(order); i < readings.size() && !readings[i]) {
    return "has its day, month and year in another order than the training data";
  }
  const auto is_unclear = [](auto reading) { return reading && std::isnan(*reading); };
  if (std::ranges::any_of(readings, is_unclear)) return "is ambiguous: its century is unclear";
  return "is ambiguous: the training data does not settle the order of day, month and year";
}

std::optional<TimeCell> ParseTime(std::string_view text) {
  if (text.size() > kLongestTime) return std::nullopt;
  std::array<char, kLongestTime> lower_case;
  std::ranges::transform(text, lower_case.begin(), absl::ascii_tolower);
  const std::optional<Parts> parts = Scanner({lower_case.data(), text.size()}).Scan();
  return parts ? Read(*parts) : std::nullopt;
}

std::string_view SettleDateOrder(std::span<const TimeCell> cells) {
  std::vector<Order> orders = {kDayFirst, kMonthFirst, kYearFirst};
  for (const TimeCell& cell : cells) {
    if (cell.readings == TimeCell().readings) continue;
    std::erase_if(orders, [&](Order order) { return !cell.readings[order]; });
  }
  if (orders == std::vector{kDayFirst, kYearFirst}) {
    // 25/03/24 is a date from either end, but days taken for years scatter a column over decades.
    const auto span = [&](Order order) {
      double least = kInfinity;
      double most = -kInfinity;
      for (const TimeCell& cell : cells) {
        least = std::fmin(least, cell.readings[order].value_or(kMissing));
        most = std::fmax(most, cell.readings[order].value_or(kMissing));
      }
      return most - least;
    };
    const auto day_first = span(kDayFirst);
    const auto year_first = span(kYearFirst);
    if (2 * day_first < year_first) return kDateOrders[kDayFirst];
    if (2 * year_first < day_first) return kDateOrders[kYearFirst];
  }
  return orders.size() == 1 ? kDateOrders[orders[0]] : "";
}

}  // namespace muster
