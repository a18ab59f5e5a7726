#include "report/html/time_axis.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <ranges>

#include "core/messages.hpp"

namespace latdim::report {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t kMaxTrialGaps = 100;
constexpr double kMaxDateTicks = 6;
constexpr std::size_t kMaxTimeNameLength = 40;
constexpr double kSecondsPerMonth = chrono::seconds(chrono::months(1)).count();

/// The first `step_count` of the data's own times, with gaps interpolated. Empty unless they
/// increase strictly.
std::vector<double> get_increasing_times(const ModelPreview& preview, std::size_t step_count) {
  if (preview.times.size() < step_count || step_count < 2) return {};
  std::vector<double> times = preview.times;
  std::size_t known = 0;
  for (std::size_t t = 1; t < times.size() && known + 1 < step_count; ++t) {
    if (std::isnan(times[t])) continue;
    if (!(times[t] > times[known]) || !std::isfinite(times[t] - times[known])) return {};
    for (std::size_t gap = known + 1; gap < t; ++gap) {
      times[gap] = std::lerp(times[known], times[t],
                             static_cast<double>(gap - known) / static_cast<double>(t - known));
    }
    known = t;
  }
  times.resize(known + 1 < step_count ? 0 : step_count);
  return times;
}

chrono::sys_seconds convert_to_time_point(double seconds) {
  return chrono::sys_seconds(chrono::seconds(std::llround(seconds)));
}

/// Ticks at round dates, for an axis in seconds since 1970.
void set_date_ticks(Axis& axis) {
  const double min_interval = (axis.high - axis.low) / kMaxDateTicks;
  const chrono::year_month_day first(chrono::floor<chrono::days>(convert_to_time_point(axis.low)));
  axis.ticks.clear();
  for (const double interval : {1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600,
                                12 * 3600, 86400, 2 * 86400, 7 * 86400, 14 * 86400}) {
    if (interval < min_interval) continue;
    for (int count = 0;; ++count) {
      const double index = std::ceil(axis.low / interval) + count;
      if (!(index * interval <= axis.high)) break;
      const chrono::sys_seconds time = convert_to_time_point(index * interval);
      axis.ticks.emplace_back(index * interval, interval < 60      ? std::format("{:%T}", time)
                                                : interval < 21600 ? std::format("{:%R}", time)
                                                : interval < 86400
                                                    ? std::format("{:%d %b %R}", time)
                                                    : std::format("{:%d %b}", time));
    }
    axis.label = std::format("{}, from {:%F}", interval < 86400 ? "Time" : "Date", first);
    return;
  }
  axis.label = "Date";
  for (const int interval : {1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 24000}) {
    if (interval * kSecondsPerMonth < min_interval) continue;
    for (int month = 12 * static_cast<int>(first.year()) / interval * interval;;
         month += interval) {
      const chrono::sys_days day = chrono::year(month / 12) / (month % 12 + 1) / 1;
      const auto time = static_cast<double>(chrono::sys_seconds(day).time_since_epoch().count());
      if (time > axis.high) return;
      if (time < axis.low) continue;
      axis.ticks.emplace_back(
          time, interval < 12 ? std::format("{:%b %Y}", day) : std::format("{:%Y}", day));
    }
  }
}

}  // namespace

std::vector<double> list_step_times(const ModelPreview& preview, std::size_t step_count) {
  std::vector<double> times(step_count);
  for (std::size_t t = 0; t < step_count; ++t) {
    const auto step = static_cast<double>(t);
    times[t] = preview.time_step ? step * *preview.time_step : step + 1;
  }
  return times;
}

TimeAxis::TimeAxis(const ModelPreview& preview, std::size_t step_count) : preview_(preview) {
  for (const std::size_t start : preview.trial_offsets) {
    if (start > 0 && start < step_count) trial_starts_.push_back(start);
  }
  if (trial_starts_.size() <= kMaxTrialGaps) gaps_ = trial_starts_;
  if (preview.has_dates || !preview.time_step)
    step_times_ = get_increasing_times(preview, step_count);
  const bool has_own_times = !step_times_.empty();
  if (!has_own_times) step_times_ = list_step_times(preview, step_count);
  axis_ = Axis::create_linear(step_times_,
                              has_own_times ? sanitize_text(preview.time_name, kMaxTimeNameLength)
                              : preview.time_step ? "Time (s)"
                                                  : "Step");
  axis_.set_limits(get_time(-1), get_time(static_cast<double>(step_count)));
  if (has_own_times && preview.has_dates) set_date_ticks(axis_);
}

double TimeAxis::get_time(double step) const {
  if (step_times_.size() < 2) return step_times_.at(0) + step * preview_.time_step.value_or(1);
  const double first =
      std::clamp(std::floor(step), 0.0, static_cast<double>(step_times_.size() - 2));
  const auto index = static_cast<std::size_t>(first);
  return std::lerp(step_times_[index], step_times_[index + 1], step - first);
}

Panel TimeAxis::add_panel(Figure& figure, const Axis& y, bool is_last_row,
                          const std::string& title) const {
  Axis x = axis_;
  if (!is_last_row) x.label.clear();
  Panel panel = figure.add_panel(x, y, title);
  for (const std::size_t start : gaps_)
    panel.draw_vertical_rule(get_time(static_cast<double>(start) - 0.5), {kLightGray, 0.8});
  return panel;
}

void TimeAxis::draw_series(Panel& panel, const std::vector<double>& values,
                           const Stroke& stroke) const {
  panel.draw_line(insert_gaps(step_times_), insert_gaps(values), stroke);
}

void TimeAxis::draw_interval(Panel& panel, const ModelPreview::Channel& channel,
                             const char* color) const {
  panel.draw_band(insert_gaps(step_times_), insert_gaps(channel.lower), insert_gaps(channel.upper),
                  color);
}

std::string TimeAxis::describe_range() const {
  return (step_times_.size() < preview_.step_count
              ? std::format(" The first {} of {} steps.", step_times_.size(), preview_.step_count)
              : "") +
         (trial_starts_.empty() ? "" : " Trials are end to end.");
}

std::vector<double> TimeAxis::insert_gaps(std::vector<double> values) const {
  values.resize(step_times_.size(), std::nan(""));
  for (const std::size_t start : std::views::reverse(gaps_))
    values.insert(values.begin() + static_cast<std::ptrdiff_t>(start), std::nan(""));
  return values;
}

}  // namespace latdim::report
