#include "components/plant/output_error.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "components/plant/least_squares.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

// The largest factor by which a section may amplify its boundary state over one trial.
constexpr double kMaxLogGrowth = 7;
constexpr double kMinErrorVariance = 1e-13;
// Iterations stop at a gain in deviance below the sum of these, the second for each entry.
constexpr double kDevianceTolerance = 0.1;
constexpr double kEntryTolerance = 2e-4;
constexpr int kMaxRejectedSteps = 6;

bool is_growth_bounded(double modulus, Index length) {
  return static_cast<double>(length) * std::log(modulus) < kMaxLogGrowth;
}

/// The solution of x(t+1) = A x(t) + [forcing(t); second_forcing(t)] whose first coordinate is
/// `boundary` at the section's boundary. A null forcing is 0.
void integrate_section(const PoleSection& section, const double* forcing,
                       const double* second_forcing, double boundary, Eigen::Ref<Matrix> states) {
  const Index length = states.rows();
  const bool forward = is_growth_bounded(section.get_max_modulus(), length);
  const bool is_pair = section.size == 2;
  const double scale = forward ? 1 : 1 / (section.centre * section.centre - section.discriminant);
  const double diagonal = scale * section.centre;
  const double lower = !is_pair ? 0 : forward ? 1 : -scale;
  const double upper = lower * section.discriminant;
  double first = boundary;
  double second = 0;
  for (Index i = 0; i < length; ++i) {
    const Index t = forward ? i : length - 1 - i;
    const double first_input = forcing != nullptr ? forcing[t] : 0;
    const double second_input = second_forcing != nullptr ? second_forcing[t] : 0;
    if (!forward && i > 0) {
      const double a = first - first_input;
      const double b = second - second_input;
      first = diagonal * a + upper * b;
      second = lower * a + diagonal * b;
    }
    states(t, 0) = first;
    if (is_pair) states(t, 1) = second;
    if (forward) {
      const double next = diagonal * first + (upper * second + first_input);
      second = diagonal * second + (lower * first + second_input);
      first = next;
    }
    // Subnormal numbers are slow.
    if (i % 16 == 0 && std::abs(first) + std::abs(second) < 1e-30) first = second = 0;
  }
}

/// The responses of each section's first coordinate to the boundary state and to each column of
/// the drive. Every state sequence of the plant is a linear combination of them.
class SectionResponses {
 public:
  SectionResponses(const ModalPlant& plant, const PlantTrial& trial)
      : plant_(plant),
        order_(plant.get_order()),
        responses_(trial.get_length(), order_ * (1 + trial.drive.cols())) {
    for_each_section([&](const PoleSection& section, Index column, Index /*state*/) {
      const Index source = column / order_;
      integrate_section(section, source > 0 ? trial.drive.col(source - 1).data() : nullptr, nullptr,
                        source > 0 ? 0 : 1, responses_.middleCols(column, section.size));
    });
  }

  [[nodiscard]] Index get_width() const { return responses_.cols(); }

  /// The derivatives of one output in the boundary state and in B, column by column.
  void write_regressors(Index output, Eigen::Ref<Matrix> regressors) const {
    for_each_section([&](const PoleSection& section, Index column, Index state) {
      const double first = plant_.C(output, state);
      regressors.col(column) = first * responses_.col(column);
      if (section.size == 1) return;
      const double second = plant_.C(output, state + 1);
      regressors.col(column) += second * responses_.col(column + 1);
      regressors.col(column + 1) = second * responses_.col(column) +
                                   first * section.discriminant * responses_.col(column + 1);
    });
  }

  [[nodiscard]] Matrix compute_states(const Vector& boundary_state, const Matrix& B) const {
    Vector weights(get_width());
    weights << boundary_state, B.reshaped();
    Matrix states = Matrix::Zero(responses_.rows(), order_);
    for_each_section([&](const PoleSection& section, Index column, Index state) {
      states.middleCols(state, section.size) +=
          weights(column) * responses_.middleCols(column, section.size);
      if (section.size == 1) return;
      states.col(state) += weights(column + 1) * section.discriminant * responses_.col(column + 1);
      states.col(state + 1) += weights(column + 1) * responses_.col(column);
    });
    return states;
  }

 private:
  template <class Visit>
  void for_each_section(const Visit& visit) const {
    for (Index column = 0; column < responses_.cols();) {
      for (const PoleSection& section : plant_.sections) {
        visit(section, column, column % order_);
        column += section.size;
      }
    }
  }

  const ModalPlant& plant_;
  Index order_;
  Matrix responses_;
};

/// The derivatives of the outputs in each centre and discriminant: a matrix for each output.
std::vector<Matrix> compute_pole_sensitivities(const ModalPlant& plant, const Matrix& states) {
  std::vector<Matrix> sensitivities(plant.C.rows(), states);
  Index first = 0;
  for (const PoleSection& section : plant.sections) {
    Matrix response(states.rows(), section.size);
    for (Index k = 0; k < section.size; ++k) {
      const bool has_second = k == 0 && section.size == 2;
      integrate_section(section, states.col(first + k).data(),
                        has_second ? states.col(first + 1).data() : nullptr, 0, response);
      for (Index output = 0; output < plant.C.rows(); ++output) {
        auto column = sensitivities[output].col(first + k);
        column = plant.C(output, first) * response.col(0);
        if (section.size == 2) column += plant.C(output, first + 1) * response.col(1);
      }
    }
    first += section.size;
  }
  return sensitivities;
}

/// Replaces each column by its autoregressive prediction errors. Rows whose last column is then
/// missing, and those that have too few predecessors, become 0. Returns the number of other rows.
Index whiten_regressors(Matrix& columns, const Vector& weights) {
  const Index lags = weights.size();
  const Index count = std::max<Index>(columns.rows() - lags, 0);
  if (lags > 0) {
    Vector filtered(count);
    for (auto column : columns.colwise()) {
      filtered = column.tail(count);
      Index k = 0;
      const auto get_term = [&](Index i) { return weights(i) * column.segment(i, count); };
      for (; count > 0 && k + 4 <= lags; k += 4)
        filtered -= get_term(k) + get_term(k + 1) + get_term(k + 2) + get_term(k + 3);
      for (; count > 0 && k < lags; ++k) filtered -= get_term(k);
      column.tail(count) = filtered;
    }
    columns.topRows(columns.rows() - count).setZero();
  }
  Index complete = count;
  for (Index t = 0; t < columns.rows(); ++t) {
    if (!std::isnan(columns(t, columns.cols() - 1))) continue;
    columns.row(t).setZero();
    --complete;
  }
  return complete;
}

/// The normal equations in [B, D', poles, C'], with each trial's boundary state eliminated. The
/// last row and column of `gram` belong to the target.
struct NormalEquations {
  Matrix gram;
  Vector scale;  ///< The diagonal before the elimination.
  /// For each trial, the regression of the other columns on those of the boundary state.
  std::vector<Matrix> boundary_weights;

  [[nodiscard]] Vector solve_damped(const Vector& damping) const {
    const Index size = gram.rows() - 1;
    Matrix damped = gram.topLeftCorner(size, size);
    damped.diagonal() += damping.cwiseProduct(scale.head(size));
    return solve_normal_equations(damped, gram.topRightCorner(size, 1), scale.head(size));
  }
};

/// With `linearize`, the target is the errors of `fit`. Otherwise it is the outputs, and the poles
/// and C are left out.
NormalEquations build_normal_equations(const PlantData& data, const PlantFit& fit,
                                       const std::vector<SectionResponses>& responses,
                                       bool linearize) {
  const ModalPlant& plant = fit.plant;
  const Index n = plant.get_order();
  const Index p = plant.C.rows();
  const Index shared = responses.front().get_width();
  const Index direct = data.front().direct.cols();
  const Index nonlinear = linearize ? n : 0;
  const Index size = shared - n + p * direct + (1 + p) * nonlinear + 1;
  NormalEquations equations{Matrix::Zero(size, size), Vector::Zero(size), {}};
  equations.boundary_weights.reserve(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Matrix states =
        linearize ? responses[i].compute_states(fit.boundary_states[i], plant.B) : Matrix();
    const auto sensitivities =
        linearize ? compute_pole_sensitivities(plant, states) : std::vector<Matrix>();
    Matrix gram = Matrix::Zero(n + size, n + size);
    Matrix columns(data[i].get_length(), shared + direct + 2 * nonlinear + 1);
    for (Index output = 0; output < p; ++output) {
      responses[i].write_regressors(output, columns.leftCols(shared));
      columns.middleCols(shared, direct) = data[i].direct;
      if (linearize) {
        columns.middleCols(shared + direct, n) = sensitivities[output];
        columns.middleCols(shared + direct + n, n) = states;
      }
      columns.rightCols(1) = (linearize ? fit.errors[i] : data[i].outputs).col(output);
      whiten_regressors(columns, fit.noise_weights.col(output));
      std::vector<Index> indices;
      indices.reserve(columns.cols());
      const auto append_indices = [&](Index first, Index count) {
        for (Index k = 0; k < count; ++k) indices.push_back(first + k);
      };
      append_indices(0, shared);
      append_indices(shared + output * direct, direct);
      append_indices(shared + p * direct, nonlinear);
      append_indices(shared + p * direct + (1 + output) * nonlinear, nonlinear);
      append_indices(n + size - 1, 1);
      gram(indices, indices) += compute_column_gram(columns) / fit.variances(output);
    }
    // The noise filter can annihilate a fast transient, whose size then needs a prior.
    gram.diagonal().head(n).array() += fit.noise_weights.rows() > 0 ? 1e-4 : 0;
    equations.boundary_weights.push_back(regress_on_leading(gram, n));
    equations.scale += gram.diagonal().tail(size);
    equations.gram += gram.bottomRightCorner(size, size);
    if (n > 0) {
      equations.gram -=
          multiply_matrices(gram.bottomLeftCorner(size, n), equations.boundary_weights.back());
    }
  }
  return equations;
}

std::vector<SectionResponses> compute_responses(const PlantData& data, const ModalPlant& plant) {
  std::vector<SectionResponses> responses;
  responses.reserve(data.size());
  for (const PlantTrial& trial : data) responses.emplace_back(plant, trial);
  return responses;
}

Matrix compute_outputs(const ModalPlant& plant, const Matrix& states, const PlantTrial& trial) {
  Matrix outputs = multiply_transposed_right(trial.direct, plant.D);
  if (states.cols() > 0) outputs += multiply_transposed_right(states, plant.C);
  return outputs;
}

/// Fits the noise model to `fit.errors`, and sets the variances and the deviance.
void update_noise_model(PlantFit& fit, Index lags) {
  const Index p = fit.plant.C.rows();
  fit.noise_weights.resize(lags, p);
  fit.deviance = 0;
  for (Index output = 0; output < p; ++output) {
    if (lags > 0) {
      Matrix gram = Matrix::Zero(lags + 1, lags + 1);
      for (const Matrix& errors : fit.errors) {
        Matrix windows = make_hankel_matrix(errors.col(output), lags + 1);
        clear_incomplete_rows(windows);
        gram += compute_column_gram(windows);
      }
      fit.noise_weights.col(output) = regress_on_leading(gram, lags);
    }
    double count = 0;
    double squares = 0;
    for (const Matrix& errors : fit.errors) {
      Matrix column = errors.col(output);
      count += static_cast<double>(whiten_regressors(column, fit.noise_weights.col(output)));
      squares += column.squaredNorm();
    }
    fit.variances(output) = squares / std::max(count, 1.0) + kMinErrorVariance;
    fit.deviance += count * std::log(fit.variances(output));
  }
}

void solve_linear_parameters(const PlantData& data, PlantFit& fit, Index noise_order) {
  ModalPlant& plant = fit.plant;
  const std::vector<SectionResponses> responses = compute_responses(data, plant);
  const NormalEquations equations = build_normal_equations(data, fit, responses, false);
  const Index size = equations.gram.rows() - 1;
  Vector solution(size + 1);
  solution << equations.solve_damped(Vector::Zero(size)), -1;
  if (!solution.allFinite()) throw Error("the plant's input weights are not finite");
  plant.B = Eigen::Map<const Matrix>(solution.data(), plant.get_order(), data.front().drive.cols());
  plant.D = Eigen::Map<const RowMatrix>(solution.data() + plant.B.size(), plant.C.rows(),
                                        data.front().direct.cols());
  fit.boundary_states.resize(data.size());
  fit.errors.resize(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    fit.boundary_states[i] = -multiply_matrices(equations.boundary_weights[i], solution);
    const Matrix states = responses[i].compute_states(fit.boundary_states[i], plant.B);
    fit.errors[i] = data[i].outputs - compute_outputs(plant, states, data[i]);
  }
  update_noise_model(fit, noise_order);
}

/// `step` holds the changes of the poles and then of C, row by row.
ModalPlant apply_nonlinear_step(ModalPlant plant, const Vector& step) {
  Index index = 0;
  for (PoleSection& section : plant.sections) {
    section.centre += step(index++);
    if (section.size == 2) section.discriminant += step(index++);
  }
  plant.C += Eigen::Map<const RowMatrix>(step.data() + index, plant.C.rows(), plant.C.cols());
  return plant;
}

}  // namespace

bool can_simulate(const ModalPlant& plant, const PlantData& data, bool stable) {
  const Index length = std::ranges::max(data | std::views::transform(&PlantTrial::get_length));
  return (!stable || plant.is_stable()) &&
         std::ranges::all_of(plant.sections, [&](const PoleSection& section) {
           return is_growth_bounded(section.get_max_modulus(), length) ||
                  is_growth_bounded(1 / section.get_min_modulus(), length);
         });
}

PlantFit fit_linear_parameters(const PlantData& data, ModalPlant structure,
                               const OutputErrorOptions& options, const PlantFit& previous) {
  for (PoleSection& section : structure.sections) {
    if (options.stable) section.stabilize_poles();
  }
  if (!can_simulate(structure, data, options.stable)) return {};
  const Index p = structure.C.rows();
  PlantFit fit{std::move(structure), {}, {}, previous.noise_weights, previous.variances};
  if (!previous.is_valid()) {
    fit.noise_weights.resize(0, p);
    fit.variances.setOnes(p);
  }
  try {
    // The deviance is comparable only once the weights come from a noise model of the right order.
    if (fit.noise_weights.rows() != options.noise_order)
      solve_linear_parameters(data, fit, options.noise_order);
    solve_linear_parameters(data, fit, options.noise_order);
  } catch (const Error&) {
    return {};
  }
  return fit.is_valid() ? fit : PlantFit{};
}

PlantFit refine_plant(const PlantData& data, PlantFit fit, const OutputErrorOptions& options,
                      int max_iterations) {
  if (!fit.is_valid()) return fit;
  const Index nonlinear = fit.plant.get_order() + fit.plant.C.size();
  const double tolerance =
      kDevianceTolerance +
      kEntryTolerance * static_cast<double>(count_steps(data) * fit.plant.C.rows());
  double damping = 1e-5;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    const NormalEquations equations =
        build_normal_equations(data, fit, compute_responses(data, fit.plant), true);
    double gain = 0;
    for (int attempt = 0; attempt < kMaxRejectedSteps && gain <= 0; ++attempt) {
      Vector dampings = Vector::Zero(equations.gram.rows() - 1);
      dampings.tail(nonlinear).setConstant(damping);
      const Vector step = equations.solve_damped(dampings).tail(nonlinear);
      PlantFit next =
          fit_linear_parameters(data, apply_nonlinear_step(fit.plant, step), options, fit);
      gain = fit.deviance - next.deviance;
      if (gain > 0) fit = std::move(next);
      damping = gain > 0 ? std::max(damping / 8, 1e-11) : damping * 20;
    }
    if (gain <= 0 || (gain < tolerance && iteration > 0)) break;
  }
  return fit;
}

PlantSimulation simulate_plant(const ModalPlant& plant, const PlantTrial& trial) {
  const Index n = plant.get_order();
  const SectionResponses responses(plant, trial);
  const Matrix errors =
      trial.outputs -
      compute_outputs(plant, responses.compute_states(Vector::Zero(n), plant.B), trial);
  Matrix gram = Matrix::Zero(n + 1, n + 1);
  Matrix regressors(trial.get_length(), responses.get_width());
  Matrix columns(trial.get_length(), n + 1);
  for (Index output = 0; output < errors.cols(); ++output) {
    responses.write_regressors(output, regressors);
    columns.leftCols(n) = regressors.leftCols(n);
    columns.col(n) = errors.col(output);
    clear_incomplete_rows(columns);
    gram += compute_column_gram(columns);
  }
  const Matrix states = responses.compute_states(regress_on_leading(gram, n), plant.B);
  return {states, compute_outputs(plant, states, trial)};
}

Vector compute_fit_percent(const PlantData& data, const std::vector<Matrix>& errors) {
  const Vector means = compute_column_means(data, &PlantTrial::outputs);
  Vector fits(means.size());
  for (Index output = 0; output < fits.size(); ++output) {
    double deviations = 0;
    double squares = 0;
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Vector centred = data[i].outputs.col(output).array() - means(output);
      deviations += fill_missing(centred).squaredNorm();
      squares += centred.array().isNaN().select(0, errors[i].col(output)).squaredNorm();
    }
    fits(output) = deviations > 1e-20 ? 100 * (1 - std::sqrt(squares / deviations)) : std::nan("");
  }
  return fits;
}

Vector SimulatedTrials::compute_fit_percent() const {
  std::vector<Matrix> errors = predictions;
  for (std::size_t i = 0; i < data.size(); ++i) errors[i] -= data[i].outputs;
  return components::compute_fit_percent(data, errors);
}

SimulatedTrials simulate_trials(const ModalPlant& plant, const PlantData& data) {
  SimulatedTrials result{data, {}};
  result.predictions.reserve(data.size());
  for (const PlantTrial& trial : data)
    result.predictions.push_back(simulate_plant(plant, trial).outputs);
  return result;
}

double average_present(const Vector& values) {
  return fill_missing(values).sum() / static_cast<double>((!values.array().isNaN()).count());
}

}  // namespace latdim::components
