#include "components/latent/linear/dynamics.hpp"

#include <algorithm>
#include <array>

#include "components/latent/linear/diffuse_start.hpp"
#include "latdim/errors.hpp"
#include "numerics/lyapunov.hpp"

namespace latdim::components {
namespace {

constexpr std::array kInitialNames{"stationary", "estimated", "free"};

// The spectral radius given to unstable dynamics that must become stationary.
constexpr double kRescaledRadius = 0.999;
constexpr std::size_t kLeadInSteps = 12;

}  // namespace

std::vector<Matrix> compute_lead_in(const MatrixIn& A, const Matrix& Q) {
  std::vector<Matrix> covariances{Q};
  while (covariances.size() < kLeadInSteps)
    covariances.emplace_back(apply_congruence(A, covariances.back()) + Q);
  return covariances;
}

InitialState parse_initial_state(const std::string& name) {
  const auto* const found = std::ranges::find(kInitialNames, name);
  if (found == kInitialNames.end()) throw InputError("there is no initial state '" + name + "'");
  return static_cast<InitialState>(found - kInitialNames.begin());
}

std::string get_name(InitialState initial) {
  // To the user, a diffuse start is the form that an estimated one takes with few trials.
  if (initial == InitialState::kDiffuse) initial = InitialState::kEstimated;
  return kInitialNames[static_cast<std::size_t>(initial)];
}

GaussianChain Dynamics::make_chain() const {
  GaussianChain chain{first.weights, first.noise.values, get_A(),
                      transition.weights.rightCols(1 + get_input_count()), get_Q()};
  if (initial == InitialState::kEstimated) chain.P0 += compute_lead_in(get_A(), get_Q()).back();
  if (initial == InitialState::kDiffuse) chain.P0 += DiffuseCovariance(*this).get_value();
  return chain;
}

Dynamics Dynamics::from_chain(const GaussianChain& chain) {
  Matrix weights(chain.get_dim(), chain.get_dim() + chain.drive.cols());
  weights.leftCols(chain.get_dim()) = chain.A;
  weights.rightCols(chain.drive.cols()) = chain.drive;
  return {{weights, {CovarianceForm::kFull, chain.Q}},
          {chain.x0, {CovarianceForm::kFull, chain.P0}}};
}

Dynamics Dynamics::change_basis(const Matrix& to, const Matrix& from) const {
  return from_chain(make_chain().change_basis(to, from));
}

void Dynamics::shift_origin(const Vector& shift) {
  get_b() += multiply_matrices(get_A(), shift) - shift;
  first.weights -= shift;
}

Vector Dynamics::set_initial_state(InitialState kind, bool several_trials) {
  const Matrix P0 = make_chain().P0;
  Vector shift = Vector::Zero(get_dim());
  initial = kind;
  first.noise.values = P0;
  if (kind == InitialState::kEstimated || kind == InitialState::kDiffuse) {
    first.noise.values.setZero();
    const Matrix floor = make_chain().P0;
    if (several_trials) first.noise.values = apply_covariance_floor(P0, floor) - floor;
  } else if (kind == InitialState::kStationary) {
    if (!MatrixPowers::try_compute(get_A()))
      get_A() = limit_spectral_radius(get_A(), kRescaledRadius);
    shift = solve_lu(make_identity(get_dim()) - get_A(), get_b()).solution;
    get_b().setZero();
    first = {Vector::Zero(get_dim()),
             {CovarianceForm::kFull, compute_stationary_covariance(get_A(), get_Q())}};
  }
  return shift;
}

Matrix compute_stationary_covariance(const MatrixIn& A, const Matrix& Q) {
  const auto powers = MatrixPowers::try_compute(A);
  if (!powers) throw Error("the dynamics are not stable, so they have no stationary state");
  return powers->solve_lyapunov(Q);
}

double compute_log_prior(const Dynamics& dynamics, const DynamicsConstraints& constraints) {
  return compute_log_prior(dynamics.transition, constraints.transition.prior) +
         compute_log_prior(dynamics.first, constraints.first.prior);
}

}  // namespace latdim::components
