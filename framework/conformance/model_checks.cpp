// Whether a model satisfies the contract of the ABI.

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "conformance/checks.hpp"
#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "selection/screening.hpp"
#include "tasks/request.hpp"

namespace latdim::host {
namespace {

// Few enough that the parameters still change, so a stale value is detected.
constexpr int kEarlySteps = 2;
constexpr int kMonotoneSteps = 40;
constexpr std::size_t kThreadCount = 4;
constexpr double kRelativeTolerance = 1e-8;
// An estimate may come from an inner iteration, whose result varies within its tolerance.
constexpr double kEstimateTolerance = 0.05;

GridIndex choose_small_index(const SearchSpace& space) {
  const SearchSpace::Variant& variant = space.variants.front();
  return {0, std::clamp(2, variant.states.first, variant.states.last),
          std::clamp(2, variant.dims.first, variant.dims.last)};
}

void expect_likelihood(const Likelihood& expected, double actual, const std::string& claim) {
  const double tolerance = kRelativeTolerance * (1 + std::abs(expected.log_likelihood)) +
                           (expected.info.estimate ? kEstimateTolerance : 0) +
                           6 * expected.standard_error.value_or(0);
  if (std::abs(actual - expected.log_likelihood) <= tolerance) return;
  throw Error(
      std::format("`score` gives {:.6f}, but {} {:.6f}", expected.log_likelihood, claim, actual));
}

void expect_equal_json(const Json& written, const Json& reloaded, const std::string& json_path) {
  if (written.is_number() && reloaded.is_number()) {
    const double value = written;
    if (std::abs(value - reloaded.get<double>()) <= 1e-7 * (1 + std::abs(value))) return;
  } else if (written.is_structured() && written.type() == reloaded.type() &&
             written.size() == reloaded.size()) {
    auto other = reloaded.begin();
    for (const auto& item : written.items())
      expect_equal_json(item.value(), *other++, json_path + "/" + item.key());
    return;
  } else if (written == reloaded) {
    return;
  }
  throw Error(std::format("{} was written as {}, and after loading as {}", json_path,
                          sanitize_text(serialize_json(written)),
                          sanitize_text(serialize_json(reloaded))));
}

/// The exact likelihood and parameters of `fit`.
std::string serialize_fit(const std::unique_ptr<Fit>& fit) {
  const std::string score = std::format("{}", compute_log_likelihood(*fit));
  return score + fit->serialize_parameters(ParameterFormat::kPlain);
}

void expect_well_formed(const Array& array, std::size_t steps) {
  const auto throw_fault = [&](const std::string& why) { throw Error(array.name + " " + why); };
  const auto dims = array.about.value("dims", std::vector<std::string>{});
  if (dims.size() != array.shape.size()) throw_fault("needs a label in `dims` for each axis");
  if (!dims.empty() && dims.front() == "step" && array.shape.front() != steps)
    throw_fault(std::format("has {} rows for {} steps", array.shape.front(), steps));
  if (array.about.contains("columns") &&
      (dims.size() != 2 || array.about["columns"].size() != array.shape[1])) {
    throw_fault("needs a name in `columns` for each column");
  }
  if (!array.values.empty() &&
      std::ranges::all_of(array.values, [](double v) { return std::isnan(v); }))
    throw_fault("is all NaN");
}

}  // namespace

ModelFixture::ModelFixture(const PluginUnderTest& plugin)
    : ModelFixture(plugin,
                   convert_for_model(plugin.model->get_info(),
                                     plugin.check_options.data
                                         ? *plugin.check_options.data
                                         : create_sample(plugin.model->get_info(), plugin.options,
                                                         plugin.check_options.seed))) {}

ModelFixture::ModelFixture(const PluginUnderTest& plugin, Dataset converted)
    : plugin(plugin),
      data(std::move(converted)),
      problem({plugin.session.runtime}, *plugin.model,
              {plugin.options, {}, plugin.check_options.seed},
              screen_channels(data, plugin.model->get_info()).view),
      index(choose_small_index(problem.space)) {}

std::unique_ptr<Fit> ModelFixture::run_fit(int step_count, std::size_t start_index) const {
  auto fit = problem.prepared->create_fit(problem.space.get_candidate(index), start_index,
                                          plugin.check_options.seed);
  for (int step = 0; step < step_count && !problem.space.is_closed_form(); ++step) {
    if (!std::isfinite(fit->run_em_step()))
      throw Error(std::format("step {} gave no finite objective", step + 1));
  }
  return fit;
}

std::string check_fitting(const PluginUnderTest& plugin) {
  ModelFixture fixture(plugin);
  const SearchSpace& space = fixture.problem.space;
  const std::vector<GridIndex> indices =
      space.list_indices({0, fixture.index.dim + 1}, {1, fixture.index.states + 1});
  std::size_t fitted = 0;
  for (const GridIndex& index : indices) {
    if (!space.is_feasible(index)) continue;
    fixture.index = index;
    try {
      if (const auto& count = fixture.problem.count_parameters(index); !count.error.empty())
        throw Error(count.error);
      const auto fit = fixture.run_fit(kEarlySteps);
      compute_log_likelihood(*fit);
      const Candidate size =
          plugin.model->identify_candidate(fit->serialize_parameters(ParameterFormat::kPlain));
      if (size.dim != index.dim || size.states != index.states)
        throw Error(std::format("`identify` gives dim {} and {} states", size.dim, size.states));
    } catch (const Error& error) {
      throw Error(std::format("at dim {}, states {}: {}", index.dim, index.states, error.what()));
    }
    ++fitted;
  }
  return std::format("{} start, step and score", format_count(fitted, "candidate"));
}

std::string check_monotonicity(const PluginUnderTest& plugin) {
  const ModelFixture fixture(plugin);
  if (fixture.problem.space.is_closed_form()) throw CheckSkipped("its step is closed-form");
  if (fixture.problem.space.step == StepKind::kInternal)
    throw CheckSkipped("it runs its own optimizer");
  if (fixture.problem.space.step == StepKind::kApproximate)
    throw CheckSkipped("its step is approximate");
  const auto fit = fixture.run_fit(0);
  const double first = fit->run_em_step();
  double last = first;
  for (int step = 1; step <= kMonotoneSteps; ++step) {
    const double objective = fit->run_em_step();
    if (!(objective >= last - kRelativeTolerance * (1 + std::abs(last)))) {
      throw Error(
          std::format("step {} took the objective from {:.6f} to {:.6f}", step, last, objective));
    }
    last = objective;
  }
  return std::format("{} steps gain {:.1f} nats, and none loses", kMonotoneSteps, last - first);
}

std::string check_likelihood(const PluginUnderTest& plugin) {
  const ModelFixture fixture(plugin);
  const auto fit = fixture.run_fit(kEarlySteps);
  const Likelihood score = fit->compute_likelihood();
  for (const auto format :
       {ParameterFormat::kPlain, ParameterFormat::kCompact, ParameterFormat::kCanonical}) {
    const auto reloaded = fixture.problem.prepared->load_fit(fit->serialize_parameters(format));
    expect_likelihood(score, compute_log_likelihood(*reloaded),
                      "the parameters that it writes score");
  }
  return "it belongs to the parameters that are written";
}

std::string check_round_trip(const PluginUnderTest& plugin) {
  const ModelFixture fixture(plugin);
  const std::string written =
      fixture.run_fit(kEarlySteps)->serialize_parameters(ParameterFormat::kPlain);
  const Json params = Json::parse(written);
  if (!params.is_object()) throw Error("the parameters are not a JSON object");
  expect_equal_json(params,
                    Json::parse(fixture.problem.prepared->load_fit(written)->serialize_parameters(
                        ParameterFormat::kPlain)),
                    "params");
  return "parameters come back from JSON as they were";
}

std::string check_determinism(const PluginUnderTest& plugin) {
  const auto run_once = [&] { return serialize_fit(ModelFixture(plugin).run_fit(kEarlySteps, 1)); };
  const std::string first = run_once();
  if (run_once() != first) throw Error("two fits from one start and one seed differ");
  if (tbb::task_arena(1).execute(run_once) != first) throw Error("a fit differs on one thread");
  return "the same seed gives the same fit, on any number of threads";
}

std::string check_concurrency(const PluginUnderTest& plugin) {
  constexpr int kSteps = 10;
  std::vector<std::string> alone;
  alone.reserve(kThreadCount);
  for (std::size_t index = 0; index < kThreadCount; ++index)
    alone.push_back(serialize_fit(ModelFixture(plugin).run_fit(kSteps, index)));

  // Interleaving exposes shared state deterministically, which threads do only by chance.
  const ModelFixture interleaved(plugin);
  std::vector<std::unique_ptr<Fit>> fits;
  fits.reserve(kThreadCount);
  for (std::size_t index = 0; index < kThreadCount; ++index)
    fits.push_back(interleaved.run_fit(0, index));
  for (int step = 0; step < kSteps && !interleaved.problem.space.is_closed_form(); ++step) {
    for (std::unique_ptr<Fit>& fit : fits) fit->run_em_step();
  }
  for (std::size_t index = 0; index < kThreadCount; ++index) {
    if (serialize_fit(fits[index]) != alone[index])
      throw Error("interleaved fits differ from fits alone, so they share some state");
  }
  for (int round = 0; round < 3; ++round) {
    const ModelFixture shared(plugin);
    run_concurrently(kThreadCount, [&](std::size_t index) {
      if (serialize_fit(shared.run_fit(kSteps, index)) != alone[index])
        throw Error("fits on several threads differ from fits alone, so they share some state");
    });
  }
  return std::format("{} fits at once equal the same fits alone", kThreadCount);
}

std::string check_arrays(const PluginUnderTest& plugin) {
  const ModelFixture fixture(plugin);
  const auto fit = fixture.problem.prepared->load_fit(
      fixture.run_fit(kEarlySteps)->serialize_parameters(ParameterFormat::kPlain));
  const Likelihood score = fit->compute_likelihood();
  InferOptions options;
  options.seed = plugin.check_options.seed;
  std::vector<Array> arrays = fit->summarize({}).arrays;
  if (const std::optional<Posterior> posterior = fit->infer_posterior(options)) {
    expect_likelihood(score, posterior->log_likelihood, "`infer` gives");
    arrays.append_range(posterior->arrays);
  } else if (!std::ranges::contains(plugin.model->get_info().capabilities, LATDIM_SUMMARISE)) {
    throw CheckSkipped("it neither infers nor summarises");
  }
  for (const Array& array : arrays) expect_well_formed(array, fixture.data.steps());
  return format_count(arrays.size(), "array") + " with the right labels and rows";
}

}  // namespace latdim::host
