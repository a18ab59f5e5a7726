#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "latdim/json.hpp"
#include "latdim/preparation.hpp"

namespace latdim {

/// A read-only, row-major block of steps x columns. NaN is a missing entry. Copies share memory.
class Columns {
 public:
  Columns() = default;
  /// Takes `values`. There is one name for each column.
  Columns(std::vector<double> values, std::vector<std::string> names);
  /// Shares ownership of `values`, which has `rows` rows.
  Columns(std::shared_ptr<const double> values, std::size_t rows, std::vector<std::string> names);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t width() const { return names_.size(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::span<const double> values() const { return {values_.get(), rows_ * width()}; }
  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    return values_.get()[row * width() + column];
  }

 private:
  std::shared_ptr<const double> values_;
  std::size_t rows_ = 0;
  std::vector<std::string> names_;
};

/// A column that is in the file but is not modelled.
struct SetAside {
  std::string name;
  std::string reason;

  bool operator==(const SetAside&) const = default;
};

/// Names of side arrays that have a meaning to the built-in models.
inline constexpr const char* kStateInputs = "state_inputs";
inline constexpr const char* kObsInputs = "obs_inputs";
/// In a simulation, supplies whichever of those two the model requires and is not given.
inline constexpr const char* kInputs = "inputs";
/// In a simulation, the observation inputs that encode the conditions' time courses.
inline constexpr const char* kConditionInputs = "condition_inputs";
/// The tracker's confidence in each keypoint: one column for each body part, named after it.
inline constexpr const char* kConfidences = "confidences";
/// The columns x, y and heading, in radians. It is also the kind of data that holds only those.
inline constexpr const char* kPlacement = "placement";

/// What the source calls each step: a date, a time or a name. Any list may be empty.
struct RowIndex {
  std::string name;                   ///< Of the column.
  std::vector<std::string> labels{};  ///< Empty if `times` are the column's numbers.
  std::vector<double> times{};        ///< NaN for a step that the source has no row for.
  bool has_dates = false;             ///< `times` are seconds since 1970.
  /// The index of each step's row in the concatenated source tables, or -1 if it has none.
  std::vector<std::int64_t> source_rows{};
};

/// All trials of one recording, concatenated.
struct Dataset {
  /// One trial of `values`, row-major, with channels named "1", "2" and so on.
  static Dataset from_rows(std::vector<double> values, std::size_t channels);

  std::string name;           ///< The source, for messages.
  std::string kind = "real";  ///< The kind of values. Models declare the kinds that they support.
  Columns observations;
  bool named_channels = false;             ///< False where the names are only positions.
  std::vector<std::size_t> trial_offsets;  ///< First row of each trial, then the number of rows.
  std::vector<std::string> trial_labels;   ///< A condition for each trial, or empty.
  std::map<std::string, Columns> side;     ///< Further arrays with the same rows, such as inputs.
  std::optional<double> time_step;         ///< Seconds between rows, where known.
  std::size_t time_gaps = 0;               ///< The number of time gaps inside trials.
  std::vector<SetAside> set_aside;
  std::vector<std::string> notes;  ///< Messages about how the data was read.
  Preparation preparation;         ///< What a saved model must repeat on new data.
  /// Each trial's value in the trial column, or its file. Empty if the trials have no names.
  std::vector<std::string> trial_ids{};
  std::shared_ptr<const RowIndex> row_index{};  ///< The readers set it. May be null.

  [[nodiscard]] std::size_t steps() const { return observations.rows(); }
  [[nodiscard]] std::size_t channels() const { return observations.width(); }
  [[nodiscard]] std::size_t trials() const {
    return trial_offsets.empty() ? 0 : trial_offsets.size() - 1;
  }

  /// Throws InputError if shapes are inconsistent, a value is infinite or an input is missing.
  void validate() const;
};

/// The `data` object of every result.
struct DataDescription {
  std::size_t trials = 0;
  std::optional<std::size_t> steps{};  ///< Over all trials. Unset for spike times without bins.
  std::size_t channels = 0;
  std::size_t missing = 0;  ///< The number of missing entries.
  std::string kind = "real";
  std::size_t state_inputs = 0;
  std::size_t obs_inputs = 0;
  std::size_t time_gaps = 0;
  std::optional<double> time_step{};
  std::vector<std::string> channel_names{};     ///< Empty if the channels have only positions.
  std::map<std::string, std::size_t> labels{};  ///< The number of trials with each label.
  std::vector<SetAside> set_aside{};
  std::vector<std::string> notes{};
  Preparation preparation{};
  std::optional<std::size_t> spikes{};  ///< The spike count, for spike times without bins.

  bool operator==(const DataDescription&) const = default;
};

DataDescription describe_dataset(const Dataset& data);

/// Describes only the `channels` of `data`, given as distinct indices. `excluded` lists the others.
DataDescription describe_dataset(const Dataset& data, std::span<const std::size_t> channels,
                                 const std::vector<SetAside>& excluded);

/// One line, such as "2 trials, 400 steps, 5 channels; set aside: t (time)".
std::string format_description(const DataDescription& description);

void to_json(Json& json, const DataDescription& description);

/// An absent key leaves its member at the default.
void from_json(const Json& json, DataDescription& description);

}  // namespace latdim
