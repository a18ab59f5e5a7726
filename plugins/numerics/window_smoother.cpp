#include "numerics/window_smoother.hpp"

#include <cmath>
#include <ranges>

#include "latdim/errors.hpp"

namespace latdim::numerics {
namespace {

constexpr Index kMaxStoredEntries = 2'000'000;

[[noreturn]] void throw_indefinite_precision() {
  throw Error("the states' precision is no longer positive definite");
}

std::array<Lanes, kLanes> transpose_lanes(Lanes a, Lanes b, Lanes c, Lanes d) {
  const Lanes even = __builtin_shufflevector(a, b, 0, 4, 2, 6);
  const Lanes odd = __builtin_shufflevector(a, b, 1, 5, 3, 7);
  const Lanes next_even = __builtin_shufflevector(c, d, 0, 4, 2, 6);
  const Lanes next_odd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
  return {__builtin_shufflevector(even, next_even, 0, 1, 4, 5),
          __builtin_shufflevector(odd, next_odd, 0, 1, 4, 5),
          __builtin_shufflevector(even, next_even, 2, 3, 6, 7),
          __builtin_shufflevector(odd, next_odd, 2, 3, 6, 7)};
}

void clear_first_lanes(const WindowStep& step, std::vector<Lanes>& matrix) {
  if (!step.has_first()) return;
  for (Lanes& entry : matrix) entry = step.is_first > 0 ? Lanes{} : entry;
}

/// The logarithm of a product over steps and lanes, without a logarithm for each factor.
class LogProduct {
 public:
  void multiply_by(Lanes factors) {
    product_ *= factors;
    if (sum_lanes(product_) < 1e100 && product_[0] > 1e-100 && product_[1] > 1e-100 &&
        product_[2] > 1e-100 && product_[3] > 1e-100)
      return;
    sum_ = get_logarithm();
    product_ = broadcast_scalar(1);
  }
  [[nodiscard]] double get_logarithm() const {
    double sum = sum_;
    for (int lane = 0; lane < kLanes; ++lane) sum += std::log(product_[lane]);
    return sum;
  }

 private:
  Lanes product_ = broadcast_scalar(1);
  double sum_ = 0;
};

/// The forward pass is an L D L' factorization. Each step stores its columns of L as the rows of
/// `factor`, with 1 / D on the diagonal. The backward pass is Takahashi's recursion for the
/// inverse.
class WindowPasses {
 public:
  WindowPasses(const WindowShape& shape, const PrecisionWriter& add_terms)
      : window(shape.size() * shape.size()),
        add_terms_(add_terms),
        eliminated_count_(shape.eliminated_count),
        retained_count_(shape.size() - eliminated_count_),
        size_(shape.size()),
        scratch_(window),
        moments_(window),
        factor_row_(eliminated_count_) {
    std::vector<Index> next = shape.next;
    next.push_back(shape.get_constant_index());
    for (const Index i : next) {
      for (const Index j : next) next_offsets_.push_back(shape.get_offset(i, j));
    }
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        if (!std::ranges::contains(next, i) || !std::ranges::contains(next, j))
          new_offsets_.push_back(shape.get_offset(i, j));
      }
    }
  }

  [[nodiscard]] Index get_factor_size() const { return eliminated_count_ * size_; }

  /// Eliminates the variables of `step`, and multiplies any `det` by their pivots.
  void run_forward_step(const WindowStep& step, Lanes* factor, LogProduct* det) {
    clear_first_lanes(step, window);
    add_terms_(step, window.data());
    const Index n = size_;
    const Index e = eliminated_count_;
    for (Index k = 0; k < e; ++k) {
      Lanes* const column = window.data() + k * n + k;
      for (Index i = 0; i < k; ++i) factor_row_[i] = factor[i * n + k];
      if (k > 0) {
        for_each_dot(get_rows(column - k, n - k, n), factor_row_.data(), k,
                     [=](Index j, Lanes value) { column[j * n] -= value; });
      }
      const auto is_positive = *column > 0;
      if ((is_positive[0] & is_positive[1] & is_positive[2] & is_positive[3]) == 0)
        throw_indefinite_precision();
      if (det != nullptr) det->multiply_by(step.is_interior > 0 ? *column : broadcast_scalar(1));
      const Lanes reciprocal = factor[k * n + k] = 1 / *column;
      for (Index j = 1; j < n - k; ++j) factor[k * n + k + j] = column[j * n] * reciprocal;
    }
    const Lanes* const retained = window.data() + e * n + e;
    for_each_lower_dot(get_rows(retained - e, retained_count_, n),
                       get_columns(factor + e, retained_count_, n), e,
                       [=, next = scratch_.data(), offsets = next_offsets_.data(),
                        r = retained_count_](Index i, Index j, Lanes value) {
                         next[offsets[i * r + j]] = retained[i * n + j] - value;
                       });
    for (const int offset : new_offsets_) scratch_[offset] = Lanes{};
    window.swap(scratch_);
  }

  /// Solves one lane for the variables retained after the last step. Returns their log-determinant.
  double solve_last_window(int lane) {
    const Index r = retained_count_;
    Matrix precision(r, r);
    for (Index k = 0; k < r * r; ++k) precision(k) = window[next_offsets_[k]][lane];
    const auto lower = compute_cholesky(precision.topLeftCorner(r - 1, r - 1));
    if (!lower) throw_indefinite_precision();
    Vector mean = Vector::Ones(r);
    mean.head(r - 1) = -solve_cholesky(*lower, precision.col(r - 1).head(r - 1));
    Matrix moments = compute_gram_matrix(mean);
    moments.topLeftCorner(r - 1, r - 1) += compute_cholesky_inverse(*lower);
    for (Index k = 0; k < r * r; ++k) moments_[next_offsets_[k]][lane] = moments(k);
    return compute_cholesky_log_det(*lower);
  }

  void run_backward_step(const WindowStep& step, const Lanes* factor,
                         const MomentSink& consume_moments) {
    const Index n = size_;
    const Index e = eliminated_count_;
    const Index r = retained_count_;
    moments_.swap(scratch_);
    Lanes* const moments = moments_.data();
    Lanes* const cross = moments + e * n;
    const Lanes* const later = scratch_.data();
    const int* offset = next_offsets_.data();
    for (Lanes* row = cross + e; row < moments + n * n; row += n) {
      for (Index j = 0; j < r; ++j) row[j] = later[*offset++];
    }
    const StridedRows<Lanes> regression = get_rows(factor + e, e, n);
    for_each_dot(get_rows(cross + e, r, n), regression, r,
                 [=](Index j, Index k, Lanes value) { cross[j * n + k] = -value; });
    for (Index k = e - 2; k >= 0; --k) {
      for_each_dot(get_rows(cross + k + 1, r, n), factor + k * n + k + 1, e - k - 1,
                   [=](Index j, Lanes value) { cross[j * n + k] -= value; });
    }
    for_each_lower_dot(get_columns(cross, e, n), regression, r,
                       [=](Index j, Index k, Lanes value) { moments[j * n + k] = -value; });
    for (Index k = e - 1; k >= 0; --k) {
      const Lanes* const column = factor + k * n;
      for_each_dot(get_rows(moments + (k + 1) * (n + 1), e - k - 1, n), column + k + 1, e - k - 1,
                   [=](Index j, Lanes value) {
                     moments[k * n + k + 1 + j] = moments[(k + 1 + j) * n + k] -= value;
                   });
      Lanes variance = moments[k * n + k] + column[k];
      for (Index i = k + 1; i < e; ++i) variance -= moments[k * n + i] * column[i];
      moments[k * n + k] = variance;
    }
    if (sum_lanes(step.is_interior) > 0) consume_moments(step, moments);
    clear_first_lanes(step, moments_);  // A lane that has not started could overflow.
  }

  /// The forward message: the precision of the next window from earlier steps.
  std::vector<Lanes> window;

 private:
  const PrecisionWriter& add_terms_;
  Index eliminated_count_;
  Index retained_count_;
  Index size_;
  std::vector<Lanes> scratch_;
  std::vector<Lanes> moments_;
  std::vector<Lanes> factor_row_;
  std::vector<int> next_offsets_;  ///< In the next window, of each pair of retained variables.
  std::vector<int> new_offsets_;   ///< The other entries of a window.
};

std::vector<WindowBatch> group_window_ranges(std::vector<WindowRange> ranges) {
  std::ranges::stable_sort(ranges, std::greater{}, &WindowRange::length);
  std::vector<WindowBatch> batches;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const WindowRange& range = ranges[i];
    if (i % kLanes == 0)
      batches.emplace_back().fill({range.first, range.length, {range.length, range.length}});
    batches.back()[i % kLanes] = range;
  }
  return batches;
}

}  // namespace

std::vector<WindowBatch> schedule_windows(const TrialOffsets& trials, const ChunkOptions& options) {
  const Index chunk_length =
      std::max((trials.back() - 1) / (kLanes * options.batch_count) + 1, options.min_length);
  std::vector<WindowRange> ranges;
  for (const auto [begin, end] : trials | std::views::pairwise) {
    const Index count = (end - begin - 1) / chunk_length + 1;
    for (Index chunk = 1, first = begin; chunk <= count; ++chunk) {
      Index boundary = begin + (end - begin) * chunk / count;
      if (chunk < count && options.accepts_boundary) {
        const Index limit = boundary + (end - begin) / count / 2;
        while (boundary < limit && !options.accepts_boundary(boundary)) ++boundary;
        if (boundary == limit) continue;
      }
      const Index before = std::min(options.margin, first - begin);
      const Index after = std::min(options.margin, end - boundary);
      ranges.push_back({first - before, boundary - first + before + after, {before, after}});
      first = boundary;
    }
  }
  return group_window_ranges(std::move(ranges));
}

WindowStep::WindowStep(const WindowBatch& batch, Index batch_position) : position(batch_position) {
  std::array<double, kLanes> first{};
  std::array<double, kLanes> interior{};
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& [first_index, length, margins] = batch[lane];
    const Index t = position - (batch.front().length - length);
    indices[lane] = first_index + std::max<Index>(t, 0);
    first[lane] = t <= 0 ? 1 : 0;
    interior[lane] = t >= margins[0] && t < length - margins[1] ? 1 : 0;
  }
  is_first = Lanes{first[0], first[1], first[2], first[3]};
  is_interior = Lanes{interior[0], interior[1], interior[2], interior[3]};
}

double smooth_windows(const WindowShape& shape, const WindowBatch& batch,
                      const PrecisionWriter& add_terms, const MomentSink& consume_moments) {
  const Index length = batch.front().length;
  WindowPasses passes(shape, add_terms);
  const Index size = passes.get_factor_size();
  const Index checkpoint_interval = std::clamp<Index>(kMaxStoredEntries / (size + 1), 1, length);
  thread_local LaneBuffer buffer;
  Lanes* const factors = buffer.reserve(checkpoint_interval * size + 1);

  std::vector<std::vector<Lanes>> checkpoints;
  LogProduct det;
  for (Index first = 0; first < length; first += checkpoint_interval) {
    checkpoints.push_back(passes.window);
    for (Index t = first; t < std::min(first + checkpoint_interval, length); ++t)
      passes.run_forward_step({batch, t}, factors + (t - first) * size, &det);
  }
  double log_det = det.get_logarithm();
  for (int lane = 0; lane < kLanes; ++lane) {
    const double last = passes.solve_last_window(lane);
    if (batch[lane].margins[1] == 0) log_det += last;
  }
  for (Index end = length; end > 0; checkpoints.pop_back()) {
    const Index first = (std::ssize(checkpoints) - 1) * checkpoint_interval;
    passes.window = checkpoints.back();
    for (Index t = first; end < length && t < end; ++t)
      passes.run_forward_step({batch, t}, factors + (t - first) * size, nullptr);
    for (Index t = end - 1; t >= first; --t)
      passes.run_backward_step({batch, t}, factors + (t - first) * size, consume_moments);
    end = first;
  }
  return log_det;
}

WindowPairs::WindowPairs(const WindowShape& shape, const std::vector<Index>& indices) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      offsets_.push_back(shape.get_offset(indices[i], indices[j]));
      factors_.push_back(indices[i] == indices[j] ? 2 : 1);
    }
  }
  offsets_.resize(get_padded_width(std::ssize(offsets_)));
  factors_.resize(offsets_.size());
}

void WindowPairs::add_forms(const std::array<const double*, kLanes>& forms,
                            Lanes* precision) const {
  const auto [a, b, c, d] = forms;
  const int* const offsets = offsets_.data();
  const double* const factors = factors_.data();
  for (Index k = 0, count = std::ssize(offsets_); k < count; k += kLanes) {
    const auto values = transpose_lanes(*cast_to_lanes(a + k), *cast_to_lanes(b + k),
                                        *cast_to_lanes(c + k), *cast_to_lanes(d + k));
#pragma GCC unroll 4
    for (int i = 0; i < kLanes; ++i) precision[offsets[k + i]] -= factors[k + i] * values[i];
  }
}

void WindowPairs::gather_moments(const Lanes* moments,
                                 const std::array<double*, kLanes>& pairs) const {
  const std::array<double*, kLanes> rows = pairs;
  const int* const offsets = offsets_.data();
  for (Index k = 0, count = std::ssize(offsets_); k < count; k += kLanes) {
    const auto values = transpose_lanes(moments[offsets[k]], moments[offsets[k + 1]],
                                        moments[offsets[k + 2]], moments[offsets[k + 3]]);
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane) *cast_to_lanes(rows[lane] + k) = values[lane];
  }
}

}  // namespace latdim::numerics
