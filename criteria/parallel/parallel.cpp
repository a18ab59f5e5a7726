// Horn's parallel analysis (Psychometrika, 1965): components are kept until the first whose
// eigenvalue does not exceed the eigenvalue of the same rank in data without correlation.

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <map>

#include "components/factors/random_eigenvalues.hpp"
#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;
using Eigen::Index;

Eigen::VectorXd compute_gram_eigenvalues(const Eigen::MatrixXd& factor) {
  const Eigen::MatrixXd gram = factor * factor.transpose();
  return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(gram, Eigen::EigenvaluesOnly)
      .eigenvalues()
      .reverse();
}

struct ParallelAnalysis {
  static Json describe() {
    return {
        {"name", "parallel"},
        {"version", LATDIM_VERSION},
        {"help", "Horn's parallel analysis of the eigenvalues of the correlation matrix"},
        {"methods",
         "The dimension was chosen by parallel analysis (Horn, 1965), which keeps the leading "
         "eigenvalues of the correlation matrix that exceed a high percentile of those of random "
         "Gaussian data."},
        {"references", Json::array({"Horn, J. L. (1965). A rationale and test for the number of "
                                    "factors in factor analysis. Psychometrika, 30(2), 179-185."})},
        {"unscaled", true},
        {"needs", {"principal_variance", "channel_count"}},
        {"only_when_named", true},
        {"options",
         Json::array(
             {{{"name", "percentile"},
               {"default", factors::kDefaultPercentile},
               {"range", {0, 100}},
               {"help", "the percentile of the random eigenvalues that a component must exceed"}},
              {{"name", "draws"},
               {"default", factors::kDefaultDrawCount},
               {"range", {10, 100000}},
               {"help", "the number of random data sets"}}})}};
  }

  // Each kept component lowers the score by its excess over the threshold. From the first that
  // fails, each raises it.
  static Json score_all(const kit::Table& table, const Json& options) {
    const Index channel_count = table.rows.at(0).quantities.at("channel_count");
    const Eigen::VectorXd thresholds = factors::simulate_eigenvalue_thresholds(
        static_cast<Index>(table.steps), channel_count,
        options.value("draws", factors::kDefaultDrawCount),
        options.value("percentile", factors::kDefaultPercentile), compute_gram_eigenvalues);
    std::map<int, double> scores_by_dim;
    for (const kit::Row& row : table.rows)
      scores_by_dim[row.candidate.dim] = row.quantities.at("principal_variance");
    double sum = 0;
    bool has_failed = false;
    for (auto& [dim, value] : scores_by_dim) {
      if (dim > 0) {
        const double excess = value - thresholds(std::min<Index>(dim, channel_count) - 1);
        has_failed = has_failed || excess <= 0;
        sum += has_failed ? std::abs(excess) : -excess;
      }
      value = sum;
    }
    std::vector<double> scores;
    scores.reserve(table.rows.size());
    for (const kit::Row& row : table.rows) scores.push_back(scores_by_dim[row.candidate.dim]);
    return {{"scores", scores}};
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(ParallelAnalysis)
