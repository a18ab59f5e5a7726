#pragma once

#include <string>

#include "components/base/common.hpp"

namespace latdim::components {

enum class CovarianceForm { kIsotropic, kDiagonal, kFull };

CovarianceForm parse_covariance_form(const std::string& name);
std::string get_name(CovarianceForm form);

/// A covariance matrix. The isotropic and diagonal forms store only the diagonal, as one column, so
/// their cost is linear in the size. Associated scatter matrices and gradients are stored likewise.
struct Covariance {
  CovarianceForm form = CovarianceForm::kFull;
  Matrix values;

  [[nodiscard]] bool is_full() const { return form == CovarianceForm::kFull; }
  [[nodiscard]] Index size() const { return values.rows(); }
  [[nodiscard]] Vector get_variances() const;
  [[nodiscard]] Matrix to_dense() const;
  /// The nearest covariance of another form.
  [[nodiscard]] Covariance convert_to(CovarianceForm target_form) const;
  /// The marginal covariance of the given coordinates.
  [[nodiscard]] Covariance select_coordinates(const std::vector<Index>& indices) const;
  /// The covariance after each coordinate is multiplied by its factor.
  [[nodiscard]] Covariance scale_coordinates(const Vector& factors) const;
  [[nodiscard]] Matrix multiply_by(const MatrixIn& x) const;
  /// The symmetric part of a b', stored as this covariance is.
  [[nodiscard]] Matrix compute_outer_product(const MatrixIn& a, const MatrixIn& b) const;
  /// This covariance times `s` times itself, where `s` is stored as it is.
  [[nodiscard]] Matrix compute_sandwich(const Matrix& s) const;
};

class FactoredCovariance {
 public:
  /// Throws Error where the covariance is not positive definite.
  explicit FactoredCovariance(const Covariance& noise);

  [[nodiscard]] double get_log_det() const { return log_det_; }
  [[nodiscard]] const Covariance& get_precision() const { return precision_; }
  /// L^-1 x, where L is the Cholesky factor.
  [[nodiscard]] Matrix whiten_columns(const MatrixIn& x) const;
  /// L x.
  [[nodiscard]] Matrix apply_root(const MatrixIn& x) const;

 private:
  Covariance root_;
  Covariance precision_;
  double log_det_ = 0;
};

/// Raises the eigenvalues of `symmetric` relative to the positive definite `floor` to at least 1.
Matrix apply_covariance_floor(const Matrix& symmetric, const Matrix& floor);

}  // namespace latdim::components
