#pragma once

// The preprocessing that tasks apply after reading, once the model is known.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "latdim/dataset.hpp"

namespace latdim::io {

/// Converts `data` to one of `kinds`; an empty list means "real". Keypoints gain their placement,
/// are reduced to it, or are aligned to the animal. Artefacts in counts become missing. Returns
/// `data` unchanged if no conversion applies.
Dataset convert_to_kind(const Dataset& data, const std::vector<std::string>& kinds);

/// Labels `trial_count` trials with the conditions of `preparation.time_courses`, round-robin.
/// Returns no labels if there are no time courses.
std::vector<std::string> assign_conditions(const Preparation& preparation, std::size_t trial_count);

/// The observation inputs that give each trial of `frame` the time course of its entry in `labels`.
/// They follow any other observation inputs. Returns no columns if `labels` is empty.
Columns create_condition_inputs(const Preparation& preparation, const Dataset& frame,
                                const std::vector<std::string>& labels);

/// The seconds in a bin `width` such as "20ms", or nullopt for "" and "none".
std::optional<double> parse_bin_seconds(const std::string& width);

}  // namespace latdim::io
