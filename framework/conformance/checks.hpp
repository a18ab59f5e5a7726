#pragma once

// The checks of the conformance suite. Each returns what it found, or throws Error with the fault.

#include <functional>

#include "abi/plugin_loader.hpp"
#include "latdim/authoring.hpp"
#include "tasks/session.hpp"

namespace latdim::host {

/// Thrown by a check that does not apply to this plugin.
class CheckSkipped : public Error {
 public:
  using Error::Error;
};

struct PluginUnderTest {
  Session& session;
  const Model* model;  ///< Exactly one of these two is set.
  const Criterion* criterion;
  Json options;  ///< With the defaults filled in.
  const CheckOptions& check_options;
};

/// A model prepared on some data, with a small candidate to fit.
struct ModelFixture {
  /// Uses the user's data, or else the built-in sample.
  explicit ModelFixture(const PluginUnderTest& plugin);
  /// `converted` has a kind that the model takes.
  ModelFixture(const PluginUnderTest& plugin, Dataset converted);

  /// Runs `step_count` steps from start `start_index`, or none for a closed form.
  [[nodiscard]] std::unique_ptr<Fit> run_fit(int step_count, std::size_t start_index = 0) const;

  const PluginUnderTest& plugin;
  Dataset data;
  Problem problem;
  GridIndex index;
};

/// Simulates two strong latent dimensions and two regimes, as a kind of data that `model` takes
/// with these `options`.
Dataset create_sample(const ModelInfo& model, const Json& options, std::uint64_t seed);

/// Runs `body(0)` to `body(count - 1)` on one thread each, however few cores there are.
void run_concurrently(std::size_t count, const std::function<void(std::size_t)>& body);

std::string check_fitting(const PluginUnderTest& plugin);
std::string check_monotonicity(const PluginUnderTest& plugin);
std::string check_likelihood(const PluginUnderTest& plugin);
std::string check_round_trip(const PluginUnderTest& plugin);
std::string check_determinism(const PluginUnderTest& plugin);
std::string check_concurrency(const PluginUnderTest& plugin);
std::string check_arrays(const PluginUnderTest& plugin);
std::string check_parameter_count(const PluginUnderTest& plugin);
std::string check_recovery(const PluginUnderTest& plugin);

std::string check_scores(const PluginUnderTest& plugin);
std::string check_direction(const PluginUnderTest& plugin);
std::string check_purity(const PluginUnderTest& plugin);

}  // namespace latdim::host
