#include "numerics/lagged_sums.hpp"

namespace latdim::numerics {
namespace {

// The last prediction and the cross products of the two filters each read two further lags.
constexpr Index kExtraLagCount = 2;

/// Blocks of padded rows, in a buffer that the thread reuses.
PaddedView reserve_blocks(LaneBuffer& buffer, Index rows, Index columns) {
  const Index width = get_padded_width(columns);
  return {reinterpret_cast<double*>(buffer.reserve(rows * width / kLanes)), rows, width};
}

PaddedView select_rows(PaddedView rows, Index first, Index count) {
  return {rows[first], count, rows.width};
}

/// The leading `rows` x `columns` of a' b, summed in pieces that stay in the cache.
Matrix sum_row_products(ConstPaddedView a, ConstPaddedView b, Index rows, Index columns) {
  constexpr Index kRowsPerPiece = 128;
  RowMatrix sum = make_padded_matrix(rows, columns);
  for (Index first = 0; first < b.rows; first += kRowsPerPiece) {
    const Index count = std::min(kRowsPerPiece, b.rows - first);
    add_transposed_product({a[first], count, a.width}, {b[first], count, b.width},
                           view_matrix(sum));
  }
  return sum.leftCols(columns);
}

/// The transpose of [gain, boundary values], padded.
RowMatrix extend_gain(const Matrix& gain, const Matrix& boundary_values) {
  Matrix extended(gain.rows(), gain.cols() + boundary_values.cols());
  extended << gain, boundary_values;
  return pad_matrix(extended.transpose());
}

/// p(0) of each trial, which depends only on the trial's first steps.
Matrix compute_first_scores(const LaggedMoments& moments, const FilterPair& filters) {
  const Index d = filters.closed_loop.rows();
  const Index width = moments.get_column_count();
  const Index trial_count = moments.get_extended_count() - width;
  const RowMatrix gain = pad_matrix(filters.backward_gain.transpose());
  const RowMatrix transition = pad_matrix(filters.closed_loop);
  RowMatrix scores = make_padded_matrix(trial_count, d);
  RowMatrix earlier = scores;
  for (Index lag = filters.horizon; lag > 0; --lag) {
    const ConstPaddedView block = moments.get_blocks(lag, 1);
    multiply_padded({block[width], trial_count, block.width}, view_matrix(gain),
                    view_matrix(earlier));
    add_product(view_matrix(scores), view_matrix(transition), view_matrix(earlier));
    scores.swap(earlier);
  }
  return scores.leftCols(d).transpose();
}

/// Block k is the transpose of L^k [G, a(0)].
PaddedView compute_impulse_responses(const FilterPair& filters, const Matrix& starts) {
  const RowMatrix gain = extend_gain(filters.forward_gain, starts);
  const RowMatrix transition = pad_matrix(filters.closed_loop.transpose());
  const Index size = gain.rows();
  thread_local LaneBuffer buffer;
  const PaddedView responses = reserve_blocks(buffer, filters.horizon * size, starts.rows());
  std::copy_n(gain.data(), gain.size(), responses.data);
  for (Index row = size; row < responses.rows; row += size) {
    multiply_padded(select_rows(responses, row - size, size), view_matrix(transition),
                    select_rows(responses, row, size));
  }
  return responses;
}

/// Block k is the sum of z(t) p(t + k + 1)'.
PaddedView correlate_scores(const LaggedMoments& moments, const FilterPair& filters,
                            const Matrix& end_scores) {
  const RowMatrix gain = extend_gain(filters.backward_gain, end_scores);
  const RowMatrix transition = pad_matrix(filters.closed_loop);
  const Index size = gain.rows();
  thread_local LaneBuffer buffer;
  const PaddedView sums = reserve_blocks(buffer, (filters.horizon + 1) * size, end_scores.rows());
  for (Index lag = filters.horizon; lag >= 0; --lag) {
    const PaddedView block = select_rows(sums, lag * size, size);
    multiply_padded(moments.get_blocks(lag + 1, 1), view_matrix(gain), block);
    if (lag < filters.horizon)
      add_product(select_rows(sums, (lag + 1) * size, size), view_matrix(transition), block);
  }
  return sums;
}

/// The sum of s s' for s(next) = `transition` s + `gain` z, from the sums of z s' and of z z'.
/// `entering` and `leaving` are the values of s that only one side of that equation has.
Matrix sum_state_products(const MatrixPowers& powers, const Matrix& transition, const Matrix& gain,
                          const Matrix& with_columns, const Matrix& columns, const Matrix& entering,
                          const Matrix& leaving) {
  const Matrix cross = multiply_transposed_right(multiply_matrices(gain, with_columns), transition);
  return powers.solve_lyapunov(cross + cross.transpose() + apply_congruence(gain, columns) +
                               compute_gram_matrix(entering) - compute_gram_matrix(leaving));
}

}  // namespace

bool prefers_lagged_moments(const LaggedMoments& moments, Index dim, Index horizon,
                            Index step_count) {
  const Index size = moments.get_extended_count();
  // Multiplications for each dimension. The constant stands for the overhead of a small product.
  const Index lag_cost = size * (3 * get_padded_width(dim) + 2 * size) + 100;
  const Index step_cost = 6 * dim + 2 * moments.get_column_count();
  return dim > 0 && horizon + kExtraLagCount <= moments.get_lag_count() &&
         horizon * lag_cost < step_count * step_cost;
}

FilterSums sum_filter_products(const LaggedMoments& moments, const FilterPair& filters,
                               const std::function<Matrix(const Matrix&)>& compute_starts) {
  const Matrix& L = filters.closed_loop;
  const Index d = L.rows();
  const Index width = moments.get_column_count();
  const Index size = moments.get_extended_count();
  const Index trial_count = size - width;
  const auto read_block = [&](Index lag) {
    const ConstPaddedView block = moments.get_blocks(lag, 1);
    return Eigen::Map<const RowMatrix>(block.data, block.rows, block.width);
  };

  const Matrix first_scores = compute_first_scores(moments, filters);
  const Matrix starts = compute_starts(first_scores);
  const PaddedView responses = compute_impulse_responses(filters, starts);
  const Matrix za = sum_row_products(moments.get_blocks(1, filters.horizon), responses, size, d);
  const Matrix ends = za.bottomRows(trial_count).transpose();
  const Matrix end_scores = multiply_matrices(filters.information, ends);
  const PaddedView correlations = correlate_scores(moments, filters, end_scores);
  const Matrix zp =
      Eigen::Map<const RowMatrix>(correlations.data, width, correlations.width).leftCols(d);
  const Matrix zz = symmetrise_matrix(read_block(0).topLeftCorner(width, width));

  Matrix gram(2 * d + width, 2 * d + width);
  gram.topLeftCorner(d, d) = sum_state_products(filters.forward_powers, L, filters.forward_gain,
                                                za.topRows(width), zz, starts, ends);
  gram.block(d, 0, d, d) =
      sum_row_products(select_rows(correlations, size, responses.rows), responses, d, d);
  gram.block(d, d, d, d) =
      sum_state_products(filters.backward_powers, L.transpose(), filters.backward_gain, zp, zz,
                         end_scores, first_scores);
  gram.bottomRows(width) << za.topRows(width), zp, zz;

  ConstPaddedView tails = moments.get_blocks(2, filters.horizon);
  tails.data += width;
  Matrix last(2 * d + width, trial_count);
  last << sum_row_products(tails, responses, trial_count, d).transpose(), end_scores,
      read_block(1).block(0, width, width, trial_count);
  return {gram.selfadjointView<Eigen::Lower>(), std::move(last),
          first_scores - multiply_matrices(filters.information, starts)};
}

}  // namespace latdim::numerics
