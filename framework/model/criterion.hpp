#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/model.hpp"

namespace latdim::host {

/// One candidate's scores on the held-out part of one fold.
struct FoldScore {
  double log_likelihood = 0;
  HeldOutRatios ratios;
};

struct DataSize {
  std::size_t steps = 0;  ///< Those at which any channel is observed.
  std::size_t trials = 0;
  std::size_t channels = 0;
};

/// The input of a criterion.
struct CandidateTable {
  struct Row {
    Candidate candidate;
    double log_likelihood = 0;
    double parameters = 0;
    Json quantities;
    std::vector<FoldScore> folds;  ///< Empty without cross-validation.
  };

  DataSize size;
  std::vector<Row> rows;
  /// Every candidate up to the largest that was fitted, whether it was fitted or not.
  std::vector<std::pair<Candidate, ParameterCount>> parameter_counts;
};

struct Score {
  std::optional<double> value;  ///< Lower is better. Unset if it is not a finite number.
  std::optional<double> standard_error;
};

class Criterion {
 public:
  virtual ~Criterion() = default;

  [[nodiscard]] virtual const CriterionInfo& get_info() const = 0;
  /// A pure function that returns one score for each row of `table`.
  [[nodiscard]] virtual std::vector<Score> score_candidates(const CandidateTable& table,
                                                            const Json& options) const = 0;
  /// The number of cross-validation folds that it requires with these `options`, or 0.
  [[nodiscard]] virtual int get_fold_count(const Json& /*options*/) const { return 0; }
  /// Penalties, in nats for each parameter, that approximate it. A search spends its restarts on
  /// the candidates that are best under them.
  [[nodiscard]] virtual std::vector<double> estimate_penalties(const DataSize& /*size*/) const {
    return {};
  }
};

/// A criterion with its option values.
struct ConfiguredCriterion {
  const Criterion* criterion;
  Json options;
};

}  // namespace latdim::host
