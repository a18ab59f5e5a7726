#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <deque>

#include "optimize/accelerators.hpp"

namespace latdim::host {
namespace {

using Vector = Eigen::VectorXd;

constexpr std::size_t kMaxHistoryLength = 100;
constexpr std::size_t kMaxHistoryEntries = 250'000;
constexpr std::size_t kMinHistoryLength = 8;
constexpr int kMaxBacktracks = 6;
constexpr double kArmijoConstant = 1e-4;

std::span<double> as_span(Vector& v) { return {v.data(), static_cast<std::size_t>(v.size())}; }

struct Point {
  Vector position;
  Vector gradient;
  double objective = 0;
};

/// Returns false if the position is outside the parameter space.
bool evaluate_point(Fit& fit, Point& point) {
  point.gradient.resize(point.position.size());
  const std::string error = capture_error([&] {
    fit.set_vector(as_span(point.position));
    point.objective = fit.compute_gradient(as_span(point.gradient));
  });
  return error.empty() && std::isfinite(point.objective) && point.gradient.allFinite();
}

/// The curvature pairs of recent steps. The fit must last have been evaluated at the newest.
class CurvatureHistory {
 public:
  void add_step(Fit& fit, const Point& from, const Point& to) {
    Pair pair{to.position - from.position, from.gradient - to.gradient, 0};
    pair.curvature = pair.step.dot(pair.gradient_change);
    if (!(pair.curvature > 1e-10 * std::abs(pair.step.dot(from.gradient)))) {
      scale_ *= 3;  // Negative curvature, as near a saddle point.
      return;
    }
    Vector preconditioned = pair.gradient_change;
    fit.apply_preconditioner(as_span(preconditioned));
    scale_ = pair.curvature / preconditioned.dot(pair.gradient_change);
    const std::size_t capacity = kMaxHistoryEntries / std::max<std::size_t>(pair.step.size(), 1);
    if (pairs_.size() >= std::clamp(capacity, kMinHistoryLength, kMaxHistoryLength))
      pairs_.pop_back();
    pairs_.push_front(std::move(pair));
  }

  Vector compute_direction(Fit& fit, Vector gradient) const {
    std::vector<double> coefficients;
    coefficients.reserve(pairs_.size());
    for (const Pair& pair : pairs_) {
      coefficients.push_back(pair.step.dot(gradient) / pair.curvature);
      gradient -= coefficients.back() * pair.gradient_change;
    }
    fit.apply_preconditioner(as_span(gradient));
    gradient *= scale_;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      const Pair& pair = pairs_[i];
      gradient +=
          (coefficients[i] - pair.gradient_change.dot(gradient) / pair.curvature) * pair.step;
    }
    return gradient;
  }

 private:
  struct Pair {
    Vector step;
    Vector gradient_change;
    double curvature;
  };

  std::deque<Pair> pairs_;  ///< Newest first.
  double scale_ = 0.5;
};

bool run_line_search(Fit& fit, ConvergenceMonitor& monitor, const Point& from,
                     const Vector& direction, Point& to) {
  const double slope = direction.dot(from.gradient);
  double length = 1;
  for (int attempt = 0; attempt <= kMaxBacktracks && monitor.is_running(); ++attempt) {
    to.position = from.position + length * direction;
    const bool is_feasible = evaluate_point(fit, to);
    const double gain = to.objective - from.objective;
    if (is_feasible && gain >= kArmijoConstant * length * slope) {
      monitor.record_objective(to.objective);
      return true;
    }
    monitor.record_rejection();
    // The maximum of the quadratic interpolant.
    length *= is_feasible ? std::clamp(0.5 / (1 - gain / (length * slope)), 0.1, 0.5) : 0.3;
  }
  return false;
}

}  // namespace

bool run_lbfgs(Fit& fit, ConvergenceMonitor& monitor) {
  if (!fit.has_gradient()) return false;
  const std::vector<double> start = fit.get_vector();
  Point current{Eigen::Map<const Vector>(start.data(), std::ssize(start)), {}, 0};
  if (!evaluate_point(fit, current)) {
    fit.set_vector(start);
    return false;
  }
  monitor.record_objective(current.objective);
  CurvatureHistory history;
  Point next;
  while (monitor.is_running()) {
    const Vector direction = history.compute_direction(fit, current.gradient);
    const double slope = direction.dot(current.gradient);
    if (slope >= 0) monitor.record_predicted_gain(slope);
    if (!monitor.is_running() || !(slope > 0)) break;
    if (!run_line_search(fit, monitor, current, direction, next)) {
      fit.set_vector(as_span(current.position));
      break;
    }
    history.add_step(fit, current, next);
    std::swap(current, next);
  }
  return true;
}

}  // namespace latdim::host
