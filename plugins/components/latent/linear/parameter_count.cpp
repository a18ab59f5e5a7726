#include "components/latent/linear/parameter_count.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/fisher_volume.hpp"
#include "numerics/random.hpp"

namespace latdim::components {
namespace {

Index count_triangle_entries(Index n) { return n * (n + 1) / 2; }

/// The entries of a d x d covariance of rank r.
Index count_low_rank_entries(Index d, Index r) { return r * d - count_triangle_entries(r - 1); }

/// A system with the fixed values where they are given, and random values elsewhere.
LinearSystem make_generic_system(const SystemShape& shape, const ConstraintOptions& constraints) {
  RandomStream random(1);
  const Index d = shape.dim;
  const auto covariance = [&](Index size) {
    return Covariance{CovarianceForm::kFull,
                      make_identity(size) + compute_gram_matrix(random.draw_normal(size, size))};
  };
  LinearSystem system{
      {{random.draw_normal(d, d + 1 + shape.state_inputs), covariance(d)},
       {random.draw_normal(d, 1), covariance(d)}},
      {{random.draw_normal(shape.channels, d + 1 + shape.obs_inputs),
        Covariance{CovarianceForm::kDiagonal, Vector::Ones(shape.channels)}.convert_to(
            shape.noise.value_or(CovarianceForm::kDiagonal))}}};
  system = constraints.apply_fixed_values(system);
  // The rank has a tolerance, so each channel's loadings are normalized.
  for (Index c = 0; c < shape.channels; ++c) system.get_C().row(c).normalize();
  return system;
}

/// How many independent changes of basis (X), of origin (t) and of the state covariance in the null
/// space of C (Y) leave every fixed group invariant.
Index count_symmetries(const SystemShape& shape, const ConstraintOptions& constraints,
                       bool P0_identified) {
  const Index d = shape.dim;
  const LinearSystem system = make_generic_system(shape, constraints);
  const GaussianChain chain = system.dynamics.make_chain();
  const bool stationary = shape.initial == InitialState::kStationary;
  const auto compute_perturbation = [&](const Matrix& X, const Vector& t, const Matrix& Y) {
    std::vector<double> entries;
    const auto append_if = [&](bool is_fixed, const Matrix& change) {
      if (is_fixed) entries.insert(entries.end(), change.data(), change.data() + change.size());
    };
    const auto change_covariance = [&](const Matrix& s) -> Matrix {
      return 2 * symmetrise_matrix(multiply_matrices(X, s)) + Y;
    };
    append_if(true, multiply_matrices(system.get_C(), Y));
    append_if(stationary, t);
    append_if(constraints.is_fixed("x0"), multiply_matrices(X, chain.x0) + t);
    append_if(constraints.is_fixed("P0") && P0_identified, change_covariance(chain.P0));
    append_if(constraints.is_fixed("A"),
              multiply_matrices(X, chain.A) - multiply_matrices(chain.A, X));
    append_if(constraints.is_fixed("b"),
              multiply_matrices(X, system.dynamics.get_b()) + t - multiply_matrices(chain.A, t));
    append_if(constraints.is_fixed("B"), multiply_matrices(X, system.dynamics.get_B()));
    append_if(constraints.is_fixed("Q"), change_covariance(chain.Q) - apply_congruence(chain.A, Y));
    append_if(constraints.is_fixed("C"), multiply_matrices(system.get_C(), X));
    append_if(constraints.is_fixed("d"), multiply_matrices(system.get_C(), t));
    return Vector(Eigen::Map<Vector>(entries.data(), std::ssize(entries)));
  };

  const Matrix zero_matrix = Matrix::Zero(d, d);
  const Vector zero_vector = Vector::Zero(d);
  std::vector<Vector> columns;
  for (Index i = 0; i < d; ++i) {
    columns.push_back(compute_perturbation(zero_matrix, Vector::Unit(d, i), zero_matrix));
    for (Index j = 0; j < d; ++j) {
      Matrix entry = zero_matrix;
      entry(i, j) = 1;
      columns.push_back(compute_perturbation(entry, zero_vector, zero_matrix));
      if (j <= i)
        columns.push_back(compute_perturbation(zero_matrix, zero_vector, symmetrise_matrix(entry)));
    }
  }
  Matrix jacobian(columns.front().size(), columns.size());
  for (Index c = 0; c < jacobian.cols(); ++c) jacobian.col(c) = columns[c];
  for (Index r = 0; r < jacobian.rows(); ++r) {
    if (jacobian.row(r).norm() > 1e-12) jacobian.row(r).normalize();
  }
  const Vector values = compute_symmetric_eigenvalues(compute_gram_matrix(jacobian.transpose()));
  return (values.array() <= 1e-12 * compute_max_abs(values)).count();
}

}  // namespace

Index count_noise_parameters(std::optional<CovarianceForm> form, Index channels) {
  if (!form) return 0;
  if (form == CovarianceForm::kIsotropic) return 1;
  return form == CovarianceForm::kFull ? count_triangle_entries(channels) : channels;
}

Index count_identifiable_parameters(const SystemShape& shape,
                                    const ConstraintOptions& constraints) {
  const Index d = shape.dim;
  const Index p = shape.channels;
  const auto count_if_free = [&](const char* group, Index entries) {
    return constraints.is_fixed(group) ? 0 : entries;
  };
  const Index noise = count_if_free("R", count_noise_parameters(shape.noise, p));
  const Index offsets = count_if_free("d", p) + count_if_free("D", p * shape.obs_inputs);
  if (!shape.has_transitions) {
    return offsets +
           std::min(noise + count_low_rank_entries(p, std::min(d, p)), count_triangle_entries(p));
  }
  Index count = noise + offsets + count_if_free("A", d * d) +
                count_if_free("B", d * shape.state_inputs) +
                count_if_free("Q", count_triangle_entries(d)) + count_if_free("C", p * d);
  const bool stationary = shape.initial == InitialState::kStationary;
  // N first states span N - 1 directions about their mean, or N about a fixed one.
  const Index spanned = std::min(d, shape.trials - count_if_free("x0", 1));
  const bool P0_identified = spanned == d;
  if (!stationary) {
    count += count_if_free("b", d) + count_if_free("x0", d);
    count += count_if_free("P0", count_low_rank_entries(d, spanned));
  }
  if (d > 0 && constraints.has_fixed_groups())
    return count - count_symmetries(shape, constraints, P0_identified);
  return count - d * d - (stationary ? 0 : d) - count_triangle_entries(std::max<Index>(d - p, 0));
}

Index compute_default_max_dim(Index steps, Index channels) {
  Index dim = 40;
  while (dim > 16 && steps * dim * dim * (channels + 12 * dim) > 1'000'000'000) --dim;
  return dim;
}

double compute_fisher_log_volume(SystemShape shape, const ConstraintOptions& constraints) {
  const Index dim = shape.dim;
  const Index p = shape.channels;
  const std::optional<CovarianceForm> noise =
      constraints.is_fixed("R") ? std::nullopt : shape.noise;
  const Index total = count_identifiable_parameters(shape, constraints);
  const ConstraintOptions unconstrained(Json::object());
  shape.dim = 0;
  const Index base = count_identifiable_parameters(shape, unconstrained);
  double modes = 0;
  Index previous_count = base;
  for (shape.dim = 1; shape.dim <= dim; ++shape.dim) {
    const Index count = count_identifiable_parameters(shape, unconstrained);
    const Index angles =
        std::max<Index>(count - previous_count - (shape.has_transitions ? 2 : 1), 0);
    // The modes can be listed in any order.
    modes += compute_mode_log_volume(kMaxSignalPerChannel * static_cast<double>(p),
                                     static_cast<double>(angles), shape.has_transitions) -
             std::log(static_cast<double>(shape.dim));
    previous_count = count;
  }
  // Fixed groups reduce the modes' log-volume in proportion to their number of parameters.
  const Index means =
      (constraints.is_fixed("d") ? 0 : p) + (constraints.is_fixed("D") ? 0 : p * shape.obs_inputs);
  if (previous_count > base) {
    modes *= static_cast<double>(total - means - count_noise_parameters(noise, p)) /
             static_cast<double>(previous_count - base);
  }
  return modes + compute_noise_log_volume(
                     static_cast<double>(means),
                     static_cast<double>(std::min(count_noise_parameters(noise, p), p)),
                     noise == CovarianceForm::kFull ? static_cast<int>(p) : 0);
}

}  // namespace latdim::components
