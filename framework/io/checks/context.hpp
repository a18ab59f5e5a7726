#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/checks/profile.hpp"
#include "io/recording.hpp"
#include "io/rows.hpp"

namespace latdim::io {

/// The rows from `begin` up to, but not including, `end`.
struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// Ranges of rows, by channel index.
using ChannelRanges = std::map<std::size_t, std::vector<RowRange>>;

/// The interface between a check and the data: what it can read, repair and report.
class CheckContext {
 public:
  CheckContext(Recording& recording, std::vector<std::string> trial_names)
      : recording_(recording), trial_names_(std::move(trial_names)) {}

  void set_check_name(std::string_view name) { check_name_ = name; }

  [[nodiscard]] const Dataset& get_dataset() const { return recording_.data; }
  [[nodiscard]] std::size_t get_width() const { return recording_.channels.get_width(); }
  [[nodiscard]] std::size_t count_rows() const { return recording_.data.trial_offsets.back(); }
  [[nodiscard]] std::vector<RowRange> get_trials() const;
  [[nodiscard]] std::size_t get_trial_index(std::size_t row) const;
  [[nodiscard]] const std::string& get_trial_name(std::size_t row) const {
    return trial_names_[get_trial_index(row)];
  }
  [[nodiscard]] const std::string& get_channel_name(std::size_t channel) const {
    return recording_.channels.names[channel];
  }
  [[nodiscard]] std::span<const double> get_row(std::size_t row) const {
    return {recording_.channels.values.data() + row * get_width(), get_width()};
  }
  [[nodiscard]] std::vector<double> copy_channel(std::size_t channel) const;
  [[nodiscard]] bool has_inputs() const;
  /// Whether every side array, such as the inputs, has equal values in the two rows.
  [[nodiscard]] bool have_equal_side_values(std::size_t row, std::size_t other_row) const;
  /// Computed on first use and after each repair, which invalidates the reference.
  const std::vector<ChannelProfile>& get_profiles();

  /// Makes `ranges` missing, and reports them as values that are `description`.
  void mask_values(const ChannelRanges& ranges, std::string_view description);
  /// Makes `ranges` missing in every channel, and reports them as rows that are `description`.
  void mask_rows(const std::vector<RowRange>& ranges, std::string_view description);
  /// Keeps the rows in `order`, which must be increasing.
  void keep_rows(const RowOrder& order);
  /// Records that each step now stands for `factor` steps of the file.
  void scale_time_step(double factor);
  /// Moves channels to `Dataset::set_aside`, given the reason for each.
  void exclude_channels(const std::map<std::size_t, std::string>& reasons);

  /// Adds a note on a repair, with the flag that disables it.
  void report_repair(std::string_view repair);
  /// Throws InputError with `message`, followed by the flag that keeps the data as it is.
  [[noreturn]] void throw_ambiguity(std::string_view message) const;

 private:
  Recording& recording_;
  std::vector<std::string> trial_names_;
  std::string_view check_name_;
  std::vector<ChannelProfile> profiles_;
};

// The checks, each defined in its own file. docs/data.md describes them.

void reject_symmetric_matrix(CheckContext& context);
void exclude_identifiers(CheckContext& context);
void exclude_triggers(CheckContext& context);
void drop_padding(CheckContext& context);
void mask_missing_codes(CheckContext& context);
void mask_zeros(CheckContext& context);
void drop_duplicate_data(CheckContext& context);
void remove_repeated_rows(CheckContext& context);
void exclude_duplicate_channels(CheckContext& context);
void mask_carried_values(CheckContext& context);
void mask_stuck_values(CheckContext& context);
void mask_interpolated_values(CheckContext& context);

}  // namespace latdim::io
