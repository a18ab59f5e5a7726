#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "latdim/plugin_abi.h"

namespace latdim::kit {

/// A side array, such as inputs. One that the data lacks has no columns.
struct Side {
  const double* values = nullptr;
  std::size_t width = 0;

  double operator()(std::size_t row, std::size_t column) const {
    return values[row * width + column];
  }
};

/// The rows and channels that a fit may see.
class View {
 public:
  explicit View(const latdim_view* view) : view_(view) {}

  [[nodiscard]] std::size_t channels() const { return view_->channel_count; }
  [[nodiscard]] std::span<const latdim_segment> trials() const {
    return {view_->segments, view_->segment_count};
  }
  [[nodiscard]] std::size_t steps() const {
    std::size_t total = 0;
    for (const auto& trial : trials()) total += trial.length;
    return total;
  }
  /// JSON text: `kind`, `channel_names`, `time_step`, `exact_dependencies`.
  [[nodiscard]] std::string_view about() const { return view_->about; }

  /// NaN where the entry is missing. Only rows inside a trial may be read.
  double operator()(std::size_t row, std::size_t channel) const {
    return view_->values[row * view_->row_stride + view_->channels[channel]];
  }

  /// Calls `visit(row)` for every row of every trial, in order.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (const auto& trial : trials()) {
      for (std::size_t t = 0; t < trial.length; ++t) visit(trial.first_row + t);
    }
  }

  [[nodiscard]] Side side(std::string_view name) const {
    for (const latdim_array* array : std::span(view_->side, view_->side_count)) {
      if (name == array->name) return {array->values, array->shape[1]};
    }
    return {};
  }

  /// The C struct. A plugin can copy it to make a view with other rows or arrays.
  [[nodiscard]] const latdim_view* get_abi_view() const { return view_; }

 private:
  const latdim_view* view_;
};

}  // namespace latdim::kit
