#pragma once

#include "allocentric/keypoint_em.hpp"
#include "allocentric/stickiness.hpp"
#include "latdim/kit/model.hpp"

namespace latdim::allocentric {

/// The keypoint model, prepared on one view.
class KeypointSlds {
 public:
  class Fit {
   public:
    Fit(const KeypointSlds& model, KeypointEm em) : model_(&model), em_(std::move(em)) {}

    double step();
    [[nodiscard]] std::vector<double> vector() const { return em_.get_vector(); }
    void set_vector(std::span<const double> values) {
      log_likelihood_.reset();
      em_.set_vector(values);
    }
    Json score();
    Json write(kit::WriteAs as);
    Answer quantities(const Json& request);
    Answer summarise(const Json& request);
    Answer infer(const Json& request);

   private:
    double get_log_likelihood();
    Vector get_occupancy();
    /// Returns the mode of each frame's syllable marginal.
    std::vector<Index> compute_marginal_modes();
    /// Each frame's x, y, any z and heading, and its aligned keypoints, in the data's units.
    [[nodiscard]] RowMatrix compute_placements() const;
    [[nodiscard]] RowMatrix compute_poses() const;
    /// Returns the log-density of a `path` of aligned keypoints, with the syllables marginalised.
    [[nodiscard]] double compute_path_log_likelihood(const kit::Side& path) const;

    const KeypointSlds* model_;
    KeypointEm em_;
    std::optional<double> log_likelihood_;
    std::optional<double> last_objective_;
  };

  static Json describe();
  static Candidate identify(const Json& params);
  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed);

  KeypointSlds(const kit::Host& host, const kit::View& view, Json options);

  [[nodiscard]] Json plan() const;
  [[nodiscard]] Json count(const Candidate& candidate) const;
  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const;
  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const;
  [[nodiscard]] Fit load(const Json& params) const;

 private:
  /// Returns the subsample of the recording on which fits are initialised.
  [[nodiscard]] const Keypoints& get_subsample() const;
  [[nodiscard]] KeypointSystem read_scaled_system(const Json& params) const;
  [[nodiscard]] Index get_max_dim() const;
  [[nodiscard]] Index count_state_parameters(Index dim) const;
  [[nodiscard]] const Eigendecomposition& get_principal_components() const;
  /// Returns a one-state system whose pose is the whitened principal components of the keypoints.
  [[nodiscard]] KeypointSystem initialise_from_pca(Index dim) const;
  /// Returns the PCA initialisation after kBaseSteps EM iterations.
  [[nodiscard]] const KeypointEm& get_base_fit(Index dim) const;
  [[nodiscard]] HmmInitializer make_initializer(Index dim, const MarkovPrior& prior) const;
  [[nodiscard]] const HmmInitializer& get_initializer(Index dim) const;
  [[nodiscard]] const Stickiness& get_stickiness() const;
  [[nodiscard]] MarkovPrior get_subsample_prior() const;
  [[nodiscard]] Fit make_fit_from_segmentation(const KeypointEm& base,
                                               const HmmFit& syllables) const;

  kit::View view_;
  Json options_;
  bool moves_;
  bool fits_shape_;
  Keypoints data_;
  Lazy<std::optional<Keypoints>> sample_;
  Lazy<Eigendecomposition> components_;
  Lazy<Stickiness> stickiness_;
  std::vector<Lazy<KeypointEm>> bases_;
  std::vector<Lazy<HmmInitializer>> initializers_;
};

}  // namespace latdim::allocentric
