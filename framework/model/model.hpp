#pragma once

// The interfaces of a model. Parameters are JSON text that only the model interprets. A failure is
// an Error, and invalid data, options or parameters are an InputError.

#include <array>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data_view.hpp"
#include "core/runtime.hpp"
#include "latdim/array.hpp"
#include "model/plugin_info.hpp"
#include "model/search_space.hpp"

namespace latdim::host {

struct ParameterCount {
  double parameters = 0;
  std::optional<double> tolerance;  ///< In nats, used if the user gives none.
  /// The loosest tolerance of a fit that stops early. If unset, none does.
  std::optional<double> early_stopping_tolerance;
  double memory = 0;              ///< The bytes that one fit needs.
  Json details = Json::object();  ///< Passed to the criteria.
  std::string error;              ///< Set if the model could not count this candidate.
};

struct Likelihood {
  double log_likelihood = 0;
  double objective = 0;  ///< With any prior. It ranks the starts of one candidate.
  double bound = 0;      ///< The last entry of the trace.
  std::optional<double> standard_error;
  LikelihoodInfo info;
  std::string unbounded_reason;  ///< If set, the other members are meaningless.
  bool continues = false;        ///< The model requests another run of the EM loop.
};

/// The adequate state orders that replace a count of shared signals.
struct ReplacementRule {
  Range dims{0, std::numeric_limits<int>::max()};
  // The least shares of the variance that each dimension, and all together, must explain.
  double min_dim_share = 0;
  double min_total_share = 0;
};

struct Summary : Answer {
  bool requests_held_out = false;
  // These five guide the automatic choice of model.
  std::optional<bool> adequate;
  std::vector<double> variance_explained;
  std::optional<Range> state_order_dims;
  ReplacementRule state_order_replaces;
  std::string choice_reason;
};

struct Posterior : Answer {
  double log_likelihood = 0;
  std::optional<double> path_log_likelihood;
};

struct Sample : Answer {
  std::string kind = "real";
};

/// The numerator and denominator of each held-out measure, by name.
using HeldOutRatios = std::map<std::string, std::array<double, 2>>;

enum class ParameterFormat : std::uint8_t { kPlain, kCompact, kCanonical };

/// One candidate's parameters on one view. It is used by one thread at a time.
class Fit {
 public:
  virtual ~Fit() = default;

  /// Returns the objective at the parameters from before the step.
  virtual double run_em_step() = 0;
  virtual Likelihood compute_likelihood() = 0;
  virtual std::string serialize_parameters(ParameterFormat format) = 0;

  /// Returns an object with those of `names` that the model can compute, for the criteria.
  virtual Json compute_quantities(const Names& /*names*/) { return Json::object(); }
  virtual HeldOutRatios compute_held_out_ratios() { return {}; }
  /// `first_held_out` is empty, or gives the first step of each trial that was not fitted.
  virtual Summary summarize(const std::vector<std::size_t>& /*first_held_out*/) { return {}; }
  /// Scores the fit on its view, which is new data. `facts` are those of its summary on the old.
  virtual Answer validate_fit(const Json& /*facts*/) { return {}; }
  /// Returns nothing if the model cannot infer.
  virtual std::optional<Posterior> infer_posterior(const InferOptions& /*options*/) { return {}; }

  /// The parameters as a flat vector, which enables SQUAREM.
  [[nodiscard]] virtual bool has_vector() const { return false; }
  virtual std::vector<double> get_vector() { return {}; }
  virtual void set_vector(std::span<const double> /*values*/) {}

  /// The gradient in that vector, which enables L-BFGS. `compute_gradient` returns the objective.
  [[nodiscard]] virtual bool has_gradient() const { return false; }
  virtual double compute_gradient(std::span<double> /*gradient*/) { return 0; }
  virtual void apply_preconditioner(std::span<double> /*values*/) {}
};

/// A model with the work that all fits of one view share. It is thread-safe, and outlives its fits.
class PreparedModel {
 public:
  virtual ~PreparedModel() = default;

  [[nodiscard]] virtual SearchSpace get_search_space() const = 0;
  [[nodiscard]] virtual ParameterCount count_parameters(const Candidate& candidate) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Fit> create_fit(const Candidate& candidate,
                                                        std::size_t start_index,
                                                        std::uint64_t seed) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Fit> load_fit(const std::string& params) const = 0;

  [[nodiscard]] virtual bool supports_warm_start() const { return false; }
  /// Resizes `params` to `candidate`. Unless `explore` is set, nested parameters keep their
  /// likelihood.
  [[nodiscard]] virtual std::unique_ptr<Fit> adapt_fit(const Candidate& /*candidate*/,
                                                       const std::string& params,
                                                       bool /*explore*/) const {
    return load_fit(params);
  }
};

class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual const ModelInfo& get_info() const = 0;
  /// `view.data` must outlive the result. `resumed_params` is set when a saved fit is continued.
  [[nodiscard]] virtual std::unique_ptr<PreparedModel> prepare_view(
      const DataView& view, const Json& options, const Runtime& runtime,
      const std::optional<Json>& resumed_params) const = 0;
  /// Validates `params`, and returns the candidate that they belong to.
  [[nodiscard]] virtual Candidate identify_candidate(const std::string& params) const = 0;
  /// `frame` has the trials and side arrays, and no channels.
  [[nodiscard]] virtual Sample simulate_data(const std::string& /*params*/,
                                             const DataView& /*frame*/,
                                             std::uint64_t /*seed*/) const {
    throw InputError(get_info().name + " cannot simulate");
  }
};

/// Throws Error if the likelihood is unbounded.
inline double compute_log_likelihood(Fit& fit) {
  const Likelihood likelihood = fit.compute_likelihood();
  if (likelihood.unbounded_reason.empty()) return likelihood.log_likelihood;
  throw Error("the likelihood is unbounded: " + likelihood.unbounded_reason);
}

}  // namespace latdim::host
