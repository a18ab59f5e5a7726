#include "components/plant/subspace_plants.hpp"

#include "components/plant/least_squares.hpp"

namespace latdim::components {
namespace {

Matrix stack_inputs_and_outputs(const PlantTrial& trial) {
  Matrix joint(trial.get_length(), trial.drive.cols() - 1 + trial.outputs.cols());
  joint << trial.drive.rightCols(trial.drive.cols() - 1), trial.outputs;
  return joint;
}

}  // namespace

SubspacePlants::SubspacePlants(PlantData data, Index horizon, Index max_order)
    : output_count_(data.front().outputs.cols()),
      drive_means_(compute_column_means(data, &PlantTrial::drive)),
      direct_means_(compute_column_means(data, &PlantTrial::direct)),
      output_means_(compute_column_means(data, &PlantTrial::outputs)) {
  for (PlantTrial& trial : data) {
    trial.drive.rowwise() -= drive_means_.transpose();
    trial.direct.rowwise() -= direct_means_.transpose();
    trial.outputs.rowwise() -= output_means_.transpose();
  }
  const Index m = data.front().drive.cols() - 1;
  const Index past = horizon * (m + output_count_);
  const Index regressors = past + horizon * m;
  const Index width = regressors + horizon * output_count_;
  Matrix gram = Matrix::Zero(width, width);
  Index window_count = 0;
  for (const PlantTrial& trial : data) {
    const Index count = trial.get_length() - 2 * horizon + 1;
    if (count < 2) continue;
    const Index rows = trial.get_length() - horizon;
    Matrix windows(count, width);
    windows << make_hankel_matrix(stack_inputs_and_outputs(trial).topRows(rows), horizon),
        make_hankel_matrix(trial.drive.bottomRightCorner(rows, m), horizon),
        make_hankel_matrix(trial.outputs.bottomRows(rows), horizon);
    window_count += clear_incomplete_rows(windows);
    gram += compute_column_gram(windows);
  }
  if (window_count < 2 * regressors) return;

  max_order_ = std::min(max_order, horizon * output_count_);
  const Matrix weights = regress_on_leading(gram, regressors).topRows(past);
  const Matrix directions =
      decompose_symmetric(apply_transposed_congruence(weights, gram.topLeftCorner(past, past)))
          .vectors.leftCols(max_order_);
  const Matrix to_states = multiply_matrices(weights, directions);
  const auto add_rows = [](Matrix& sum, const MatrixIn& inputs, const MatrixIn& states,
                           const MatrixIn& targets) {
    Matrix rows(inputs.rows(), inputs.cols() + states.cols() + targets.cols());
    rows << inputs, states, targets;
    clear_incomplete_rows(rows);
    if (sum.size() == 0) sum.setZero(rows.cols(), rows.cols());
    sum += compute_column_gram(rows);
  };
  for (const PlantTrial& trial : data) {
    const Index count = trial.get_length() - horizon;
    if (count < 1) continue;
    const Matrix states =
        multiply_matrices(make_hankel_matrix(stack_inputs_and_outputs(trial), horizon), to_states);
    add_rows(transition_gram_, trial.drive.bottomRows(count), states.topRows(count),
             states.bottomRows(count));
    add_rows(output_gram_, trial.direct.bottomRows(count), states.topRows(count),
             trial.outputs.bottomRows(count));
  }
}

ModalPlant SubspacePlants::estimate_plant(Index order) const {
  const Index drive_width = transition_gram_.rows() - 2 * max_order_;
  const Index direct_width = output_gram_.rows() - max_order_ - output_count_;
  const Matrix transition = regress_on_leading(transition_gram_, drive_width + order)
                                .middleCols(max_order_ - order, order)
                                .transpose();
  const Matrix observation =
      regress_on_leading(output_gram_, direct_width + order).rightCols(output_count_).transpose();
  ModalPlant plant =
      convert_to_modal_form({transition.rightCols(order), transition.leftCols(drive_width),
                             observation.rightCols(order)});
  plant.D = observation.leftCols(direct_width);
  if (order > 0) plant.B.col(0) = -multiply_matrices(plant.B, drive_means_);
  plant.D.col(0) = output_means_ - multiply_matrices(plant.D, direct_means_);
  return plant;
}

std::vector<Index> list_subspace_horizons(const PlantData& data) {
  constexpr Index kMaxPastWidth = 200;
  const Index signals = data.front().drive.cols() - 1 + data.front().outputs.cols();
  std::vector<Index> horizons{5, 10, 20, 30};
  std::erase_if(horizons, [&](Index horizon) { return horizon * signals > kMaxPastWidth; });
  return horizons;
}

}  // namespace latdim::components
