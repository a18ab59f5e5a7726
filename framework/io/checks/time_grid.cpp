#include "io/checks/time_grid.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <numeric>

#include "io/text/dates.hpp"

namespace latdim::io {
namespace {

/// Exchanges and offices close on up to this fraction of their weekdays.
constexpr double kMaxHolidayFraction = 0.08;

std::chrono::sys_days convert_to_day(double seconds) {
  return std::chrono::sys_days(
      std::chrono::days(static_cast<long>(std::floor(seconds / kSecondsPerDay))));
}

void convert_to_months(std::vector<double>& times) {
  for (double& time : times) {
    const std::chrono::year_month_day date(convert_to_day(time));
    time = 12.0 * int{date.year()} + unsigned{date.month()};
  }
}

/// Counts days on only those weekdays that occur. Returns false, and changes nothing, if all do.
bool convert_to_working_days(std::vector<double>& times) {
  const auto get_weekday = [](double time) {
    return std::chrono::weekday(convert_to_day(time)).c_encoding();
  };
  std::array<int, 7> ranks{};
  for (const double time : times) ranks.at(get_weekday(time)) = 1;
  std::partial_sum(ranks.begin(), ranks.end(), ranks.begin());
  if (ranks.back() == 7 || ranks.back() < 4) return false;
  for (double& time : times) {
    // 1 January 1970 was four days after a Sunday.
    const double week = std::floor((std::floor(time / kSecondsPerDay) + 4) / 7);
    time = week * ranks.back() + ranks.at(get_weekday(time));
  }
  return true;
}

/// The mean of the steps that are near the shortest common one.
double estimate_grid_step(const TimeDifferences& differences) {
  const double shortest = compute_size_quantile(differences.increases, 0.15);
  double total = 0;
  double count = 0;
  for (const auto& [row, size] : differences.increases) {
    if (size > 0.5 * shortest && size < 1.5 * shortest) total += size, ++count;
  }
  return total / count;
}

}  // namespace

std::optional<std::vector<std::size_t>> count_absent_steps(std::vector<double> times,
                                                           const TrialStarts& starts,
                                                           bool has_dates) {
  TimeDifferences differences(times, starts);
  if (differences.increases.size() < 8 || differences.repeats > 0 ||
      !differences.decreases.empty() || !differences.missing_rows.empty()) {
    return std::nullopt;
  }
  bool has_working_days = false;
  if (has_dates) {
    const double days = estimate_grid_step(differences) / kSecondsPerDay;
    const auto is_in_calendar = [](double time) { return std::abs(time) < 1e11; };
    if (days > 0.9 && !std::ranges::all_of(times, is_in_calendar)) return std::nullopt;
    if (days > 27 && std::ranges::any_of(differences.increases, [](const auto& increase) {
          return std::fmod(increase.size, 7 * kSecondsPerDay) != 0;
        })) {
      convert_to_months(times);
    } else if (days > 0.9 && days < 1.1) {
      has_working_days = convert_to_working_days(times);
    }
    if (days > 0.9) differences = TimeDifferences(times, starts);
    if (differences.repeats > 0) return std::nullopt;
  }

  const double step = estimate_grid_step(differences);
  std::vector<std::size_t> absent_counts(times.size());
  std::size_t single_count = 0;
  double total_count = 0;
  for (const auto& [row, size] : differences.increases) {
    const double multiple = std::round(size / step);
    // The error of `step` accumulates over a long gap.
    if (multiple < 1 || (multiple < 10 && std::abs(size / step - multiple) > 0.25))
      return std::nullopt;
    absent_counts[row] = static_cast<std::size_t>(std::min(multiple - 1, 1e9));
    single_count += multiple == 1 ? 1 : 0;
    total_count += multiple - 1;
  }
  if (4 * single_count < differences.increases.size() ||
      (has_working_days && total_count < kMaxHolidayFraction * static_cast<double>(times.size()) &&
       std::ranges::max(absent_counts) <= 6)) {
    return std::nullopt;
  }
  return absent_counts;
}

}  // namespace latdim::io
