#include "components/base/covariance.hpp"

#include <algorithm>
#include <array>

#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

constexpr std::array kFormNames{"isotropic", "diagonal", "full"};

}  // namespace

CovarianceForm parse_covariance_form(const std::string& name) {
  const auto* const found = std::ranges::find(kFormNames, name);
  if (found == kFormNames.end()) throw InputError("there is no noise form called '" + name + "'");
  return static_cast<CovarianceForm>(found - kFormNames.begin());
}

std::string get_name(CovarianceForm form) { return kFormNames[static_cast<std::size_t>(form)]; }

Vector Covariance::get_variances() const {
  return is_full() ? Vector(values.diagonal()) : Vector(values);
}

Matrix Covariance::to_dense() const {
  return is_full() ? values : Matrix(get_variances().asDiagonal());
}

Covariance Covariance::convert_to(CovarianceForm target_form) const {
  if (target_form == CovarianceForm::kFull) return {target_form, to_dense()};
  if (target_form == CovarianceForm::kDiagonal) return {target_form, get_variances()};
  return {target_form, Vector::Constant(size(), get_variances().mean())};
}

Covariance Covariance::select_coordinates(const std::vector<Index>& indices) const {
  return {form, values(indices, is_full() ? indices : std::vector<Index>{0})};
}

Covariance Covariance::scale_coordinates(const Vector& factors) const {
  if (is_full()) return {form, factors.asDiagonal() * values * factors.asDiagonal()};
  return {form, values.cwiseProduct(factors.cwiseAbs2())};
}

Matrix Covariance::multiply_by(const MatrixIn& x) const {
  if (is_full()) return numerics::multiply_matrices(values, x);
  return values.col(0).asDiagonal() * x;
}

Matrix Covariance::compute_outer_product(const MatrixIn& a, const MatrixIn& b) const {
  if (is_full()) return symmetrise_matrix(multiply_transposed_right(a, b));
  return a.cwiseProduct(b).rowwise().sum();
}

Matrix Covariance::compute_sandwich(const Matrix& s) const {
  if (is_full()) return apply_congruence(values, s);
  return s.cwiseProduct(values.cwiseAbs2());
}

FactoredCovariance::FactoredCovariance(const Covariance& noise)
    : root_{noise.form, {}}, precision_{noise.form, {}} {
  constexpr const char* kIndefinite = "a noise covariance is no longer positive definite";
  if (noise.is_full()) {
    auto lower = compute_cholesky(noise.values);
    if (!lower) throw Error(kIndefinite);
    root_.values = std::move(*lower);
    precision_.values = compute_cholesky_inverse(root_.values);
    log_det_ = compute_cholesky_log_det(root_.values);
    return;
  }
  if (!(noise.values.array() > 0).all()) throw Error(kIndefinite);
  root_.values = noise.values.cwiseSqrt();
  precision_.values = noise.values.cwiseInverse();
  log_det_ = noise.values.array().log().sum();
}

Matrix FactoredCovariance::whiten_columns(const MatrixIn& x) const {
  if (root_.is_full()) return solve_lower_triangular(root_.values, x);
  return root_.values.col(0).cwiseInverse().asDiagonal() * x;
}

Matrix FactoredCovariance::apply_root(const MatrixIn& x) const { return root_.multiply_by(x); }

Matrix apply_covariance_floor(const Matrix& symmetric, const Matrix& floor) {
  if (compute_cholesky(symmetric - floor)) return symmetric;
  const FactoredCovariance unit({CovarianceForm::kFull, floor});
  const Eigendecomposition relative =
      decompose_symmetric(unit.whiten_columns(unit.whiten_columns(symmetric).transpose()));
  // Only the difference is added, so the large eigenvalues keep full precision.
  const Vector deficits = (1 - relative.values.array()).max(0).sqrt();
  return symmetric + compute_gram_matrix(unit.apply_root(relative.vectors * deficits.asDiagonal()));
}

}  // namespace latdim::components
