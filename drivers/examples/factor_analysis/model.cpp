// Factor analysis: y = W z + mean + noise, with z ~ N(0, I) and a noise variance for each channel.
// The members are the mathematics alone. latdim adds sweeps, restarts, criteria and reports.

#include <Eigen/Cholesky>
#include <latdim/kit/eigen.hpp>
#include <latdim/kit/model.hpp>
#include <numbers>
#include <random>

namespace {

using namespace latdim;
using Eigen::MatrixXd;
using Eigen::VectorXd;

MatrixXd draw_normal(Eigen::Index rows, Eigen::Index columns, std::mt19937_64& random) {
  std::normal_distribution<double> draw;
  return MatrixXd::NullaryExpr(rows, columns, [&] { return draw(random); });
}

/// The model with its data. Several threads call it at once, so it is immutable.
struct Model {
  /// One set of parameters, which EM updates.
  struct Fit {
    const Model* model;
    MatrixXd W;
    VectorXd mean, noise;

    [[nodiscard]] Eigen::LLT<MatrixXd> factorize_covariance() const {
      return Eigen::LLT<MatrixXd>(W * W.transpose() + MatrixXd(noise.asDiagonal()));
    }
    /// Maps a centred observation to its factors. Eigen cannot solve for no columns.
    [[nodiscard]] MatrixXd compute_projection() const {
      return W.cols() > 0 ? factorize_covariance().solve(W) : W;
    }
    [[nodiscard]] double compute_log_likelihood() const {
      const auto factor = factorize_covariance();
      const VectorXd shift = model->mean - mean;
      const double log_det = 2 * factor.matrixLLT().diagonal().array().log().sum();
      const double distance = factor.solve(model->S + shift * shift.transpose()).trace();
      return -0.5 * model->y.rows() *
             (W.rows() * std::log(2 * std::numbers::pi) + log_det + distance);
    }
    /// One EM step. It returns the log-likelihood of the parameters that it started from.
    double step() {
      const double initial_log_likelihood = compute_log_likelihood();
      const MatrixXd gain = compute_projection();
      const MatrixXd yz = model->S * gain;
      const MatrixXd zz = MatrixXd::Identity(W.cols(), W.cols()) + gain.transpose() * (yz - W);
      if (W.cols() > 0) W = zz.llt().solve(yz.transpose()).transpose();
      noise = (model->S - W * yz.transpose()).diagonal().cwiseMax(1e-6 * model->S.diagonal());
      mean = model->mean;
      return initial_log_likelihood;
    }
    [[nodiscard]] Json score() const { return {{"log_likelihood", compute_log_likelihood()}}; }
    [[nodiscard]] Json write(kit::WriteAs /*as*/) const {
      return {{"W", kit::matrix_json(W)},
              {"mean", kit::vector_json(mean)},
              {"noise", kit::vector_json(noise)}};
    }
    /// Optional: the latent paths, for `latdim infer` and reports.
    [[nodiscard]] Answer infer(const Json& /*request*/) const {
      const MatrixXd z = (model->y.rowwise() - mean.transpose()) * compute_projection();
      return {score(), {kit::series("smoothed_means", "dim", z)}};
    }
  };

  static Json describe() {
    return {{"name", "factor-analysis"},
            {"version", "1.0"},
            {"help", "independent steps, with a noise variance for each channel"},
            {"axes", {"dim"}}};
  }

  Model(kit::Host /*host*/, kit::View view, const Json& /*options*/)
      : y(kit::observations(view)), mean(y.colwise().mean()) {
    if (y.hasNaN()) throw InputError("factor-analysis takes no missing values");
    const MatrixXd centred = y.rowwise() - mean.transpose();
    S = centred.transpose() * centred / y.rows();
  }

  /// The sizes that can be fitted. Beyond Ledermann's bound, the factors are not identifiable.
  [[nodiscard]] Json plan() const {
    const double p = y.cols();
    const int max_dim = static_cast<int>(p + 0.5 - std::sqrt(2 * p + 0.25));
    return {{"variants", {{{"dim", {0, max_dim}}}}}, {"step", "monotone"}, {"starts", 3}};
  }
  /// Only identifiable parameters count, so the rotations of the factors are subtracted.
  [[nodiscard]] Json count(const Candidate& size) const {
    return {{"parameters", y.cols() * (size.dim + 2) - size.dim * (size.dim - 1) / 2}};
  }
  [[nodiscard]] Fit start(const Candidate& size, std::size_t index, std::uint64_t seed) const {
    std::mt19937_64 random(seed + index);
    const MatrixXd W =
        S.diagonal().cwiseSqrt().asDiagonal() * draw_normal(y.cols(), size.dim, random);
    return {this, W / 2, mean, S.diagonal()};
  }

  static Fit parse_fit(const Model* model, const Json& params,
                       Eigen::Index channels = kit::kAnySize) {
    const MatrixXd W = kit::read_matrix(params, "W", channels);
    return {model, W, kit::read_vector(params, "mean", W.rows()),
            kit::read_variances(params, "noise", W.rows())};
  }
  static Candidate identify(const Json& params) {
    return {static_cast<int>(parse_fit(nullptr, params).W.cols())};
  }
  [[nodiscard]] Fit load(const Json& params) const { return parse_fit(this, params, y.cols()); }

  /// Optional: data drawn from the model, for `latdim simulate`, reports and the check.
  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    const Fit fit = parse_fit(nullptr, params);
    std::mt19937_64 random(seed);
    MatrixXd drawn = draw_normal(view.steps(), fit.W.cols(), random) * fit.W.transpose();
    drawn += draw_normal(view.steps(), fit.W.rows(), random) * fit.noise.cwiseSqrt().asDiagonal();
    return {Json::object(),
            {kit::series("observations", "channel", drawn.rowwise() + fit.mean.transpose())}};
  }

  MatrixXd y;  ///< Steps x channels, with all trials concatenated.
  VectorXd mean;
  MatrixXd S;  ///< The covariance of the channels.
};

}  // namespace

LATDIM_EXPORT_MODEL(Model)
