#include "spectral_fa/band.hpp"

#include <cmath>

namespace latdim::spectral_fa {
namespace {

constexpr Index kAlwaysStoredChannels = 64;
constexpr Index kMaxStoredChannels = 600;
constexpr double kDominantVarianceRatio = 100;

}  // namespace

bool Band::stores_moments() const {
  return rows.cols() <= kAlwaysStoredChannels ||
         (rows.cols() <= kMaxStoredChannels && rows.cols() <= 3 * rows.rows());
}

void Band::update_moments() {
  const double count = std::max(get_row_count(), 1.0);
  if (stores_moments()) {
    moments_ = compute_gram(rows) / count;
    variances_ = moments_.diagonal();
  } else {
    variances_ = rows.colwise().squaredNorm() / count;
  }
  added_diagonal_.setZero(rows.cols());
  added_signal_.resize(0);
}

void Band::add_covariance(const std::vector<Index>& channels, const Matrix& factor,
                          const Vector& diagonal) {
  const Vector total = diagonal + factor.rowwise().squaredNorm();
  variances_(channels) += total;
  if (!stores_moments()) {
    added_diagonal_(channels) += total;
    return;
  }
  Matrix covariance = multiply_transposed_right(factor, factor);
  covariance.diagonal() += diagonal;
  moments_(channels, channels) += covariance;
}

void Band::add_dominant_signal(const Vector& direction) {
  added_signal_ = direction * std::sqrt(kDominantVarianceRatio *
                                        (variances_.array() / direction.array().square()).mean());
  variances_ += added_signal_.cwiseAbs2();
}

Matrix Band::apply_moments(const Matrix& columns) const {
  Matrix product;
  if (stores_moments()) {
    product = multiply(moments_, columns);
  } else {
    product =
        multiply_transposed_left(rows, multiply(rows, columns)) / std::max(get_row_count(), 1.0);
    product += added_diagonal_.asDiagonal() * columns;
  }
  if (added_signal_.size() > 0)
    product += multiply(added_signal_, multiply_transposed_left(added_signal_, columns));
  return product;
}

double compute_observed_share(const std::vector<Band>& bands) {
  double missing_count = 0;
  double entry_count = 0;
  for (const Band& band : bands) {
    entry_count += static_cast<double>(band.rows.size());
    for (const GapPattern& gap : band.gaps)
      missing_count += static_cast<double>(gap.channels.size() * gap.rows.size());
  }
  return 1 - missing_count / entry_count;
}

}  // namespace latdim::spectral_fa
