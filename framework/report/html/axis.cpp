#include <algorithm>
#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "report/html/figure.hpp"

namespace latdim::report {
namespace {

constexpr double kPadding = 0.05;
constexpr std::size_t kMaxCategoryLength = 24;

/// The smallest of 1, 2 or 5 times a power of ten that divides `length` into `max_intervals`.
double compute_tick_step(double length, double max_intervals) {
  const double power = std::pow(10, std::floor(std::log10(length / max_intervals)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * max_intervals >= length) return factor * power;
  }
  return 10 * power;
}

void add_even_ticks(Axis& axis, double step) {
  const double largest = std::max(std::abs(axis.low), std::abs(axis.high));
  const int decimals = static_cast<int>(std::max(0.0, -std::floor(std::log10(step) + 1e-9)));
  const int digits = static_cast<int>(std::log10(largest / step)) + 2;
  const double first = std::ceil(axis.low / step);
  for (int i = 0; (first + i) * step <= axis.high; ++i) {
    const double value = (first + i) * step + 0.0;
    axis.ticks.emplace_back(value, largest >= 1e6 || decimals > 4
                                       ? std::format("{:.{}g}", value, digits)
                                       : std::format("{:.{}f}", value, decimals));
  }
}

/// Omits the middle of a long `name`, since names often differ only at the end.
std::string shorten_category(const std::string& name) {
  if (name.size() <= kMaxCategoryLength + 3) return sanitize_text(name);
  std::size_t tail = name.size() - kMaxCategoryLength / 2;
  while ((static_cast<unsigned char>(name[tail]) & 0xC0U) == 0x80U) ++tail;
  return sanitize_text(name, kMaxCategoryLength / 2) + sanitize_text(name.substr(tail));
}

std::string format_log_tick(int factor, int power) {
  return power > -4 && power < 5 ? std::format("{:g}", factor * std::pow(10, power))
                                 : std::format("{}e{}", factor, power);
}

}  // namespace

std::pair<double, double> compute_finite_range(std::span<const double> values) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return low <= high ? std::pair(low, high) : std::pair(0.0, 1.0);
}

Axis Axis::create_linear(std::span<const double> values, std::string label) {
  const auto [low, high] = compute_finite_range(values);
  const double size = std::max(std::abs(low), std::abs(high));
  const double padding =
      high - low > 1e-9 * size ? kPadding * (high - low) : std::max(kPadding * size, 1e-3);
  Axis axis{low - padding, high + padding, Scale::kLinear, std::move(label), {}};
  add_even_ticks(axis, compute_tick_step(axis.high - axis.low, 5.5));
  return axis;
}

Axis Axis::create_integer(std::span<const double> values, std::string label) {
  const auto [low, high] = compute_finite_range(values);
  const double padding = std::max(0.6, 0.03 * (high - low));
  Axis axis{low - padding, high + padding, Scale::kLinear, std::move(label), {}};
  add_even_ticks(axis, compute_tick_step(std::max(high - low, 9.0), 9));
  return axis;
}

Axis Axis::create_log(std::span<const double> values, std::string label) {
  std::vector<double> exponents(values.size());
  std::ranges::transform(values, exponents.begin(), [](double v) { return std::log10(v); });
  const auto [low, high] = compute_finite_range(exponents);
  // Any axis that spans a factor of 5 has two ticks.
  const double padding = std::max(kPadding * (high - low), (0.72 - (high - low)) / 2);
  Axis axis{0, 0, Scale::kLog, std::move(label), {}};
  const int stride = 1 + static_cast<int>((high - low) / 7);
  for (int power = static_cast<int>(std::floor(low)) - 1; power <= high + 1; ++power) {
    for (const int factor : {1, 2, 5}) {
      if (factor == 1 ? power % stride == 0 : high - low < 2)
        axis.ticks.emplace_back(factor * std::pow(10, power), format_log_tick(factor, power));
    }
  }
  axis.set_limits(std::pow(10, low - padding), std::pow(10, high + padding));
  return axis;
}

Axis Axis::create_log1p(std::span<const double> values, std::string label) {
  const double log_maximum = std::log1p(std::max(compute_finite_range(values).second, 10.0));
  Axis axis{std::expm1(-0.07 * log_maximum),
            std::expm1(1.05 * log_maximum),
            Scale::kLog1p,
            std::move(label),
            {}};
  axis.ticks.emplace_back(0, "0");
  const int decades = static_cast<int>(std::log10(axis.high));
  if (decades < 3) axis.ticks.emplace_back(1, "1");
  for (int power = 1; power <= decades; power += 1 + decades / 7) {
    const double value = std::pow(10, power);
    axis.ticks.emplace_back(value, format_log_tick(1, power));
  }
  return axis;
}

Axis Axis::create_categorical(const std::vector<std::string>& names, std::string label,
                              std::size_t max_tick_count) {
  const std::size_t count = std::max(names.size(), 1UZ);
  Axis axis{-0.5, static_cast<double>(count) - 0.5, Scale::kLinear, std::move(label), {}};
  for (std::size_t i = 0; i < names.size(); i += 1 + (count - 1) / max_tick_count)
    axis.ticks.emplace_back(i, shorten_category(names[i]));
  return axis;
}

void Axis::set_limits(double new_low, double new_high) {
  low = new_low;
  high = new_high;
  std::erase_if(ticks, [&](const auto& tick) { return tick.first < low || tick.first > high; });
}

double Axis::normalize_value(double value) const {
  const auto transform_value = [&](double v) {
    if (scale == Scale::kLinear) return v;
    return scale == Scale::kLog ? std::log(std::max(v, low)) : std::log1p(std::max(v, low));
  };
  return std::clamp((transform_value(value) - transform_value(low)) /
                        (transform_value(high) - transform_value(low)),
                    0.0, 1.0);
}

}  // namespace latdim::report
