#include "io/checks/series.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::io {
namespace {

/// Adds `value` to `levels` if it is new.
void add_level(std::vector<double>& levels, double value) {
  if (!std::isnan(value) && !std::ranges::contains(levels, value)) levels.push_back(value);
}

double compute_row_size(const CheckContext& context, std::size_t row) {
  double size = 0;
  for (const double value : context.get_row(row)) size += std::isnan(value) ? 0 : std::abs(value);
  return size;
}

}  // namespace

std::size_t count_range_rows(const std::vector<RowRange>& ranges) {
  std::size_t count = 0;
  for (const RowRange& range : ranges) count += range.size();
  return count;
}

std::vector<RowRange> find_equal_runs(std::span<const double> values,
                                      const std::vector<RowRange>& trials) {
  std::vector<RowRange> runs;
  for (const RowRange& trial : trials) {
    for (std::size_t row = trial.begin; row < trial.end; ++row) {
      if (std::isnan(values[row])) continue;
      if (row == trial.begin || values[row] != values[row - 1]) runs.push_back({row, row});
      ++runs.back().end;
    }
  }
  return runs;
}

std::size_t count_levels(std::span<const double> values, std::size_t limit) {
  std::vector<double> levels;
  for (std::size_t i = 0; i < values.size() && levels.size() < limit; ++i) {
    add_level(levels, values[i]);
  }
  return levels.size();
}

bool is_continuous(CheckContext& context, std::size_t channel) {
  if (context.get_profiles()[channel].is_discrete()) return false;
  // Sampling the rows bounds the cost of a channel with few levels.
  std::vector<double> levels;
  const std::size_t stride = context.count_rows() / 4096 | 1U;
  for (std::size_t row = 0; row < context.count_rows(); row += stride) {
    add_level(levels, context.get_row(row)[channel]);
    if (levels.size() == kMinContinuousLevels) return true;
  }
  return false;
}

double compute_median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<double> compute_change_sizes(std::span<const double> values) {
  std::vector<double> sizes;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (const double size = std::abs(values[i] - values[i - 1]); size > 0) sizes.push_back(size);
  }
  return sizes;
}

double estimate_tie_probability(const std::vector<double>& change_sizes) {
  if (change_sizes.empty()) return 1;
  const double limit = 1.5 * std::ranges::min(change_sizes);
  const auto count = std::ranges::count_if(change_sizes, [&](double size) { return size < limit; });
  return static_cast<double>(count) / static_cast<double>(change_sizes.size());
}

bool is_noisy(std::span<const double> values) {
  std::size_t reversal_count = 0;
  double previous_change = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const double change = values[i] - values[i - 1];
    if (!(std::abs(change) > 0)) continue;
    reversal_count += change * previous_change < 0 ? 1 : 0;
    previous_change = change;
  }
  return reversal_count >= 3 && 5 * reversal_count >= values.size();
}

ZeroRows::ZeroRows(CheckContext& context) {
  const std::vector<ChannelProfile>& profiles = context.get_profiles();
  std::vector<std::size_t> varying;
  for (std::size_t channel = 0; channel < profiles.size(); ++channel) {
    if (!profiles[channel].is_varying()) continue;
    if (profiles[channel].zero_count == 0) return;
    varying.push_back(channel);
  }
  if (varying.empty()) return;
  const std::vector<RowRange> trials = context.get_trials();
  const std::vector<RowRange> ranges = find_ranges(trials, [&](std::size_t row) {
    const std::span<const double> values = context.get_row(row);
    return std::ranges::all_of(varying, [&](std::size_t channel) { return values[channel] == 0; });
  });
  for (const RowRange& range : ranges) {
    const RowRange& trial = trials[context.get_trial_index(range.begin)];
    (range.end == trial.end       ? trailing
     : range.begin == trial.begin ? leading
                                  : interior)
        .push_back(range);
  }
  const std::size_t zero_row_count = count_range_rows(ranges);
  std::size_t dense_count = 0;
  for (const std::size_t channel : varying) {
    const ChannelProfile& profile = profiles[channel];
    const bool is_rarely_zero =
        50 * (profile.zero_count - zero_row_count) < profile.observed_count - zero_row_count;
    dense_count += is_rarely_zero && is_continuous(context, channel) ? 1 : 0;
  }
  is_otherwise_dense = dense_count >= 2 && 2 * dense_count > varying.size();
}

double ZeroRows::compute_neighbor_size(const CheckContext& context,
                                       const std::vector<RowRange>& selected) const {
  double total = 0;
  for (std::size_t row = 0; row < context.count_rows(); ++row) {
    total += compute_row_size(context, row);
  }
  const std::size_t nonzero_count = context.count_rows() - count_range_rows(leading) -
                                    count_range_rows(trailing) - count_range_rows(interior);
  const std::vector<RowRange> trials = context.get_trials();
  double neighbor_total = 0;
  double neighbor_count = 0;
  for (const RowRange& range : selected) {
    const RowRange& trial = trials[context.get_trial_index(range.begin)];
    if (range.size() == trial.size()) continue;
    neighbor_total +=
        compute_row_size(context, range.begin > trial.begin ? range.begin - 1 : range.end);
    ++neighbor_count;
  }
  if (neighbor_count == 0) return 1;
  return neighbor_total / neighbor_count / (total / static_cast<double>(nonzero_count));
}

}  // namespace latdim::io
