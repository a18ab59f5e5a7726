#pragma once

// Tells `--model auto` whether a linear dynamical system with white noise is worth fitting too.

#include <array>
#include <optional>
#include <string>

#include "spectral_fa/analysis.hpp"

namespace latdim::spectral_fa {

struct StateOrderTrial {
  std::array<Index, 2> dims{};  ///< The orders to try first.
  /// An adequate order in this range replaces the count, if each of its dimensions and their sum
  /// explain these shares of the variance. A dimension that explains less is a signal's lag.
  std::array<Index, 2> replacing_dims{};
  double min_dim_share = 0;
  double min_total_share = 0;
};

struct StateOrderAdvice {
  std::string reason;                         ///< Why the count of shared signals suits the data.
  std::optional<StateOrderTrial> trial = {};  ///< Empty where white noise is implausible.
};

/// `explained_share` is the share of the variance that the counted signals explain.
/// `holds_integers` is true for counts, and for yes/no and rating items.
StateOrderAdvice advise_state_order(const Analysis& analysis, double explained_share,
                                    bool holds_integers);

/// Why the data has too few channels to count shared signals, if it has.
std::optional<std::string> explain_unsuitability(const Analysis& analysis);

}  // namespace latdim::spectral_fa
