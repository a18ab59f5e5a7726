#pragma once

// Random systems and recordings, and the dense joint Gaussian that they imply.

#include <memory>

#include "components/latent/linear/linear_system.hpp"
#include "numerics/random.hpp"

namespace latdim::testing {

using namespace components;

struct CaseShape {
  Index dim = 2;
  Index channels = 3;
  std::vector<Index> lengths{12};
  Index state_inputs = 0;
  Index obs_inputs = 0;
  CovarianceForm noise = CovarianceForm::kFull;
  double radius = 0.9;
  double state_noise = 1;
  double observation_noise = 1;
  double missing = 0;
  double max_count = 0;  ///< If positive, y is converted to counts up to this.
};

/// A system and data drawn from it. The recording is unscaled, so both are in working units.
class RandomCase {
 public:
  RandomCase(const CaseShape& shape, std::uint64_t seed);
  RandomCase(const RandomCase&) = delete;
  RandomCase& operator=(const RandomCase&) = delete;

  [[nodiscard]] kit::View get_view() const { return kit::View(&view_); }

  CaseShape shape;
  LinearSystem system;
  RowMatrix y;
  RowMatrix u;
  RowMatrix v;
  std::vector<latdim_segment> trials;
  std::unique_ptr<Units> units;
  std::unique_ptr<Recording> recording;

 private:
  std::vector<std::size_t> channels_;
  std::array<std::size_t, 4> input_shapes_{};
  std::array<latdim_array, 2> inputs_{};
  std::array<const latdim_array*, 2> input_pointers_{inputs_.data(), &inputs_[1]};
  latdim_view view_{};
};

using WideMatrix = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;

/// All the states of one trial and then all its observations, as one Gaussian.
struct DenseJointGaussian {
  DenseJointGaussian(const RandomCase& data, const LinearSystem& system,
                     const latdim_segment& trial);

  /// Conditions on the entries that are present, and returns their log-density.
  double condition_on_data(const RandomCase& data, const latdim_segment& trial);

  WideMatrix mean;
  WideMatrix covariance;
  Index states;
};

}  // namespace latdim::testing
