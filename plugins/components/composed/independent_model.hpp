#pragma once

// What probabilistic PCA and factor analysis share: the independent process with Gaussian
// observations, y = W z + mean + noise. They differ in the form of the noise.

#include "components/composed/composed_em.hpp"
#include "components/composed/exact_factors.hpp"
#include "components/factors/rotation.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

LinearSystem make_independent_system(const Matrix& loadings, const Vector& mean, Covariance noise);

/// A start for factor analysis of standardized channels, whose noise has the remaining variance.
LinearSystem make_factor_start(const Matrix& loadings, double min_noise_variance);

/// The system of `exact` in working units, padded with zero loadings to `dim` factors.
LinearSystem make_exact_system(const ExactFactors& exact, const Units& units, Index dim,
                               Covariance noise);

/// The plan for exact data, which lets the criteria turn above its rank.
Json make_exact_plan(const ExactFactors& exact, Index max_dim);

/// Beyond this dimension, factor analysis has more parameters than the covariance has entries.
Index compute_ledermann_bound(Index channel_count);

/// Reads `factor_correlations`, and returns an empty matrix if `params` has none.
Matrix read_factor_correlations(const Json& params);

/// Reads `W` and `mean`, in a basis of uncorrelated factors. `read_noise` is given the number of
/// channels.
LinearSystem read_independent_system(const Json& params,
                                     const std::function<Covariance(Index)>& read_noise);

/// `noise_floor` is stored as the noise is. It is empty for a model that is not to be fitted.
ComposedEm create_independent_em(const kit::View& view, const Recording& recording,
                                 const LinearSystem& system, Matrix noise_floor);

/// Drops the weakest factors, or adds new ones. Unless `explore`, new ones have zero loadings.
LinearSystem resize_factors(LinearSystem system, const Recording& recording, Index dim,
                            bool explore);

/// The factors of a fit as results give them.
struct ReportedFactors {
  Matrix loadings;      ///< In working units, for uncorrelated factors.
  Vector deviations;    ///< Of the channels, in working units.
  Matrix correlations;  ///< Those of the parameters that were loaded, or empty.
  bool prefers_rotation = false;

  /// In the canonical basis and then rotated if `reorients`, and otherwise in the present basis.
  [[nodiscard]] factors::FactorSolution compute_solution(const factors::RotationOptions& options,
                                                         bool reorients) const;
  /// `W` and any `factor_correlations`.
  [[nodiscard]] Json write_parameters(const factors::RotationOptions& options, bool is_canonical,
                                      const Units& units) const;
  /// Adds the loadings and the scree plot, and says whether the fit is exact.
  void add_to_summary(Answer& summary, const factors::RotationOptions& options,
                      const kit::View& view, const std::optional<ExactFactors>& exact) const;
};

/// Both give factors with `correlations`, which may be empty.
Answer simulate_independent(const LinearSystem& system, const Matrix& correlations,
                            const kit::View& view, std::uint64_t seed);
Answer infer_independent(const kit::View& view, const Recording& recording,
                         const LinearSystem& system, const Matrix& correlations,
                         const Json& request);

}  // namespace latdim::components
