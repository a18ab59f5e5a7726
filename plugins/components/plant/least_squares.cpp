#include "components/plant/least_squares.hpp"

#include "latdim/errors.hpp"

namespace latdim::components {

Matrix compute_column_gram(const MatrixIn& columns) {
  Matrix lower = Matrix::Zero(columns.cols(), columns.cols());
  if (columns.size() > 0) lower.selfadjointView<Eigen::Lower>().rankUpdate(columns.transpose());
  return lower.selfadjointView<Eigen::Lower>();
}

Index clear_incomplete_rows(Matrix& rows) {
  const Vector sums = rows.rowwise().sum();
  for (Index i = 0; i < rows.rows(); ++i) {
    if (std::isnan(sums(i))) rows.row(i).setZero();
  }
  return rows.rows() - sums.array().isNaN().count();
}

Matrix solve_normal_equations(const MatrixIn& gram, const MatrixIn& right, const Vector& scale) {
  for (const double ridge : {1e-13, 1e-10, 1e-7, 1e-4}) {
    Matrix damped = gram;
    damped.diagonal().array() += ridge * scale.array() + 1e-200;
    if (const auto lower = compute_cholesky(damped)) return solve_cholesky(*lower, right);
  }
  throw Error("the normal equations of the plant are not finite");
}

Matrix regress_on_leading(const MatrixIn& gram, Index count) {
  return solve_normal_equations(gram.topLeftCorner(count, count),
                                gram.topRightCorner(count, gram.cols() - count),
                                gram.diagonal().head(count));
}

}  // namespace latdim::components
