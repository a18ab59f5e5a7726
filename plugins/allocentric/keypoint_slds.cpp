#include "allocentric/keypoint_slds.hpp"

#include <cmath>
#include <format>

#include "components/latent/linear/parameter_count.hpp"

namespace latdim::allocentric {
namespace {

constexpr Index kMaxPoseDim = 30;
// The default upper limit: real poses have no finite order, and the cost per frame is cubic in it.
constexpr Index kMaxOpenPoseDim = 10;
constexpr int kBaseSteps = 15;
constexpr int kStepsOnSample = 10;
// The weak prior on each syllable's pose dynamics is centred on a constant pose.
constexpr double kPriorNoise = 0.01;
constexpr double kPriorPrecision = 0.1;
constexpr double kStateFloor = 1e-7;
// Stickiness is tuned on the principal components that explain this fraction of the pose variance.
constexpr double kExplainedVariance = 0.99;
// On real poses, local optima differ by about 0.1 nats a frame.
constexpr double kTolerancePerFrame = 4e-2;
constexpr double kRoughToleranceRatio = 40;

RegressionSpec make_pose_relation(Index d) {
  const Index regressors = kLags * d + 1;
  RegressionSpec relation{d, regressors, kLags * d,
                          make_free_constraints(regressors, kStateFloor * make_identity(d))};
  if (d == 0) return relation;
  Matrix prior_mean = Matrix::Zero(d, regressors);
  prior_mean.middleCols((kLags - 1) * d, d) = make_identity(d);
  relation.constraints.prior = {prior_mean, kPriorPrecision * make_identity(regressors), 0,
                                kPriorNoise * make_identity(d), static_cast<double>(d + 2)};
  relation.min_step_count = static_cast<double>(regressors);
  return relation;
}

}  // namespace

Json KeypointSlds::describe() {
  Json options = Stickiness::describe();
  options.push_back(
      {{"name", "location"},
       {"default", "aware"},
       {"choices", {"aware", "blind"}},
       {"help", "blind gives all syllables a random-walk centroid and a uniform heading"}});
  options.push_back(
      {{"name", "loadings"},
       {"default", "fitted"},
       {"choices", {"fitted", "pca"}},
       {"help", "pca holds C and d at the whitened principal components that fits start from"}});
  options.push_back({{"name", "dof"},
                     {"default", 5.0},
                     {"range", {0.5, 1e6}},
                     {"help", "degrees of freedom of the keypoints' noise"}});
  for (const Json& prior : MotionPriors::describe()) options.push_back(prior);
  return {{"name", "allo-keypoint-slds"},
          {"version", LATDIM_VERSION},
          {"help", "syllables of pose, turning and stepping, from tracked keypoints"},
          {"methods",
           "We used a switching linear dynamical system of the tracked keypoints whose states, or "
           "syllables, each have their own dynamics of pose, turning and stepping, an allocentric "
           "extension of keypoint-MoSeq (Weinreb et al., 2024)."},
          {"references",
           Json::array({"Weinreb, C., et al. (2024). Keypoint-MoSeq: parsing behavior by linking "
                        "point tracking to pose dynamics. Nature Methods, 21, 1329-1339."})},
          {"kinds", {"keypoints"}},
          {"default_for", {"keypoints"}},
          {"axes", {"dim", "states"}},
          {"quantity", "state-order"},
          {"path_array", "pose"},
          {"screening", "none"},
          {"data_copies", 2},
          {"options", options}};
}

Candidate KeypointSlds::identify(const Json& params) {
  const KeypointSystem system = KeypointSystem::read_json(params);
  return {static_cast<int>(system.get_dim()),
          static_cast<int>(system.get_state_count()),
          {{"location", system.has_motion_model() ? "aware" : "blind"}, {"dof", system.dof}}};
}

Answer KeypointSlds::simulate(const Json& params, kit::View view, std::uint64_t seed) {
  reject_inputs(view);
  return simulate_keypoints(KeypointSystem::read_json(params), view, seed);
}

KeypointSlds::KeypointSlds(const kit::Host& host, const kit::View& view, Json options)
    : view_(view),
      options_(std::move(options)),
      moves_(options_.value("location", "aware") == "aware"),
      fits_shape_(options_.value("loadings", "fitted") == "fitted"),
      data_(host, view),
      bases_(kMaxPoseDim + 1),
      initializers_(kMaxPoseDim + 1) {}

const Keypoints& KeypointSlds::get_subsample() const {
  const std::optional<Keypoints>& part =
      sample_.get_or_create([this] { return data_.make_subsample(); });
  return part ? *part : data_;
}

// Centring removes one degree of freedom per axis, and the heading removes one more.
Index KeypointSlds::get_max_dim() const {
  return std::min({(data_.parts - 1) * data_.axes - 1, kMaxPoseDim, data_.get_frame_count() / 20});
}

Json KeypointSlds::plan() const {
  Json plan{{"step", "approximate"},
            {"starts", 1},
            {"costly_from", 0},
            {"open_dim", kMaxOpenPoseDim},
            {"variants",
             Json::array({{{"dim", {0, get_max_dim()}}, {"states", get_state_range(view_)}}})}};
  get_stickiness().add_to_plan(plan);
  return plan;
}

Index KeypointSlds::count_state_parameters(Index dim) const {
  return dim * (kLags * dim + 1) + count_pairs(dim) + (moves_ ? kMotionParameters : 0);
}

Json KeypointSlds::count(const Candidate& candidate) const {
  const Index d = candidate.dim;
  // The pose's basis and origin, and the body's orientation at heading 0, are not identifiable.
  const Index shape = ((data_.parts - 1) * data_.axes - d) * (d + 1) - 1;
  const Index parameters = shape + data_.parts + (moves_ ? 0 : 1) + data_.axes - 2 +
                           candidate.states * count_state_parameters(d) +
                           MarkovPrior{0, true}.count_parameters(candidate.states, 0);
  const Index per_frame = 2 * data_.parts * data_.axes + 8 * d + 2 * candidate.states + 90;
  const double tolerance =
      std::max(kSwitchingTolerance * compute_default_tolerance(parameters),
               kTolerancePerFrame * static_cast<double>(data_.get_frame_count()));
  return {{"parameters", parameters},
          {"memory", estimate_fit_bytes(parameters, data_.get_frame_count(), per_frame)},
          {"tolerance", tolerance},
          {"rough_tolerance", kRoughToleranceRatio * tolerance}};
}

const Eigendecomposition& KeypointSlds::get_principal_components() const {
  return components_.get_or_create([this] {
    const Keypoints& data = get_subsample();
    Matrix poses(data.parts * data.axes, data.get_frame_count());
    for (Index t = 0; t < data.get_frame_count(); ++t) {
      data.align_frame(t, &data.placements(t, 0), &poses(0, t));
      poses.col(t) -= data.median_shape;
      for (Index j = 0; j < data.parts; ++j)
        poses.col(t).segment(j * data.axes, data.axes) *= data.robust_weights(t, j);
    }
    const Matrix basis = make_centring_basis(data.parts, data.axes);
    const Eigendecomposition spectrum =
        decompose_symmetric(apply_transposed_congruence(basis, compute_gram_matrix(poses)) /
                            static_cast<double>(data.get_frame_count()));
    return Eigendecomposition{spectrum.values.cwiseMax(1e-8),
                              multiply_matrices(basis, spectrum.vectors)};
  });
}

KeypointSystem KeypointSlds::initialise_from_pca(Index dim) const {
  const auto& [variances, directions] = get_principal_components();
  KeypointSystem system;
  system.shape.resize(directions.rows(), dim + 1);
  system.shape << directions.leftCols(dim) * variances.head(dim).cwiseSqrt().asDiagonal(),
      data_.median_shape;
  system.variances = Vector::Constant(
      data_.parts, variances.tail(variances.size() - dim).mean() + variances.mean() / 100);
  system.dof = options_.value("dof", system.dof);
  SwitchingRegressions& regimes = system.syllables.regimes;
  regimes.relations = {make_pose_relation(dim)};
  Regression pose{Matrix::Zero(dim, kLags * dim + 1),
                  {CovarianceForm::kFull, 0.2 * make_identity(dim)}};
  pose.weights.middleCols((kLags - 1) * dim, dim) = 0.9 * make_identity(dim);
  regimes.states = {{pose}};
  system.syllables.chain = {Vector::Ones(1), Matrix::Ones(1, 1)};
  const HmmData initial_signals =
      make_syllable_signals(get_subsample(), get_subsample().placements, 0, true);
  const MotionPriors motion(options_, initial_signals.values.rightCols(kMotionSignals),
                            data_.length);
  if (moves_) motion.add_relations(regimes);
  if (!moves_) system.random_walk_variance = motion.pooled_variances[1];
  system.height_variance = motion.pooled_variances[1];
  return system;
}

const KeypointEm& KeypointSlds::get_base_fit(Index dim) const {
  return bases_.at(dim).get_or_create([&] {
    KeypointEm em(get_subsample(), initialise_from_pca(dim), {0, true}, fits_shape_);
    for (int step = 0; step < kBaseSteps; ++step) em.run_iteration();
    return em;
  });
}

HmmInitializer KeypointSlds::make_initializer(Index dim, const MarkovPrior& prior) const {
  return {make_syllable_signals(get_subsample(), get_base_fit(dim).posterior.means, dim, moves_),
          get_base_fit(dim).system.syllables.regimes, prior};
}

const HmmInitializer& KeypointSlds::get_initializer(Index dim) const {
  return initializers_.at(dim).get_or_create(
      [&] { return make_initializer(dim, get_subsample_prior()); });
}

const Stickiness& KeypointSlds::get_stickiness() const {
  return stickiness_.get_or_create([this] {
    // Smoothed poses overstate the likelihood gain, so states are charged the BIC penalty.
    return Stickiness(options_, view_,
                      std::log(static_cast<double>(get_subsample().get_frame_count())) / 2, [this] {
                        const Vector& variances = get_principal_components().values;
                        Index dim = 0;
                        while (dim < std::min(get_max_dim(), kMaxOpenPoseDim) &&
                               variances.head(dim).sum() < kExplainedVariance * variances.sum())
                          ++dim;
                        return make_initializer(dim, {0, true});
                      });
  });
}

MarkovPrior KeypointSlds::get_subsample_prior() const {
  return get_stickiness().prior.scale_to_fraction(
      static_cast<double>(get_subsample().get_frame_count()) /
      static_cast<double>(data_.get_frame_count()));
}

KeypointSlds::Fit KeypointSlds::make_fit_from_segmentation(const KeypointEm& base,
                                                           const HmmFit& syllables) const {
  KeypointEm em = base.split_states(syllables.posterior.marginals, syllables.get_state_count(),
                                    get_subsample_prior());
  if (&get_subsample() == &data_) return {*this, std::move(em)};
  for (int step = 0; step < kStepsOnSample; ++step) em.run_iteration();
  return {*this, {data_, em.system, get_stickiness().prior, fits_shape_}};
}

KeypointSlds::Fit KeypointSlds::start(const Candidate& candidate, std::size_t index,
                                      std::uint64_t seed) const {
  return make_fit_from_segmentation(
      get_base_fit(candidate.dim),
      get_initializer(candidate.dim).create_start(candidate.states, index, seed));
}

KeypointSystem KeypointSlds::read_scaled_system(const Json& params) const {
  const KeypointSystem system = KeypointSystem::read_json(params);
  if (system.get_part_count() != data_.parts || system.get_axis_count() != data_.axes) {
    throw InvalidParameter(
        "Cd", InvalidParameter::Cause::kShape,
        std::format("the model has {} body parts on {} axes, but the data has {} on {}",
                    system.get_part_count(), system.get_axis_count(), data_.parts, data_.axes));
  }
  return system.scale_lengths(1 / data_.length);
}

KeypointSlds::Fit KeypointSlds::adapt(const Candidate& candidate, const Json& params,
                                      bool /*explore*/) const {
  KeypointSystem system = read_scaled_system(params);
  const bool keeps_pose = system.get_dim() == candidate.dim && system.has_motion_model() == moves_;
  if (keeps_pose) {
    system.syllables.regimes.relations =
        initialise_from_pca(candidate.dim).syllables.regimes.relations;
    system.dof = options_.value("dof", system.dof);
  }
  if (keeps_pose && system.get_state_count() == candidate.states)
    return {*this, {data_, std::move(system), get_stickiness().prior, fits_shape_}};

  KeypointEm parent(get_subsample(), system, get_subsample_prior(), fits_shape_ && keeps_pose);
  parent.run_iteration();
  const auto resize_syllables = [&](const HmmInitializer& initializer) {
    return initializer.create_from_marginals(parent.posterior.syllables.marginals,
                                             system.get_state_count(), candidate.states);
  };
  if (!keeps_pose) {
    return make_fit_from_segmentation(get_base_fit(candidate.dim),
                                      resize_syllables(get_initializer(candidate.dim)));
  }
  // The shape takes most of a fit's iterations, and hardly depends on the number of syllables.
  const HmmInitializer initializer(
      make_syllable_signals(get_subsample(), parent.posterior.means, candidate.dim, moves_),
      parent.system.syllables.regimes.select_states({0}), get_subsample_prior());
  return make_fit_from_segmentation(parent, resize_syllables(initializer));
}

KeypointSlds::Fit KeypointSlds::load(const Json& params) const {
  return {*this, {data_, read_scaled_system(params), {0, true}, false}};
}

}  // namespace latdim::allocentric

LATDIM_EXPORT_MODEL(latdim::allocentric::KeypointSlds)
