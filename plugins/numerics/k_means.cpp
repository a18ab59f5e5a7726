#include "numerics/k_means.hpp"

#include <utility>

namespace latdim::numerics {
namespace {

constexpr Index kMaxClusteredPoints = 3000;
constexpr int kClusteringStarts = 3;
constexpr int kCandidatesPerCentre = 4;
constexpr int kMaxLloydIterations = 15;

Vector compute_squared_distances(const RowMatrix& points, const Eigen::RowVectorXd& centre) {
  return (points.rowwise() - centre).rowwise().squaredNorm();
}

/// Sets each point's label to its nearest centre. Returns the sum of the squared distances.
double assign_points(const RowMatrix& points, const RowMatrix& centres,
                     std::vector<Index>& labels) {
  labels.resize(points.rows());
  const Matrix columns = centres;
  Vector distances(centres.rows());
  double sum = 0;
  for (Index t = 0; t < points.rows(); ++t) {
    distances.setZero();
    for (Index c = 0; c < points.cols(); ++c)
      distances.array() += (columns.col(c).array() - points(t, c)).square();
    sum += distances.minCoeff(&labels[t]);
  }
  return sum;
}

RowMatrix draw_centres(const RowMatrix& points, Index cluster_count, RandomStream& random) {
  RowMatrix centres(cluster_count, points.cols());
  centres.row(0) = points.row(random.draw_categorical(Vector::Ones(points.rows())));
  Vector distances = compute_squared_distances(points, centres.row(0));
  for (Index k = 1; k < cluster_count; ++k) {
    const Vector weights = distances.array() + 1e-300;
    const Vector previous = distances;
    for (int candidate = 0; candidate < kCandidatesPerCentre; ++candidate) {
      const Index index = random.draw_categorical(weights);
      Vector reduced = previous.cwiseMin(compute_squared_distances(points, points.row(index)));
      if (candidate > 0 && reduced.sum() >= distances.sum()) continue;
      distances = std::move(reduced);
      centres.row(k) = points.row(index);
    }
  }
  return centres;
}

}  // namespace

std::vector<Index> cluster_points(const RowMatrix& points, Index cluster_count,
                                  RandomStream& random) {
  // One row is drawn from each stratum, since a regular subsample could alias with a cycle.
  const Index stride = 1 + (points.rows() - 1) / kMaxClusteredPoints;
  RowMatrix sample(points.rows() / stride, points.cols());
  for (Index i = 0; i < sample.rows(); ++i) {
    const auto offset = static_cast<Index>(random.draw_uniform(0, static_cast<double>(stride)));
    sample.row(i) = points.row(i * stride + std::min(offset, stride - 1));
  }
  std::vector<Index> labels;
  RowMatrix best_centres;
  double best_cost = 0;
  for (int start = 0; start < kClusteringStarts; ++start) {
    RowMatrix centres = draw_centres(sample, cluster_count, random);
    double cost = assign_points(sample, centres, labels);
    for (int iteration = 0; iteration < kMaxLloydIterations; ++iteration) {
      Vector counts = Vector::Zero(cluster_count);
      for (Index t = 0; t < sample.rows(); ++t)
        centres.row(labels[t]) += (sample.row(t) - centres.row(labels[t])) / ++counts(labels[t]);
      const double before = std::exchange(cost, assign_points(sample, centres, labels));
      if (cost >= 0.999 * before) break;
    }
    if (start > 0 && cost >= best_cost) continue;
    best_cost = cost;
    best_centres = std::move(centres);
  }
  assign_points(points, best_centres, labels);
  return labels;
}

}  // namespace latdim::numerics
