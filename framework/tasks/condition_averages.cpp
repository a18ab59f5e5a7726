#include "tasks/condition_averages.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace latdim::host {
namespace {

constexpr std::size_t kMaxConditionCount = 40;
constexpr std::size_t kMaxAveragedSteps = 50'000;
constexpr std::size_t kMinAveragedLength = 3;
// Without labels, a few trials are more likely separate sessions than repeats.
constexpr std::size_t kMinUnlabelledTrials = 5;
constexpr std::size_t kMaxExampleSteps = 1500;
constexpr std::size_t kMaxExamplesPerCondition = 10;
constexpr std::size_t kExampleColumnCount = 3;

/// The trials of each label, in the order in which the labels first occur.
nlohmann::ordered_map<std::string, Segments> group_by_label(const Dataset& data) {
  nlohmann::ordered_map<std::string, Segments> groups;
  const DataView view(data);
  for (const latdim_segment& trial : view.segments) {
    const std::string label = view.get_label(trial);
    if (groups.size() < kMaxConditionCount || groups.count(label) > 0)
      groups[label].push_back(trial);
  }
  return groups;
}

/// The mean of `values` and its standard error, which is NaN for one value.
std::pair<double, double> compute_mean_and_error(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::ranges::fold_left(values, 0.0, std::plus{}) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count * (count - 1)))};
}

}  // namespace

Segments select_averaged_trials(const Dataset& data, std::size_t max_length) {
  Segments selected;
  if (data.trials() < (data.trial_labels.empty() ? kMinUnlabelledTrials : 2) ||
      data.steps() < kMinAveragedLength * data.trials()) {
    return selected;
  }
  const auto groups = group_by_label(data);
  for (const Segments& trials : std::views::values(groups)) {
    std::size_t step_count = 0;
    for (const auto& [first_row, length] : trials) {
      if (step_count * groups.size() >= kMaxAveragedSteps) break;
      selected.push_back({first_row, std::min(length, max_length)});
      step_count += selected.back().length;
    }
  }
  return selected;
}

std::vector<ModelPreview::Condition> average_by_condition(const Dataset& data, const Array& latents,
                                                          std::size_t column_count,
                                                          std::size_t max_length) {
  const std::size_t width = latents.shape.at(1);
  const auto groups = group_by_label(data);
  std::vector<ModelPreview::Condition> conditions;
  conditions.reserve(groups.size());
  for (const auto& [label, trials] : groups) {
    ModelPreview::Condition& condition = conditions.emplace_back(label, trials.size());
    condition.means.resize(column_count);
    condition.standard_errors.resize(column_count);
    for (std::size_t c = 0; c < column_count; ++c) {
      for (std::size_t t = 0; t < max_length; ++t) {
        std::vector<double> values;
        for (const auto& [first_row, length] : trials) {
          if (t < length) values.push_back(latents.values[(first_row + t) * width + c]);
        }
        if (2 * values.size() < trials.size()) break;
        const auto [mean, error] = compute_mean_and_error(values);
        condition.means[c].push_back(mean);
        condition.standard_errors[c].push_back(error);
      }
    }
    const std::size_t length = condition.means.front().size();
    const std::size_t example_count =
        std::min(kMaxExampleSteps / (groups.size() * length), kMaxExamplesPerCondition);
    condition.examples.resize(std::min(column_count, kExampleColumnCount));
    for (const latdim_segment& trial : std::views::take(trials, static_cast<long>(example_count))) {
      for (std::size_t c = 0; c < condition.examples.size(); ++c) {
        for (std::size_t t = 0; t < std::min(trial.length, length); ++t)
          condition.examples[c].push_back(latents.values[(trial.first_row + t) * width + c]);
        condition.examples[c].push_back(std::nan(""));
      }
    }
  }
  return conditions;
}

}  // namespace latdim::host
