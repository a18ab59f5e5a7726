#include "gpfa/inference.hpp"

#include <cmath>

#include "components/base/parameter_json.hpp"
#include "components/composed/inference.hpp"

namespace latdim::gpfa {
namespace {

/// Adds the mean and both ends of the interval, each with the shape and labels of `array`.
void add_prediction(Answer& answer, const Array& array, const Prediction& prediction,
                    const Scaling& outputs) {
  for (const auto& [suffix, part] :
       {std::pair{"", &prediction.mean}, std::pair{"_lower", &prediction.lower},
        std::pair{"_upper", &prediction.upper}}) {
    const RowMatrix values =
        (*part * outputs.scale.asDiagonal()).rowwise() + outputs.centre.transpose();
    answer.arrays.push_back({array.name + suffix,
                             array.shape,
                             array.about,
                             {values.data(), values.data() + values.size()}});
  }
}

/// Extends each trial by `horizon` steps that have no potentials, and predicts them.
Prediction predict_future(const GaussianProcess& process, Index horizon, double level) {
  const ObservationModel& observation = process.get_observation();
  const ObservationData& data = observation.get_data();
  if (data.inputs.cols() > 0) {
    throw InputError(
        "a forecast needs the future inputs: add rows that have the inputs and empty outputs to "
        "the data, and read the forecast from `imputed`");
  }
  const Index trial_count = std::ssize(data.trials) - 1;
  const Index dim = process.get_time_scales().size();
  TrialOffsets extended = data.trials;
  for (Index trial = 1; trial <= trial_count; ++trial) extended[trial] += trial * horizon;
  RowMatrix potentials = make_padded_matrix(extended.back(), get_moment_width(dim));
  for (Index trial = 0; trial < trial_count; ++trial) {
    const Index length = data.trials[trial + 1] - data.trials[trial];
    potentials.middleRows(extended[trial], length) =
        process.get_potentials().middleRows(data.trials[trial], length);
  }
  LatentMoments path(extended.back(), dim);
  smooth_potentials(data.host, group_trials(extended, [](Index, Index) { return false; }),
                    process.get_time_scales(), potentials, path);

  const PredictorMoments predictor(observation.get_parameters().weights, dim);
  RowMatrix means = make_padded_matrix(trial_count * horizon, data.channel_count);
  RowMatrix variances = means;
  for (Index trial = 0; trial < trial_count; ++trial) {
    const Index first = extended[trial + 1] - horizon;
    predictor.write_means(path, data.inputs, first, view_rows(means, trial * horizon, horizon));
    predictor.write_variances(path, first, view_rows(variances, trial * horizon, horizon));
  }
  return observation.predict_entries(means.leftCols(data.channel_count),
                                     variances.leftCols(data.channel_count), level);
}

/// One draw from the prior, with a row for each step.
RowMatrix sample_latents(const KernelBasis& basis, RandomStream& random) {
  RowMatrix latents =
      std::sqrt(kWhiteVariance) * random.draw_normal(basis.get_length(), basis.get_dim());
  std::vector<std::vector<double>> weights(basis.get_dim());
  BasisBlock storage;
  for (Index index = 0; index < basis.get_block_count(); ++index) {
    const BasisBlock& block = basis.get_block(index, storage);
    for (Index i = 0; i < basis.get_dim(); ++i) {
      while (std::ssize(weights[i]) < block.count_functions(i))
        weights[i].push_back(random.draw_normal());
      for (Index k = 0; k < block.count_functions(i); ++k) {
        latents.col(i).segment(block.first_step, block.length) +=
            weights[i][k] * block.by_step[i].col(k);
      }
      weights[i].erase(weights[i].begin(), weights[i].begin() + block.ending_counts[i]);
    }
  }
  return latents;
}

}  // namespace

Answer infer_latents(const PreparedModel& model, GaussianProcess& process, const Json& request) {
  if (model.get_view().side("path").width > 0)
    throw InputError("--path cannot be used with gpfa, which gives no joint log-likelihood");
  const LatentMoments& path = process.compute_path();
  const ObservationModel& observation = process.get_observation();
  const ObservationData& data = model.get_data();
  const Scaling& outputs = model.get_units().outputs;
  const Index step_count = data.get_step_count();
  const double level = request.value("level", 0.95);

  Answer answer;
  const OrthonormalBasis basis(model.export_parameters(get_parameters(process)).get_loadings());
  const Matrix means = path.get_means();
  answer.arrays.push_back(make_step_array("smoothed_means", "dim", means));
  answer.arrays.push_back(make_step_array("orthonormal_means", "dim",
                                          multiply_transposed_right(means, basis.transform)));
  answer.arrays.back().about.update(
      {{"title", "Orthonormalised latents"}, {"prominence", "primary"}});
  if (request.value("covariances", true)) {
    RowMatrix covariances(step_count, path.dim * path.dim);
    for (Index t = 0; t < step_count; ++t) covariances.row(t) = path.get_covariance(t).reshaped();
    answer.arrays.push_back(make_array("smoothed_covariances",
                                       make_shape(step_count, path.dim, path.dim),
                                       {"step", "dim", "dim"}, "table", covariances));
  }
  Prediction prediction = predict_observations(observation, path, level);
  if (process.get_family().is_discrete()) {
    add_expected_values(answer, observation, model.get_units(), prediction.mean);
  } else {
    for (RowMatrix* part : {&prediction.mean, &prediction.lower, &prediction.upper})
      *part = data.impute_missing(std::move(*part));
    add_prediction(answer, make_step_array("imputed", "channel", prediction.mean), prediction,
                   outputs);
  }
  if (const Index horizon = request.value("forecast", 0); horizon > 0) {
    const Prediction future = predict_future(process, horizon, level);
    add_prediction(
        answer,
        make_array("forecast", make_shape(data.trials.size() - 1, horizon, data.channel_count),
                   {"trial", "ahead", "channel"}, "series", future.mean),
        future, outputs);
  }
  return answer;
}

Answer simulate_trials(const Parameters& parameters, const kit::View& view, std::uint64_t seed) {
  const kit::Side conditions = view.side("condition_inputs");
  kit::Side inputs = view.side("obs_inputs");
  LinearSystem marginal = parameters.to_marginal_system();
  if (inputs.width == 0 && std::cmp_greater(marginal.get_obs_input_count(), conditions.width)) {
    inputs = view.side("inputs");
  } else if (inputs.width == 0) {
    reject_inputs(view);
  }
  match_inputs(marginal, static_cast<Index>(view.side("state_inputs").width),
               static_cast<Index>(inputs.width + conditions.width));
  const ObservationFamily& family = *parameters.family;
  const auto observation = family.create_model({&family, nullptr, parameters.observation, {}});
  const Matrix& weights = parameters.observation.weights;
  const Index dim = parameters.get_dim();
  RowMatrix states(view.steps(), dim);
  RowMatrix values(view.steps(), weights.rows());
  Vector regressors = Vector::Ones(weights.cols());
  Index step = 0;
  std::uint64_t trial = 0;
  for (const auto& [first_row, length] : view.trials()) {
    RandomStream random(seed, trial++);
    states.middleRows(step, static_cast<Index>(length)) =
        sample_latents(KernelBasis(parameters.time_scales, static_cast<Index>(length)), random);
    for (std::size_t row = first_row; row < first_row + length; ++row, ++step) {
      regressors.head(dim) = states.row(step);
      Index column = dim + 1;
      for (const kit::Side& side : {inputs, conditions}) {
        for (std::size_t k = 0; k < side.width; ++k) regressors(column++) = side(row, k);
      }
      values.row(step) = observation->sample_observations(multiply_matrices(weights, regressors),
                                                          row == first_row, random);
    }
  }
  if (!values.allFinite()) throw Error("the simulation overflows: C or d is too large");
  Answer answer{Json::object(),
                {make_step_array("observations", "channel", values),
                 make_step_array("states", "dim", states)}};
  if (family.is_discrete()) answer.facts["kind"] = "counts";
  return answer;
}

}  // namespace latdim::gpfa
