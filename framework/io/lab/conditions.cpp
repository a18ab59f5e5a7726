#include "io/lab/conditions.hpp"

#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "io/conversions.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kDefaultKnots = 10;
constexpr std::size_t kMaxTotalKnots = 500;

/// Each condition's time course is piecewise linear between evenly spaced knots.
std::vector<TimeCourse> plan_time_courses(const Dataset& data,
                                          const std::vector<std::string>& labels,
                                          const ReadOptions& options) {
  std::map<std::string, std::vector<std::size_t>> lengths;
  for (std::size_t trial = 0; trial < data.trials(); ++trial) {
    lengths[labels[trial]].push_back(data.trial_offsets[trial + 1] - data.trial_offsets[trial]);
  }
  std::vector<TimeCourse> courses;
  for (auto& [label, trial_lengths] : lengths) {
    if (trial_lengths.size() < 2) {
      throw_input_error(
          "{}: --conditions residual needs several trials of each condition, but {} has one",
          data.name, quote_text(label));
    }
    // Beyond the second longest trial, the mean would be estimated from a single trial.
    std::ranges::sort(trial_lengths, std::greater{});
    courses.push_back({label, trial_lengths[1],
                       std::min(trial_lengths[1], options.knots.value_or(kDefaultKnots))});
  }
  return courses;
}

Block compute_basis(const Dataset& data, const std::vector<std::string>& labels,
                    const std::vector<TimeCourse>& courses) {
  struct Course {
    std::size_t first_column;
    std::size_t knots;
    std::size_t steps;
  };
  std::map<std::string, Course> by_label;
  Block block;
  for (const auto& [label, steps, knots] : courses) {
    const Course course{block.get_width(), knots, steps};
    if (course.knots == 0 || course.knots > kMaxTotalKnots - block.get_width()) {
      throw_input_error(
          "{}: the conditions' time courses take at most {} knots in all; lower --knots", data.name,
          kMaxTotalKnots);
    }
    by_label[label] = course;
    for (std::size_t k = 1; k <= course.knots; ++k)
      block.names.push_back(std::format("{} {}", label, k));
  }
  block.values.resize(
      count_values_within_limit({data.trial_offsets.back(), block.get_width()}, data.name));
  for (std::size_t trial = 0; trial < data.trials(); ++trial) {
    if (!by_label.contains(labels[trial])) {
      throw_input_error("{}: the model has no time course for the condition {} of trial {}",
                        data.name, quote_text(labels[trial]), trial + 1);
    }
    const auto [first_column, knots, steps] = by_label.at(labels[trial]);
    const std::size_t first_row = data.trial_offsets[trial];
    for (std::size_t row = first_row; row < data.trial_offsets[trial + 1]; ++row) {
      const double knot_position =
          static_cast<double>(std::min(row - first_row, steps - 1) * (knots - 1)) /
          static_cast<double>(std::max<std::size_t>(steps - 1, 1));
      for (std::size_t k = 0; k < knots; ++k) {
        block.values[row * block.get_width() + first_column + k] =
            std::max(1 - std::abs(knot_position - static_cast<double>(k)), 0.0);
      }
    }
  }
  return block;
}

/// Appends the time-course basis to `inputs`. Returns the number of knots.
std::size_t append_basis(Block& inputs, const Dataset& data, const std::vector<std::string>& labels,
                         const std::vector<TimeCourse>& courses) {
  const Block basis = compute_basis(data, labels, courses);

  // The basis functions sum to 1, which is collinear with the model's offset, so omit the first.
  Block joined{{}, inputs.names};
  joined.names.insert(joined.names.end(), basis.names.begin() + 1, basis.names.end());
  for (std::size_t row = 0; row < data.trial_offsets.back(); ++row) {
    const double* input_row = inputs.values.data() + row * inputs.get_width();
    const double* basis_row = basis.values.data() + row * basis.get_width();
    joined.values.insert(joined.values.end(), input_row, input_row + inputs.get_width());
    joined.values.insert(joined.values.end(), basis_row + 1, basis_row + basis.get_width());
  }
  inputs = std::move(joined);
  return basis.get_width();
}

}  // namespace

std::vector<std::string> assign_conditions(const Preparation& preparation,
                                           std::size_t trial_count) {
  const std::vector<TimeCourse>& courses = preparation.time_courses;
  std::vector<std::string> labels;
  while (labels.size() < trial_count && !courses.empty()) {
    labels.push_back(courses[labels.size() % courses.size()].label);
  }
  return labels;
}

Columns create_condition_inputs(const Preparation& preparation, const Dataset& frame,
                                const std::vector<std::string>& labels) {
  if (labels.empty()) return {};
  Block inputs;
  append_basis(inputs, frame, labels, preparation.time_courses);
  return std::move(inputs).to_columns();
}

void prepare_conditions(Recording& recording, const ReadOptions& options) {
  Dataset& data = recording.data;
  if (options.conditions != "residual") {
    if (options.knots) throw_input_error("--knots goes with --conditions residual");
    std::vector<std::string> labels = data.trial_labels;
    std::ranges::sort(labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    if (labels.size() > 1 && options.conditions != "each") {
      data.notes.push_back(
          std::format("the {} conditions are pooled, so their differences count as dimensions; see "
                      "--conditions",
                      labels.size()));
    }
    return;
  }
  std::vector<std::string> labels = data.trial_labels;
  labels.resize(data.trials(), "all");
  const std::vector<TimeCourse>& trained = options.trained.time_courses;
  const auto courses = trained.empty() ? plan_time_courses(data, labels, options) : trained;
  Block& inputs = recording.side[kObsInputs];
  const std::size_t knots = append_basis(inputs, data, labels, courses);
  if (inputs.get_width() == 0) recording.side.erase(kObsInputs);
  data.preparation.conditions = "residual";
  data.preparation.time_courses = courses;
  data.notes.push_back(std::format(
      "dimensions are counted around the mean time course of {}, fitted with {} in all",
      courses.size() == 1 ? "all trials" : std::format("each of {} conditions", courses.size()),
      format_count(knots, "knot")));
}

}  // namespace latdim::io
