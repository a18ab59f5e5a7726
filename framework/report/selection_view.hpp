#pragma once

#include <functional>
#include <map>

#include "report/text.hpp"

namespace latdim::report {

/// Within this margin, in nats, the runner-up has at least a twentieth of the posterior
/// probability.
inline constexpr double kCloseMargin = 3;

/// "Latent dimension" for "dim", and "Number of states" for "states".
inline std::string get_axis_name(const std::string& axis) {
  return axis == "dim" ? "Latent dimension" : "Number of states";
}

/// Such as "0.6", "146" or "12k".
std::string format_margin(double margin);

/// Formats sizes on the axes that a model has.
struct SizeFormatter {
  explicit SizeFormatter(const Json& axes);

  /// "3", or "3 x 2" on two axes.
  [[nodiscard]] std::string format_size(const Json& candidate) const;
  /// The size, with "+" if it is a lower bound.
  [[nodiscard]] std::string format_pick_cell(const Json& pick) const;
  /// The size, after "at least" if it is a lower bound.
  [[nodiscard]] std::string format_pick(const Json& pick) const;
  /// "dimension 3", "2 states", or both.
  [[nodiscard]] std::string describe_size(const Json& candidate) const;
  [[nodiscard]] std::string get_column_header() const;
  [[nodiscard]] std::string get_axis_title() const;

  bool has_dim;
  bool has_states;
};

/// Defines a `selected.quantity` in plain words, starting with "the".
std::string describe_quantity(const std::string& quantity);

/// "stopped by the timeout" or "interrupted", for a value of `partial`.
std::string describe_partial_reason(const std::string& reason);

/// Returns a number for each candidate, or NaN.
using CandidateMetric = std::function<double(const Json&)>;

/// The queries on a selection's document that the terminal and the page share.
class SelectionView : public SizeFormatter {
 public:
  /// A row for each dimension and a column for each number of states. NaN where there is no value.
  struct Grid {
    std::vector<int> dims;
    std::vector<int> states;
    std::vector<std::vector<double>> values;
    std::vector<std::vector<const Json*>> candidates;  ///< Null where none was fitted.
  };

  /// A held-out measure. Higher is better.
  struct Measure {
    std::string title;
    std::string unit;
    CandidateMetric get_value;
  };

  explicit SelectionView(const Json& selection);

  [[nodiscard]] const Json& get_candidates() const { return selection_.at("candidates"); }
  [[nodiscard]] const Json& get_picks() const { return selection_.at("picks"); }
  [[nodiscard]] const Json& get_selected() const { return selection_.at("selected"); }
  [[nodiscard]] std::string get_deciding_criterion() const {
    return get_selected().at("criterion");
  }
  /// The entry of `candidates` for a pick or a step of a path, or `pick` itself if there is none.
  [[nodiscard]] const Json& find_candidate(const Json& pick) const;

  [[nodiscard]] bool is_2d_search() const { return is_searched("dim") && is_searched("states"); }
  [[nodiscard]] const char* get_searched_axis() const;

  /// The score of `candidate` minus that of the criterion's pick, in the criterion's units.
  [[nodiscard]] double get_score_gap(const Json& candidate, const std::string& criterion) const;
  [[nodiscard]] static double get_standard_error(const Json& candidate,
                                                 const std::string& criterion);
  /// Those for which at least one candidate has a value.
  [[nodiscard]] std::vector<Measure> list_held_out_measures() const;
  /// Each size at its best options.
  [[nodiscard]] Grid create_grid(const CandidateMetric& metric, bool lower_is_better) const;

  [[nodiscard]] std::string format_headline() const;
  /// Empty for a complete result.
  [[nodiscard]] std::string format_partial_warning() const;
  /// Sentences on what the selected size counts, and on its uncertainty.
  [[nodiscard]] Strings format_explanation(Detail detail) const;
  /// Such as "3 (aic, bic) and 4 (mdl)". Empty if only one criterion scored.
  [[nodiscard]] std::string format_other_picks() const;
  [[nodiscard]] std::string format_bootstrap() const;
  /// Why the margins of a criterion are not evidence.
  [[nodiscard]] std::string format_margin_caveat(const std::string& criterion) const;
  /// False if the deciding scores follow from a rule, or are not on the scale of a log-likelihood.
  [[nodiscard]] bool are_margins_evidence() const {
    return are_margins_evidence(get_deciding_criterion());
  }
  [[nodiscard]] bool are_margins_evidence(const std::string& criterion) const {
    return !get_picks().at(criterion).contains("margins");
  }
  /// Whether the scores of `criterion` only encode a pick that a rule made.
  [[nodiscard]] bool is_rule_based(const std::string& criterion) const {
    return get_picks().at(criterion).value("margins", "") == "rule";
  }
  /// Whether the first runner-up is too close to be ruled out.
  [[nodiscard]] bool has_close_runner_up() const;

 private:
  [[nodiscard]] bool is_searched(const char* axis) const;
  [[nodiscard]] const char* format_bound(const std::string& axis) const;
  [[nodiscard]] std::string format_model_choice() const;
  [[nodiscard]] std::string format_certainty() const;
  [[nodiscard]] std::string format_unscored_candidates() const;
  [[nodiscard]] std::string format_bin_check() const;

  const Json& selection_;
  std::map<std::string, double> best_scores_;
};

/// Every candidate, with each criterion's score.
TextTable create_candidate_table(const Json& selection);

}  // namespace latdim::report
