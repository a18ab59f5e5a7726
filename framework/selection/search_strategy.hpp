#pragma once

#include <functional>
#include <generator>
#include <memory>
#include <optional>
#include <vector>

#include "selection/criterion_scores.hpp"
#include "selection/fit_table.hpp"

namespace latdim::host {

/// Penalties in nats for each parameter, from the criteria. The best candidates under them get the
/// restarts and full convergence.
struct SearchPenalties {
  std::vector<double> values{1};  ///< Ascending.
  double reference = 1;           ///< The default criterion's largest.
};

/// The read-only input of a strategy. It reflects every round that has been run.
struct SearchState {
  const Problem& problem;
  const FitTable& fits;
  SearchPenalties penalties;
  /// The deciding criterion is first. Throws Error if no candidate was fitted. Empty in a search
  /// that has no criteria to score, as in a fold of a cross-validation.
  std::function<const std::vector<CriterionScores>&()> get_scores;
};

/// Independent jobs that run in parallel.
struct Round {
  std::vector<ProposedJob> jobs = {};
  std::vector<GridIndex> path =
      {};  ///< If set, the candidates that the strategy visited, in order.
};

/// The allocator is explicit because GCC reports the type-erased default as a mismatched delete.
using Rounds = std::generator<Round, void, std::allocator<Round>>;

/// The sizes that the user asked for. An unset axis grows until larger sizes score worse.
struct SearchBounds {
  std::optional<Range> dims = {};
  std::optional<Range> states = {};
  std::optional<int> max_automatic_dim = {};  ///< Lowers the model's limit on an unset `dims`.

  /// `dims`, or else the automatic range. A closed form costs little, so its range has no cap.
  [[nodiscard]] Range resolve_dims(const SearchSpace& space) const;
  [[nodiscard]] Range resolve_states(const SearchSpace& space) const;
};

/// Decides which jobs to run, and has no side effects. The caller runs each round and updates
/// `state` before it takes the next, so the rounds depend only on earlier results, never on timing.
class SearchStrategy {
 public:
  virtual ~SearchStrategy() = default;
  [[nodiscard]] virtual Rounds propose_jobs(const SearchState& state,
                                            SearchBounds bounds) const = 0;
};

/// A criterion's minimum is established when this many further sizes all score worse.
inline constexpr int kNonImprovingSizeLimit = 3;

/// From this many states on, a shallow optimum of a costly model is found only to within a fifth.
inline constexpr int kMinCoarseStates = 10;

/// Fits every size in range. With two unset axes it uses the coordinate search.
const SearchStrategy& get_sweep_strategy();
/// Follows the deciding criterion over a grid that is too large to fit. An axis that the user gave
/// is fitted in full.
const SearchStrategy& get_coordinate_search_strategy();
/// Starts from the largest size, and removes the least useful dimension or state until the deciding
/// criterion's minimum is established.
const SearchStrategy& get_annihilation_strategy();

/// Throws InputError for an unknown value of --strategy.
const SearchStrategy& get_strategy(std::string_view name);

}  // namespace latdim::host
