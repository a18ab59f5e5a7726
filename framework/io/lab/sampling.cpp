#include "io/lab/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <span>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "io/arrays/orientation.hpp"

namespace latdim::io {
namespace {

/// In median steps. Jitter stays below it, and one absent row gives 2.
constexpr double kGapThreshold = 1.75;

/// Replaces the labels in each field that has `label_count` of them by those at `indices`.
void gather_labels(Table& table, std::size_t label_count, const std::vector<std::size_t>& indices) {
  for (auto& [name, labels] : table.fields) {
    if (labels.size() != label_count) continue;
    std::vector<std::string> gathered;
    gathered.reserve(indices.size());
    for (const std::size_t index : indices)
      gathered.push_back(index < label_count ? labels[index] : gathered.back());
    labels = std::move(gathered);
  }
}

}  // namespace

Table convert_stated_array(Array array, StatedAxes axes, const ReadOptions& options,
                           const std::string& source) {
  const std::size_t rank = array.shape.size();
  if (array.values.empty() ||
      (!options.axes.empty() && (rank == 3 || !options.inherited.contains("axes")))) {
    return convert_array_to_table(std::move(array), options, {source});
  }
  Table table;
  table.source = source;
  if (options.transpose == true && axes.time + 1 < rank) {
    if (rank > 2) throw_input_error("{}: the file states its axes: drop --transpose", source);
    axes = {1, std::nullopt};
    table.notes.emplace_back("--transpose overrides the file, which states that time is in rows");
  }
  std::vector<std::size_t> order = {axes.time};
  if (axes.trial) order.insert(order.begin(), *axes.trial);
  std::vector<std::size_t> channel_shape;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (axis == axes.time || axis == axes.trial) continue;
    order.push_back(axis);
    channel_shape.push_back(array.shape[axis]);
  }
  const std::size_t step_count = array.shape[axes.time];
  table.rows = step_count * (axes.trial ? array.shape[*axes.trial] : 1);
  table.number_columns(array.values.size() / table.rows);
  for (std::size_t row = 0; row <= table.rows; row += step_count)
    table.trial_offsets.push_back(row);
  if (std::ranges::count_if(channel_shape, [](std::size_t size) { return size > 1; }) > 1) {
    table.notes.push_back(std::format("each of the {} points is a channel, in row-major order",
                                      format_shape(channel_shape)));
  }
  table.values = permute_axes(std::move(array), order).values;
  return table;
}

void name_channels(Table& table, const std::vector<std::string>& names) {
  if (names.size() == table.get_width()) table.name_columns(names);
}

std::optional<double> resolve_sample_rate(std::optional<double> file_rate,
                                          const ReadOptions& options,
                                          std::vector<std::string>& notes) {
  if (!options.sample_rate || (file_rate && options.inherited.contains("sample_rate")))
    return file_rate;
  if (file_rate && std::abs(*file_rate / *options.sample_rate - 1) > 1e-9) {
    notes.push_back(
        std::format("--sample-rate overrides the file's rate of {}", format_double(*file_rate)));
  }
  return options.sample_rate;
}

void set_sample_rate(Table& table, double file_rate, const ReadOptions& options) {
  if (!std::isnormal(file_rate) || file_rate < 0) return;
  table.time_step = 1 / resolve_sample_rate(file_rate, options, table.notes).value_or(file_rate);
}

void mask_rows(Table& table, const std::vector<bool>& is_invalid, std::string_view origin) {
  const std::size_t count = std::ranges::count(is_invalid, true);
  if (count == 0) return;
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (is_invalid[row])
      std::fill_n(&table.values[row * table.get_width()], table.get_width(), kMissing);
  }
  table.notes.push_back(
      std::format("took {} in the file's {} as missing", format_count(count, "step"), origin));
}

void split_trials(Table& table, std::vector<std::size_t> rows) {
  rows.append_range(table.trial_offsets);
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  std::vector<std::size_t> parents;
  for (std::size_t i = 0; i + 1 < rows.size(); ++i)
    parents.push_back(table.get_trial_index(rows[i]));
  gather_labels(table, table.count_trials(), parents);
  table.trial_offsets = std::move(rows);
}

void omit_trial_labels(Table& table, const std::vector<bool>& kept, std::string_view reason) {
  std::vector<std::size_t> kept_indices;
  std::vector<std::string> omitted_numbers;
  for (std::size_t trial = 0; trial < kept.size(); ++trial) {
    if (kept[trial]) {
      kept_indices.push_back(trial);
      continue;
    }
    omitted_numbers.push_back(std::to_string(trial + 1));
    for (const auto& [name, labels] : table.fields) {
      if (labels.size() == kept.size()) table.omitted_labels.insert(name + "=" + labels[trial]);
    }
  }
  if (omitted_numbers.empty()) return;
  gather_labels(table, kept.size(), kept_indices);
  const bool is_single = omitted_numbers.size() == 1;
  table.notes.push_back(std::format("left out {} {}, which {} {}", is_single ? "trial" : "trials",
                                    format_list(omitted_numbers), is_single ? "is" : "are",
                                    reason));
}

TimedTable::TimedTable(Table table, std::vector<double> times, const ReadOptions& options)
    : table_(std::move(table)), times_(std::move(times)), options_(options) {
  if (times_.size() != table_.rows) {
    throw_input_error("{}: there are {}, but the file states {}", table_.source,
                      format_count(table_.rows, "step"), format_count(times_.size(), "time"));
  }
  for (std::size_t row = 0; row < table_.rows; ++row) {
    if (std::isfinite(times_[row])) continue;
    throw_input_error("{}: the time of {} is missing", table_.source,
                      table_.format_row_location(row));
  }
  if (!options.keep_order) sort_rows();
  std::vector<double> steps = compute_steps();
  if (const std::size_t repeat_count = std::ranges::count(steps, 0.0); repeat_count > 0) {
    table_.notes.push_back(
        std::format("the time is the same as in the step before in {}; each is still one step",
                    format_count(repeat_count, "step")));
  }
  std::erase_if(steps, [](double step) { return !(step > 0); });
  if (steps.empty()) return;
  const auto middle = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, middle);
  median_step_ = *middle;
}

void TimedTable::sort_rows() {
  const std::vector<double> steps = compute_steps();
  const auto decrease = std::ranges::find_if(steps, [](double step) { return step < 0; });
  if (decrease == steps.end()) return;
  const std::string location = table_.format_row_location(decrease - steps.begin());
  std::vector<std::size_t> rows(table_.rows);
  std::ranges::iota(rows, 0);
  for (std::size_t trial = 0; trial < table_.count_trials(); ++trial) {
    const std::size_t first = table_.trial_offsets[trial];
    std::ranges::stable_sort(
        std::span(rows).subspan(first, table_.trial_offsets[trial + 1] - first), {},
        [&](std::size_t row) { return times_[row]; });
  }
  gather_rows(rows);
  const bool has_inputs = !options_.inputs_variable.empty() || !options_.inputs_files.empty();
  if (has_inputs || std::ranges::contains(compute_steps(), 0.0)) {
    throw_input_error(
        "{}: the time decreases at {}, and the steps cannot be sorted because {}. Correct the "
        "file, or give --keep-order",
        table_.source, location, has_inputs ? "inputs are matched by row" : "some times repeat");
  }
  table_.notes.emplace_back("sorted the steps by their times; see --keep-order");
}

void TimedTable::gather_rows(const std::vector<std::size_t>& rows) {
  const std::size_t width = table_.get_width();
  std::vector<double> values(count_values_within_limit({rows.size(), width}, table_.source),
                             kMissing);
  std::vector<double> times(rows.size(), kMissing);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= table_.rows) continue;
    std::copy_n(&table_.values[rows[i] * width], width, &values[i * width]);
    times[i] = times_[rows[i]];
  }
  gather_labels(table_, table_.rows, rows);
  table_.rows = rows.size();
  table_.values = std::move(values);
  times_ = std::move(times);
}

std::vector<double> TimedTable::compute_steps() const {
  std::vector<double> steps(times_.size());
  std::adjacent_difference(times_.begin(), times_.end(), steps.begin());
  for (std::size_t trial = 0; trial < table_.count_trials(); ++trial)
    steps[table_.trial_offsets[trial]] = kMissing;
  return steps;
}

/// The tolerance absorbs the rounding of a time that should equal `time`.
std::size_t TimedTable::find_first_row(double time) const {
  const double threshold = time - 1e-4 * median_step_;
  return std::ranges::partition_point(times_, [&](double t) { return t < threshold; }) -
         times_.begin();
}

void TimedTable::mask_intervals(const std::vector<Interval>& intervals, std::string_view origin) {
  std::vector<bool> is_invalid(table_.rows);
  for (const Interval& interval : intervals) {
    if (!(interval.start < interval.stop)) continue;
    const std::size_t end = find_first_row(interval.stop);
    for (std::size_t row = find_first_row(interval.start); row < end; ++row) is_invalid[row] = true;
  }
  mask_rows(table_, is_invalid, origin);
}

void TimedTable::extract_trials(const std::vector<Interval>& trials) {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> offsets = {0};
  std::vector<bool> kept;
  for (const Interval& trial : trials) {
    const std::size_t first = find_first_row(trial.start);
    const std::size_t end = find_first_row(trial.stop);
    kept.push_back(trial.start < trial.stop && first < end);
    if (!kept.back()) continue;
    count_values_within_limit({rows.size() + end - first, table_.get_width()}, table_.source);
    for (std::size_t row = first; row < end; ++row) rows.push_back(row);
    offsets.push_back(rows.size());
  }
  if (rows.empty()) {
    throw_input_error(
        "{}: no sample lies in a trial of the file's table. Give --trial-column none to read all",
        table_.source);
  }
  auto fields = std::exchange(table_.fields, {});
  gather_rows(rows);
  table_.fields = std::move(fields);
  table_.trial_offsets = std::move(offsets);
  omit_trial_labels(table_, kept, "outside the recording");
}

void TimedTable::insert_absent_steps() {
  if (options_.split_at_gaps || median_step_ == 0) return;
  const std::vector<double> steps = compute_steps();
  const auto count_absent = [&](double step) {
    return step >= kGapThreshold * median_step_ ? std::round(step / median_step_) - 1 : 0;
  };
  double absent_count = 0;
  for (const double step : steps) absent_count += count_absent(step);
  if (absent_count == 0 || absent_count > static_cast<double>(table_.rows)) return;
  std::vector<std::size_t> rows;
  std::vector<std::size_t> offsets;
  for (std::size_t row = 0; row < table_.rows; ++row) {
    if (std::isnan(steps[row])) offsets.push_back(rows.size());
    rows.insert(rows.end(), static_cast<std::size_t>(count_absent(steps[row])), table_.rows);
    rows.push_back(row);
  }
  offsets.push_back(rows.size());
  table_.notes.push_back(std::format("inserted {} as missing, where the file has no time",
                                     format_count(rows.size() - table_.rows, "step")));
  gather_rows(rows);
  table_.trial_offsets = std::move(offsets);
}

Table TimedTable::finalize(std::optional<double> seconds_per_unit) && {
  const std::vector<double> steps = compute_steps();
  std::vector<std::size_t> gaps;
  long double duration = 0;
  std::size_t step_count = 0;
  for (std::size_t row = 0; row < steps.size() && median_step_ > 0; ++row) {
    if (steps[row] >= kGapThreshold * median_step_) {
      gaps.push_back(row);
    } else if (steps[row] >= 0) {
      duration += steps[row];
      ++step_count;
    }
  }
  if (seconds_per_unit && duration > 0) {
    set_sample_rate(table_, static_cast<double>(step_count / duration) / *seconds_per_unit,
                    options_);
  }
  table_.time_gaps = options_.split_at_gaps ? 0 : gaps.size();
  if (gaps.empty()) return std::move(table_);
  table_.notes.push_back(std::format(
      "the times have {}, the first before {}. {}", format_count(gaps.size(), "gap"),
      table_.format_row_location(gaps.front()),
      options_.split_at_gaps ? "A trial starts after each"
                             : "Rows are modelled as evenly spaced; see --split-at-gaps"));
  if (options_.split_at_gaps) split_trials(table_, std::move(gaps));
  return std::move(table_);
}

}  // namespace latdim::io
