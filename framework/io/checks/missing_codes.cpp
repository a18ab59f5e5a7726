// A number such as -999, or a format's fill value, that stands for a missing entry.

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "core/messages.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

/// Whether `value` is a repeated digit such as -999, 8888 or 99.99, or the limit of a number type.
bool is_conventional_code(double value) {
  const double size = std::abs(value);
  if (size >= 1e19) return true;
  for (const double limit : {32767.0, 32768.0, 65535.0, 2147483647.0, 2147483648.0, 4294967295.0}) {
    if (size == limit) return true;
  }
  // Six significant digits undo a conversion to single precision.
  std::string digits = size == std::floor(size) ? format_double(size) : std::format("{:.6g}", size);
  std::erase(digits, '.');
  return (size > 70 || value <= -9) && digits.front() >= '7' &&
         digits.find_first_not_of(digits.front()) == std::string::npos;
}

enum class CodeEvidence { kNone, kAmbiguous, kConclusive };

/// Classifies `extreme` by its distance from the channel's other values, which extend to `far_end`.
CodeEvidence classify_extreme(CheckContext& context, std::size_t channel, const Extreme& extreme,
                              double far_end) {
  const double distance = std::abs(extreme.value - extreme.next_value);
  const double spread = std::abs(far_end - extreme.next_value);
  if (extreme.value == 0 || !(spread > 0) || !std::isfinite(distance)) return CodeEvidence::kNone;
  const bool is_distant = distance > 2 * spread;
  const bool is_only_negative = extreme.value < 0 && extreme.next_value >= 0 && far_end > 0;
  const bool is_separate = extreme.count >= 3 && distance > 0.25 * spread;
  if (!is_distant && !is_only_negative && !is_separate) return CodeEvidence::kNone;
  if (is_conventional_code(extreme.value)) {
    const bool is_large = std::abs(extreme.value) >= 999;
    if ((is_distant && is_large) || (is_separate && is_large) ||
        (extreme.count >= 2 && (is_distant || is_only_negative))) {
      return CodeEvidence::kConclusive;
    }
  }
  if (extreme.count < 3 || 2 * extreme.count > context.count_rows() ||
      !is_continuous(context, channel)) {
    return CodeEvidence::kNone;
  }
  const bool is_fractional = !context.get_profiles()[channel].is_integer;
  if (extreme.value == -1 && is_only_negative && (is_distant || is_fractional))
    return CodeEvidence::kConclusive;
  return is_distant ? CodeEvidence::kAmbiguous : CodeEvidence::kNone;
}

/// Finds the codes among the channels' extremes. Throws InputError for an ambiguous one.
std::map<double, std::vector<std::size_t>> find_codes(CheckContext& context) {
  std::map<double, std::vector<std::size_t>> channels_by_code;
  std::optional<std::string> ambiguity;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    const ChannelProfile profile = context.get_profiles()[channel];
    if (!profile.is_varying()) continue;
    for (const auto& [extreme, opposite] :
         {std::pair(profile.minimum, profile.maximum), {profile.maximum, profile.minimum}}) {
      // A channel may have a code at each end.
      const bool is_opposite_code = std::abs(opposite.value) >= 999 &&
                                    std::abs(opposite.value) > 2 * std::abs(opposite.next_value) &&
                                    is_conventional_code(opposite.value);
      const CodeEvidence evidence = classify_extreme(
          context, channel, extreme, is_opposite_code ? opposite.next_value : opposite.value);
      if (evidence == CodeEvidence::kConclusive) channels_by_code[extreme.value].push_back(channel);
      if (evidence != CodeEvidence::kAmbiguous || ambiguity) continue;
      ambiguity = std::format(
          "channel {0} is exactly {1} in {2}, far from its other values, which end at {3}. Give "
          "--missing={1} if that marks a gap",
          quote_text(context.get_channel_name(channel)), format_double(extreme.value),
          format_count(extreme.count, "row"), format_double(extreme.next_value));
    }
  }
  if (ambiguity && channels_by_code.empty()) context.throw_ambiguity(*ambiguity);
  return channels_by_code;
}

}  // namespace

void mask_missing_codes(CheckContext& context) {
  const std::vector<RowRange> trials = context.get_trials();
  // Masking -9999 can expose -999.
  constexpr int kMaxPassCount = 3;
  for (int pass = 0; pass < kMaxPassCount; ++pass) {
    const auto channels_by_code = find_codes(context);
    if (channels_by_code.empty()) return;
    for (const auto& [code, channels] : channels_by_code) {
      ChannelRanges ranges;
      for (const std::size_t channel : channels) {
        ranges[channel] = find_ranges(
            trials, [&](std::size_t row) { return context.get_row(row)[channel] == code; });
      }
      context.mask_values(ranges, "the code " + format_double(code));
    }
  }
}

}  // namespace latdim::io
