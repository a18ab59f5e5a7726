#pragma once

#include <cstdint>

#include "core/data_view.hpp"

namespace latdim::host {

/// The training part of a view, and the held-out rest.
struct Split {
  Segments training;
  /// The held-out steps' likelihood is that of `through` less that of `before`, so a block inside
  /// a trial is predicted from the steps that precede it, not from the initial distribution.
  Segments through;
  Segments before;
};

/// Folds of whole trials, shuffled and stratified by label. With fewer trials than folds, each
/// fold takes one contiguous block of every trial. With a `burn_in`, that many first steps of a
/// held-out trial are not scored, and a leading block of each trial is never held out.
std::vector<Split> split_folds(const DataView& view, int count, std::size_t burn_in,
                               std::uint64_t seed);

/// Three quarters of the data, drawn without replacement. A repeated trial would count its noise
/// twice, and every criterion would take that for structure.
Segments draw_resample(const DataView& view, std::uint64_t seed, int draw);

/// About this fraction of the view. With ten trials or more it is whole trials, stratified by
/// label, and otherwise one block of each. For one seed, each smaller part lies inside the larger
/// ones.
Segments draw_subset(const DataView& view, double fraction, std::uint64_t seed);

/// The number of steps of each trial to fit, when about the last third of the view is held out.
std::vector<std::size_t> count_training_steps(const DataView& view);

}  // namespace latdim::host
