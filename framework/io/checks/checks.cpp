#include "io/checks/checks.hpp"

#include <algorithm>
#include <array>

#include "core/strings.hpp"
#include "io/checks/context.hpp"

namespace latdim::io {
namespace {

/// The data to which a check applies.
enum class CheckScope {
  kValues,          ///< Any data whose reader has not already identified its missing entries.
  kTrainingValues,  ///< The same, unless it is read for a saved model.
  kChannels,        ///< Training values whose channels the user has not chosen.
  kTrainingData,    ///< All data that is not read for a saved model.
};

struct Check {
  std::string_view name;
  CheckScope scope;
  void (*run)(CheckContext&);
};

/// In order of execution. Each check sees the repairs of those before it.
constexpr auto kChecks = std::to_array<Check>({
    {"symmetric-matrix", CheckScope::kTrainingValues, reject_symmetric_matrix},
    {"identifiers", CheckScope::kChannels, exclude_identifiers},
    {"triggers", CheckScope::kChannels, exclude_triggers},
    {"padding", CheckScope::kValues, drop_padding},
    {"missing-codes", CheckScope::kValues, mask_missing_codes},
    {"zeros", CheckScope::kValues, mask_zeros},
    {"duplicate-data", CheckScope::kTrainingData, drop_duplicate_data},
    {kRepeatedRowsCheck, CheckScope::kValues, remove_repeated_rows},
    {"duplicate-channels", CheckScope::kChannels, exclude_duplicate_channels},
    {"carried-values", CheckScope::kValues, mask_carried_values},
    {"stuck-values", CheckScope::kValues, mask_stuck_values},
    {"interpolated-values", CheckScope::kValues, mask_interpolated_values},
});

bool is_in_scope(CheckScope scope, const Recording& recording, const ReadOptions& options) {
  if (scope != CheckScope::kValues && options.for_saved_model) return false;
  if (scope == CheckScope::kTrainingData) return true;
  if (recording.is_binned || recording.data.kind == "keypoints" ||
      !recording.transformation_codes.empty()) {
    return false;
  }
  return scope != CheckScope::kChannels || (options.columns.empty() && options.front.empty());
}

/// Excludes the channels that were excluded from the training data, if this data has them.
void repeat_exclusions(CheckContext& context, const Preparation& trained) {
  if (context.get_width() != trained.checked_channel_count) return;
  std::map<std::size_t, std::string> reasons;
  for (const std::size_t position : trained.excluded_channels) {
    if (position >= 1 && position <= context.get_width())
      reasons[position - 1] = "not in the model";
  }
  if (reasons.size() < context.get_width()) context.exclude_channels(reasons);
}

}  // namespace

void validate_check_names(const ReadOptions& options) {
  std::vector<std::string> known = {"all", "none", std::string(kAbsentRowsCheck),
                                    std::string(kLongTableCheck)};
  for (const Check& check : kChecks) known.emplace_back(check.name);
  for (const std::string& name : split_lists(options.skip_checks)) {
    check_choice("--skip-checks", name, known);
  }
}

bool is_check_enabled(const ReadOptions& options, std::string_view name) {
  return std::ranges::none_of(split_lists(options.skip_checks), [&](const std::string& skipped) {
    return skipped == "all" || skipped == name;
  });
}

void run_checks(Recording& recording, std::vector<std::string> trial_names,
                const ReadOptions& options) {
  CheckContext context(recording, std::move(trial_names));
  repeat_exclusions(context, options.trained);
  for (const Check& check : kChecks) {
    if (!is_in_scope(check.scope, recording, options) || !is_check_enabled(options, check.name))
      continue;
    context.set_check_name(check.name);
    check.run(context);
  }
}

}  // namespace latdim::io
