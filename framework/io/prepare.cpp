#include <algorithm>
#include <cmath>
#include <format>

#include "core/label_selection.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/checks/checks.hpp"
#include "io/checks/profile.hpp"
#include "io/conversions.hpp"
#include "io/lab/conditions.hpp"
#include "io/recording.hpp"
#include "io/text/cells.hpp"
#include "io/transformation_codes.hpp"

namespace latdim::io {
namespace {

bool has_many_zeros(std::span<const double> values, std::size_t value_count) {
  return std::cmp_greater_equal(4 * std::ranges::count(values, 0.0), value_count);
}

std::vector<std::string> parse_transforms(const ReadOptions& options) {
  std::vector<std::string> names = split_lists(options.transform);
  for (const std::string& name : names) {
    check_choice("--transform", name, {"codes", "diff", "log", "log1p", "sqrt", "zscore", "none"});
  }
  std::erase(names, "none");
  return names;
}

/// Reduces each window of `span` rows to one row, advancing by `stride` rows within trials.
/// `combine` receives a pointer to a column's first value in the window, and the row stride.
template <typename Combine, typename CombineSide>
void reduce_windows(Recording& recording, std::size_t span, std::size_t stride, Combine combine,
                    CombineSide combine_side) {
  Dataset& data = recording.data;
  std::vector<std::size_t> windows;
  std::vector<std::size_t> offsets = {0};
  std::vector<std::size_t> trials;
  for (std::size_t trial = 0; trial < data.trials(); ++trial) {
    const std::size_t end = data.trial_offsets[trial + 1];
    for (std::size_t row = data.trial_offsets[trial]; row + span <= end; row += stride) {
      windows.push_back(row);
    }
    if (windows.size() == offsets.back()) continue;
    offsets.push_back(windows.size());
    trials.push_back(trial);
  }
  if (windows.empty())
    throw_input_error(
        "{}: no trial has the {} steps that --bin, --input-delay or --transform requires",
        data.name, span);
  if (const std::size_t dropped_trials = data.trial_offsets.size() - offsets.size();
      dropped_trials > 0) {
    data.notes.push_back(std::format("left out {} of fewer than {} steps",
                                     format_count(dropped_trials, "trial"), span));
  }
  const auto reduce_block = [&](Block& block, auto reduce) {
    std::size_t next = 0;
    for (const std::size_t row : windows) {
      for (std::size_t column = 0; column < block.get_width(); ++column) {
        block.values[next++] =
            reduce(&block.values[row * block.get_width() + column], block.get_width());
      }
    }
    block.values.resize(next);
    if (stride > 1) block.values.shrink_to_fit();
  };
  reduce_block(recording.channels, combine);
  for (auto& [name, block] : recording.side) reduce_block(block, combine_side);
  data.trial_offsets = std::move(offsets);
  // A bin has the label of its first row, and a difference or a delay that of its last.
  for (std::size_t& row : windows) row += stride == 1 ? span - 1 : 0;
  select_labels(data, trials, windows);
}

void bin_rows(Recording& recording, double seconds) {
  Dataset& data = recording.data;
  if (!data.time_step) {
    throw_input_error(
        "{}: --bin needs the rate of the rows. Give --sample-rate, such as 1000 for rows of 1 ms",
        data.name);
  }
  const double exact = seconds / *data.time_step;
  if (exact < 0.5 || exact > 1e12 || std::abs(exact - std::round(exact)) > 1e-6 * exact) {
    throw_input_error("{}: a bin of {} s is {:.6g} rows. Choose a whole multiple of {:.6g} s",
                      data.name, format_double(seconds), exact, *data.time_step);
  }
  const auto span = static_cast<std::size_t>(std::round(exact));
  const auto compute_sum = [span](const double* first, std::size_t step) {
    double total = 0;
    for (std::size_t i = 0; i < span; ++i) total += first[i * step];
    return total;
  };
  const auto compute_mean = [&](const double* first, std::size_t step) {
    return compute_sum(first, step) / static_cast<double>(span);
  };
  const std::size_t rows = data.trial_offsets.back();
  const bool counts = data.kind != "keypoints" && are_counts(recording.channels.values) &&
                      !are_sensor_codes(recording.channels);
  if (counts) {
    reduce_windows(recording, span, span, compute_sum, compute_mean);
    data.kind = "counts";
  } else {
    reduce_windows(recording, span, span, compute_mean, compute_mean);
  }
  const std::size_t leftover_rows = rows - data.trial_offsets.back() * span;
  data.notes.push_back(
      std::format("each bin is the {} of {}{}", counts ? "sum" : "mean", format_count(span, "row"),
                  leftover_rows > 0 ? std::format("; {} at the ends of trials filled no bin",
                                                  format_count(leftover_rows, "row"))
                                    : ""));
  data.time_step = seconds;
}

void apply_function(Recording& recording, const std::string& name) {
  Block& block = recording.channels;
  const auto function = name == "log"     ? +[](double x) { return std::log(x); }
                        : name == "log1p" ? +[](double x) { return std::log1p(x); }
                                          : +[](double x) { return std::sqrt(x); };
  for (std::size_t i = 0; i < block.values.size(); ++i) {
    const double value = block.values[i];
    block.values[i] = function(value);
    if (std::isnan(value) || std::isfinite(block.values[i])) continue;
    throw_input_error("{}: --transform {} is undefined for {}, in channel {} at {}",
                      recording.data.name, name, format_double(value),
                      quote_text(block.names[i % block.get_width()]),
                      format_step(recording.data.trial_offsets, i / block.get_width()));
  }
}

TransformStep compute_scaling(const Block& block) {
  const std::size_t width = block.get_width();
  TransformStep scaling{"zscore", std::vector<double>(width), std::vector<double>(width)};
  std::vector<double> counts(width);
  // Welford's update gives a constant channel a variance of exactly 0.
  for (std::size_t i = 0; i < block.values.size(); i += width) {
    for (std::size_t column = 0; column < width; ++column) {
      const double value = block.values[i + column];
      if (std::isnan(value)) continue;
      const double offset = value - scaling.means[column];
      scaling.means[column] += offset / ++counts[column];
      scaling.scales[column] += offset * (value - scaling.means[column]);
    }
  }
  for (std::size_t column = 0; column < width; ++column) {
    double& scale = scaling.scales[column];
    if (!std::isfinite(scale))
      throw_input_error("channel {} is too large to scale", quote_text(block.names[column]));
    scale = scale > 0 ? std::sqrt(scale / counts[column]) : 1;
  }
  return scaling;
}

/// Uses the means and scales in `trained` if it is not null, so that new data matches the model's
/// scale.
TransformStep standardize_channels(Recording& recording, const TransformStep* trained) {
  Block& block = recording.channels;
  TransformStep scaling = trained == nullptr ? compute_scaling(block) : *trained;
  if (scaling.means.size() != block.get_width()) {
    throw_input_error("{}: there are {}, but the model's z-score is for {}", recording.data.name,
                      format_count(block.get_width(), "channel"), scaling.means.size());
  }
  for (std::size_t i = 0; i < block.values.size(); ++i) {
    const std::size_t column = i % block.get_width();
    block.values[i] = (block.values[i] - scaling.means[column]) / scaling.scales[column];
  }
  return scaling;
}

/// Uses the codes in `trained` if it is not null, and otherwise those of the file.
TransformStep apply_codes(Recording& recording, const TransformStep* trained) {
  TransformStep step{.name = "codes", .codes = recording.transformation_codes};
  if (trained != nullptr) step = *trained;
  const std::size_t lost_count = apply_transformation_codes(recording, step.codes);
  const auto get_last = [lost_count](const double* first, std::size_t stride) {
    return first[lost_count * stride];
  };
  reduce_windows(recording, lost_count + 1, 1, get_last, get_last);
  recording.data.notes.push_back(std::format(
      "applied each channel's transformation code, so each trial loses its first {}; --transform "
      "none keeps the levels",
      format_count(lost_count, "step")));
  return step;
}

/// The transforms to apply. A file's codes come first, unless the user has chosen another way to
/// make the series stationary, or a saved model has recorded its own steps.
std::vector<std::string> list_transforms(Recording& recording, const ReadOptions& options) {
  std::vector<std::string> names = parse_transforms(options);
  if (recording.transformation_codes.empty() || std::ranges::contains(names, "codes")) return names;
  const auto is_zscore = [](const std::string& name) { return name == "zscore"; };
  if (!options.for_saved_model && std::ranges::all_of(split_lists(options.transform), is_zscore)) {
    names.insert(names.begin(), "codes");
  } else {
    recording.data.notes.emplace_back(
        "the file's transformation codes are not applied; --transform codes applies them");
  }
  return names;
}

void apply_transforms(Recording& recording, const ReadOptions& options) {
  std::vector<std::string> names = list_transforms(recording, options);
  if (names.empty()) return;
  const std::vector<TransformStep>& trained = options.trained.transform;
  bool matches_training = true;
  std::vector<TransformStep> steps;
  for (const std::string& name : names) {
    const std::size_t index = steps.size();
    matches_training = matches_training && index < trained.size() && trained[index].name == name;
    steps.push_back({name});
    if (name == "zscore") {
      steps.back() = standardize_channels(recording, matches_training ? &trained[index] : nullptr);
    } else if (name == "codes") {
      steps.back() = apply_codes(recording, matches_training ? &trained[index] : nullptr);
    } else if (name == "diff") {
      reduce_windows(
          recording, 2, 1,
          [](const double* first, std::size_t step) { return first[step] - *first; },
          [](const double* first, std::size_t step) { return first[step]; });
    } else {
      apply_function(recording, name);
    }
  }
  recording.data.kind = "real";
  recording.side.erase(kConfidences);
  std::erase(names, "codes");
  if (!names.empty())
    recording.data.notes.push_back("transformed the channels: " + format_list(names));
  recording.data.preparation.transform = std::move(steps);
}

void delay_inputs(Recording& recording, std::size_t delay) {
  Dataset& data = recording.data;
  if (!recording.side.contains(kStateInputs) && !recording.side.contains(kObsInputs)) {
    throw_input_error("--input-delay needs inputs. Give --inputs or --inputs-file");
  }
  // Inputs before a trial are unknown, and imputing them could add a spurious dimension.
  if (const auto confidences = recording.side.find(kConfidences);
      confidences != recording.side.end() && delay < data.trial_offsets.back()) {
    Block& block = confidences->second;
    std::shift_left(block.values.begin(), block.values.end(),
                    static_cast<std::ptrdiff_t>(delay * block.get_width()));
  }
  reduce_windows(
      recording, std::min(delay, data.trial_offsets.back()) + 1, 1,
      [delay](const double* first, std::size_t step) { return first[delay * step]; },
      [](const double* first, std::size_t) { return *first; });
  data.notes.push_back(std::format("inputs act {0} later, so each trial loses its first {0}",
                                   format_count(delay, "step")));
  data.preparation.input_delay = delay;
}

/// Only records the options: `convert_to_kind` estimates the placement once the model is known.
void record_keypoint_options(Dataset& data, const ReadOptions& options) {
  data.preparation.heading_unit = options.heading_unit;
  if (options.front.empty() && options.back.empty()) return;
  if (!parse_transforms(options).empty())
    throw_input_error("--front and --back cannot go with --transform");
  data.kind = "keypoints";
  data.preparation.front = split_lists(options.front);
  data.preparation.back = split_lists(options.back);
  data.preparation.parts = options.trained.parts;
  data.preparation.part_distances = options.trained.part_distances;
}

/// Non-negative integers with many zeros are usually spike counts, unless the zeros belong to
/// unused channels or dropouts of a converter.
bool has_count_values(const Block& channels) {
  if (!are_counts(channels.values)) return false;
  // Steps that are absent or wholly missing do not count.
  const std::span values(channels.values);
  std::size_t value_count = 0;
  for (std::size_t first = 0; first < values.size(); first += channels.get_width()) {
    const auto row = values.subspan(first, channels.get_width());
    if (!std::ranges::all_of(row, [](double v) { return std::isnan(v); }))
      value_count += row.size();
  }
  return has_many_zeros(values, value_count) && !are_sensor_codes(channels);
}

}  // namespace

bool are_counts(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) {
    return std::isnan(value) || (value >= 0 && value == std::floor(value));
  });
}

std::optional<double> parse_bin_seconds(const std::string& width) {
  if (width.empty() || width == "none") return std::nullopt;
  for (const auto& [unit, per_second] : {std::pair("ms", 1e3), {"us", 1e6}, {"s", 1.0}}) {
    if (!width.ends_with(unit)) continue;
    const std::string_view number = std::string_view(width).substr(0, width.rfind(unit));
    const double value = parse_number(trim_whitespace(number), {}).value_or(0) / per_second;
    if (std::isnormal(value) && value > 0) return value;
  }
  throw_input_error("--bin takes a positive width with its unit, such as 20ms or 0.5s, not {}",
                    quote_text(width));
}

void check_preparation_options(const ReadOptions& options) {
  parse_transforms(options);
  parse_bin_seconds(options.bin);
  validate_check_names(options);
  if (!options.repeated_times.empty()) {
    check_choice("--repeated-times", options.repeated_times, {"first", "last", "keep"});
  }
  if (!options.conditions.empty()) {
    check_choice("--conditions", options.conditions, {"pooled", "each", "residual"});
  }
  if (!options.heading_unit.empty()) {
    check_choice("--heading-unit", options.heading_unit, {"radians", "degrees"});
  }
  if (options.knots == 0U) throw_input_error("--knots must be at least 1");
  if (options.sample_rate && !(std::isnormal(*options.sample_rate) && *options.sample_rate > 0)) {
    throw_input_error("--sample-rate must be positive, not {}",
                      format_double(*options.sample_rate));
  }
  if (options.min_confidence && !(*options.min_confidence >= 0 && *options.min_confidence <= 1)) {
    throw_input_error("--min-confidence must be from 0 to 1, not {}",
                      format_double(*options.min_confidence));
  }
}

void prepare_recording(Recording& recording, const ReadOptions& options) {
  Dataset& data = recording.data;
  if (data.kind == "real" && has_count_values(recording.channels)) data.kind = "counts";
  if (!data.time_step && options.sample_rate) data.time_step = 1 / *options.sample_rate;
  if (data.time_step) *data.time_step *= recording.rows_per_step;
  if (const auto seconds = parse_bin_seconds(options.bin); seconds && !recording.is_binned) {
    bin_rows(recording, *seconds);
  }
  if (options.input_delay.value_or(0) > 0) delay_inputs(recording, options.input_delay.value_or(0));
  data.preparation.keep_artefacts = options.keep_artefacts;
  record_keypoint_options(data, options);
  apply_transforms(recording, options);
  prepare_conditions(recording, options);
}

}  // namespace latdim::io

std::string latdim::detect_value_kind(std::span<const double> values) {
  const bool counts = io::are_counts(values) && io::has_many_zeros(values, values.size());
  return counts ? "counts" : "real";
}
