#pragma once

// A deterministic linear plant in real block-diagonal form.

#include "components/base/common.hpp"

namespace latdim::components {

/// One block of A: the pole `centre`, or [[centre, discriminant], [1, centre]], whose poles are
/// centre +/- sqrt(discriminant). That form is smooth where two real poles become a complex pair.
struct PoleSection {
  Index size = 1;
  double centre = 0;
  double discriminant = 0;

  [[nodiscard]] double get_max_modulus() const;
  [[nodiscard]] double get_min_modulus() const;
  /// Moves any pole outside the unit circle to just inside it.
  void stabilize_poles();
};

/// x(t+1) = A x(t) + B u(t), y(t) = C x(t) + ...
struct Realization {
  Matrix A;
  Matrix B;
  Matrix C;
};

/// x(t+1) = A x(t) + B [1; u(t)], y(t) = C x(t) + D [1; v(t)].
struct ModalPlant {
  std::vector<PoleSection> sections;
  Matrix B;
  Matrix C;
  Matrix D;

  [[nodiscard]] Index get_order() const { return C.cols(); }
  [[nodiscard]] bool is_stable() const;
  /// In a basis where each block of A is normal, unless its poles nearly coincide, and has equal
  /// norms in B and C. B keeps its column for the constant.
  [[nodiscard]] Realization to_realization() const;
  /// The inverse of `to_realization`.
  static ModalPlant from_realization(const Realization& realization, Matrix D);
};

/// The plant with the response of `realization`. Its D is empty, and so is its B if that of
/// `realization` is.
ModalPlant convert_to_modal_form(const Realization& realization);

struct BalancedRealization {
  Vector singular_values;
  Realization realization;

  /// The poles and mode shapes of the first `order` states.
  [[nodiscard]] ModalPlant truncate_states(Index order) const;
};

/// The Gramians have a finite horizon, so that they exist for an unstable plant, and so that a slow
/// mode that is barely controllable does not rank first.
BalancedRealization balance_realization(const Realization& realization);

/// The same for the response of `plant` to its inputs.
BalancedRealization balance_plant(const ModalPlant& plant);

}  // namespace latdim::components
