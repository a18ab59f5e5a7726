#include "io/lab/binning.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/conversions.hpp"
#include "io/lab/curation.hpp"

namespace latdim::io {
namespace {

/// A spike on a bin edge belongs to the later bin. The tolerance absorbs rounding, as in 0.06 /
/// 0.02.
double count_whole_bins(double span, double width) { return std::floor(span / width + 1e-7); }

/// The first and last spike of each list of times.
std::vector<Interval> compute_time_spans(const SpikeTimes& spikes) {
  std::vector<Interval> spans(spikes.units.front().times.size(), {HUGE_VAL, -HUGE_VAL});
  for (const Unit& unit : spikes.units) {
    for (std::size_t list = 0; list < spans.size(); ++list) {
      for (const double time : unit.times[list]) {
        if (!std::isfinite(time))
          throw_input_error("{}: unit {} has a spike time of {}", spikes.source,
                            sanitize_text(unit.id), time);
        spans[list] = {std::min(spans[list].start, time), std::max(spans[list].stop, time)};
      }
    }
  }
  if (spans.front().start > spans.front().stop)
    throw_input_error("{}: there are no spikes", spikes.source);
  return spans;
}

/// Extends `spans` to whole bins of `width`. Trials timed from their own start share one extent.
std::vector<Interval> infer_trial_intervals(std::vector<Interval> spans, double width) {
  Interval all = spans.front();
  double total = 0;
  for (const Interval& span : spans) {
    all = {std::min(all.start, span.start), std::max(all.stop, span.stop)};
    total += span.stop - span.start;
  }
  for (Interval& span : spans) {
    if (total > all.stop - all.start) span = all;
    // A late first spike indicates a clock offset, so the time before it is not binned.
    const bool from_zero = span.start >= 0 && span.start < 0.01 * span.stop;
    span = {from_zero ? 0 : count_whole_bins(span.start, width) * width,
            (count_whole_bins(span.stop, width) + 1) * width};
  }
  return spans;
}

void count_unit_spikes(Unit& unit, std::size_t column, const std::vector<Interval>& trials,
                       double width, Table& table) {
  for (std::vector<double>& times : unit.times) std::ranges::sort(times);
  for (std::size_t trial = 0; trial < trials.size(); ++trial) {
    const std::vector<double>& times = unit.times[unit.times.size() == 1 ? 0 : trial];
    const double start = trials[trial].start;
    const std::size_t bins = table.trial_offsets[trial + 1] - table.trial_offsets[trial];
    const auto get_count = [&](std::size_t bin) -> double& {
      return table.values[(table.trial_offsets[trial] + bin) * table.get_width() + column];
    };
    for (auto time = std::ranges::lower_bound(times, start - width); time != times.end(); ++time) {
      const double bin = count_whole_bins(*time - start, width);
      if (bin >= static_cast<double>(bins)) break;
      if (bin >= 0) ++get_count(static_cast<std::size_t>(bin));
    }
    // Both are in time order, so one pass finds the interval around the middle of each bin.
    auto interval = unit.observed.begin();
    for (std::size_t bin = 0; bin < bins && !unit.observed.empty(); ++bin) {
      const double middle = start + (static_cast<double>(bin) + 0.5) * width;
      while (interval != unit.observed.end() && interval->stop < middle) ++interval;
      if (interval == unit.observed.end() || interval->start > middle) get_count(bin) = kMissing;
    }
  }
}

/// Only a trials table can have such trials, so every unit has one list of times.
void remove_short_trials(std::vector<Interval>& trials, double width, Table& table) {
  std::vector<bool> kept;
  kept.reserve(trials.size());
  const auto is_short = [&](const Interval& trial) {
    return !(count_whole_bins(trial.stop - trial.start, width) >= 1);
  };
  for (const Interval& trial : trials) kept.push_back(!is_short(trial));
  if (std::erase_if(trials, is_short) == 0) return;
  if (trials.empty())
    throw_input_error("{}: every trial is shorter than a bin. Give a narrower --bin", table.source);
  omit_trial_labels(table, kept, "shorter than a bin");
  table.trial_offsets.resize(trials.size() + 1);
}

void mask_invalid_bins(const SpikeTimes& spikes, double width, Table& table) {
  std::vector<bool> is_invalid(table.rows);
  for (std::size_t trial = 0; trial < spikes.trials.size(); ++trial) {
    const std::size_t first_row = table.trial_offsets[trial];
    const auto bin_count = static_cast<double>(table.trial_offsets[trial + 1] - first_row);
    const double start = spikes.trials[trial].start;
    for (const Interval& invalid : spikes.invalid_times) {
      const double first = std::max(count_whole_bins(invalid.start - start, width), 0.0);
      const double end = std::min(-count_whole_bins(start - invalid.stop, width), bin_count);
      if (!(first < end)) continue;
      for (auto bin = static_cast<std::size_t>(first); bin < static_cast<std::size_t>(end); ++bin)
        is_invalid[first_row + bin] = true;
    }
  }
  mask_rows(table, is_invalid, "invalid_times");
}

void fill_bins(SpikeTimes& spikes, double width, Table& table) {
  double bins = 0;
  for (std::size_t trial = 0; trial < spikes.trials.size(); ++trial) {
    const Interval interval = spikes.trials[trial];
    const double trial_bins = count_whole_bins(interval.stop - interval.start, width);
    if (!(trial_bins >= 1)) {
      throw_input_error("{}: a bin is below the resolution of the time {}. Give a wider --bin",
                        table.source, format_double(interval.start));
    }
    bins += trial_bins;
    if (!(bins * static_cast<double>(table.get_width()) <= kMaxValues)) {
      throw_input_error(
          "{}: {:.0f} bins of {} are more than the limit of {} values. Give a wider --bin",
          table.source, bins, format_count(table.get_width(), "unit"), kMaxValues);
    }
    table.trial_offsets[trial + 1] = table.rows = static_cast<std::size_t>(bins);
  }
  table.values.assign(table.rows * table.get_width(), 0);
  for (std::size_t column = 0; column < table.get_width(); ++column) {
    std::ranges::sort(spikes.units[column].observed, {}, &Interval::start);
    count_unit_spikes(spikes.units[column], column, spikes.trials, width, table);
  }
}

}  // namespace

Table bin_spikes(SpikeTimes spikes, const ReadOptions& options) {
  if (spikes.units.empty()) throw_input_error("{}: there are no units", spikes.source);
  if (options.transpose == true)
    throw_input_error("{}: spike times have no orientation: drop --transpose", spikes.source);
  // Use all units, so that the bins do not depend on --units.
  const std::vector<Interval> spans = compute_time_spans(spikes);
  filter_unit_groups(spikes, options);

  Table table;
  table.source = spikes.source;
  table.kind = "counts";
  table.fields = std::move(spikes.fields);
  table.notes = std::move(spikes.notes);
  std::vector<std::string> names;
  std::size_t total = 0;
  for (const Unit& unit : spikes.units) {
    names.push_back("unit_" + unit.id);
    for (const std::vector<double>& times : unit.times) total += times.size();
  }
  table.spikes = total;
  table.name_columns(names);
  table.trial_offsets.assign((spikes.trials.empty() ? spans : spikes.trials).size() + 1, 0);
  table.time_step = parse_bin_seconds(options.bin);
  if (!table.time_step) return table;
  if (!spikes.ticks_per_second) {
    throw_input_error(
        "{}: the spike times are sample numbers, and no rate is given. Give --sample-rate, such as "
        "30000",
        table.source);
  }
  const double width = *table.time_step * *spikes.ticks_per_second;
  if (spikes.trials.empty()) {
    spikes.trials = infer_trial_intervals(spans, width);
  } else {
    remove_short_trials(spikes.trials, width, table);
  }
  fill_bins(spikes, width, table);
  mask_invalid_bins(spikes, width, table);
  table.notes.push_back(std::format("counted spikes in bins of {} from {:.6g} s to {:.6g} s",
                                    options.bin,
                                    spikes.trials.front().start / *spikes.ticks_per_second,
                                    spikes.trials.back().stop / *spikes.ticks_per_second));
  return table;
}

}  // namespace latdim::io
