#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "latdim/json.hpp"

namespace latdim {

/// One transform of the channels, such as "log" or "zscore".
struct TransformStep {
  std::string name;
  std::vector<double> means{};       ///< For "zscore", the mean of each training channel.
  std::vector<double> scales{};      ///< For "zscore", the standard deviation of each.
  std::vector<std::size_t> codes{};  ///< For "codes", the FRED-MD code of each, from 1 to 7.

  bool operator==(const TransformStep&) const = default;
};

/// The piecewise-linear basis of one condition's mean time course.
struct TimeCourse {
  std::string label;
  std::size_t steps = 0;  ///< The time course is constant after this many steps.
  std::size_t knots = 0;

  bool operator==(const TimeCourse&) const = default;
};

/// How a data set was read and preprocessed, which a saved model repeats on new data. A member
/// without a comment has the meaning of the ReadOptions or TextOptions member of the same name.
struct Preparation {
  std::vector<std::string> columns{};
  std::vector<std::string> ignore_columns{};
  bool all_columns = false;  ///< The columns were named, and no option selected among them.
  std::vector<std::string> state_inputs{};
  std::vector<std::string> obs_inputs{};
  bool inputs_from_elsewhere = false;  ///< The inputs came from another file or variable.
  std::string inputs_variable{};
  std::optional<std::size_t> input_delay{};

  std::string trial_column{};
  std::string label_column{};
  std::string channel_column{};
  bool split_at_gaps = false;
  bool keep_order = false;
  std::string repeated_times{};

  std::vector<std::string> skip_checks{};
  /// The 1-based positions of the channels that checks set aside, among `checked_channel_count`.
  std::vector<std::size_t> excluded_channels{};
  std::size_t checked_channel_count = 0;

  std::vector<std::string> missing{};
  std::string variable{};
  std::string axes{};
  bool transposed = false;       ///< The file stored time along its columns.
  std::size_t stored_width = 0;  ///< The column count after orientation, or 0 if not recorded.

  std::optional<double> sample_rate{};
  std::string bin{};
  std::vector<std::string> units{};
  bool keep_artefacts = false;
  std::optional<double> min_confidence{};
  std::vector<std::string> front{};
  std::vector<std::string> back{};
  std::vector<std::string> parts{};  ///< The body parts that the model was fitted to.
  /// The median distances between pairs of those parts, to which other recordings are rescaled.
  std::vector<double> part_distances{};
  std::string heading_unit{};

  std::string conditions{};
  std::vector<TimeCourse> time_courses{};  ///< One for each condition, for "residual".

  std::string rows{};
  std::vector<std::string> where{};
  std::vector<TransformStep> transform{};

  bool operator==(const Preparation&) const = default;
  [[nodiscard]] bool empty() const { return *this == Preparation{}; }
};

/// Writes the `preparation` object of results and model files. Members at their default are
/// omitted.
void to_json(Json& json, const Preparation& preparation);

/// Throws InputError, naming the key, if a value has the wrong type or range. Null is empty.
void from_json(const Json& json, Preparation& preparation);

}  // namespace latdim
