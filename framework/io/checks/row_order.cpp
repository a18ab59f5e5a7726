#include "io/checks/row_order.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>

#include "core/messages.hpp"
#include "io/checks/checks.hpp"
#include "io/checks/time_grid.hpp"
#include "io/text/dates.hpp"

namespace latdim::io {
namespace {

/// Absent rows may multiply the number of steps by at most this much.
constexpr std::size_t kMaxGrowthFactor = 4;
/// If they would exceed that, a gap of more steps than this starts a trial.
constexpr std::size_t kMaxFilledGapLength = 30;

class RowArranger {
 public:
  RowArranger(Table& table, const Roles& roles, const TimeAxis& axis, const ReadOptions& options,
              RowOrder order)
      : table_(table),
        roles_(roles),
        axis_(axis),
        options_(options),
        order_(std::move(order)),
        differences_(compute_differences(order_)) {}

  RowArrangement arrange_rows(bool has_inputs) && {
    const bool is_falling = differences_.decreases.size() > differences_.increases.size();
    if (is_falling && options_.keep_order) return {std::move(order_)};
    if (!differences_.decreases.empty()) resolve_decreases(is_falling);
    if (differences_.repeats > 0) resolve_repeats();
    if (differences_.decreases.size() > differences_.increases.size()) return {std::move(order_)};
    const std::size_t gap_count = resolve_gaps(has_inputs);
    return {std::move(order_), gap_count};
  }

 private:
  using Difference = TimeDifferences::Difference;

  [[nodiscard]] std::vector<double> get_times(const RowOrder& order) const {
    std::vector<double> times(order.rows.size());
    for (std::size_t step = 0; step < times.size(); ++step) times[step] = get_time(order, step);
    return times;
  }
  [[nodiscard]] double get_time(const RowOrder& order, std::size_t step) const {
    return axis_.times[order.rows[step]];
  }
  [[nodiscard]] TimeDifferences compute_differences(const RowOrder& order) const {
    return {get_times(order), order.starts};
  }
  [[nodiscard]] std::string format_location(std::size_t step) const {
    return table_.format_row_location(order_.rows[step]);
  }

  void set_order(RowOrder order) {
    order_ = std::move(order);
    differences_ = compute_differences(order_);
  }

  template <typename... Args>
  void add_note(std::format_string<Args...> note, Args&&... args) {
    table_.notes.push_back(std::format(note, std::forward<Args>(args)...));
  }

  /// A copy of the order in which `permute` has rearranged the rows of each trial.
  [[nodiscard]] RowOrder permute_trials(auto permute) const {
    RowOrder order = order_;
    for (std::size_t begin = 0, end = 1; end <= order.rows.size(); ++end) {
      if (end < order.rows.size() && !order.starts[end]) continue;
      permute(std::span(order.rows).subspan(begin, end - begin));
      begin = end;
    }
    return order;
  }

  [[nodiscard]] bool has_repeated_time(const RowOrder& order, std::size_t step) const {
    return !order.starts[step] && get_time(order, step) == get_time(order, step - 1);
  }

  /// The steps that have the time of the step before, but other values.
  [[nodiscard]] std::vector<std::size_t> find_conflicts(const RowOrder& order) const {
    std::vector<std::size_t> conflicts;
    for (std::size_t step = 1; step < order.rows.size(); ++step) {
      const auto is_equal = [&](std::size_t column) {
        return are_same_value(table_.at(order.rows[step], column),
                              table_.at(order.rows[step - 1], column));
      };
      if (has_repeated_time(order, step) && !(std::ranges::all_of(roles_.channels, is_equal) &&
                                              std::ranges::all_of(roles_.state_inputs, is_equal) &&
                                              std::ranges::all_of(roles_.obs_inputs, is_equal))) {
        conflicts.push_back(step);
      }
    }
    return conflicts;
  }

  /// Whether at least half of the increases are close to their median.
  [[nodiscard]] static bool is_mostly_regular(const TimeDifferences& differences) {
    return 2 * std::ranges::count_if(
                   differences.increases,
                   [&](Difference increase) {
                     return std::abs(increase.size / differences.median_increase - 1) < 0.2;
                   }) >=
           std::ssize(differences.increases);
  }

  /// Whether the rows are regular days or longer periods, of which a few have two rows. Faster
  /// clocks repeat a time through rounding or daylight saving.
  [[nodiscard]] bool has_few_repeated_dates(const TimeDifferences& differences,
                                            std::size_t conflict_count) const {
    return axis_.has_dates && differences.median_increase >= kSecondsPerDay &&
           5 * conflict_count < order_.rows.size() && is_mostly_regular(differences);
  }

  void resolve_decreases(bool is_falling) {
    const std::vector<Difference> reversals =
        is_falling ? differences_.increases : differences_.decreases;
    const bool are_resets = std::ranges::all_of(reversals, [&](Difference reversal) {
      return get_time(order_, reversal.row) == get_time(order_, 0);
    });
    if (!reversals.empty() && axis_.is_cyclic) return;
    if (!reversals.empty()) {
      if (!are_resets || !options_.trial_column.empty()) return sort_rows(is_falling, reversals);
      for (const Difference& reset : reversals) order_.starts[reset.row] = true;
      add_note("{} resets {}, and each reset starts a trial; --trial-column none joins them",
               axis_.name, format_count(reversals.size(), "time"));
    }
    if (!is_falling) return set_order(order_);
    set_order(permute_trials(std::ranges::reverse));
    add_note(
        "{} decreases, so each trial is modelled from its last row to its first; see "
        "--keep-order",
        axis_.name);
  }

  /// Whether `sorted` is one recording, and not several whose times interleave or wrap around.
  [[nodiscard]] bool is_one_sequence(const RowOrder& sorted, bool is_falling,
                                     bool is_mostly_ordered) const {
    const TimeDifferences after = compute_differences(sorted);
    if (!options_.repeated_times.empty()) return true;
    const std::size_t conflict_count = find_conflicts(sorted).size();
    if (conflict_count > 0) return has_few_repeated_dates(after, conflict_count);
    if (axis_.has_dates && (!is_mostly_ordered || after.median_increase >= kSecondsPerDay))
      return true;
    if (!is_mostly_ordered) return is_mostly_regular(after);
    const std::vector<Difference>& steps =
        is_falling ? differences_.decreases : differences_.increases;
    const double step = compute_size_quantile(steps, 0.5);
    const auto is_gap = [&](Difference difference) { return difference.size > 1.5 * step; };
    const auto is_short = [&](Difference difference) { return difference.size < 0.6 * step; };
    return std::ranges::count_if(after.increases, is_short) <=
               std::ranges::count_if(steps, is_short) + std::ssize(steps) / 100 &&
           (axis_.has_dates ||
            std::ranges::count_if(after.increases, is_gap) <= std::ranges::count_if(steps, is_gap));
  }

  void sort_rows(bool is_falling, const std::vector<Difference>& reversals) {
    const std::size_t forward_count =
        std::max(differences_.increases.size(), differences_.decreases.size());
    const bool is_mostly_ordered = 10 * reversals.size() <= forward_count;
    if (!options_.keep_order && differences_.missing_rows.empty()) {
      RowOrder sorted = permute_trials([&](std::span<std::size_t> rows) {
        std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return axis_.times[row]; });
      });
      if (is_one_sequence(sorted, is_falling, is_mostly_ordered)) {
        set_order(std::move(sorted));
        return add_note("sorted the rows by {}, which was out of order; --keep-order prevents that",
                        axis_.name);
      }
    }
    const std::string disorder =
        std::format("{} changes direction {}, first at {}", axis_.name,
                    format_count(reversals.size(), "time"), format_location(reversals.front().row));
    const std::string name = quote_text(table_.columns[axis_.column].name);
    const bool is_unsortable = !differences_.missing_rows.empty() && axis_.has_dates;
    if (!options_.keep_order && options_.trial_column != "none" &&
        (is_mostly_ordered || is_unsortable)) {
      throw_input_error(
          "{}: {}, and sorting would not give one sequence. Give --trial-column {} if a trial "
          "starts at each decrease, --repeated-times first or last to sort anyway, or --keep-order "
          "if the rows are in order",
          table_.source, disorder, name);
    }
    add_note("{}; the rows are modelled in the order given", disorder);
  }

  void resolve_repeats() {
    const std::string& policy = options_.repeated_times;
    const std::vector<std::size_t> conflicts = find_conflicts(order_);
    const bool is_enabled = policy != "keep" && is_check_enabled(options_, kRepeatedRowsCheck);
    const bool is_ambiguous = is_enabled && policy.empty() && !conflicts.empty() &&
                              has_few_repeated_dates(differences_, conflicts.size());
    if (is_ambiguous) {
      throw_input_error(
          "{}, {}: {} is the same as in another row, but the values differ. Give --repeated-times "
          "first or last to use one of such rows, or --repeated-times keep if each is a step",
          table_.source, format_location(conflicts.front()), axis_.name);
    }
    // A clock that is coarser than the steps also repeats, and sparse rows are equal by chance.
    const bool are_duplicates =
        conflicts.empty() && !axis_.is_cyclic && differences_.increases.size() >= 8;
    if (!is_enabled || (policy.empty() && !are_duplicates)) {
      return add_note("{} is the same as in the row before in {}; each row is still one step",
                      axis_.name, format_count(differences_.repeats, "row"));
    }
    RowOrder distinct;
    for (std::size_t step = 0; step < order_.rows.size(); ++step) {
      if (!has_repeated_time(order_, step)) {
        distinct.add_row(order_.rows[step], order_.starts[step]);
      } else if (policy == "last") {
        distinct.rows.back() = order_.rows[step];
      }
    }
    add_note("dropped {} with a repeated value of {}; --repeated-times keep prevents that",
             format_count(differences_.repeats, "row"), axis_.name);
    set_order(std::move(distinct));
  }

  /// Returns false, and changes nothing, unless some rows are absent from a regular grid.
  bool insert_absent_rows(bool has_inputs) {
    if (!axis_.is_clock || axis_.is_cyclic || !is_check_enabled(options_, kAbsentRowsCheck))
      return false;
    const auto absent_counts =
        count_absent_steps(get_times(order_), order_.starts, axis_.has_dates);
    if (!absent_counts || std::ranges::max(*absent_counts) == 0) return false;
    const auto count_inserted_rows = [&](std::size_t max_length) {
      std::size_t total = 0;
      for (const std::size_t count : *absent_counts) total += count <= max_length ? count : 0;
      return total;
    };
    const std::size_t limit = (kMaxGrowthFactor - 1) * order_.rows.size();
    const std::size_t max_length =
        count_inserted_rows(SIZE_MAX) <= limit ? SIZE_MAX : kMaxFilledGapLength;
    const std::size_t inserted_count = count_inserted_rows(max_length);
    if (inserted_count > limit) return false;
    if (has_inputs && inserted_count > 0) {
      throw_input_error(
          "{}: {} skips {}, whose inputs are unknown. Give --split-at-gaps to start a trial after "
          "each gap, or --skip-checks {} if the rows are consecutive steps",
          table_.source, axis_.name, format_count(inserted_count, "step"), kAbsentRowsCheck);
    }
    RowOrder filled;
    std::size_t split_count = 0;
    for (std::size_t step = 0; step < order_.rows.size(); ++step) {
      const std::size_t count = (*absent_counts)[step];
      for (std::size_t i = 0; i < count && count <= max_length; ++i)
        filled.add_row(kAbsentRow, false);
      filled.add_row(order_.rows[step], order_.starts[step] || count > max_length);
      split_count += count > max_length ? 1 : 0;
    }
    order_ = std::move(filled);
    add_note("added {} where {} skips ahead{}; --skip-checks {} prevents that",
             format_count(inserted_count, "missing step"), axis_.name,
             split_count > 0
                 ? ", and started a trial after " + format_count(split_count, "long gap")
                 : "",
             kAbsentRowsCheck);
    return true;
  }

  /// Returns the number of gaps that remain inside trials.
  std::size_t resolve_gaps(bool has_inputs) {
    const auto is_irregular = [&](Difference increase) {
      return std::abs(increase.size / differences_.median_increase - 1) > 0.25;
    };
    if (std::ranges::none_of(differences_.increases, is_irregular)) return 0;
    if (!options_.split_at_gaps && insert_absent_rows(has_inputs)) return 0;
    const std::vector<Difference> gaps = differences_.find_gaps();
    if (gaps.empty()) return 0;
    const Difference longest = std::ranges::max(gaps, {}, &Difference::size);
    add_note("{} has {}; the longest, {:.4g} times the median step, ends at {}. {}", axis_.name,
             format_count(gaps.size(), "gap"), longest.size / differences_.median_increase,
             format_location(longest.row),
             options_.split_at_gaps ? "A trial starts after each"
                                    : "Rows are modelled as evenly spaced; see --split-at-gaps");
    if (!options_.split_at_gaps) return gaps.size();
    for (const Difference& gap : gaps) order_.starts[gap.row] = true;
    return 0;
  }

  Table& table_;
  const Roles& roles_;
  const TimeAxis& axis_;
  const ReadOptions& options_;
  RowOrder order_;
  TimeDifferences differences_;  ///< Their rows are indices into `order_`.
};

}  // namespace

RowArrangement arrange_rows(Table& table, const RowPlan& plan, const Roles& roles,
                            const ReadOptions& options, bool has_external_inputs) {
  RowOrder order;
  order.rows.reserve(table.rows);
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (plan.kept[row]) order.add_row(row, plan.starts[row]);
  }
  if (roles.time_axis) {
    const bool has_inputs =
        has_external_inputs || !roles.state_inputs.empty() || !roles.obs_inputs.empty();
    return RowArranger(table, roles, *roles.time_axis, options, std::move(order))
        .arrange_rows(has_inputs);
  }
  if (options.split_at_gaps && !table.time_gaps) {
    throw_input_error("{}: there is no time column for --split-at-gaps", table.source);
  }
  return {std::move(order), table.time_gaps.value_or(0)};
}

}  // namespace latdim::io
