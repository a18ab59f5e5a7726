#include "components/latent/switching/switching_regressions.hpp"

namespace latdim::components {

Index SwitchingRegressions::get_pair_offset(std::size_t relation) const {
  Index sum = 0;
  for (std::size_t r = 0; r < relation; ++r) sum += count_pairs(relations[r].size());
  return sum;
}

RowMatrix SwitchingRegressions::compute_forms() const {
  RowMatrix rows = make_padded_matrix(get_state_count(), get_pair_count());
  for (Index k = 0; k < get_state_count(); ++k) {
    for (std::size_t r = 0; r < relations.size(); ++r) {
      const RegressionSpec& relation = relations[r];
      const FactoredCovariance noise(states[k][r].noise);
      Matrix residual = Matrix::Identity(relation.targets, relation.size());
      residual.rightCols(relation.regressors) = -states[k][r].weights;
      Matrix form = compute_gram_matrix(noise.whiten_columns(residual).transpose());
      form.diagonal()(relation.targets + relation.one) +=
          noise.get_log_det() + static_cast<double>(relation.targets) * kLogTwoPi;
      pack_quadratic_form(-form / 2, &rows(k, get_pair_offset(r)));
    }
  }
  return rows;
}

RowMatrix SwitchingRegressions::compute_transposed_forms() const {
  return pad_matrix(compute_forms().leftCols(get_pair_count()).transpose());
}

Moments SwitchingRegressions::compute_moments(const RowMatrix& sums, Index state,
                                              std::size_t relation) const {
  const auto& [targets, regressors, one, constraints, min_step_count] = relations[relation];
  const Regression& regression = states[state][relation];
  const Matrix all =
      unpack_symmetric(&sums(state, get_pair_offset(relation)), targets + regressors);
  const Covariance target_moments{CovarianceForm::kFull, all.topLeftCorner(targets, targets)};
  return shift_moments(
      {all(targets + one, targets + one), all.bottomRightCorner(regressors, regressors),
       all.topRightCorner(targets, regressors),
       target_moments.convert_to(regression.noise.form).values},
      regression.noise, regression.weights);
}

void SwitchingRegressions::update_parameters(const RowMatrix& sums) {
  for (Index k = 0; k < get_state_count(); ++k) {
    for (std::size_t r = 0; r < relations.size(); ++r) {
      Moments target_moments = compute_moments(sums, k, r);
      if (target_moments.count <= relations[r].min_step_count) continue;
      components::run_m_step(states[k][r], std::move(target_moments), relations[r].constraints);
    }
  }
}

double SwitchingRegressions::compute_log_prior() const {
  double sum = 0;
  for (const auto& state : states) {
    for (std::size_t r = 0; r < relations.size(); ++r) {
      sum += components::compute_log_prior(state[r], relations[r].constraints.prior);
    }
  }
  return sum;
}

SwitchingRegressions SwitchingRegressions::select_states(const std::vector<Index>& indices) const {
  SwitchingRegressions selected{relations, {}};
  for (const Index k : indices) selected.states.push_back(states[k]);
  return selected;
}

void SwitchingRegressions::append_coordinates(std::vector<double>& values) const {
  for (const auto& state : states) {
    for (std::size_t r = 0; r < relations.size(); ++r) {
      RegressionCoordinates().append_coordinates(state[r], relations[r].constraints, values);
    }
  }
}

void SwitchingRegressions::read_coordinates(std::span<const double>& values) {
  for (auto& state : states) {
    for (std::size_t r = 0; r < relations.size(); ++r) {
      RegressionCoordinates().read_coordinates(values, relations[r].constraints, state[r]);
    }
  }
}

}  // namespace latdim::components
