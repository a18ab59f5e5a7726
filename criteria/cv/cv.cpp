#include <algorithm>
#include <cmath>
#include <numeric>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

double compute_sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

struct CrossValidation {
  static Json describe() {
    return {
        {"name", "cv"},
        {"version", LATDIM_VERSION},
        {"help", "held-out negative log-likelihood, over whole trials or blocks of time"},
        {"methods",
         "Candidates were ranked by their cross-validated log-likelihood (Stone, 1974), holding "
         "out whole trials or contiguous blocks of time."},
        {"references",
         Json::array(
             {"Stone, M. (1974). Cross-validatory choice and assessment of statistical "
              "predictions. Journal of the Royal Statistical Society, Series B, 36(2), 111-147."})},
        {"needs", {"held_out"}},
        {"only_when_named", true},
        {"options", Json::array({{{"name", "folds"},
                                  {"default", 5},
                                  {"range", {2, 100}},
                                  {"help", "how many parts the data is cut into"}}})}};
  }

  // Folds differ far more than sizes do, so each error is that of the paired difference from the
  // best candidate.
  static Json score_all(const kit::Table& table, const Json& /*options*/) {
    std::vector<std::vector<double>> folds;
    std::vector<double> scores;
    for (const kit::Row& row : table.rows) {
      folds.push_back(row.quantities.at("held_out"));
      scores.push_back(-compute_sum(folds.back()));
    }
    const std::vector<double>& best = folds[std::ranges::min_element(scores) - scores.begin()];
    const auto count = static_cast<double>(best.size());
    std::vector<double> errors;
    for (const std::vector<double>& own : folds) {
      const double mean = (compute_sum(own) - compute_sum(best)) / count;
      double squares = 0;
      for (std::size_t f = 0; f < own.size(); ++f) squares += std::pow(own[f] - best[f] - mean, 2);
      errors.push_back(std::sqrt(squares * count / (count - 1)));
    }
    return {{"scores", scores}, {"standard_errors", errors}};
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(CrossValidation)
