#include "allocentric/keypoint_smoother.hpp"

#include <cmath>
#include <numbers>

#include "allocentric/keypoint_chunks.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::allocentric {
namespace {

using std::numbers::pi;

// A normal of this variance has, at its peak, the density of a uniform heading.
constexpr double kUniformHeading = 2 * pi;
// The prior variance of the first centroid, in squared body radii.
constexpr double kInitialPositionVariance = 1e4;
constexpr double kMaxHeadingUpdate = 0.7;
constexpr Index kMaxGroups = 16;
// A state with a smaller marginal is omitted from a frame's dynamics and sums.
constexpr double kMinActiveProbability = 1e-5;

/// The pairs of [turn, 1] and of [ahead, left, 1], within [turn; step; 1].
constexpr std::array<std::array<int, 2>, 9> kMotionPairs{
    {{0, 0}, {3, 0}, {3, 3}, {1, 1}, {2, 1}, {2, 2}, {3, 1}, {3, 2}, {3, 3}}};
constexpr Index kMotionSize = 4;
constexpr Index kMotionWindowSize = 7;

/// The window is [x(t-3), g(t-1) | x(t-2), x(t-1), x(t), g(t), 1]. Each g is the change in heading
/// and centroid, in the animal's frame, from where they were linearised.
WindowShape make_window_shape(Index d, Index placement) {
  const Index m = d + placement;
  WindowShape shape{m, {}};
  for (const auto& [first, count] : {std::pair(Index{0}, d), {m, 2 * d}, {d, placement}}) {
    for (Index i = 0; i < count; ++i) shape.next.push_back(first + i);
  }
  return shape;
}

template <std::size_t kRows, std::size_t kColumns>
using LaneMatrix = std::array<std::array<Lanes, kColumns>, kRows>;

/// The lower triangle of M `symmetric` M', where M(i, k) is `get_entry(i, k)`.
template <std::size_t kRows, std::size_t kSize, class GetEntry>
LaneMatrix<kRows, kRows> compute_lane_congruence(const LaneMatrix<kSize, kSize>& symmetric,
                                                 const GetEntry& get_entry) {
  const auto multiply_row = [&](std::size_t i, const std::array<Lanes, kSize>& column) {
    Lanes sum{};
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kSize; ++k) sum += get_entry(i, k) * column[k];
    return sum;
  };
  LaneMatrix<kRows, kRows> result;
  for (std::size_t i = 0; i < kRows; ++i) {
    std::array<Lanes, kSize> half;
    for (std::size_t k = 0; k < kSize; ++k) half[k] = multiply_row(i, symmetric[k]);
    for (std::size_t j = 0; j <= i; ++j) result[i][j] = multiply_row(j, half);
  }
  return result;
}

/// From [g(t-1); g(t); 1] to [turn; step; 1]. It is 0 at the first frame of a range.
LaneMatrix<kMotionSize, kMotionWindowSize> make_motion_map(const Lanes* motion, Lanes is_first) {
  using enum LinearisedFrames::Column;
  const Lanes zero{};
  const Lanes one = 1 - is_first;
  const Lanes cos = motion[kTurnCosine];
  const Lanes sin = motion[kTurnSine];
  return {{{-one, zero, zero, one, zero, zero, motion[kTurn]},
           {motion[kLeverAhead], -one, zero, zero, cos, -sin, motion[kStepAhead]},
           {motion[kLeverLeft], zero, -one, zero, sin, cos, motion[kStepLeft]},
           {zero, zero, zero, zero, zero, zero, one}}};
}

/// A Gaussian term that no syllable affects: z(index) - z(previous_index) + shift has `variance`.
struct SharedTerm {
  Lanes applies;  ///< 1 or 0.
  double variance;
  Index index;
  std::optional<Index> previous_index{};
  Lanes shift{};
};

class KeypointSmoother {
 public:
  KeypointSmoother(const Keypoints& data, const KeypointSystem& system, const RowMatrix& forms,
                   KeypointPosterior& posterior)
      : data_(data),
        system_(system),
        forms_(forms),
        posterior_(posterior),
        d_(system.get_dim()),
        m_(d_ + 1 + data.axes),
        coordinate_count_(system.shape.rows()),
        current_index_(m_ + 2 * d_),
        window_(make_window_shape(d_, 1 + data.axes)),
        pose_pairs_(window_, get_pose_indices()),
        pairs_(make_padded_matrix(kLanes, forms.cols())),
        potentials_(make_padded_matrix(kLanes, forms.rows())),
        active_states_(forms.rows()),
        design_(coordinate_count_ * (m_ + 1)),
        product_(design_),
        with_pose_(design_),
        by_part_(data.parts * count_pairs(d_ + 1)),
        sums_(system) {
    for (Index c = 0; c < coordinate_count_; ++c) {
      for (Index i = 0; i < d_; ++i) design_[c * (m_ + 1) + i] += system.shape(c, i);
      design_[c * (m_ + 1) + d_ + 1 + c % data.axes] += 1;
    }
    const Index g = current_index_ + d_;
    motion_indices_ = {d_, d_ + 1, d_ + 2, g, g + 1, g + 2, window_.get_constant_index()};
    const double half = static_cast<double>(data.axes) / 2;
    normalisers_ = compute_log_gamma(system.dof / 2 + half) - compute_log_gamma(system.dof / 2) -
                   half * (system.dof * pi * system.variances.array()).log();
  }

  void smooth_batch(const WindowBatch& batch, const LinearisedFrames& frames) {
    frames_ = &frames;
    const double log_det = smooth_windows(
        window_, batch,
        [this](const WindowStep& step, Lanes* precision) { add_terms(step, precision); },
        [this](const WindowStep& step, const Lanes* moments) {
          accumulate_moments(step, moments);
        });
    Index variable_count = 0;
    for (const auto& [first, length, margins] : batch) {
      variable_count += std::max<Index>(length - margins[0] - margins[1], 0) * m_ +
                        (margins[0] == 0 ? kLags * d_ : 0);
    }
    sums_.latent += (static_cast<double>(variable_count) * (1 + kLogTwoPi) - log_det) / 2;
  }

  KeypointSums extract_sums() {
    for (Index k = 0; k < std::ssize(with_pose_); ++k)
      sums_.with_pose(k / (m_ + 1), k % (m_ + 1)) = sum_lanes(with_pose_[k]);
    for (Index k = 0, width = count_pairs(d_ + 1); k < std::ssize(by_part_); ++k)
      sums_.by_part(k / width, k % width) = sum_lanes(by_part_[k]);
    return std::move(sums_);
  }

 private:
  /// Lag 0 is the oldest.
  [[nodiscard]] Index get_lag_index(Index lag) const { return lag == 0 ? 0 : m_ + (lag - 1) * d_; }

  [[nodiscard]] std::vector<Index> get_pose_indices() const {
    std::vector<Index> indices;
    for (const Index lag : {kLags, Index{0}, Index{1}, Index{2}}) {
      for (Index i = 0; i < d_; ++i) indices.push_back(get_lag_index(lag) + i);
    }
    indices.push_back(window_.get_constant_index());
    return indices;
  }
  [[nodiscard]] Index get_pose_width() const { return count_pairs((kLags + 1) * d_ + 1); }

  /// Row c times [x; g; 1] becomes the prediction of coordinate c less its value.
  void write_design(const WindowStep& step) {
    const Lanes* const coordinates = frames_->get_coordinates(step);
    for (Index c = 0; c < coordinate_count_; ++c) {
      design_[c * (m_ + 1) + d_] = coordinates[2 * c];
      design_[c * (m_ + 1) + m_] = coordinates[2 * c + 1];
    }
  }

  template <class Visit>
  void for_each_shared_term(const WindowStep& step, const Visit& visit) const {
    const Index g = current_index_ + d_;
    if (data_.axes == 3) {
      visit(SharedTerm{1 - step.is_first, system_.height_variance, g + 3, d_ + 3,
                       frames_->get_motion(step)[LinearisedFrames::kHeightChange]});
    }
    if (!step.has_first()) return;
    const double size_squared =
        system_.shape.col(d_).squaredNorm() / static_cast<double>(data_.parts);
    for (Index a = 1; a <= data_.axes; ++a)
      visit(SharedTerm{step.is_first, kInitialPositionVariance * std::max(size_squared, 1e-12),
                       g + a});
    for (Index i = 0; i < d_; ++i) {
      visit(SharedTerm{step.is_first, 1, i});
      for (Index lag = 1; lag < kLags; ++lag) {
        visit(SharedTerm{step.is_first, kInitialIncrementVariance, get_lag_index(lag) + i,
                         get_lag_index(lag - 1) + i});
      }
    }
  }

  /// Calls `visit(state, probability)` for the states that are active at frame `t`.
  template <class Visit>
  void for_each_active_state(Index t, const Visit& visit) {
    const double* const probabilities = &posterior_.syllables.marginals(t, 0);
    Index count = 0;
    for (Index k = 0; k < forms_.rows(); ++k) {
      active_states_[count] = k;
      count += probabilities[k] > kMinActiveProbability ? 1 : 0;
    }
    for (const Index k : std::span(active_states_).first(count)) visit(k, probabilities[k]);
  }

  void add_terms(const WindowStep& step, Lanes* precision) {
    if (step.position % kStepsPerBlock == 0) data_.host.throw_if_cancelled();
    for (int lane = 0; lane < kLanes; ++lane) {
      bool is_empty = true;
      for_each_active_state(step.indices[lane], [&](Index k, double probability) {
        if (std::exchange(is_empty, false)) {
          pairs_.row(lane) = probability * forms_.row(k);
        } else {
          pairs_.row(lane) += probability * forms_.row(k);
        }
      });
    }
    pose_pairs_.add_forms({&pairs_(0, 0), &pairs_(1, 0), &pairs_(2, 0), &pairs_(3, 0)}, precision);
    add_point_terms(step, precision);
    add_motion_terms(step, precision);
    const Index one = window_.get_constant_index();
    for_each_shared_term(step, [&](const SharedTerm& term) {
      const Lanes weight = term.applies / term.variance;
      precision[window_.get_offset(term.index, term.index)] += weight;
      precision[window_.get_offset(one, term.index)] += weight * term.shift;
      if (!term.previous_index) return;
      const Index previous = *term.previous_index;
      precision[window_.get_offset(previous, previous)] += weight;
      precision[window_.get_offset(term.index, previous)] -= weight;
      precision[window_.get_offset(one, previous)] -= weight * term.shift;
    });
    precision[window_.get_offset(current_index_ + d_, current_index_ + d_)] +=
        (system_.has_motion_model() ? step.is_first : broadcast_scalar(1)) / kUniformHeading;
    // The first frame has no predecessor.
    for (Index i = d_; i < m_; ++i) precision[window_.get_offset(i, i)] += step.is_first;
  }

  void add_point_terms(const WindowStep& step, Lanes* precision) {
    write_design(step);
    const Index width = m_ + 1;
    const Lanes* const precisions = frames_->get_precisions(step);
    for (Index j = 0, k = 0; j < data_.parts; ++j) {
      for (const Index end = k + data_.axes * width; k < end; ++k)
        product_[k] = precisions[j] * design_[k];
    }
    for_each_lower_dot(get_columns(product_.data(), width, width),
                       get_columns(design_.data(), width, width), coordinate_count_,
                       [block = precision + window_.get_offset(current_index_, current_index_),
                        n = window_.size()](Index i, Index j, Lanes v) { block[i * n + j] += v; });
  }

  void add_motion_terms(const WindowStep& step, Lanes* precision) const {
    LaneMatrix<kMotionSize, kMotionSize> motion{};
    if (system_.random_walk_variance) {
      motion[1][1] = motion[2][2] = broadcast_scalar(1 / *system_.random_walk_variance);
    } else {
      for (Index k = get_pose_width(); const auto& [i, j] : kMotionPairs) {
        const Lanes form{pairs_(0, k), pairs_(1, k), pairs_(2, k), pairs_(3, k)};
        motion[i][j] -= form;
        motion[j][i] -= form;
        ++k;
      }
    }
    const auto added = compute_lane_congruence<kMotionWindowSize>(
        motion, [map = make_motion_map(frames_->get_motion(step), step.is_first)](
                    Index i, Index k) { return map[k][i]; });
    for (Index i = 0; i < kMotionWindowSize; ++i) {
      for (Index j = 0; j <= i; ++j)
        precision[window_.get_offset(motion_indices_[i], motion_indices_[j])] += added[i][j];
    }
  }

  void accumulate_moments(const WindowStep& step, const Lanes* moments) {
    pose_pairs_.gather_moments(moments,
                               {&pairs_(0, 0), &pairs_(1, 0), &pairs_(2, 0), &pairs_(3, 0)});
    accumulate_motion(step, moments);
    const Index one = window_.get_constant_index();
    const auto get_moment = [&](Index i, Index j) { return moments[window_.get_offset(i, j)]; };
    for_each_shared_term(step, [&](const SharedTerm& term) {
      Lanes square = get_moment(term.index, term.index) +
                     term.shift * (2 * get_moment(one, term.index) + term.shift);
      if (const auto previous = term.previous_index) {
        square += get_moment(*previous, *previous) - 2 * get_moment(term.index, *previous) -
                  2 * term.shift * get_moment(one, *previous);
      }
      const Lanes weight = term.applies * step.is_interior;
      sums_.latent -=
          sum_lanes(weight * (square / term.variance + kLogTwoPi + std::log(term.variance))) / 2;
      sums_.height_change_squares += sum_lanes(weight * (1 - step.is_first) * square);
    });
    accumulate_points(step, moments + window_.get_offset(current_index_, current_index_));
    const Index width = forms_.cols() / kLanes;
    for_each_dot(
        get_rows(cast_to_lanes(pairs_.data()), kLanes, width),
        get_rows(cast_to_lanes(forms_.data()), forms_.rows(), width), width,
        [this](Index lane, Index k, Lanes sums) { potentials_(lane, k) = sum_lanes(sums); });
    for (int lane = 0; lane < kLanes; ++lane) {
      if (step.is_interior[lane] == 0) continue;
      const Index t = step.indices[lane];
      for_each_active_state(t, [&](Index k, double probability) {
        sums_.by_state.row(k) += probability * pairs_.row(lane);
      });
      posterior_.syllables.log_potentials.row(t) = potentials_.row(lane);
      update_means(t, moments + window_.get_offset(one, current_index_), lane);
    }
  }

  void accumulate_motion(const WindowStep& step, const Lanes* moments) {
    LaneMatrix<kMotionWindowSize, kMotionWindowSize> placements;
    for (Index i = 0; i < kMotionWindowSize; ++i) {
      for (Index j = 0; j <= i; ++j) {
        placements[i][j] = placements[j][i] =
            moments[window_.get_offset(motion_indices_[i], motion_indices_[j])];
      }
    }
    const auto motion = compute_lane_congruence<kMotionSize>(
        placements, [map = make_motion_map(frames_->get_motion(step), step.is_first)](
                        Index i, Index k) { return map[i][k]; });
    sums_.latent -= kLogTwoPi * sum_lanes(step.is_interior * step.is_first);
    if (const auto& variance = system_.random_walk_variance) {
      const Lanes square = step.is_interior * (motion[1][1] + motion[2][2]);
      sums_.step_squares += sum_lanes(square);
      sums_.latent -=
          sum_lanes(square / (2 * *variance) +
                    step.is_interior * (1 - step.is_first) * (2 * kLogTwoPi + std::log(*variance)));
      return;
    }
    for (Index k = get_pose_width(); const auto& [i, j] : kMotionPairs) {
      for (int lane = 0; lane < kLanes; ++lane) pairs_(lane, k) = motion[i][j][lane];
      ++k;
    }
  }

  /// With the optimal posterior for the noise scales, the bound contains a Student-t density.
  /// `block` has the moments of [x; g; 1].
  void accumulate_points(const WindowStep& step, const Lanes* block) {
    write_design(step);
    const Index width = m_ + 1;
    const Index n = window_.size();
    const double shape = system_.dof + static_cast<double>(data_.axes);
    for_each_dot(get_rows(design_.data(), coordinate_count_, width), get_rows(block, width, n),
                 width, [=, product = product_.data()](Index c, Index i, Lanes value) {
                   product[c * width + i] = value;
                 });
    Lanes* pair = by_part_.data();
    for (Index j = 0; j < data_.parts; ++j) {
      const auto get_confidence = [&](int lane) {
        return data_.confidences(step.indices[lane], j);
      };
      const Lanes confidence = step.is_interior * Lanes{get_confidence(0), get_confidence(1),
                                                        get_confidence(2), get_confidence(3)};
      const Index first = j * data_.axes * width;
      const Index end = first + data_.axes * width;
      Lanes square{};
      for (Index k = first; k < end; ++k) square += product_[k] * design_[k];
      square = square > 0 ? square : Lanes{};
      const Lanes student_factor = 1 + confidence * square / (system_.dof * system_.variances(j));
      const Lanes is_observed = confidence > 0 ? broadcast_scalar(1) : Lanes{};
      const Lanes scale = is_observed * shape / (system_.dof * student_factor);
      const Lanes weight = confidence * scale;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (is_observed[lane] > 0) posterior_.weights(step.indices[lane], j) = weight[lane];
      }
      sums_.observed += normalisers_(j) * sum_lanes(is_observed) -
                        shape / 2 *
                            std::log(student_factor[0] * student_factor[1] * student_factor[2] *
                                     student_factor[3]);
      sums_.squares(j) += sum_lanes(weight * square);
      sums_.scales(j) += sum_lanes(scale);
      for (Index k = first; k < end; ++k) with_pose_[k] -= weight * product_[k];
      for (Index i = 0; i <= d_; ++i) {
        const Lanes* const row = block + (i < d_ ? i : m_) * n;
        for (Index k = 0; k < i; ++k) *pair++ += weight * row[k];
        *pair++ += i < d_ ? weight * row[i] : weight;
      }
    }
  }

  void update_means(Index t, const Lanes* mean, int lane) {
    for (Index i = 0; i < d_; ++i) posterior_.means(t, i) = mean[i][lane];
    double* const current = &posterior_.means(t, d_);
    const double step = posterior_.placement_step;
    const double turn = mean[d_][lane];
    const auto shift =
        std::polar(step, current[0]) * std::complex<double>(mean[d_ + 1][lane], mean[d_ + 2][lane]);
    current[0] += step * (data_.is_heading_visible(t)
                              ? std::clamp(turn, -kMaxHeadingUpdate, kMaxHeadingUpdate)
                              : turn);
    current[1] += shift.real();
    current[2] += shift.imag();
    if (data_.axes == 3) current[3] += mean[d_ + 3][lane];
  }

  const Keypoints& data_;
  const KeypointSystem& system_;
  const RowMatrix& forms_;
  KeypointPosterior& posterior_;
  const LinearisedFrames* frames_ = nullptr;
  Index d_;
  Index m_;
  Index coordinate_count_;
  Index current_index_;  ///< The index of x(t) in the window.
  WindowShape window_;
  WindowPairs pose_pairs_;
  std::array<Index, kMotionWindowSize> motion_indices_{};
  Eigen::ArrayXd normalisers_;
  RowMatrix pairs_;  ///< For each lane, the blended form or the moments of the pairs.
  RowMatrix potentials_;
  std::vector<Index> active_states_;
  std::vector<Lanes> design_;
  std::vector<Lanes> product_;
  std::vector<Lanes> with_pose_;
  std::vector<Lanes> by_part_;
  KeypointSums sums_;
};

}  // namespace

KeypointPosterior::KeypointPosterior(const Keypoints& data, Index dim, Index states)
    : means(data.get_frame_count(), dim + 1 + data.axes),
      syllables(data.get_frame_count(), states) {
  reset_to_data(data);
}

void KeypointPosterior::reset_to_data(const Keypoints& data) {
  means.setZero();
  means.rightCols(1 + data.axes) = data.placements;
  weights = data.robust_weights;
  syllables.marginals.setZero();
  syllables.marginals.col(0).setOnes();
}

KeypointSums::KeypointSums(const KeypointSystem& system)
    : by_state(
          make_padded_matrix(system.get_state_count(), system.syllables.regimes.get_pair_count())),
      by_part(make_padded_matrix(system.get_part_count(), count_pairs(system.get_dim() + 1))),
      with_pose(
          make_padded_matrix(system.shape.rows(), system.get_dim() + 2 + system.get_axis_count())),
      squares(Vector::Zero(system.get_part_count())),
      scales(squares) {}

KeypointSums& KeypointSums::operator+=(const KeypointSums& other) {
  by_state += other.by_state;
  by_part += other.by_part;
  with_pose += other.with_pose;
  squares += other.squares;
  scales += other.scales;
  step_squares += other.step_squares;
  height_change_squares += other.height_change_squares;
  observed += other.observed;
  latent += other.latent;
  return *this;
}

KeypointSums smooth_keypoints(const Keypoints& data, const KeypointSystem& system,
                              KeypointPosterior& posterior, Index margin) {
  const std::vector<WindowBatch> batches = schedule_chunks(data, margin);
  const RowMatrix forms = system.syllables.regimes.compute_forms();
  // A chunk reads its margins while their own chunk may be updating them.
  const RowMatrix means = posterior.means;
  const RowMatrix weights = posterior.weights;
  KeypointSums sums(system);
  std::vector<KeypointSums> parts(std::min(std::ssize(batches), kMaxGroups), sums);
  data.host.parallel_for(parts.size(), [&](std::size_t group) {
    KeypointSmoother smoother(data, system, forms, posterior);
    for (std::size_t i = group; i < batches.size(); i += parts.size())
      smoother.smooth_batch(batches[i], {data, system, means, weights, batches[i]});
    parts[group] = smoother.extract_sums();
  });
  sums.observed = data.log_density_offset;
  for (const KeypointSums& part : parts) sums += part;
  return sums;
}

}  // namespace latdim::allocentric
