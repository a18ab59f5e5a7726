#include "components/latent/linear/front_end.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "components/base/parameter_json.hpp"

namespace latdim::components {
namespace {

constexpr double kMaxStoredDelay = 1e6;

std::vector<Index> extract_delays(Json& params, const std::string& name) {
  if (!params.contains(name)) return {};
  std::vector<Index> delays;
  for (const double value : read_vector(params[name], name, kAnySize)) {
    if (value < 0 || value > kMaxStoredDelay || value != std::floor(value)) {
      throw_parameter_error(
          name, InvalidParameter::Cause::kNumericallyUnusable,
          std::format("has the entry {:g}; expected a whole number from 0 to 1000000", value));
    }
    delays.push_back(static_cast<Index>(value));
  }
  params.erase(name);
  return delays;
}

/// The row `lag` steps before `row`, or the first row of the trial.
std::size_t find_earlier_row(const latdim_segment& trial, std::size_t row, Index lag) {
  return row - std::min(row - trial.first_row, static_cast<std::size_t>(lag));
}

}  // namespace

Index InputDelays::get_max() const {
  Index largest = 0;
  for (const Index delay : state_inputs) largest = std::max(largest, delay);
  for (const Index delay : obs_inputs) largest = std::max(largest, delay);
  return largest;
}

FrontEnd FrontEnd::extract_from(Json& params) {
  FrontEnd front_end{{extract_delays(params, "B_delay"), extract_delays(params, "D_delay")}, {}};
  if (!params.contains("equalizer")) return front_end;
  front_end.equalizer = read_vector(params["equalizer"], "equalizer", kAnySize);
  if (front_end.equalizer.size() > 0 && !(front_end.equalizer(0) > 0)) {
    throw_parameter_error("equalizer", InvalidParameter::Cause::kNumericallyUnusable,
                          "must begin with a positive number");
  }
  params.erase("equalizer");
  return front_end;
}

void FrontEnd::write_to(Json& params) const {
  if (!delays.state_inputs.empty()) params["B_delay"] = delays.state_inputs;
  if (!delays.obs_inputs.empty()) params["D_delay"] = delays.obs_inputs;
  if (equalizer.size() > 0) params["equalizer"] = write_vector(equalizer);
}

Index FrontEnd::count_skipped_steps() const {
  return std::max(delays.get_max(), equalizer.size() - 1);
}

FrontEndView::FrontEndView(const kit::View& source, const FrontEnd& front_end, bool skips_steps)
    : source_(source), view_(*source.get_abi_view()) {
  const auto skipped = static_cast<std::size_t>(skips_steps ? front_end.count_skipped_steps() : 0);
  segments_.reserve(source.trials().size());
  for (const auto& [first, length] : source.trials()) {
    const std::size_t removed = std::min(skipped, std::max<std::size_t>(length, 1) - 1);
    segments_.push_back({first + removed, length - removed});
    row_count_ = std::max(row_count_, first + length);
  }
  view_.segments = segments_.data();

  for (const latdim_array* given : std::span(view_.side, view_.side_count))
    sides_.push_back(*given);
  shift_inputs("state_inputs", front_end.delays.state_inputs, "B_delay");
  shift_inputs("obs_inputs", front_end.delays.obs_inputs, "D_delay");
  side_pointers_.reserve(sides_.size());
  for (const latdim_array& side : sides_) side_pointers_.push_back(&side);
  view_.side_count = sides_.size();
  view_.side = side_pointers_.data();
  if (front_end.equalizer.size() > 0 && source.channels() > 0)
    equalize_outputs(front_end.equalizer);
}

void FrontEndView::shift_inputs(const char* name, std::vector<Index> delays,
                                const char* parameter) {
  while (!delays.empty() && delays.back() == 0) delays.pop_back();
  const auto find_side = [this](std::string_view key) {
    return std::ranges::find_if(sides_, [key](const auto& side) { return key == side.name; });
  };
  if (delays.empty()) return;
  if (find_side(name) == sides_.end()) {
    // A simulation's `inputs` stand for both kinds.
    const auto shared = find_side("inputs");
    if (shared == sides_.end()) return;
    latdim_array copy = *shared;
    copy.name = name;
    sides_.push_back(copy);
  }
  latdim_array& side = *find_side(name);
  const std::size_t width = side.shape[1];
  if (delays.size() > width) {
    throw_parameter_error(
        parameter, InvalidParameter::Cause::kShape,
        std::format("has {} entries, but {} inputs were given", delays.size(), width));
  }
  std::vector<double>& shifted = buffers_.emplace_back(row_count_ * width);
  for (const latdim_segment& trial : source_.trials()) {
    for (std::size_t row = trial.first_row; row < trial.first_row + trial.length; ++row) {
      for (std::size_t c = 0; c < width; ++c) {
        const Index delay = c < delays.size() ? delays[c] : 0;
        shifted[row * width + c] = side.values[find_earlier_row(trial, row, delay) * width + c];
      }
    }
  }
  side.values = shifted.data();
}

void FrontEndView::equalize_outputs(const Vector& equalizer) {
  const std::size_t width = source_.channels();
  std::vector<double>& values = buffers_.emplace_back(row_count_ * width);
  for (const latdim_segment& trial : source_.trials()) {
    for (std::size_t row = trial.first_row; row < trial.first_row + trial.length; ++row) {
      for (Index lag = 0; lag < equalizer.size(); ++lag) {
        const std::size_t earlier = find_earlier_row(trial, row, lag);
        for (std::size_t c = 0; c < width; ++c)
          values[row * width + c] += equalizer(lag) * source_(earlier, c);
      }
    }
  }
  channels_.resize(width);
  std::iota(channels_.begin(), channels_.end(), 0);
  view_.values = values.data();
  view_.row_stride = width;
  view_.channels = channels_.data();
}

void FrontEndView::restore_skipped_steps(Answer& answer) const {
  if (get_view().steps() == source_.steps()) return;
  for (Array& array : answer.arrays) {
    if (array.about.at("dims").at(0) != "step") continue;
    const auto width = static_cast<std::ptrdiff_t>(array.values.size() / array.shape[0]);
    const bool holds_data = array.name.starts_with("imputed");
    std::vector<double> restored;
    restored.reserve(source_.steps() * width);
    auto next = array.values.begin();
    for (std::size_t trial = 0; trial < segments_.size(); ++trial) {
      const auto [first, length] = segments_[trial];
      for (std::size_t row = source_.trials()[trial].first_row; row < first; ++row) {
        for (std::ptrdiff_t c = 0; c < width; ++c)
          restored.push_back(holds_data ? source_(row, c) : std::nan(""));
      }
      const auto end = next + static_cast<std::ptrdiff_t>(length) * width;
      restored.insert(restored.end(), next, end);
      next = end;
    }
    array.values = std::move(restored);
    array.shape[0] = source_.steps();
  }
}

void invert_equalizer(const Vector& equalizer, const kit::View& view, Array& observations) {
  if (equalizer.size() == 0) return;
  const auto width = static_cast<Index>(observations.shape[1]);
  double* next = observations.values.data();
  for (const latdim_segment& trial : view.trials()) {
    Eigen::Map<RowMatrix> values(next, static_cast<Index>(trial.length), width);
    next += values.size();
    for (Index t = 1; t < values.rows(); ++t) {
      for (Index lag = 1; lag < equalizer.size(); ++lag)
        values.row(t) -= equalizer(lag) * values.row(std::max<Index>(t - lag, 0));
      values.row(t) /= equalizer(0);
    }
  }
}

}  // namespace latdim::components
