#include "components/plant/modal_plant.hpp"

#include <algorithm>
#include <cmath>

#include "components/latent/linear/resize.hpp"
#include "numerics/eigenvectors.hpp"
#include "numerics/lyapunov.hpp"

namespace latdim::components {
namespace {

using Complex = std::complex<double>;

constexpr double kMaxStableModulus = 1 - 1e-9;
constexpr double kMinSubdiagonal = 1e-3;
// Real poles that are closer than this share a section, so that they can become a complex pair.
constexpr double kMaxPairedDistance = 0.4;
constexpr int kGramianDoublings = 8;

Matrix compute_finite_gramian(Matrix power, Matrix sum) {
  for (int i = 0; i < kGramianDoublings; ++i) {
    sum += apply_congruence(power, sum);
    power = multiply_matrices(power, power);
  }
  return sum;
}

}  // namespace

double PoleSection::get_max_modulus() const {
  return discriminant < 0 ? std::sqrt(centre * centre - discriminant)
                          : std::abs(centre) + std::sqrt(discriminant);
}

double PoleSection::get_min_modulus() const {
  return discriminant < 0 ? get_max_modulus()
                          : std::abs(std::abs(centre) - std::sqrt(discriminant));
}

void PoleSection::stabilize_poles() {
  const double excess = get_max_modulus() / kMaxStableModulus;
  if (excess <= 1) return;
  if (discriminant < 0) {
    centre /= excess;
    discriminant /= excess * excess;
    return;
  }
  const auto clamp_pole = [](double pole) {
    return std::clamp(pole, -kMaxStableModulus, kMaxStableModulus);
  };
  const double upper = clamp_pole(centre + std::sqrt(discriminant));
  const double lower = clamp_pole(centre - std::sqrt(discriminant));
  centre = (upper + lower) / 2;
  discriminant = std::pow((upper - lower) / 2, 2);
}

bool ModalPlant::is_stable() const {
  return std::ranges::all_of(sections, [](auto& section) { return section.get_max_modulus() < 1; });
}

Realization ModalPlant::to_realization() const {
  Realization result{Matrix::Zero(get_order(), get_order()), B, C};
  Index first = 0;
  for (const auto& [size, centre, discriminant] : sections) {
    result.A.diagonal().segment(first, size).setConstant(centre);
    if (size == 2) {
      const double subdiagonal = std::max(std::sqrt(std::abs(discriminant)), kMinSubdiagonal);
      result.A(first + 1, first) = subdiagonal;
      result.A(first, first + 1) = discriminant / subdiagonal;
      result.B.row(first + 1) *= subdiagonal;
      result.C.col(first + 1) /= subdiagonal;
    }
    const double scale = std::sqrt(result.C.middleCols(first, size).norm() /
                                   result.B.block(first, 1, size, B.cols() - 1).norm());
    if (std::isnormal(scale)) {
      result.B.middleRows(first, size) *= scale;
      result.C.middleCols(first, size) /= scale;
    }
    first += size;
  }
  return result;
}

ModalPlant ModalPlant::from_realization(const Realization& realization, Matrix D) {
  const Matrix& A = realization.A;
  ModalPlant plant{{}, realization.B, realization.C, std::move(D)};
  for (Index first = 0; first < A.rows(); first += plant.sections.back().size) {
    const double subdiagonal = first + 1 < A.rows() ? A(first + 1, first) : 0;
    if (subdiagonal == 0) {
      plant.sections.push_back({1, A(first, first), 0});
      continue;
    }
    plant.sections.push_back({2, A(first, first), A(first, first + 1) * subdiagonal});
    plant.B.row(first + 1) /= subdiagonal;
    plant.C.col(first + 1) *= subdiagonal;
  }
  return plant;
}

ModalPlant convert_to_modal_form(const Realization& realization) {
  const auto& [A, B, C] = realization;
  const Index p = C.rows();
  // The rows below C record the change of basis.
  Matrix stacked(p + A.rows(), A.rows());
  stacked.topRows(p) = C;
  stacked.bottomRows(A.rows()).setIdentity();
  ModalPlant plant{{}, {}, stacked, {}};
  Index column = 0;
  const auto append_section = [&](PoleSection section, const Vector& first, const Vector& second) {
    plant.sections.push_back(section);
    plant.C.col(column++) = first;
    if (section.size == 2) plant.C.col(column++) = second;
  };
  std::vector<std::pair<double, Vector>> real_modes;
  for (auto& [pole, shape] : compute_projected_eigenpairs(A, stacked)) {
    Index largest = 0;
    if (shape.head(p).cwiseAbs2().maxCoeff(&largest) > 0) shape /= Complex(shape(largest));
    if (pole.imag() == 0) {
      real_modes.emplace_back(pole.real(), shape.real());
    } else {
      append_section({2, pole.real(), -pole.imag() * pole.imag()}, shape.imag() / pole.imag(),
                     shape.real());
    }
  }
  std::ranges::sort(real_modes, {}, [](const auto& mode) { return mode.first; });
  while (real_modes.size() > 1) {
    auto closest = real_modes.end();
    double distance = kMaxPairedDistance;
    for (auto mode = real_modes.begin(); mode + 1 != real_modes.end(); ++mode) {
      const double gap = mode[1].first - mode->first;
      if (gap >= distance || (std::abs(mode->first) > 1) != (std::abs(mode[1].first) > 1)) continue;
      closest = mode;
      distance = gap;
    }
    if (closest == real_modes.end()) break;
    const auto& [pole, shape] = *closest;
    const Vector other =
        closest[1].second * std::copysign(1.0, shape.head(p).dot(closest[1].second.head(p)));
    const double half = std::max(distance / 2, 1e-6);
    append_section({2, pole + half, half * half}, (other - shape) / (2 * half),
                   (other + shape) / 2);
    real_modes.erase(closest, closest + 2);
  }
  for (const auto& [pole, shape] : real_modes) append_section({1, pole, 0}, shape, {});
  if (B.cols() > 0) plant.B = solve_lu(plant.C.bottomRows(A.rows()), B).solution;
  plant.C = Matrix(plant.C.topRows(p));
  return plant;
}

ModalPlant BalancedRealization::truncate_states(Index order) const {
  return convert_to_modal_form(
      {realization.A.topLeftCorner(order, order), {}, realization.C.leftCols(order)});
}

BalancedRealization balance_realization(const Realization& realization) {
  const auto& [A, B, C] = realization;
  if (A.size() == 0) return {{}, realization};
  const Matrix bounded = limit_spectral_radius(A, 1);
  const BalancedBasis basis = compute_balanced_basis(
      compute_finite_gramian(bounded, compute_gram_matrix(B)),
      compute_finite_gramian(bounded.transpose(), multiply_transposed_left(C, C)));
  return {basis.singular_values,
          {multiply_matrices(multiply_matrices(basis.to, A), basis.from),
           multiply_matrices(basis.to, B), multiply_matrices(C, basis.from)}};
}

BalancedRealization balance_plant(const ModalPlant& plant) {
  Realization realization = plant.to_realization();
  realization.B.col(0).setZero();
  return balance_realization(realization);
}

}  // namespace latdim::components
