#pragma once

#include "latdim/preview.hpp"
#include "report/html/figure.hpp"

namespace latdim::report {

/// The first steps of the data on one axis, with the trials concatenated. It shows the data's own
/// dates or times where they increase throughout, and otherwise seconds or steps.
class TimeAxis {
 public:
  TimeAxis(const ModelPreview& preview, std::size_t step_count);

  /// The position of `step`, which may be fractional or outside the data.
  [[nodiscard]] double get_time(double step) const;
  Panel add_panel(Figure& figure, const Axis& y, bool is_last_row,
                  const std::string& title = "") const;
  void draw_series(Panel& panel, const std::vector<double>& values, const Stroke& stroke) const;
  void draw_interval(Panel& panel, const ModelPreview::Channel& channel, const char* color) const;
  /// Sentences for a caption, each with a leading space.
  [[nodiscard]] std::string describe_range() const;

 private:
  /// Inserts NaN between trials, so that no line joins two of them. Empty `values` become all NaN.
  [[nodiscard]] std::vector<double> insert_gaps(std::vector<double> values) const;

  const ModelPreview& preview_;
  std::vector<double> step_times_;
  Axis axis_;
  std::vector<std::size_t> trial_starts_;
  std::vector<std::size_t> gaps_;
};

/// The time of each of the first `step_count` steps of a trial: seconds from 0, or steps from 1.
std::vector<double> list_step_times(const ModelPreview& preview, std::size_t step_count);

}  // namespace latdim::report
