#include "selection/dependence.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace latdim::host {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t kMinStepsForCopy = 10;
constexpr double kCopyTolerance = 1e-12;
constexpr std::size_t kMaxScreenedChannels = 1024;
// A combination with less than the first fraction of the channels' variance is exact. Up to the
// second, it is exact if the file's rounding accounts for it.
constexpr double kDependentVariance = 1e-10;
constexpr double kRoundedVariance = 1e-5;
constexpr double kRoundingAllowance = 10;
constexpr std::size_t kValuesToInspect = 64;
constexpr Index kBlockLength = 1024;

/// The variance that rounding, to decimals or to single precision, has left in a channel.
double estimate_rounding_variance(const Columns& values, std::span<const std::size_t> rows,
                                  std::size_t channel) {
  int digits = 1;
  int finest = std::numeric_limits<int>::max();
  int coarsest = std::numeric_limits<int>::min();
  bool single = true;
  double size = 0;
  for (std::size_t i = 0; i < rows.size(); i += rows.size() / kValuesToInspect + 1) {
    const double value = std::abs(values(rows[i], channel));
    if (value == 0) continue;
    std::array<char, 32> text{};
    std::to_chars(text.data(), text.data() + text.size() - 1, value, std::chars_format::scientific);
    const auto mantissa = static_cast<int>(std::string_view(text.data()).find('e'));
    const int exponent = std::stoi(text.data() + mantissa + 1);
    const int own = std::max(mantissa - 1, 1);
    digits = std::max(digits, own);
    finest = std::min(finest, exponent - own + 1);
    coarsest = std::max(coarsest, exponent);
    single = single && value == static_cast<float>(value);
    size = std::max(size, value);
  }
  if (size == 0) return 0;
  const double decimal = std::pow(10.0, std::max(finest, coarsest - digits + 1));
  const double binary = single || digits <= 9 ? size * std::numeric_limits<float>::epsilon() : 0;
  return std::pow(std::max(decimal, binary), 2) / 12;
}

/// Relations are sought among the differences between complete rows, each scaled to unit length, so
/// that a trend much larger than the noise is not taken for one.
class FirstDifferences {
 public:
  explicit FirstDifferences(const DataView& view)
      : view_(view), channels_(std::ssize(view.channels)) {
    const Columns& values = view.data->observations;
    scales_ = VectorXd::Zero(channels_);
    for (std::size_t row = 0; row < values.rows(); ++row) {
      const auto missing = [&](std::size_t c) { return std::isnan(values(row, c)); };
      if (std::ranges::none_of(view.channels, missing)) rows_.push_back(row);
    }
    for (Index i = 0; i < count_rows(); ++i) {
      for (Index c = 0; c < channels_; ++c) scales_(c) += std::abs(get_difference(i, c));
    }
  }

  [[nodiscard]] Index count_rows() const { return std::ssize(rows_) - 1; }
  [[nodiscard]] const VectorXd& get_scales() const { return scales_; }

  /// Each channel's rounding variance, as a fraction of the variance of its differences.
  [[nodiscard]] VectorXd compute_rounding_fractions() const {
    VectorXd fractions(channels_);
    for (Index c = 0; c < channels_; ++c) {
      fractions(c) =
          estimate_rounding_variance(view_.data->observations, rows_, view_.channels[c]) /
          std::pow(scales_(c) / static_cast<double>(count_rows()), 2);
    }
    return fractions;
  }

  /// The correlation matrix of every `stride`th difference.
  [[nodiscard]] MatrixXd compute_gram(Index stride) const {
    MatrixXd sum = MatrixXd::Zero(channels_, channels_);
    for (Index first = 0; first < count_rows(); first += stride * kBlockLength) {
      MatrixXd block(channels_,
                     std::min(kBlockLength, (count_rows() - first + stride - 1) / stride));
      for (Index j = 0; j < block.cols(); ++j) {
        for (Index c = 0; c < channels_; ++c)
          block(c, j) = get_difference(first + j * stride, c) / scales_(c);
        block.col(j).normalize();
      }
      sum.selfadjointView<Eigen::Lower>().rankUpdate(block);
    }
    sum = MatrixXd(sum.selfadjointView<Eigen::Lower>());
    return sum * (static_cast<double>(channels_) / std::max(sum.trace(), 1e-300));
  }

 private:
  [[nodiscard]] double get_difference(Index i, Index c) const {
    const Columns& values = view_.data->observations;
    return values(rows_[i + 1], view_.channels[c]) - values(rows_[i], view_.channels[c]);
  }

  const DataView& view_;
  Index channels_;
  std::vector<std::size_t> rows_;
  VectorXd scales_;
};

double compute_rank_tolerance(double rounding) {
  return std::clamp(kRoundingAllowance * rounding, kDependentVariance, kRoundedVariance);
}

bool has_full_rank(MatrixXd gram, double threshold) {
  gram.diagonal().array() -= threshold;
  return Eigen::LLT<MatrixXd>(gram).info() == Eigen::Success;
}

/// Orthonormal weights under which the channels' differences vanish, a column each.
MatrixXd find_null_space(const MatrixXd& gram, const VectorXd& rounding) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(gram);
  Index count = 0;
  while (count < gram.rows() - 1 &&
         spectrum.eigenvalues()(count) <
             compute_rank_tolerance(spectrum.eigenvectors().col(count).cwiseAbs2().dot(rounding))) {
    ++count;
  }
  return spectrum.eigenvectors().leftCols(count);
}

/// A derived channel has the noise of all its sources, so it carries the most weight in its
/// relation once the signal, as the uninvolved channels show it, is taken out.
std::vector<Index> find_derived_channels(const MatrixXd& gram, MatrixXd relations) {
  std::vector<Index> others;
  for (Index c = 0; c < gram.rows(); ++c) {
    if (relations.row(c).norm() < 0.01) others.push_back(c);
  }
  if (!others.empty()) {
    const MatrixXd known = gram(others, Eigen::all);
    const MatrixXd explained =
        Eigen::LLT<MatrixXd>(known(Eigen::all, others)).solve(known).cwiseProduct(known);
    const VectorXd noise = gram.diagonal() - explained.colwise().sum().transpose();
    relations = noise.cwiseMax(kDependentVariance).cwiseSqrt().asDiagonal() * relations;
    const Eigen::LLT<MatrixXd> overlap(relations.transpose() * relations);
    relations = overlap.matrixL().solve(MatrixXd(relations.transpose())).transpose();
  }
  std::vector<Index> derived(relations.cols());
  for (Index& pivot : derived) {
    relations.rowwise().squaredNorm().maxCoeff(&pivot);
    const VectorXd used = relations.row(pivot).normalized();
    relations -= (relations * used) * used.transpose();
  }
  return derived;
}

/// Where the relations are sums, many pairs of channels have parallel or orthogonal weights in
/// them.
bool are_generic_relations(const MatrixXd& relations) {
  if (relations.cols() < 2 || relations.rowwise().norm().minCoeff() < 1e-4) return false;
  const MatrixXd directions = relations.rowwise().normalized();
  const Eigen::ArrayXXd cosines = (directions * directions.transpose()).cwiseAbs();
  const Index degenerate_count = (cosines < 1e-5 || cosines > 1 - 1e-8).count() - relations.rows();
  return 10 * degenerate_count <= cosines.size();
}

}  // namespace

bool is_copy(const Columns& values, std::size_t a, std::size_t b) {
  std::size_t shared = 0;
  double first_a = 0;
  double first_b = 0;
  double run = 0;  // The largest change of `a` so far, which fixes the slope best.
  double rise = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const double x = values(row, a);
    const double y = values(row, b);
    if (std::isnan(x) || std::isnan(y)) continue;
    if (shared++ == 0) std::tie(first_a, first_b) = std::pair(x, y);
    const double dx = x - first_a;
    const double dy = y - first_b;
    const double size = (std::abs(y) + std::abs(first_b)) * std::abs(run) +
                        (std::abs(x) + std::abs(first_a)) * std::abs(rise);
    if ((dx == 0) != (dy == 0) || std::abs(dy * run - dx * rise) > kCopyTolerance * size)
      return false;
    if (std::abs(dx) > std::abs(run)) std::tie(run, rise) = std::pair(dx, dy);
  }
  return shared >= kMinStepsForCopy && run != 0;
}

Dependence find_dependence(const DataView& view) {
  const auto p = std::ssize(view.channels);
  if (p < 2 || view.channels.size() > kMaxScreenedChannels) return {};
  const FirstDifferences differences(view);
  if (differences.count_rows() < 2 || differences.get_scales().minCoeff() == 0) return {};
  const VectorXd rounding = differences.compute_rounding_fractions();
  // Independence in a few rows implies independence in all of them.
  const Index stride = std::max<Index>(differences.count_rows() / (p + p / 4 + 20), 1);
  if (has_full_rank(differences.compute_gram(stride), compute_rank_tolerance(rounding.maxCoeff())))
    return {};

  const MatrixXd gram = differences.compute_gram(1);
  const VectorXd total = differences.get_scales().normalized();
  const bool sums_to_constant =
      total.dot(gram * total) < compute_rank_tolerance(total.cwiseAbs2().dot(rounding));
  // Gaps can leave too few complete rows to search for relations, but enough to check this one.
  const bool searchable = differences.count_rows() >= 2 * p + 10;
  if (!searchable && !(sums_to_constant && 2 * p + 10 < static_cast<Index>(view.count_steps())))
    return {};
  const MatrixXd relations = searchable ? find_null_space(gram, rounding) : MatrixXd(total);
  Dependence found{{}, sums_to_constant && relations.cols() == 1, are_generic_relations(relations)};
  if (relations.cols() == 0) return found;
  for (const Index c : find_derived_channels(gram, relations))
    found.redundant.push_back(view.channels[c]);
  return found;
}

}  // namespace latdim::host
