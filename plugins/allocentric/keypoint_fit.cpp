#include <cmath>
#include <format>

#include "allocentric/keypoint_slds.hpp"
#include "allocentric/syllable_plots.hpp"
#include "components/base/parameter_json.hpp"
#include "components/base/recording.hpp"
#include "numerics/fisher_volume.hpp"

namespace latdim::allocentric {

double KeypointSlds::Fit::step() {
  log_likelihood_.reset();
  last_objective_ = em_.run_iteration();
  return *last_objective_;
}

double KeypointSlds::Fit::get_log_likelihood() {
  if (!log_likelihood_) log_likelihood_ = em_.converge_posterior();
  return *log_likelihood_;
}

Json KeypointSlds::Fit::score() {
  Json reply{{"log_likelihood", get_log_likelihood()},
             {"measure", "density"},
             {"of", "keypoints"},
             {"estimate", "variational bound"}};
  if (last_objective_) reply["bound"] = *last_objective_;
  return reply;
}

Vector KeypointSlds::Fit::get_occupancy() {
  get_log_likelihood();
  return compute_occupancy(em_.posterior.syllables.marginals, em_.system.get_state_count());
}

std::vector<Index> KeypointSlds::Fit::compute_marginal_modes() {
  get_log_likelihood();
  std::vector<Index> path(model_->data_.get_frame_count());
  for (Index t = 0; t < std::ssize(path); ++t)
    em_.posterior.syllables.marginals.row(t).maxCoeff(&path[t]);
  return path;
}

RowMatrix KeypointSlds::Fit::compute_placements() const {
  const Keypoints& data = model_->data_;
  const RowMatrix& means = em_.posterior.means;
  RowMatrix placements(data.get_frame_count(), data.axes + 1);
  placements << data.length * means.rightCols(data.axes),
      means.col(em_.system.get_dim()).unaryExpr(&wrap_angle);
  return placements;
}

RowMatrix KeypointSlds::Fit::compute_poses() const {
  const Index d = em_.system.get_dim();
  const Matrix shape = model_->data_.length * em_.system.shape;
  return (em_.posterior.means.leftCols(d) * shape.leftCols(d).transpose()).rowwise() +
         shape.col(d).transpose();
}

Json KeypointSlds::Fit::write(kit::WriteAs as) {
  KeypointSystem written = em_.system.scale_lengths(model_->data_.length);
  if (as.canonical)
    written.syllables = written.syllables.select_states(sort_by_occupancy(get_occupancy()));
  return written.to_json();
}

Answer KeypointSlds::Fit::quantities(const Json& request) {
  const KeypointSystem system = em_.system.scale_lengths(model_->data_.length);
  const Index d = system.get_dim();
  const Index states = system.get_state_count();
  Answer answer;
  for (const std::string name : request.at("names")) {
    if (name == "output_log_det") {
      get_log_likelihood();
      const Matrix poses = em_.posterior.means.leftCols(d).transpose();
      const Matrix pose_covariance = compute_gram_matrix(poses.colwise() - poses.rowwise().mean()) /
                                     static_cast<double>(poses.cols());
      Matrix covariance = apply_congruence(system.shape.leftCols(d), pose_covariance);
      covariance.diagonal() +=
          system.variances.transpose().replicate(system.get_axis_count(), 1).reshaped();
      answer.facts[name] = FactoredCovariance({CovarianceForm::kFull, covariance}).get_log_det();
    } else if (name == "conditional_log_likelihood") {
      get_log_likelihood();
      answer.facts[name] = em_.observed;
    } else if (name == "fisher_log_volume") {
      const auto shape = static_cast<double>(
          ((system.get_part_count() - 1) * system.get_axis_count() - d) * (d + 1));
      answer.facts[name] =
          compute_transition_log_volume(states) +
          compute_noise_log_volume(shape, static_cast<double>(system.get_part_count()), 0) +
          static_cast<double>(states) *
              (compute_dynamics_log_volume(static_cast<int>(d), kLags, 1) +
               (system.has_motion_model() ? compute_noise_log_volume(3, 2, 0) : 0));
    } else if (name == "state_occupancy") {
      answer.facts[name] = write_vector(get_occupancy());
    } else if (name == "state_parameters") {
      answer.facts[name] = model_->count_state_parameters(d) + states - 1;
    }
  }
  return answer;
}

Answer KeypointSlds::Fit::summarise(const Json& /*request*/) {
  // The syllables are numbered as in the saved model.
  const std::vector<Index> order = sort_by_occupancy(get_occupancy());
  std::vector<Index> path = compute_marginal_modes();
  for (Index& state : path) state = std::ranges::find(order, state) - order.begin();
  const KeypointSystem system = em_.system.scale_lengths(model_->data_.length);
  Answer summary;
  add_syllables(summary, model_->view_, system.syllables.regimes.select_states(order),
                system.has_motion_model(), get_occupancy()(order),
                DwellTimes(path, model_->data_.trials, system.get_state_count()));
  const Index axes = system.get_axis_count();
  std::vector<Index> planar_columns(2 * system.get_part_count());
  for (Index i = 0; i < std::ssize(planar_columns); ++i) planar_columns[i] = i / 2 * axes + i % 2;
  add_syllable_plots(
      summary, model_->view_,
      {std::move(path), compute_placements()(Eigen::all, std::vector<Index>{0, 1, axes}),
       compute_poses()(Eigen::all, planar_columns)},
      get_occupancy()(order));
  return summary;
}

double KeypointSlds::Fit::compute_path_log_likelihood(const kit::Side& path) const {
  const Keypoints& data = model_->data_;
  const KeypointSystem system = em_.system.scale_lengths(data.length);
  const Index d = system.get_dim();
  const Index width = system.shape.rows();
  if (static_cast<Index>(path.width) != width) {
    throw InputError(std::format(
        "the path has {} columns; expected {}, one for each aligned coordinate of `pose`",
        path.width, width));
  }
  const FactoredCovariance gram(
      {CovarianceForm::kFull, compute_gram_matrix(system.shape.leftCols(d).transpose())});
  const RowMatrix offsets =
      gather_rows(path, list_rows(model_->view_), {system.shape.col(d), Vector::Ones(width)});
  const RowMatrix poses =
      offsets * gram.get_precision().multiply_by(system.shape.leftCols(d).transpose()).transpose();
  const HmmData signals = make_syllable_signals(data, poses, d, false);
  HmmParameters model = system.syllables;
  model.regimes.relations.resize(1);
  // The density is over distances within the pose subspace, so the scale of its basis cancels.
  return HmmFit(signals, model, {}).run_e_step() -
         signals.values.rightCols(1).sum() * gram.get_log_det() / 2;
}

Answer KeypointSlds::Fit::infer(const Json& request) {
  if (request.value("forecast", 0) > 0)
    throw InputError("allo-keypoint-slds makes no forecasts; use simulate");
  const Keypoints& data = model_->data_;
  const KeypointSystem system = em_.system.scale_lengths(data.length);
  const Index d = system.get_dim();
  Answer answer{{{"log_likelihood", get_log_likelihood()}}, {}};
  if (const kit::Side path = model_->view_.side("path"); path.width > 0) {
    answer.facts["path_log_likelihood"] = compute_path_log_likelihood(path);
  }
  const std::vector<Index> path = compute_marginal_modes();
  add_syllables(answer, model_->view_, system.syllables.regimes, system.has_motion_model(),
                get_occupancy(), DwellTimes(path, data.trials, system.get_state_count()));
  add_state_arrays(answer, path, em_.posterior.syllables.marginals, system.get_state_count());

  const RowMatrix& means = em_.posterior.means;
  RowMatrix placements = compute_placements();
  RowMatrix points = compute_poses();
  // Positions in the arena are given in each video's own units.
  Vector zooms = Vector::Ones(data.get_frame_count());
  if (const kit::Side zoom = model_->view_.side("zoom"); zoom.width == 1)
    zooms = gather_rows(zoom, list_rows(model_->view_), {Vector::Zero(1), Vector::Ones(1)});
  placements.leftCols(data.axes).array().colwise() *= zooms.array();
  answer.arrays.push_back(make_step_array("smoothed_means", "dim", means.leftCols(d)));
  answer.arrays.push_back(make_step_array("placement", "coordinate", placements));
  answer.arrays.back().about["columns"] =
      data.axes == 3 ? Json{"x", "y", "z", "heading"} : Json{"x", "y", "heading"};
  answer.arrays.push_back(make_step_array("pose", "channel", points));
  for (Index t = 0; t < data.get_frame_count(); ++t) {
    auto frame = points.row(t).reshaped(data.axes, data.parts);
    frame *= zooms(t);
    const std::complex<double> rotation = std::polar(1.0, means(t, d));
    for (Index j = 0; j < data.parts; ++j) {
      const std::complex<double> rotated = rotation * std::complex(frame(0, j), frame(1, j));
      frame.col(j).head(2) << rotated.real(), rotated.imag();
      frame.col(j) += placements.row(t).head(data.axes).transpose();
    }
  }
  answer.arrays.push_back(make_step_array("imputed", "channel", points));
  return answer;
}

}  // namespace latdim::allocentric
