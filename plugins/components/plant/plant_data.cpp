#include "components/plant/plant_data.hpp"

#include <algorithm>

namespace latdim::components {

PlantData gather_plant_data(const kit::View& view, const Units& units) {
  const std::vector<std::size_t> rows = list_rows(view);
  const auto gather_inputs = [&](const char* name, const Scaling& scaling) {
    Matrix inputs = Matrix::Ones(std::ssize(rows), 1 + scaling.size());
    inputs.rightCols(scaling.size()) = gather_rows(view.side(name), rows, scaling);
    return inputs;
  };
  const PlantTrial all{gather_rows(view, rows, units.outputs),
                       gather_inputs("state_inputs", units.state_inputs),
                       gather_inputs("obs_inputs", units.obs_inputs)};
  PlantData data;
  Index first = 0;
  for (const Index length : get_trial_lengths(view)) {
    if (length > 0) data.push_back(all.slice_steps(first, length));
    first += length;
  }
  return data;
}

PlantData select_informative_steps(const PlantData& data, Index max_steps) {
  if (count_steps(data) <= max_steps) return data;
  std::vector<std::pair<double, PlantTrial>> stretches;
  for (const PlantTrial& trial : data) {
    const Index length = std::min(trial.get_length(), max_steps);
    // The stretches of a long trial overlap, so that a single step is well inside one of them.
    PlantTrial best;
    double best_variance = -1;
    for (Index first = 0; first + length <= trial.get_length(); first += length / 4 + 1) {
      const Matrix drive = trial.drive.middleRows(first, length);
      const double variance = (drive.rowwise() - drive.colwise().mean()).squaredNorm();
      if (variance <= best_variance) continue;
      best_variance = variance;
      best = trial.slice_steps(first, length);
    }
    stretches.emplace_back(best_variance / static_cast<double>(length), std::move(best));
  }
  std::ranges::stable_sort(stretches, std::greater{},
                           [](const auto& entry) { return entry.first; });
  PlantData selected;
  for (auto& [variance, stretch] : stretches) {
    if (max_steps <= 0) break;
    max_steps -= stretch.get_length();
    selected.push_back(std::move(stretch));
  }
  return selected;
}

Index count_steps(const PlantData& data) {
  Index count = 0;
  for (const PlantTrial& trial : data) count += trial.get_length();
  return count;
}

Matrix fill_missing(const MatrixIn& values) { return values.array().isNaN().select(0, values); }

Vector compute_column_means(const PlantData& data, Matrix PlantTrial::* member) {
  Vector sums = Vector::Zero((data.front().*member).cols());
  Vector counts = sums;
  for (const PlantTrial& trial : data) {
    const Matrix& values = trial.*member;
    for (Index column = 0; column < values.cols(); ++column) {
      sums(column) += fill_missing(values.col(column)).sum();
      counts(column) += static_cast<double>(values.col(column).array().isFinite().count());
    }
  }
  return sums.cwiseQuotient(counts.cwiseMax(1));
}

Matrix make_hankel_matrix(const MatrixIn& series, Index depth) {
  Matrix hankel(std::max<Index>(series.rows() - depth + 1, 0), depth * series.cols());
  for (Index k = 0; k < depth && hankel.rows() > 0; ++k)
    hankel.middleCols(k * series.cols(), series.cols()) = series.middleRows(k, hankel.rows());
  return hankel;
}

}  // namespace latdim::components
