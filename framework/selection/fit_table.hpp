#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "execution/problem.hpp"

namespace latdim::host {

/// The fit that a warm start copied its parameters from.
struct Origin {
  GridIndex index;
  int revision = 0;

  auto operator<=>(const Origin&) const = default;
};

struct ProposedJob {
  Job job;
  std::optional<Origin> origin = {};
};

/// The starts that a candidate has had.
struct RestartState {
  int start_count = 0;
  int revision =
      0;  ///< Incremented when the fit improves enough to warm-start its neighbours again.
  bool began_warm = false;  ///< Its first fit was a warm start, which counts as one of its starts.
  std::set<Origin> origins;
};

/// Larger fits are slow and have many optima, so each of their warm starts is tried only once.
inline constexpr int kMaxRevisitedDim = 12;

/// The best result so far of each candidate of a problem.
class FitTable {
 public:
  explicit FitTable(const Problem& problem) : problem_(problem) {}

  [[nodiscard]] const std::map<GridIndex, JobResult>& get_results() const { return results_; }
  [[nodiscard]] bool contains(const GridIndex& index) const { return results_.contains(index); }
  /// Returns null if the candidate was not fitted, or failed.
  [[nodiscard]] const JobResult* find_success(const GridIndex& index) const;
  [[nodiscard]] std::vector<GridIndex> list_successes() const;
  [[nodiscard]] const RestartState& get_restarts(const GridIndex& index) const;
  /// The nearest successful or unbounded candidate below `index`, on each axis.
  [[nodiscard]] std::vector<GridIndex> list_nested_fits(const GridIndex& index) const;

  /// Keeps `result` if it is the best of its candidate.
  void record_result(const ProposedJob& proposal, JobResult result);
  /// In a nested space, marks every candidate above an unbounded one as unbounded.
  void propagate_unbounded();

 private:
  void update_best(const Job& job, JobResult result);

  const Problem& problem_;
  std::map<GridIndex, JobResult> results_;
  std::map<GridIndex, RestartState> restarts_;
};

}  // namespace latdim::host
