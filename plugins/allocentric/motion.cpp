#include "allocentric/motion.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "components/base/parameter_json.hpp"

namespace latdim::allocentric {
namespace {

using std::numbers::pi;

constexpr std::array<const char*, 2> kPriorOptions{"prior.turn", "prior.step"};
// The default prior has the weight of a few frames, and a mode of 1% of the pooled variance.
constexpr NormalInverseGamma kDefaultPrior{2, 0.03, 0.01};
// The minimum pooled variance, in squared radians or squared units of length.
constexpr double kMinPooledVariance = 1e-8;
constexpr double kVarianceFloor = 1e-6;

Regression make_motion_regression(const Vector& mean, double variance) {
  return {mean, {CovarianceForm::kIsotropic, Vector::Constant(mean.size(), variance)}};
}

const Regression& get_turn_regression(const std::vector<Regression>& state) {
  return state.end()[-2];
}

void read_prior(const Json& given, const std::string& name, double unit,
                NormalInverseGamma& prior) {
  const std::map<std::string, double*> fields{
      {"alpha", &prior.alpha}, {"beta", &prior.beta}, {"lambda", &prior.lambda}};
  for (const auto& item : given.items()) {
    if (!fields.contains(item.key()) || !item.value().is_number() || !(item.value() > 0)) {
      throw InputError(std::format(
          R"({} takes positive numbers, like {{"alpha": 10, "beta": 0.1, "lambda": 1}}, not {})",
          name, given.dump()));
    }
    *fields.at(item.key()) = item.value().get<double>() / (item.key() == "beta" ? unit * unit : 1);
  }
}

}  // namespace

double wrap_angle(double angle) { return angle - 2 * pi * std::floor((angle + pi) / (2 * pi)); }

double compute_median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::complex<double> Placement::compute_step_to(const Placement& next) const {
  const std::complex<double> step = next.position - position;
  const double cos = std::cos(heading);
  const double sin = std::sin(heading);
  return {cos * step.real() + sin * step.imag(), cos * step.imag() - sin * step.real()};
}

Placement Placement::draw_next_placement(std::span<const Regression, 2> motion,
                                         RandomStream& random) const {
  const auto draw_entry = [&](const Regression& regression, Index row) {
    return regression.weights(row) + std::sqrt(regression.noise.values(row)) * random.draw_normal();
  };
  const double turn = draw_entry(motion[0], 0);
  const double ahead = draw_entry(motion[1], 0);
  const double left = draw_entry(motion[1], 1);
  return {position + std::polar(1.0, heading) * std::complex(ahead, left),
          wrap_angle(heading + turn)};
}

void write_motion(const Placement& from, const Placement& to, double* signals) {
  const double turn = wrap_angle(to.heading - from.heading);
  const std::complex<double> step = from.compute_step_to(to);
  if (!std::isnan(turn)) std::ranges::copy(std::array{turn, 1.0}, signals);
  if (!std::isnan(step.real()))
    std::ranges::copy(std::array{step.real(), step.imag(), 1.0}, signals + 2);
}

// The inverse-Wishart that, restricted to one variance for `size` rows, has this density.
Prior NormalInverseGamma::convert_to_prior(Index size) const {
  const auto rows = static_cast<double>(size);
  return {Matrix::Zero(size, 1), Matrix::Constant(1, 1, lambda), 1,
          Vector::Constant(size, 2 * beta / rows), 2 * (alpha + 1) / rows - rows - 1};
}

Json MotionPriors::describe() {
  Json options = Json::array();
  for (const char* name : kPriorOptions) {
    options.push_back(
        {{"name", name},
         {"help",
          R"(normal-inverse-gamma: {"alpha": A, "beta": B, "lambda": L}; by default it scales with the data)"}});
  }
  return options;
}

MotionPriors::MotionPriors(const Json& options, const Eigen::Ref<const RowMatrix>& signals,
                           double length) {
  for (const Index r : {0, 1}) {
    const auto values = signals.middleCols(2 * r, r + 1);
    const double count = std::max(signals.col(3 * r + 1).sum(), 1.0);
    const double scatter = values.squaredNorm() - values.colwise().sum().squaredNorm() / count;
    pooled_variances[r] =
        std::max(scatter / (count * static_cast<double>(r + 1)), kMinPooledVariance);
    priors[r] = kDefaultPrior;
    priors[r].beta *= pooled_variances[r];
    if (!options.contains(kPriorOptions[r])) continue;
    read_prior(options[kPriorOptions[r]], kPriorOptions[r], r == 0 ? 1 : length, priors[r]);
  }
}

void MotionPriors::add_relations(SwitchingRegressions& regimes) const {
  for (const Index r : {0, 1}) {
    RegressionConstraints rules =
        make_free_constraints(1, Vector::Constant(r + 1, kVarianceFloor * pooled_variances[r]));
    rules.prior = priors[r].convert_to_prior(r + 1);
    regimes.relations.push_back({r + 1, 1, 0, std::move(rules)});
    regimes.states.front().push_back(
        make_motion_regression(Vector::Zero(r + 1), pooled_variances[r]));
  }
}

void read_motion(const Json& params, SwitchingRegressions& regimes) {
  const Index states = regimes.get_state_count();
  const Vector turns = read_vector(get_parameter(params, "delta_h"), "delta_h", states);
  const Matrix steps = read_matrix(get_parameter(params, "delta_v"), "delta_v", states, 2);
  const Vector turn_variances = read_variances(params, "sigmasq_h", states);
  const Vector step_variances = read_variances(params, "sigmasq_v", states);
  for (const Index size : {1, 2}) regimes.relations.push_back({size, 1, 0, {}});
  for (Index k = 0; k < states; ++k) {
    regimes.states[k].push_back(make_motion_regression(turns.segment(k, 1), turn_variances(k)));
    regimes.states[k].push_back(make_motion_regression(steps.row(k), step_variances(k)));
  }
}

void write_motion(const SwitchingRegressions& regimes, Json& params) {
  for (const auto& state : regimes.states) {
    params["delta_h"].push_back(get_turn_regression(state).weights(0));
    params["sigmasq_h"].push_back(get_turn_regression(state).noise.values(0));
    params["delta_v"].push_back(write_vector(state.back().weights));
    params["sigmasq_v"].push_back(state.back().noise.values(0));
  }
}

void scale_steps(SwitchingRegressions& regimes, double factor) {
  for (auto& state : regimes.states) {
    state.back().weights *= factor;
    state.back().noise.values *= factor * factor;
  }
}

void add_syllables(Answer& answer, const kit::View& view, const SwitchingRegressions& regimes,
                   bool moves, const Vector& usage, const DwellTimes& stays) {
  Matrix columns(regimes.get_state_count(), moves ? 5 : 0);
  for (Index k = 0; moves && k < regimes.get_state_count(); ++k) {
    const Regression& turn = get_turn_regression(regimes.states[k]);
    const Regression& step = regimes.states[k].back();
    columns.row(k) << turn.weights(0), std::sqrt(turn.noise.values(0)), step.weights(0),
        step.weights(1), std::sqrt(step.noise.values(0));
  }
  std::vector<std::string> names{"turn", "turn_sd", "step_ahead", "step_left", "step_sd"};
  names.resize(columns.cols());
  add_state_table(answer, view, usage, stays, names, columns);
  const bool seconds = answer.facts["time_unit"] == "second";
  answer.facts["headline"] = std::format(
      "The median syllable lasts {:g} frames{}", stays.median,
      seconds ? std::format(", or {:.0f} ms", 1e3 * answer.facts["median_duration"].get<double>())
              : "");
}

double compute_motion_log_det(const SwitchingRegressions& regimes, const Vector& usage) {
  Vector mean = Vector::Zero(3);
  Vector variances = mean;
  Matrix means(3, regimes.get_state_count());
  for (Index k = 0; k < regimes.get_state_count(); ++k) {
    const auto& state = regimes.states[k];
    means.col(k) << get_turn_regression(state).weights, state.back().weights;
    variances +=
        usage(k) * (Vector(3) << get_turn_regression(state).noise.values, state.back().noise.values)
                       .finished();
    mean += usage(k) * means.col(k);
  }
  Matrix covariance =
      compute_gram_matrix((means.colwise() - mean) * usage.cwiseSqrt().asDiagonal());
  covariance.diagonal() += variances;
  return FactoredCovariance({CovarianceForm::kFull, covariance}).get_log_det();
}

MarkovChain read_syllable_chain(const Json& params) {
  const auto states = static_cast<Index>(get_parameter(params, "pi").size());
  if (states < 1 || states > kMaxStates) {
    throw InvalidParameter("pi", InvalidParameter::Cause::kShape,
                           std::format("parameter pi must have 1 to {} rows", kMaxStates));
  }
  return {Vector::Constant(states, 1 / static_cast<double>(states)),
          read_transitions(params, "pi", states)};
}

}  // namespace latdim::allocentric
