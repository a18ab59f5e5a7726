// A trigger line is recorded beside continuous signals, and holds event codes or pulses.

#include <algorithm>

#include "core/strings.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

bool is_trigger_name(const std::string& name) {
  return std::ranges::any_of(split_identifier(name), [](std::string word) {
    while (!word.empty() && is_digit(word.back())) word.pop_back();
    return is_one_of(word, {"trigger", "triggers", "trig", "trg", "ttl", "sti", "sync", "marker",
                            "markers", "event", "events", "status", "strobe"});
  });
}

/// Whether the channel leaves its minimum only in brief pulses of one width or at one interval.
/// Spikes and rare answers are single rows at irregular intervals.
bool has_regular_pulses(const CheckContext& context, std::size_t channel, const Extreme& baseline) {
  if (10 * baseline.count < 9 * context.count_rows()) return false;
  const std::vector<RowRange> pulses = find_ranges(context.get_trials(), [&](std::size_t row) {
    return context.get_row(row)[channel] > baseline.value;
  });
  if (pulses.size() < 3) return false;
  bool has_one_width = pulses[0].size() > 1;
  bool has_one_interval = pulses.size() > 3;
  for (std::size_t i = 1; i < pulses.size(); ++i) {
    has_one_width = has_one_width && pulses[i].size() == pulses[0].size();
    has_one_interval = has_one_interval &&
                       pulses[i].begin - pulses[i - 1].begin == pulses[1].begin - pulses[0].begin;
  }
  return has_one_width || has_one_interval;
}

/// Whether the channel is a marker of a few events or epochs: it holds each code for several rows,
/// and changes at under 5% of them.
bool marks_few_epochs(const CheckContext& context, std::size_t channel,
                      const ChannelProfile& profile) {
  if (!profile.is_discrete() || profile.observed_count < context.count_rows()) return false;
  std::size_t change_count = 0;
  std::size_t reversal_count = 0;
  bool has_changed = false;
  for (std::size_t row = 1; row < context.count_rows(); ++row) {
    const bool changes = context.get_row(row)[channel] != context.get_row(row - 1)[channel];
    if (changes) ++change_count;
    if (changes && has_changed) ++reversal_count;
    has_changed = changes;
  }
  return 20 * change_count < context.count_rows() && 4 * reversal_count < change_count;
}

}  // namespace

void exclude_triggers(CheckContext& context) {
  const std::vector<ChannelProfile>& profiles = context.get_profiles();
  std::vector<std::size_t> candidates;
  std::size_t continuous_count = 0;
  for (std::size_t channel = 0; channel < profiles.size(); ++channel) {
    const ChannelProfile& profile = profiles[channel];
    if (!profile.is_varying()) continue;
    const bool is_mostly_constant =
        2 * (profile.repeat_count + profile.zero_count) > profile.observed_count;
    if (is_mostly_constant && (profile.is_integer || profile.is_discrete())) {
      candidates.push_back(channel);
    } else if (!is_mostly_constant && !profile.is_discrete()) {
      ++continuous_count;
    }
  }
  if (continuous_count <= candidates.size()) return;
  std::map<std::size_t, std::string> reasons;
  for (const std::size_t channel : candidates) {
    if (is_trigger_name(context.get_channel_name(channel)) ||
        (continuous_count >= 3 &&
         has_regular_pulses(context, channel, profiles[channel].minimum))) {
      reasons[channel] = "trigger pulses";
    } else if (marks_few_epochs(context, channel, profiles[channel])) {
      reasons[channel] = "an event marker, which could be given in --inputs";
    }
  }
  context.exclude_channels(reasons);
}

}  // namespace latdim::io
