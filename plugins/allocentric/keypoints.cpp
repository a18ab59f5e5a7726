#include "allocentric/keypoints.hpp"

#include <cmath>

#include "components/base/recording.hpp"
#include "components/latent/switching/hmm_initializer.hpp"

namespace latdim::allocentric {
namespace {

constexpr double kMinConfidence = 1e-4;
constexpr int kAlignmentIterations = 4;
constexpr Index kMedoidRadius = 2;
constexpr Index kFramesForMedians = 5000;
// A point whose squared residual is this multiple of the median has half the weight.
constexpr double kOutlierScale = 12;

/// Interpolates NaNs linearly, then applies a moving medoid filter, which unlike a coordinatewise
/// median is invariant to rotation. `fallback` fills a `track` that is entirely NaN.
std::vector<std::complex<double>> smooth_track(std::vector<std::complex<double>> track,
                                               std::complex<double> fallback) {
  const Index length = std::ssize(track);
  for (Index t = 0, previous = -1; t <= length; ++t) {
    if (t < length && std::isnan(track[t].real())) continue;
    const auto right = t < length ? track[t] : previous >= 0 ? track[previous] : fallback;
    const auto left = previous >= 0 ? track[previous] : right;
    for (Index s = previous + 1; s < t; ++s) {
      track[s] = left + (right - left) *
                            (static_cast<double>(s - previous) / static_cast<double>(t - previous));
    }
    previous = t;
  }
  std::vector<std::complex<double>> smoothed = track;
  for (Index t = 0; t < length; ++t) {
    const Index first = std::max<Index>(t - kMedoidRadius, 0);
    const auto neighbours =
        std::span(track).subspan(first, std::min(t + kMedoidRadius + 1, length) - first);
    double min_distance = std::numeric_limits<double>::infinity();
    for (const auto& candidate : neighbours) {
      double distance = 0;
      for (const auto& other : neighbours) distance += std::sqrt(std::norm(candidate - other));
      if (!(distance < min_distance * (1 - 1e-6))) continue;
      min_distance = distance;
      smoothed[t] = candidate;
    }
  }
  return smoothed;
}

}  // namespace

Keypoints::Keypoints(const kit::Host& host, const kit::View& view)
    : host(host), trials(compute_trial_offsets(get_trial_lengths(view))) {
  const auto names = Json::parse(view.about()).at("channel_names").get<std::vector<std::string>>();
  axes = names.size() > 2 && names[2].ends_with("_z") ? 3 : 2;
  parts = std::ssize(names) / axes;
  points = RowMatrix::Zero(trials.back(), parts * axes);
  confidences = RowMatrix::Zero(trials.back(), parts);
  const kit::Side given = view.side("confidences");
  Index t = 0;
  view.for_each_row([&](std::size_t row) {
    for (Index j = 0; j < parts; ++j) {
      auto point = points.row(t).segment(j * axes, axes);
      for (Index a = 0; a < axes; ++a) point(a) = view(row, j * axes + a);
      const double confidence = static_cast<Index>(given.width) == parts ? given(row, j) : 1;
      if (point.hasNaN()) {
        point.setZero();
      } else {
        confidences(t, j) =
            std::isnan(confidence) ? 1 : std::clamp(confidence, kMinConfidence, 1.0);
      }
    }
    ++t;
  });
  initialise_placements(view);
  robust_weights = confidences;
  for (int round = 0; round < kAlignmentIterations; ++round) refine_alignment();
  length = std::sqrt(median_shape.squaredNorm() / static_cast<double>(parts));
  if (!(length > 0)) length = 1;  // A single trial may have no frame with two visible parts.
  points /= length;
  placements.rightCols(axes) /= length;
  median_shape /= length;
  for (const double confidence : confidences.reshaped<Eigen::RowMajor>()) {
    if (confidence > 0)
      log_density_offset += static_cast<double>(axes) * std::log(std::sqrt(confidence) / length);
  }
}

void Keypoints::initialise_placements(const kit::View& view) {
  const kit::Side given = view.side("placement");
  if (given.width != 3) throw InputError("keypoints need --front and --back");
  placements = RowMatrix::Zero(get_frame_count(), 1 + axes);
  for (std::size_t trial = 0; trial < view.trials().size(); ++trial) {
    const auto [first, count] = view.trials()[trial];
    std::vector<std::complex<double>> positions;
    std::vector<std::complex<double>> directions;
    for (std::size_t row = first; row < first + count; ++row) {
      positions.emplace_back(given(row, 0), given(row, 1));
      directions.emplace_back(std::cos(given(row, 2)), std::sin(given(row, 2)));
    }
    positions = smooth_track(std::move(positions), 0);
    directions = smooth_track(std::move(directions), 1);
    for (Index i = 0, t = trials[trial]; t < trials[trial + 1]; ++i, ++t) {
      placements.row(t).head(3) << std::arg(directions[i]), positions[i].real(),
          positions[i].imag();
      if (axes == 2) continue;
      std::vector<double> heights;
      for (Index j = 0; j < parts; ++j) {
        if (confidences(t, j) > 0) heights.push_back(points(t, 3 * j + 2));
      }
      placements(t, 3) = heights.empty() && i > 0 ? placements(t - 1, 3) : compute_median(heights);
    }
  }
}

void Keypoints::align_frame(Index frame, const double* placement, double* out) const {
  const double cos = std::cos(placement[0]);
  const double sin = std::sin(placement[0]);
  for (const double* point = &points(frame, 0); point < &points(frame, 0) + parts * axes;
       point += axes, out += axes) {
    const double x = point[0] - placement[1];
    const double y = point[1] - placement[2];
    out[0] = cos * x + sin * y;
    out[1] = cos * y - sin * x;
    if (axes == 3) out[2] = point[2] - placement[3];
  }
}

void Keypoints::refine_alignment() {
  const Index stride = get_frame_count() / kFramesForMedians + 1;
  Matrix poses(parts * axes, (get_frame_count() + stride - 1) / stride);
  for (Index i = 0; i < poses.cols(); ++i)
    align_frame(i * stride, &placements(i * stride, 0), &poses(0, i));
  const auto compute_part_median = [&](Index j, const Eigen::RowVectorXd& values) {
    std::vector<double> visible_values;
    for (Index i = 0; i < values.size(); ++i) {
      if (confidences(i * stride, j) > 0.1) visible_values.push_back(values(i));
    }
    return compute_median(std::move(visible_values));
  };
  Matrix shape(axes, parts);
  Vector scatters(parts);
  for (Index j = 0; j < parts; ++j) {
    for (Index a = 0; a < axes; ++a) shape(a, j) = compute_part_median(j, poses.row(j * axes + a));
    scatters(j) = compute_part_median(
        j, (poses.middleRows(j * axes, axes).colwise() - shape.col(j)).colwise().squaredNorm());
  }
  const Vector centre = shape.rowwise().mean();
  shape.colwise() -= centre;
  median_shape = shape.reshaped();
  scatters.array() += 0.2 * scatters.mean() + 1e-12 * shape.squaredNorm() + 1e-300;

  for_each_step_block(
      host, get_frame_count(), 200 * parts, Matrix(axes, parts),
      [&](Matrix& pose, Index first, Index count) {
        for (Index t = first; t < first + count; ++t) {
          double* const placement = &placements(t, 0);
          align_frame(t, placement, pose.data());
          // A small weight on the current placement regularises frames with few visible points.
          double weight = 0.01 / scatters.mean();
          std::complex<double> turn = weight * shape.squaredNorm() / static_cast<double>(parts);
          std::complex<double> observed_sum = weight * std::complex(centre(0), centre(1));
          std::complex<double> reference_sum;
          double rise = axes == 3 ? weight * centre(2) : 0;
          for (Index j = 0; j < parts; ++j) {
            const double distance =
                (pose.col(j) - centre - shape.col(j)).squaredNorm() / (kOutlierScale * scatters(j));
            robust_weights(t, j) = confidences(t, j) / (1 + distance * distance);
            const double point_weight = robust_weights(t, j) / scatters(j);
            const std::complex point(pose(0, j), pose(1, j));
            const std::complex reference(shape(0, j), shape(1, j));
            weight += point_weight;
            observed_sum += point_weight * point;
            reference_sum += point_weight * reference;
            turn += point_weight * point * std::conj(reference);
            if (axes == 3) rise += point_weight * (pose(2, j) - shape(2, j));
          }
          const double angle = std::arg(turn - observed_sum * std::conj(reference_sum) / weight);
          const auto shift = std::polar(1.0, placement[0]) *
                             (observed_sum - std::polar(1.0, angle) * reference_sum) / weight;
          placement[0] += angle;
          placement[1] += shift.real();
          placement[2] += shift.imag();
          if (axes == 3) placement[3] += rise / weight;
        }
      });
}

std::optional<Keypoints> Keypoints::make_subsample() const {
  const std::optional<StepSample> chosen = sample_steps(trials);
  if (!chosen) return {};
  Keypoints subsample;
  subsample.host = host;
  subsample.trials = chosen->trials;
  subsample.parts = parts;
  subsample.axes = axes;
  subsample.length = length;
  subsample.median_shape = median_shape;
  for (const auto member : {&Keypoints::points, &Keypoints::confidences, &Keypoints::placements,
                            &Keypoints::robust_weights}) {
    subsample.*member = (this->*member)(chosen->steps, Eigen::all);
  }
  return subsample;
}

}  // namespace latdim::allocentric
