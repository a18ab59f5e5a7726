#pragma once

// The queries on a comparison's document that the terminal, the page and the CSV share.

#include <set>

#include "report/text.hpp"

namespace latdim::report {

/// Whether `result` is for a whole data set, as opposed to a fraction of one.
inline bool is_whole(const Json& result) { return result.value("fraction", 100.0) == 100; }

/// Whether the model of a result or a trend was requested as "auto", beside named models.
inline bool is_automatic(const Json& result) { return result.contains("requested_model"); }

inline Strings get_criteria(const Json& comparison) {
  return comparison.at("agreement").at("criteria");
}

/// The length of the directory that the names of all data sets start with.
std::size_t measure_common_directory(const Json& comparison);

/// The distinct `selected.quantity` of the results, with "" for a model that declares none.
std::set<std::string> list_quantities(const Json& comparison);

struct ComparisonOverview {
  std::string headline;
  std::string partial_warning;  ///< Empty if no result is partial.
  Strings lines;
};

ComparisonOverview summarize_comparison(const Json& comparison);

/// A row for each data set and model, and a column for each criterion.
TextTable create_pick_table(const Json& comparison, Detail detail);
/// Each of these has no rows if the comparison has nothing for it.
TextTable create_agreement_table(const Json& comparison);
TextTable create_hit_rate_table(const Json& comparison);
TextTable create_ranking_table(const Json& comparison);
TextTable create_trend_table(const Json& trend);

}  // namespace latdim::report
