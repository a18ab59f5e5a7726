#pragma once

#include "components/latent/linear_process.hpp"
#include "latdim/json.hpp"

namespace latdim::components {

/// EM for any latent process with any observation models. Its first six members are those that the
/// plugin kit asks of a fit. Parameters are in working units, and objectives in the data's.
class ComposedEm {
 public:
  ComposedEm(std::unique_ptr<LatentProcess> process, const kit::View& view, const Units& units);

  double step();
  [[nodiscard]] std::vector<double> vector() const;
  void set_vector(std::span<const double> values);
  double evaluate(std::span<double> gradient);
  void precondition(std::span<double> values);
  /// If only the floor on R keeps the likelihood finite, the reply names the channel instead.
  Json score();

  /// The M-step, from the process's current posterior.
  void update_parameters();
  double compute_log_likelihood();

  [[nodiscard]] LatentProcess& get_process() const { return *process_; }
  /// Throws std::bad_cast for another kind of process.
  [[nodiscard]] LinearProcess& get_linear_process() const {
    return dynamic_cast<LinearProcess&>(*process_);
  }

 private:
  double compute_objective(PosteriorUse use);

  std::unique_ptr<LatentProcess> process_;
  kit::View view_;
  double log_jacobian_;
};

}  // namespace latdim::components
