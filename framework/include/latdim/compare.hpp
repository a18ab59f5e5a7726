#pragma once

// Selections on many data sets, side by side. docs/comparing.md describes the result.

#include "latdim/preview.hpp"
#include "latdim/read.hpp"
#include "latdim/tasks.hpp"

namespace latdim {

/// One data set of a comparison.
struct Source {
  std::string name;
  /// Called once, when the data set is scheduled, and never concurrently with another source's.
  std::function<Dataset()> load;
  SelectOptions options = {};
  /// If empty, `options.model`. One may be "auto". Each model gets those options and ranges that
  /// apply to it.
  std::vector<std::string> models = {};
  bool each_condition = false;  ///< One selection for each trial label.
  std::optional<int> true_dim = {};
  std::optional<int> true_states = {};
  std::string location = {};  ///< Where it is listed, for error messages about its options.
};

/// An HTML report shows this many selections of a comparison in detail.
inline constexpr std::size_t kMaxPreviews = 10;

struct CompareOptions {
  /// Percentages of each data set to select on, besides the whole.
  std::vector<double> fractions;
  /// The budget in bytes for the running selections. 0 is half of the available memory.
  std::size_t memory = 0;
  bool previews = false;  ///< Computes a ModelPreview for the first kMaxPreviews selections.
};

/// The result for one data set, condition, model and fraction: either `selection` or `error`.
struct ComparisonEntry {
  std::string dataset;
  std::optional<std::string> condition;
  std::optional<double> fraction;
  std::string model_name;     ///< With `is_automatic`, the model that was chosen, if any was.
  bool is_automatic = false;  ///< The requested model was "auto".
  std::string data_hash;
  std::optional<int> true_dim;
  std::optional<int> true_states;
  std::optional<Selection> selection;
  std::optional<ModelPreview> preview;
  std::string error;
};

struct Comparison {
  std::vector<ComparisonEntry> results;
  RunInfo run;

  [[nodiscard]] std::size_t count_failures() const;
  /// The results, with the agreement, hit rates, rankings and trends derived from them.
  [[nodiscard]] Json to_json() const;
};

/// Throws InputError, before any work, for an invalid option. A failure in one data set is
/// reported in its entry, and the others finish. When cancelled, it returns the finished and
/// partial selections, with the error "interrupted" in the other entries, and throws Interrupted
/// only if there is no selection.
Comparison compare(const std::vector<Source>& sources, const CompareOptions& options = {},
                   const Context& context = {});

/// Opaque bytes for passing a comparison between processes. Only the same build reads them back.
std::string serialize_comparison(const Comparison& comparison);
Comparison deserialize_comparison(std::string_view bytes);

/// Throws InputError unless the trials have the labels that `each_condition` needs.
void require_trial_labels(const Dataset& data);

/// The options that read the data at half, the same and double the bin width.
std::vector<ReadOptions> vary_bin_width(const ReadOptions& options);

/// Repeats `selection` at half and double the bin width, for its `bin_check`. A repeat that fails,
/// times out or is cancelled has an `error`.
std::vector<BinCheck> check_bin_widths(const Selection& selection,
                                       const std::function<Dataset(const ReadOptions&)>& load,
                                       const ReadOptions& read_options,
                                       const SelectOptions& options, const Context& context = {});

}  // namespace latdim
