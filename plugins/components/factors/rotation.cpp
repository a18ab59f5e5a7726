#include "components/factors/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "numerics/random.hpp"

namespace latdim::factors {
namespace {

using numerics::make_identity;
using numerics::multiply_matrices;
using numerics::multiply_transposed_left;
using numerics::multiply_transposed_right;

constexpr int kMaxVarimaxSweeps = 200;
constexpr int kMaxObliminIterations = 2000;
constexpr int kMaxStepHalvings = 40;
constexpr double kAngleTolerance = 1e-10;
constexpr double kGradientTolerance = 1e-8;
// Both criteria have local optima. Further starts are tried while channels x dim^2 is below this.
constexpr Index kMaxSizeForRestarts = 20'000;
constexpr int kStartCount = 10;
// A first principal axis with this share of the shared variance is a general factor, which a
// rotation would spread over all the factors.
constexpr double kGeneralFactorShare = 0.9;
constexpr int kMinGroupSize = 2;

Matrix invert_basis(const Matrix& basis) {
  return numerics::solve_lu(basis, make_identity(basis.rows())).solution;
}

/// A basis, and the value of the criterion that it minimizes.
struct Optimum {
  Matrix basis;
  double criterion = std::numeric_limits<double>::infinity();
};

/// Kaiser's (1958) algorithm, which turns each pair of factors by its optimal angle.
Optimum optimize_varimax(const Matrix& loadings, Matrix basis) {
  Matrix rotated = multiply_matrices(loadings, basis);
  const auto channel_count = static_cast<double>(loadings.rows());
  for (int sweep = 0; sweep < kMaxVarimaxSweeps; ++sweep) {
    double max_angle = 0;
    for (Index i = 0; i < basis.cols(); ++i) {
      for (Index j = 0; j < i; ++j) {
        std::complex<double> sum;
        std::complex<double> square_sum;
        for (Index c = 0; c < rotated.rows(); ++c) {
          const std::complex point(rotated(c, i), rotated(c, j));
          sum += point * point;
          square_sum += (point * point) * (point * point);
        }
        const double angle = std::arg(square_sum - sum * sum / channel_count) / 4;
        max_angle = std::max(max_angle, std::abs(angle));
        for (Matrix* matrix : {&rotated, &basis}) {
          const Vector first = matrix->col(i);
          matrix->col(i) = std::cos(angle) * first + std::sin(angle) * matrix->col(j);
          matrix->col(j) = std::cos(angle) * matrix->col(j) - std::sin(angle) * first;
        }
      }
    }
    if (max_angle < kAngleTolerance) break;
  }
  const Matrix squares = rotated.cwiseAbs2();
  return {basis, squares.colwise().sum().squaredNorm() / channel_count - squares.squaredNorm()};
}

/// The quartimin criterion for factors `axes`' x, and its gradient among axes of unit length.
std::pair<double, Matrix> evaluate_quartimin(const Matrix& loadings, const Matrix& axes) {
  const Matrix inverse = invert_basis(axes);
  const Matrix pattern = multiply_transposed_right(loadings, inverse);
  const Matrix squares = pattern.cwiseAbs2();
  const Matrix others = (-squares).colwise() + squares.rowwise().sum();
  Matrix gradient =
      -multiply_matrices(multiply_transposed_left(pattern, pattern.cwiseProduct(others)), inverse)
           .transpose();
  for (Index k = 0; k < axes.cols(); ++k)
    gradient.col(k) -= axes.col(k).dot(gradient.col(k)) * axes.col(k);
  return {squares.cwiseProduct(others).sum() / 4, gradient};
}

/// Direct oblimin with gamma = 0, by gradient projection (Jennrich, 2002).
Optimum optimize_oblimin(const Matrix& loadings, Matrix axes) {
  auto [criterion, gradient] = evaluate_quartimin(loadings, axes);
  double step = 1;
  for (int iteration = 0; iteration < kMaxObliminIterations && gradient.norm() > kGradientTolerance;
       ++iteration) {
    bool has_improved = false;
    step *= 2;
    for (int halving = 0; halving < kMaxStepHalvings && !has_improved; ++halving) {
      const Matrix next_axes = (axes - step * gradient).colwise().normalized();
      auto [next_criterion, next_gradient] = evaluate_quartimin(loadings, next_axes);
      has_improved = criterion - next_criterion > step * gradient.squaredNorm() / 2;
      if (has_improved) {
        axes = next_axes;
        criterion = next_criterion;
        gradient = std::move(next_gradient);
      } else {
        step /= 2;
      }
    }
    if (!has_improved) break;
  }
  return {invert_basis(axes).transpose(), criterion};
}

/// The best basis that `optimize` reaches from `first_start` and from random orthogonal matrices.
Matrix optimize_with_restarts(Optimum (*optimize)(const Matrix&, Matrix), const Matrix& loadings,
                              const Matrix& first_start) {
  const Index dim = loadings.cols();
  Optimum best = optimize(loadings, first_start);
  for (int start = 1; start < kStartCount && loadings.size() * dim < kMaxSizeForRestarts; ++start) {
    const Matrix random = numerics::RandomStream(1, start).draw_normal(dim, dim);
    Optimum next = optimize(loadings, numerics::decompose_column_gram(random).vectors);
    if (next.criterion < best.criterion - 1e-7) best = std::move(next);
  }
  return best.basis;
}

/// With Kaiser's normalization, which gives every channel the same weight.
Matrix compute_varimax_basis(const Matrix& loadings) {
  const Vector weights = loadings.rowwise().norm().cwiseMax(1e-9).cwiseInverse();
  return optimize_with_restarts(optimize_varimax, weights.asDiagonal() * loadings,
                                make_identity(loadings.cols()));
}

/// Whether every factor has the largest loading of at least kMinGroupSize channels.
bool has_channel_groups(const Matrix& loadings) {
  std::vector<int> group_sizes(loadings.cols());
  for (Index c = 0; c < loadings.rows(); ++c) {
    Index factor = 0;
    loadings.row(c).cwiseAbs().maxCoeff(&factor);
    ++group_sizes[factor];
  }
  return std::ranges::min(group_sizes) >= kMinGroupSize;
}

Rotation sort_and_orient(const std::string& method, const Matrix& loadings, const Matrix& basis) {
  const FactorSolution solution = Rotation{method, basis, invert_basis(basis)}.apply_to(loadings);
  const Vector variances = compute_factor_variances(solution);
  std::vector<Index> order(basis.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return variances(a) > variances(b); });
  Matrix sorted(basis.rows(), basis.cols());
  for (Index k = 0; k < basis.cols(); ++k) {
    const auto column = solution.loadings.col(order[k]);
    sorted.col(k) = (column.maxCoeff() < -column.minCoeff() ? -1.0 : 1.0) * basis.col(order[k]);
  }
  return {method, sorted, invert_basis(sorted)};
}

}  // namespace

FactorSolution Rotation::apply_to(const Matrix& loadings) const {
  return {multiply_matrices(loadings, from),
          method == "oblimin" ? numerics::compute_gram_matrix(to) : make_identity(to.rows()),
          method};
}

Json describe_rotation_option() {
  return {{"name", "rotation"},
          {"default", "auto"},
          {"choices", {"auto", "none", "varimax", "oblimin"}},
          {"help", "of the factors: varimax keeps them uncorrelated, and oblimin does not"}};
}

RotationOptions::RotationOptions(const Json& options)
    : method(options.value("rotation", "auto")), is_resumed(options.contains("start")) {}

Rotation compute_rotation(const Matrix& loadings, const RotationOptions& options,
                          bool prefers_rotation) {
  const Index dim = loadings.cols();
  Rotation identity{"none", make_identity(dim), make_identity(dim)};
  if (dim < 2) return identity;
  const bool is_tried =
      options.method == "auto" && prefers_rotation && loadings.rows() >= kMinGroupSize * dim &&
      loadings.col(0).squaredNorm() < kGeneralFactorShare * loadings.squaredNorm();
  if (!is_tried && !options.is_requested()) return identity;
  const Matrix varimax = compute_varimax_basis(loadings);
  if (is_tried && !has_channel_groups(multiply_matrices(loadings, varimax))) return identity;
  if (options.method != "oblimin") return sort_and_orient("varimax", loadings, varimax);
  return sort_and_orient("oblimin", loadings,
                         optimize_with_restarts(optimize_oblimin, loadings, varimax));
}

Vector compute_factor_variances(const FactorSolution& solution) {
  return multiply_matrices(solution.loadings, solution.correlations)
      .cwiseProduct(solution.loadings)
      .colwise()
      .mean();
}

}  // namespace latdim::factors
