#pragma once

// What lies between a linear system and its recording, and is no part of its state: the dead time
// of each input, and the anti-alias filter of the sensors.

#include <memory>

#include "components/base/recording.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// The steps by which each input is shifted. An empty list means that none is.
struct InputDelays {
  std::vector<Index> state_inputs;
  std::vector<Index> obs_inputs;

  [[nodiscard]] Index get_max() const;
};

struct FrontEnd {
  InputDelays delays;
  /// The system generates z(t) = sum over k of equalizer(k) y(t - k). Empty if z is y.
  Vector equalizer;

  /// Removes `B_delay`, `D_delay` and `equalizer` from `params`, and validates them.
  static FrontEnd extract_from(Json& params);
  void write_to(Json& params) const;
  /// The first steps of a trial, which depend on unknown earlier values and are not modelled.
  [[nodiscard]] Index count_skipped_steps() const;
};

/// A view as the system sees it: with shifted inputs, equalized outputs and shortened trials. Each
/// trial keeps at least one step, and values before its start are taken to equal its first.
class FrontEndView {
 public:
  /// Without `skips_steps`, trials keep their length. `source` must outlive this object.
  FrontEndView(const kit::View& source, const FrontEnd& front_end, bool skips_steps = true);
  FrontEndView(const FrontEndView&) = delete;
  FrontEndView& operator=(const FrontEndView&) = delete;
  ~FrontEndView() = default;

  [[nodiscard]] kit::View get_view() const { return kit::View(&view_); }
  /// Gives every array of steps the skipped rows again. They are NaN, but for the data in
  /// `imputed`.
  void restore_skipped_steps(Answer& answer) const;

 private:
  void shift_inputs(const char* name, std::vector<Index> delays, const char* parameter);
  void equalize_outputs(const Vector& equalizer);

  kit::View source_;
  latdim_view view_;
  std::size_t row_count_ = 0;
  std::vector<latdim_segment> segments_;
  std::vector<latdim_array> sides_;
  std::vector<const latdim_array*> side_pointers_;
  std::vector<std::vector<double>> buffers_;
  std::vector<std::size_t> channels_;
};

/// Turns the system's outputs z into y, for consecutive trials of `view`.
void invert_equalizer(const Vector& equalizer, const kit::View& view, Array& observations);

}  // namespace latdim::components
