#pragma once

// The latent trajectories of each condition, for a preview.

#include "core/data_view.hpp"
#include "latdim/preview.hpp"

namespace latdim::host {

/// The trials to average, each cut to `max_length` steps. Where the data is large, they are the
/// first of each condition. Empty if the data has too few trials, or they are too short.
Segments select_averaged_trials(const Dataset& data, std::size_t max_length);

/// Averages the first `column_count` columns of `latents`, which has a row for each step of `data`,
/// over the trials of each label. An average ends at `max_length` steps, or where under half of
/// its trials remain.
std::vector<ModelPreview::Condition> average_by_condition(const Dataset& data, const Array& latents,
                                                          std::size_t column_count,
                                                          std::size_t max_length);

}  // namespace latdim::host
