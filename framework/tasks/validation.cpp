#include "latdim/validation.hpp"

#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "tasks/infer.hpp"

namespace latdim {
namespace {

constexpr std::size_t kMinTrialsToHoldOut = 10;
constexpr std::size_t kMinSplitSteps = 3;

double compute_step_log_likelihood(const host::ModelEvaluator& evaluator) {
  const host::DataView& view = evaluator.get_view();
  return evaluator.score_segments(view.segments) / static_cast<double>(view.count_observed_steps());
}

std::string format_validation(const Json& validation) {
  std::string fits;
  for (const auto& [key, name] : {std::pair("simulation_fit_percent", "simulation"),
                                  std::pair("prediction_fit_percent", "one-step prediction")}) {
    if (const Json fit = validation.value(key, Json()); fit.is_number())
      fits += std::format("{} {} fit {:.1f}%", fits.empty() ? "" : ",", name, fit.get<double>());
  }
  return std::format(
      "Validation on {} steps:{}{}log-likelihood {:.3f} a step, against {:.3f} on the fitted steps",
      validation["steps"].get<std::size_t>(), fits, fits.empty() ? " " : "\n  ",
      validation["log_likelihood_per_step"].get<double>(),
      validation["training_log_likelihood_per_step"].get<double>());
}

}  // namespace

ValidationSplit split_for_validation(const Dataset& data, double percent) {
  if (!(percent > 0 && percent < 100))
    throw_input_error("--validate {:g}%: the share must lie between 0% and 100%", percent);
  const auto take_share = [percent](std::size_t count) {
    return static_cast<std::size_t>(std::llround(static_cast<double>(count) * percent / 100));
  };
  const host::DataView view(data);
  host::Segments training;
  host::Segments held_out;
  for (std::size_t i = 0; i < view.segments.size(); ++i) {
    const auto [first_row, length] = view.segments[i];
    const std::size_t held_count = view.segments.size() < kMinTrialsToHoldOut
                                       ? take_share(length)
                                       : length * (take_share(i + 1) - take_share(i));
    if (held_count < length) training.push_back({first_row, length - held_count});
    if (held_count > 0) held_out.push_back({first_row + length - held_count, held_count});
  }
  ValidationSplit split{host::copy_segments(data, training), host::copy_segments(data, held_out)};
  if (std::min(split.training.steps(), split.held_out.steps()) < kMinSplitSteps) {
    throw_input_error(
        "--validate {:g}% leaves {} steps of {} to fit and {} to validate on; each part needs {}",
        percent, split.training.steps(), data.name, split.held_out.steps(), kMinSplitSteps);
  }
  return split;
}

void add_validation(ModelResult& result, const Dataset& training, const Dataset& held_out,
                    const Context& context) {
  if (!result.model) throw Error("there is no fitted model to validate");
  const SavedModel& model = *result.model;
  Answer& summary = result.summary;
  host::run_task(context, "validating on " + held_out.name, [&](host::Session& session) {
    const host::ModelEvaluator evaluator(session, model, held_out);
    Json validation{{"steps", evaluator.get_view().count_observed_steps()},
                    {"log_likelihood_per_step", compute_step_log_likelihood(evaluator)},
                    {"training_log_likelihood_per_step",
                     compute_step_log_likelihood(host::ModelEvaluator(session, model, training))}};
    if (summary.facts.value("can_validate", false)) {
      Answer answer = evaluator.validate_fit(summary.facts);
      validation.update(answer.facts.value("validation", Json::object()));
      for (Array& array : answer.arrays) {
        const auto earlier = std::ranges::find(summary.arrays, array.name, &Array::name);
        (earlier != summary.arrays.end() ? *earlier : summary.arrays.emplace_back()) =
            std::move(array);
      }
    }
    const std::string headline = summary.facts.value("headline", "");
    summary.facts["headline"] =
        headline + (headline.empty() ? "" : "\n") + format_validation(validation);
    summary.facts["validation"] = std::move(validation);
  });
}

}  // namespace latdim
