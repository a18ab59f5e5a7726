#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "io/lab/sampling.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

struct Unit {
  std::string id;
  std::string group;  ///< The sorter's quality label, such as "good" or "mua", or empty.
  /// The spike times: one list shared by all trials, or one for each trial.
  std::vector<std::vector<double>> times;
  std::vector<Interval> observed;  ///< If any are given, the unit is missing at other times.
};

struct SpikeTimes {
  std::string source;
  std::vector<Unit> units;
  std::string group_column;           ///< If the groups come from one of several columns, its name.
  bool has_free_text_groups = false;  ///< Whether an unknown group might denote good units.
  /// The resolution of `times`. Unset for sample indices with no sample rate.
  std::optional<double> ticks_per_second;
  std::vector<Interval> trials;         ///< If empty, the extent is inferred from the spike times.
  std::vector<Interval> invalid_times;  ///< A bin that overlaps one is missing.
  std::map<std::string, std::vector<std::string>> fields;
  std::vector<std::string> notes;
};

/// Counts the chosen units' spikes in bins of --bin. With no bin width, the table has no rows.
Table bin_spikes(SpikeTimes spikes, const ReadOptions& options);

}  // namespace latdim::io
