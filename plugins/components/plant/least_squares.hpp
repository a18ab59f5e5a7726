#pragma once

#include "components/base/common.hpp"

namespace latdim::components {

/// columns' columns.
Matrix compute_column_gram(const MatrixIn& columns);

/// Sets each row of `rows` that has a NaN to 0, and returns the number of other rows.
Index clear_incomplete_rows(Matrix& rows);

/// (`gram` + a small multiple of diag(`scale`))^-1 `right`. Unlike a product with the inverse, it
/// leaves an accurate residual where regressors are collinear. Throws Error if `gram` is not
/// finite.
Matrix solve_normal_equations(const MatrixIn& gram, const MatrixIn& right, const Vector& scale);

/// The weights of the first `count` variables of `gram` in the regression of the others on them.
Matrix regress_on_leading(const MatrixIn& gram, Index count);

}  // namespace latdim::components
