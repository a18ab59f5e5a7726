
#include <cmath>
#include <format>

#include "conformance/checks.hpp"
#include "execution/run_job.hpp"
#include "selection/competitive_fits.hpp"
#include "tasks/request.hpp"
#include "tasks/simulate.hpp"

namespace latdim::host {
namespace {

// A correct model fails an attempt by chance, and a faulty one fails all of them.
constexpr int kRecoveryAttempts = 3;
constexpr double kUnconvergedNats = 1;

/// Fits `centre` and its adjacent sizes, and returns the best under Schwarz's penalty.
GridIndex select_among_adjacent_sizes(Search& search, const GridIndex& centre) {
  std::vector<GridIndex> indices{centre};
  for (const GridIndex& index : list_neighbours(centre)) {
    if (index.variant == centre.variant) indices.push_back(index);
  }
  search.fit_and_refine(indices);
  const SearchState& state = search.get_state();
  const auto best =
      find_best_candidate(state, std::log(static_cast<double>(state.problem.size.steps)) / 2);
  if (state.fits.find_success(centre) == nullptr || !best)
    throw Error(state.fits.get_results().at(centre).error);
  return *best;
}

Dataset simulate_matching_data(const ModelFixture& fixture, const std::string& params,
                               std::uint64_t seed) {
  SavedModel model;
  model.params = Json::parse(params);
  const Simulation simulation =
      run_simulation(fixture.problem.model, model, match_trials(fixture.data, seed));
  const Array& drawn = simulation.array("observations");
  std::vector<std::string> names;
  names.reserve(fixture.problem.view.channels.size());
  for (const std::size_t c : fixture.problem.view.channels)
    names.push_back(fixture.data.observations.names()[c]);
  if (drawn.shape != std::vector{fixture.data.steps(), names.size()})
    throw Error("the simulated observations are not steps x channels");
  Dataset data = simulation.to_dataset();
  data.observations = Columns(drawn.values, names);
  data.named_channels = fixture.data.named_channels;
  data.kind = fixture.data.kind;
  data.preparation = fixture.data.preparation;
  return convert_for_model(fixture.problem.model.get_info(), data);
}

}  // namespace

std::string check_recovery(const PluginUnderTest& plugin) {
  if (!std::ranges::contains(plugin.model->get_info().capabilities, LATDIM_SIMULATE))
    throw CheckSkipped("it cannot simulate");
  // The size that the model itself finds in the sample is one that can be found again.
  const ModelFixture fixture(plugin);
  const CriterionSet criteria{{}, plugin.session.registry.criteria};
  Search first(fixture.problem, criteria);
  const GridIndex truth = select_among_adjacent_sizes(first, fixture.index);
  const std::string params =
      get_parameters(fixture.problem, truth, first.get_state().fits.get_results().at(truth));
  const std::string size = std::format("dim {}, states {}", truth.dim, truth.states);
  const double k = fixture.problem.count_parameters(truth).parameters;

  std::string fault;
  for (int attempt = 1; attempt <= kRecoveryAttempts; ++attempt) {
    const ModelFixture drawn(
        plugin, simulate_matching_data(fixture, params, plugin.check_options.seed + attempt));
    Search search(drawn.problem, criteria);
    const GridIndex found = select_among_adjacent_sizes(search, truth);
    const Likelihood score = drawn.problem.prepared->load_fit(params)->compute_likelihood();
    const double gain = search.get_state().fits.get_results().at(truth).likelihood.log_likelihood -
                        score.log_likelihood;
    const double error = 6 * score.standard_error.value_or(0);
    // By Wilks's theorem the gain is about k / 2, with a variance of k / 2.
    if (gain < -kUnconvergedNats - error) {
      fault = std::format("a fit to its own simulation ends {:.1f} nats below the true parameters",
                          -gain);
    } else if (gain > k + 10 + error) {
      fault = std::format(
          "a fit beats the true parameters by {:.0f} nats where about {:.0f} are expected, so "
          "`simulate` and `score` disagree",
          gain, k / 2);
    } else if (found != truth) {
      fault = std::format("in its own simulation at {} it finds dim {}, states {}", size, found.dim,
                          found.states);
    } else {
      return std::format("{} found again; the fit gains {:.1f} nats, with about {:.0f} expected",
                         size, gain, k / 2);
    }
  }
  throw Error(fault);
}

}  // namespace latdim::host
