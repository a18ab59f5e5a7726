#include "components/latent/gaussian_process/frontal_smoother.hpp"

#include <cmath>

#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

constexpr Index kBlocksPerCancellationCheck = 256;

Index get_symmetric_index(Index i, Index j) {
  return get_pair_index(std::max(i, j), std::min(i, j));
}

/// Replaces the lower triangle of a positive definite row-major matrix, in each lane, by L and the
/// reciprocal of D, where it equals L D L' with a unit L. Returns the sum of the log-determinants.
double factor_lane_matrices(Lanes* matrix, Index size) {
  double log_det = 0;
  Lanes product = broadcast_scalar(1);
  for (Index k = 0; k < size; ++k) {
    product *= matrix[k * size + k];
    if (k % 8 == 7 || k + 1 == size) {
      for (int lane = 0; lane < kLanes; ++lane) log_det += std::log(product[lane]);
      product = broadcast_scalar(1);
    }
    const Lanes reciprocal = matrix[k * size + k] = 1 / matrix[k * size + k];
    for (Index i = size - 1; i > k; --i) {
      const Lanes factor = matrix[i * size + k] * reciprocal;
      for (Index j = k + 1; j <= i; ++j) matrix[i * size + j] -= factor * matrix[j * size + k];
      matrix[i * size + k] = factor;
    }
  }
  return log_det;
}

/// Solves L D L' x = b in place, where `get_factor(i, j)` reads the result of factor_lane_matrices.
/// Row i of b is the `width` vectors from `values + i * stride`.
template <class GetFactor>
void solve_factored(const GetFactor& get_factor, Index size, Lanes* values, Index stride,
                    Index width) {
  const auto subtract_row = [&](Index target, auto factor, Index source) {
    for (Index k = 0; k < width; ++k)
      values[target * stride + k] -= factor * values[source * stride + k];
  };
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) subtract_row(i, get_factor(i, j), j);
  }
  for (Index i = size; i-- > 0;) {
    for (Index k = 0; k < width; ++k) values[i * stride + k] *= get_factor(i, i);
    for (Index j = i + 1; j < size; ++j) subtract_row(i, get_factor(j, i), j);
  }
}

/// The conditional distribution of the weights that end in a block, given those that continue.
struct EliminatedWeights {
  Matrix covariance;
  Matrix gain;      ///< Continuing x ending: the transposed regression coefficients.
  RowMatrix means;  ///< Padded: a column for each trial, with the continuing weights at 0.
};

/// The indices in a block of the weights that end in it and of those that continue.
struct WeightPartition {
  explicit WeightPartition(const BasisBlock& block) {
    for (Index i = 0; i < std::ssize(block.ending_counts); ++i) {
      continuing_counts.push_back(block.count_functions(i) - block.ending_counts[i]);
      for (Index k = 0; k < block.count_functions(i); ++k)
        (k < block.ending_counts[i] ? ending : continuing).push_back(block.offsets[i] + k);
    }
  }

  std::vector<Index> ending;
  std::vector<Index> continuing;
  std::vector<Index> continuing_counts;  ///< By latent.
};

/// The indices in `block` of the first `counts[i]` weights of each latent i.
std::vector<Index> list_leading_weights(const BasisBlock& block, const std::vector<Index>& counts) {
  std::vector<Index> indices;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (Index k = 0; k < counts[i]; ++k) indices.push_back(block.offsets[i] + k);
  }
  return indices;
}

// Eigen copies the index container of an indexed view, so it is given a view of the indices.
auto view_indices(const std::vector<Index>& indices) {
  return Eigen::Map<const Eigen::Array<Index, Eigen::Dynamic, 1>>(indices.data(),
                                                                  std::ssize(indices));
}

/// A column-major matrix as its row-major transpose.
ConstPaddedView view_transposed(const Matrix& matrix) {
  return {matrix.data(), matrix.cols(), matrix.rows()};
}

/// A latent is x = s + w, where s is a sum of basis functions and w is white with variance e. With
/// M = (I + e J)^-1, the potential (J, h) on x is the potential (M J, M h) on s.
class FrontalSmoother {
 public:
  FrontalSmoother(const kit::Host& host, const KernelBasis& basis, TrialBatch& batch)
      : host_(host),
        basis_(basis),
        batch_(batch),
        dim_(basis.get_dim()),
        length_(basis.get_length()),
        trial_lanes_(batch.vectors.cols() / kLanes),
        precisions_(batch.matrices.rows(), batch.matrices.cols()),
        information_(batch.vectors),
        statistics_{0, Vector::Zero(dim_)} {}

  KernelStatistics run_passes() {
    marginalize_white_part();
    run_forward_pass();
    run_backward_pass();
    restore_white_part();
    return std::move(statistics_);
  }

 private:
  [[nodiscard]] double get_trial_count() const { return static_cast<double>(batch_.trial_count); }

  /// Unpacks the symmetric matrices of kLanes steps from `first` on.
  void load_matrices(const RowMatrix& pairs, Index first, std::vector<Lanes>& matrix) const {
    for (Index i = 0; i < dim_; ++i) {
      for (Index j = 0; j <= i; ++j)
        matrix[i * dim_ + j] = matrix[j * dim_ + i] =
            *cast_to_lanes(&pairs(get_pair_index(i, j), first));
    }
  }

  /// target += factor times the precision on s times `source`, for the steps of one block.
  void add_precision_product(double factor, const RowMatrix& source, Index first, Index count,
                             RowMatrix& target) const {
    for (Index i = 0; i < dim_; ++i) {
      for (Index j = 0; j < dim_; ++j) {
        const double* const precision = &precisions_(get_symmetric_index(i, j), first);
        const Lanes* from = cast_to_lanes(&source(j * length_ + first, 0));
        Lanes* to = cast_to_lanes(&target(i * length_ + first, 0));
        for (Index t = 0; t < count; ++t) {
          const double scaled = factor * precision[t];
          for (Index k = 0; k < trial_lanes_; ++k) *to++ += scaled * *from++;
        }
      }
    }
  }

  // M J and M h come from solves. Products with M, or h - e M J h, lose every digit where a
  // channel has little noise.
  void marginalize_white_part() {
    std::vector<Lanes> precision(dim_ * dim_);
    std::vector<Lanes> factors(dim_ * dim_);
    double log_det = 0;
    for (Index t = 0; t < length_; t += kLanes) {
      load_matrices(batch_.matrices, t, precision);
      for (Index k = 0; k < dim_ * dim_; ++k) factors[k] = kWhiteVariance * precision[k];
      for (Index i = 0; i < dim_; ++i) factors[i * dim_ + i] += 1;
      log_det += factor_lane_matrices(factors.data(), dim_);
      solve_factored([&](Index i, Index j) { return factors[i * dim_ + j]; }, dim_,
                     precision.data(), dim_, dim_);
      for (Index i = 0; i < dim_; ++i) {
        for (Index j = 0; j <= i; ++j) {
          *cast_to_lanes(&precisions_(get_pair_index(i, j), t)) =
              (precision[i * dim_ + j] + precision[j * dim_ + i]) / 2;
        }
      }
      for (int lane = 0; lane < kLanes && t + lane < length_; ++lane) {
        solve_factored([&](Index i, Index j) { return factors[i * dim_ + j][lane]; }, dim_,
                       cast_to_lanes(&information_(t + lane, 0)), length_ * trial_lanes_,
                       trial_lanes_);
      }
    }
    statistics_.log_normalizer = (kWhiteVariance * information_.cwiseProduct(batch_.vectors).sum() -
                                  get_trial_count() * log_det) /
                                 2;
  }

  /// The precision that the potentials of `block` give its weights.
  [[nodiscard]] Matrix assemble_precision(const BasisBlock& block) const {
    const Index size = block.offsets.back();
    const Index lane_count = block.values.cols() / kLanes;
    Matrix front(size, size);
    RowMatrix scaled(size, block.values.cols());
    RowMatrix products;
    for (Index i = 0; i < dim_; ++i) {
      const Lanes* from = cast_to_lanes(block.values.data());
      Lanes* to = cast_to_lanes(scaled.data());
      for (Index j = 0; j <= i; ++j) {
        const Lanes* const precision =
            cast_to_lanes(&precisions_(get_pair_index(i, j), block.first_step));
        for (Index k = 0; k < block.count_functions(j); ++k) {
          for (Index t = 0; t < lane_count; ++t) *to++ = precision[t] * *from++;
        }
      }
      const Index end = block.offsets[i + 1];
      const Index count = block.count_functions(i);
      products.resize(end, block.by_step[i].cols());
      multiply_padded(view_rows(scaled, 0, end), view_matrix(block.by_step[i]),
                      view_matrix(products));
      front.block(0, block.offsets[i], end, count) = products.leftCols(count);
      front.block(block.offsets[i], 0, count, end) = products.leftCols(count).transpose();
    }
    return front;
  }

  /// The sums over the block's steps of each of `functions` times its latent's `information_`.
  [[nodiscard]] RowMatrix project_information(const BasisBlock& block,
                                              const RowMatrix& functions) const {
    RowMatrix projections(functions.rows(), information_.cols());
    for (Index i = 0; i < dim_; ++i) {
      multiply_padded(view_rows(functions, block.offsets[i], block.count_functions(i)),
                      view_rows(information_, i * length_ + block.first_step, block.length),
                      view_rows(projections, block.offsets[i], block.count_functions(i)));
    }
    return projections;
  }

  void run_forward_pass() {
    Matrix carried_precision;
    RowMatrix carried_information;
    std::vector<Index> carried_counts;
    eliminated_.reserve(basis_.get_block_count());
    for (Index index = 0; index < basis_.get_block_count(); ++index) {
      if (index % kBlocksPerCancellationCheck == 0) host_.throw_if_cancelled();
      const BasisBlock& block = basis_.get_block(index, storage_);
      Matrix front = assemble_precision(block);
      RowMatrix information = project_information(block, block.values);
      if (index > 0) {
        const std::vector<Index> carried = list_leading_weights(block, carried_counts);
        front(view_indices(carried), view_indices(carried)) += carried_precision;
        information(view_indices(carried), Eigen::all) += carried_information;
      }
      WeightPartition partition(block);
      const auto ending = view_indices(partition.ending);
      const auto continuing = view_indices(partition.continuing);
      Matrix pivot = front(ending, ending);
      pivot.diagonal().array() += 1;
      const std::optional<Matrix> lower = compute_cholesky(pivot);
      if (!lower) throw Error("the posterior precision of the latents is not positive definite");
      const Matrix coupling = front(continuing, ending);
      const RowMatrix ending_information = information(ending, Eigen::all);

      EliminatedWeights& weights = eliminated_.emplace_back();
      weights.covariance = compute_cholesky_inverse(*lower);
      weights.gain = -multiply_matrices(coupling, weights.covariance);
      weights.means.resizeLike(ending_information);
      multiply_padded(view_transposed(weights.covariance), view_matrix(ending_information),
                      view_matrix(weights.means));
      statistics_.log_normalizer += (weights.means.cwiseProduct(ending_information).sum() -
                                     get_trial_count() * compute_cholesky_log_det(*lower)) /
                                    2;
      carried_precision = front(continuing, continuing);
      carried_precision += multiply_transposed_right(weights.gain, coupling);
      carried_information = information(continuing, Eigen::all);
      add_transposed_product(view_transposed(weights.gain), view_matrix(ending_information),
                             view_matrix(carried_information));
      carried_counts = std::move(partition.continuing_counts);
    }
  }

  void run_backward_pass() {
    Matrix covariance;
    RowMatrix means(0, information_.cols());
    BasisBlock later_block;
    for (Index index = basis_.get_block_count(); index-- > 0;) {
      if (index % kBlocksPerCancellationCheck == 0) host_.throw_if_cancelled();
      const BasisBlock& block = basis_.get_block(index, storage_);
      EliminatedWeights& weights = eliminated_[index];
      if (index + 1 == basis_.get_block_count()) {
        covariance = std::move(weights.covariance);
        means = std::move(weights.means);
      } else {
        const WeightPartition partition(block);
        const auto ending = view_indices(partition.ending);
        const auto continuing = view_indices(partition.continuing);
        const std::vector<Index> carried =
            list_leading_weights(later_block, partition.continuing_counts);
        const Matrix carried_covariance = covariance(view_indices(carried), view_indices(carried));
        const RowMatrix carried_means = means(view_indices(carried), Eigen::all);
        const Matrix cross = multiply_matrices(carried_covariance, weights.gain);
        weights.covariance += multiply_transposed_left(weights.gain, cross);
        add_product(view_transposed(weights.gain), view_matrix(carried_means),
                    view_matrix(weights.means));
        covariance.resize(block.offsets.back(), block.offsets.back());
        covariance(continuing, continuing) = carried_covariance;
        covariance(continuing, ending) = cross;
        covariance(ending, continuing) = cross.transpose();
        covariance(ending, ending) = weights.covariance;
        means.resize(block.offsets.back(), means.cols());
        means(continuing, Eigen::all) = carried_means;
        means(ending, Eigen::all) = weights.means;
      }
      write_means(block, means);
      write_covariances(block, covariance);
      later_block.offsets = block.offsets;
    }
  }

  /// Writes the means of s, and replaces `information_` by the potentials' gradient at them.
  void write_means(const BasisBlock& block, const RowMatrix& means) {
    for (Index i = 0; i < dim_; ++i) {
      multiply_padded(view_matrix(block.by_step[i]),
                      view_rows(means, block.offsets[i], block.count_functions(i)),
                      view_rows(batch_.vectors, i * length_ + block.first_step, block.length));
    }
    add_precision_product(-1, batch_.vectors, block.first_step, block.length, information_);
    const RowMatrix terms = project_information(block, block.derivatives).cwiseProduct(means);
    for (Index i = 0; i < dim_; ++i)
      statistics_.gradient(i) += terms.middleRows(block.offsets[i], block.count_functions(i)).sum();
  }

  /// Writes the covariances of s, and adds their part of the gradient.
  void write_covariances(const BasisBlock& block, const Matrix& covariance) {
    const Index size = block.offsets.back();
    const Index lane_count = block.values.cols() / kLanes;
    RowMatrix with_latent(size, block.values.cols());
    const Lanes* const cross = cast_to_lanes(with_latent.data());
    const Lanes* const values = cast_to_lanes(block.values.data());
    const Lanes* const derivatives = cast_to_lanes(block.derivatives.data());
    for (Index j = 0; j < dim_; ++j) {
      multiply_padded({covariance.data() + block.offsets[j], size, size},
                      view_rows(block.values, block.offsets[j], block.count_functions(j)),
                      view_matrix(with_latent));
      for (Index i = 0; i < dim_; ++i) {
        const Index pair = get_symmetric_index(i, j);
        const Lanes* const precision = cast_to_lanes(&precisions_(pair, block.first_step));
        Lanes* const target = cast_to_lanes(&batch_.matrices(pair, block.first_step));
        Lanes trace{};
        for (Index t = 0; t < lane_count; ++t) {
          Lanes with_value{};
          Lanes with_derivative{};
          for (Index k = block.offsets[i] * lane_count + t; k < block.offsets[i + 1] * lane_count;
               k += lane_count) {
            with_value += cross[k] * values[k];
            with_derivative += cross[k] * derivatives[k];
          }
          target[t] = with_value;
          trace += precision[t] * with_derivative;
        }
        statistics_.gradient(i) -= get_trial_count() * sum_lanes(trace);
      }
    }
  }

  /// E x = E s + e times the gradient, and Cov(x) = M Cov(s) M + e M.
  void restore_white_part() {
    batch_.vectors += kWhiteVariance * information_;
    std::vector<Lanes> inverse(dim_ * dim_);
    std::vector<Lanes> covariance(dim_ * dim_);
    std::vector<Lanes> product(dim_ * dim_);
    const StridedRows<Lanes> inverse_rows = get_rows(inverse.data(), dim_, dim_);
    for (Index t = 0; t < length_; t += kLanes) {
      load_matrices(precisions_, t, inverse);
      for (Lanes& entry : inverse) entry *= -kWhiteVariance;
      for (Index i = 0; i < dim_; ++i) inverse[i * dim_ + i] += 1;
      load_matrices(batch_.matrices, t, covariance);
      for_each_dot(inverse_rows, get_rows(covariance.data(), dim_, dim_), dim_,
                   [&](Index i, Index j, Lanes value) { product[i * dim_ + j] = value; });
      for_each_lower_dot(get_rows(product.data(), dim_, dim_), inverse_rows, dim_,
                         [&](Index i, Index j, Lanes value) {
                           *cast_to_lanes(&batch_.matrices(get_pair_index(i, j), t)) =
                               value + kWhiteVariance * inverse[i * dim_ + j];
                         });
    }
  }

  const kit::Host& host_;
  const KernelBasis& basis_;
  TrialBatch& batch_;
  Index dim_;
  Index length_;
  Index trial_lanes_;
  RowMatrix precisions_;   ///< M J, laid out as TrialBatch::matrices.
  RowMatrix information_;  ///< M h, laid out as TrialBatch::vectors.
  KernelStatistics statistics_;
  BasisBlock storage_;
  std::vector<EliminatedWeights> eliminated_;
};

}  // namespace

KernelStatistics run_frontal_smoother(const kit::Host& host, const KernelBasis& basis,
                                      TrialBatch& batch) {
  if (basis.get_dim() == 0) return {};
  return FrontalSmoother(host, basis, batch).run_passes();
}

}  // namespace latdim::components
