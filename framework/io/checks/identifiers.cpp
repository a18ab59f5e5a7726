// A column that numbers or describes the subjects is not a signal. roles.cpp recognizes such
// columns by name, and this check by their values.

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMinGroupLength = 5;
constexpr std::size_t kMinGroupCount = 3;

bool is_input_name(const std::string& name) {
  return std::ranges::any_of(split_identifier(name), [](const std::string& word) {
    return (word.starts_with('u') && word.size() <= 2) ||
           is_one_of(word, {"input", "in", "step", "setpoint", "sp", "stim", "stimulus", "dose"});
  });
}

/// Whether the runs are numbered consecutively, or in increasing order in the first column.
bool are_numbered_groups(const std::vector<double>& values, const std::vector<RowRange>& runs,
                         bool is_first_column) {
  if (runs.size() < kMinGroupCount) return false;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    const double increase = values[runs[i].begin] - values[runs[i - 1].begin];
    if (increase != 1 && !(is_first_column && increase > 0 && values[0] > 0)) return false;
  }
  return std::ranges::all_of(runs, [](RowRange run) { return run.size() >= kMinGroupLength; });
}

}  // namespace

void exclude_identifiers(CheckContext& context) {
  const std::vector<ChannelProfile>& profiles = context.get_profiles();
  const std::vector<RowRange> trials = context.get_trials();
  const auto is_mostly_constant = [&](const ChannelProfile& profile) {
    return 5 * (profile.repeat_count + profile.zero_count) >= 4 * context.count_rows();
  };
  const auto constant_count = std::ranges::count_if(profiles, is_mostly_constant);
  if (std::ssize(profiles) - constant_count < std::max<std::ptrdiff_t>(2, constant_count)) return;

  std::map<std::size_t, std::string> reasons;
  for (std::size_t channel = 0; channel < profiles.size(); ++channel) {
    const ChannelProfile& profile = profiles[channel];
    const std::string& name = context.get_channel_name(channel);
    if (!profile.is_varying() || !is_mostly_constant(profile) || is_input_name(name) ||
        kMinGroupLength * profile.repeat_count < context.count_rows()) {
      continue;
    }
    const std::vector<double> values = context.copy_channel(channel);
    const std::vector<RowRange> runs = find_equal_runs(values, trials);
    if (count_range_rows(runs) != values.size()) continue;
    if (runs.size() == trials.size()) {
      reasons[channel] = "constant within each trial";
    } else if (profile.is_integer && are_numbered_groups(values, runs, channel == 0)) {
      context.throw_ambiguity(std::format(
          "column {0} numbers {1} groups of consecutive rows. Give --trial-column {0} if they are "
          "subjects or runs, --inputs {0} if it is an input, or --ignore-columns {0}",
          quote_text(name), runs.size()));
    }
  }
  context.exclude_channels(reasons);
}

}  // namespace latdim::io
