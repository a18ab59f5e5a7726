#include "components/factors/scree.hpp"

#include <format>

#include "components/factors/plots.hpp"
#include "components/factors/random_eigenvalues.hpp"

namespace latdim::factors {
namespace {

constexpr Index kScreeBlockSteps = 256;
constexpr Index kMinScreeChannels = 3;
constexpr Index kMinPlottedEigenvalues = 20;
// Numbers of multiplications. Eigenvalues of large matrices vary little, so few draws are enough.
constexpr double kMaxCorrelationCost = 2e9;
constexpr double kSimulationCost = 2e7;
constexpr double kMaxDrawCost = 4e7;
constexpr double kMinDrawCount = 3;

Vector compute_gram_eigenvalues(const Matrix& factor) {
  return numerics::compute_symmetric_eigenvalues(numerics::compute_gram_matrix(factor));
}

}  // namespace

Vector compute_correlation_eigenvalues(const kit::View& view) {
  const auto channel_count = static_cast<Index>(view.channels());
  const auto step_count = static_cast<Index>(view.steps());
  Vector means = Vector::Zero(channel_count);
  Vector counts = means;
  view.for_each_row([&](std::size_t row) {
    for (Index c = 0; c < channel_count; ++c) {
      if (std::isnan(view(row, c))) continue;
      means(c) += view(row, c);
      counts(c) += 1;
    }
  });
  means.array() /= counts.array().max(1);

  // With more channels than steps, the Gram matrix of the steps has the same eigenvalues.
  const bool is_wide = channel_count > step_count;
  Matrix block(channel_count, is_wide ? step_count : std::min(step_count, kScreeBlockSteps));
  Matrix scatter = Matrix::Zero(is_wide ? 0 : channel_count, is_wide ? 0 : channel_count);
  Index step = 0;
  view.for_each_row([&](std::size_t row) {
    const Index column = step++ % block.cols();
    for (Index c = 0; c < channel_count; ++c)
      block(c, column) = std::isnan(view(row, c)) ? 0 : view(row, c) - means(c);
    if (!is_wide && (column + 1 == block.cols() || step == step_count))
      scatter += numerics::compute_gram_matrix(block.leftCols(column + 1));
  });
  const Vector squares = is_wide ? Vector(block.rowwise().squaredNorm()) : scatter.diagonal();
  const Vector weights = squares.cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  Vector eigenvalues = Vector::Zero(channel_count);
  eigenvalues.head(std::min(channel_count, step_count)) =
      is_wide ? compute_gram_eigenvalues((weights.asDiagonal() * block).transpose())
              : numerics::compute_symmetric_eigenvalues(weights.asDiagonal() * scatter *
                                                        weights.asDiagonal());
  return eigenvalues.cwiseMax(0);
}

void add_scree_plot(Answer& summary, const kit::View& view, Index dim) {
  const auto channel_count = static_cast<Index>(view.channels());
  const auto step_count = static_cast<Index>(view.steps());
  const Index rank = std::min(channel_count, step_count - 1);
  const auto draw_cost = static_cast<double>(rank * rank * channel_count);
  if (rank < kMinScreeChannels || draw_cost > kMaxDrawCost ||
      static_cast<double>(rank * channel_count * step_count) > kMaxCorrelationCost) {
    return;
  }
  const auto draw_count = static_cast<Index>(
      std::clamp<double>(kSimulationCost / draw_cost, kMinDrawCount, kDefaultDrawCount));
  const Vector eigenvalues = compute_correlation_eigenvalues(view);
  const Vector thresholds = simulate_eigenvalue_thresholds(
      step_count, channel_count, draw_count, kDefaultPercentile, compute_gram_eigenvalues);
  Index exceeding_count = 0;
  while (exceeding_count < rank && eigenvalues(exceeding_count) > thresholds(exceeding_count))
    ++exceeding_count;

  std::vector<double> values;
  const Index row_count =
      std::min(rank, std::max(kMinPlottedEigenvalues, std::max(dim, exceeding_count) + 5));
  for (Index k = 0; k < row_count; ++k) {
    values.insert(values.end(),
                  {static_cast<double>(k + 1), eigenvalues(k), thresholds(k), k < dim ? 1.0 : 0.0});
  }
  const auto make_layer = [](const char* mark, const char* y, Json style) {
    style.update({{"mark", mark}, {"x", "component"}, {"y", y}});
    return style;
  };
  const Json layers = Json::array(
      {make_layer("line", "threshold",
                  {{"color", "gray"}, {"dashed", true}, {"label", "Uncorrelated data"}}),
       make_layer("line", "eigenvalue", {{"color", 0}, {"label", "Data"}}),
       make_layer("points", "eigenvalue", {{"color", 0}, {"where", {{"selected", 0}}}}),
       make_layer("points", "eigenvalue",
                  {{"color", 1}, {"where", {{"selected", 1}}}, {"label", "In the model"}})});
  const Json panel{
      {"x", {{"label", "Component"}}}, {"y", {{"label", "Eigenvalue"}}}, {"layers", layers}};
  summary.arrays.push_back(make_plot_array(
      "scree", "Scree plot with parallel analysis",
      std::format("The eigenvalues of the correlation matrix. The dashed line is the {:.0f}th "
                  "percentile of {} simulated data sets with independent rows and channels. "
                  "Parallel analysis keeps the leading components above it, here {}.",
                  kDefaultPercentile, draw_count, exceeding_count),
      {"component", "eigenvalue", "threshold", "selected"}, std::move(values),
      {{"columns", 1}, {"panels", Json::array({panel})}}));
}

}  // namespace latdim::factors
