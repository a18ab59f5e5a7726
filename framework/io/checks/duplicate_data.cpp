// A file, trial or block of rows that occurs twice, as in overlapping windows. Duplicates are found
// as in LZ77: a hash table gives the last occurrence of a few rows, and the match is extended.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <format>

#include "core/messages.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kKeyRowCount = 4;
constexpr std::size_t kMaxHashTableSize = 1U << 20U;
constexpr std::uint64_t kHashMultiplier = 0x9E3779B97F4A7C15;

struct DuplicateBlock {
  RowRange copy;
  RowRange original;
};

std::vector<std::uint64_t> hash_rows(const CheckContext& context) {
  std::vector<std::uint64_t> hashes(context.count_rows());
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    std::uint64_t multiplier = kHashMultiplier;
    std::uint64_t sum = 0;
    for (const double value : context.get_row(row)) {
      // Small integers differ only in their high bits, which a product would discard.
      const auto bits = std::bit_cast<std::uint64_t>(value);
      const std::uint64_t product = (bits ^ std::byteswap(bits) >> 1U) * multiplier;
      sum += product ^ product >> 29U;
      multiplier += 2 * kHashMultiplier;
    }
    hashes[row] = sum;
  }
  return hashes;
}

class DuplicateFinder {
 public:
  explicit DuplicateFinder(const CheckContext& context)
      : context_(context),
        trials_(context.get_trials()),
        hashes_(hash_rows(context)),
        last_rows_(std::min(std::bit_ceil(4 * hashes_.size()), kMaxHashTableSize)) {}

  /// The duplicates in row order, or none if the signal is periodic and so repeats by nature.
  std::vector<DuplicateBlock> find_blocks() {
    std::vector<DuplicateBlock> blocks;
    for (const RowRange& trial : trials_) {
      std::size_t matched_end = trial.begin;
      RowRange available = trial;
      for (std::size_t row = trial.begin; row + kKeyRowCount <= trial.end; ++row) {
        const std::size_t entry = std::exchange(get_table_entry(row), row + 1);
        if (entry == 0 || row < matched_end || !are_rows_equal(entry - 1, row)) continue;
        const DuplicateBlock block = extend_match(row, entry - 1, available);
        if (block.copy.end < row + kKeyRowCount) continue;
        matched_end = block.copy.end;
        if (!is_informative(block.copy)) continue;
        if (block.original.end > block.copy.begin && is_periodic(block)) return {};
        if (!is_trial_overlap(block, trial) && !has_noise(block.copy)) continue;
        blocks.push_back(block);
        available.begin = block.copy.end;
      }
    }
    return blocks;
  }

 private:
  /// One more than the last row whose key has the same hash as that of `row`, or 0.
  std::uint32_t& get_table_entry(std::size_t row) {
    std::uint64_t key = 0;
    for (std::size_t i = 0; i < kKeyRowCount; ++i) key = (key + hashes_[row + i]) * kHashMultiplier;
    return last_rows_[key >> 32U & (last_rows_.size() - 1)];
  }

  [[nodiscard]] bool are_rows_equal(std::size_t row, std::size_t other_row) const {
    return hashes_[row] == hashes_[other_row] && context_.have_equal_side_values(row, other_row);
  }

  [[nodiscard]] DuplicateBlock extend_match(std::size_t row, std::size_t earlier_row,
                                            RowRange available) const {
    const RowRange source = trials_[context_.get_trial_index(earlier_row)];
    DuplicateBlock block{{row, row}, {earlier_row, earlier_row}};
    auto& [copy, original] = block;
    while (copy.end < available.end && original.end < source.end &&
           are_rows_equal(copy.end, original.end)) {
      ++copy.end, ++original.end;
    }
    while (copy.begin > available.begin && original.begin > source.begin &&
           are_rows_equal(copy.begin - 1, original.begin - 1)) {
      --copy.begin, --original.begin;
    }
    return block;
  }

  /// Whether `range` has too many changes of value to recur by chance.
  [[nodiscard]] bool is_informative(RowRange range) const {
    constexpr std::size_t kMinScore = 96;
    std::size_t score = 0;
    for (std::size_t row = range.begin + 1; row < range.end && score < kMinScore; ++row) {
      if (hashes_[row] == hashes_[row - 1]) continue;
      for (std::size_t channel = 0; channel < context_.get_width(); ++channel) {
        const double change =
            std::abs(context_.get_row(row)[channel] - context_.get_row(row - 1)[channel]);
        if (change > 0) score += change == 1 ? 1 : 3;
      }
    }
    return score >= kMinScore;
  }

  /// Whether `block` starts one of its two trials and ends one of them.
  [[nodiscard]] bool is_trial_overlap(const DuplicateBlock& block, RowRange trial) const {
    const RowRange source = trials_[context_.get_trial_index(block.original.begin)];
    return source.begin != trial.begin &&
           (block.copy.begin == trial.begin || block.original.begin == source.begin) &&
           (block.copy.end == trial.end || block.original.end == source.end);
  }

  /// Whether a `block` that overlaps its original is a signal's cycle, and not a recording that was
  /// appended to itself a few times.
  [[nodiscard]] bool is_periodic(const DuplicateBlock& block) const {
    const std::size_t period = block.copy.begin - block.original.begin;
    return period < 100 || block.copy.size() > 4 * period || !has_noise(block.copy);
  }

  /// A noise-free system repeats its response whenever its input repeats.
  [[nodiscard]] bool has_noise(RowRange range) const {
    if (context_.has_inputs()) return false;
    std::size_t noisy_count = 0;
    std::vector<double> values(std::min<std::size_t>(range.size(), 256));
    for (std::size_t channel = 0; channel < context_.get_width(); ++channel) {
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = context_.get_row(range.begin + i)[channel];
      noisy_count += is_noisy(values) && count_levels(values, 6) == 6 ? 1 : 0;
    }
    return 2 * noisy_count > context_.get_width();
  }

  const CheckContext& context_;
  std::vector<RowRange> trials_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> last_rows_;
};

/// The rows outside `blocks`. Where a window starts with the end of the one before, the two join.
RowOrder list_unique_rows(const CheckContext& context, const std::vector<DuplicateBlock>& blocks) {
  const std::vector<std::string>& labels = context.get_dataset().trial_labels;
  RowOrder order;
  auto block = blocks.begin();
  for (const RowRange& trial : context.get_trials()) {
    bool is_start = true;
    for (std::size_t row = trial.begin; row < trial.end;) {
      if (block == blocks.end() || block->copy.begin != row) {
        order.add_row(row++, std::exchange(is_start, false));
        continue;
      }
      const std::size_t last_row = block->original.end - 1;
      is_start = last_row != order.rows.back() ||
                 (!labels.empty() && labels[context.get_trial_index(last_row)] !=
                                         labels[context.get_trial_index(row)]);
      row = (block++)->copy.end;
    }
  }
  return order;
}

}  // namespace

void drop_duplicate_data(CheckContext& context) {
  const std::vector<DuplicateBlock> blocks = DuplicateFinder(context).find_blocks();
  if (blocks.empty()) return;
  const std::vector<RowRange> trials = context.get_trials();
  const auto format_range = [&](RowRange range) {
    const RowRange trial = trials[context.get_trial_index(range.begin)];
    const std::string& name = context.get_trial_name(range.begin);
    if (range.size() == trial.size()) return name;
    return std::format("steps {} to {} of {}", range.begin - trial.begin + 1,
                       range.end - trial.begin, name);
  };
  const RowOrder order = list_unique_rows(context, blocks);
  const std::string repair = std::format(
      "left out {} of duplicated or overlapping data: {} as a copy of {}{}",
      format_count(context.count_rows() - order.rows.size(), "row"),
      format_range(blocks.front().copy), format_range(blocks.front().original),
      blocks.size() > 1 ? ", and " + format_count(blocks.size() - 1, "more block") : "");
  context.keep_rows(order);
  context.report_repair(repair);
}

}  // namespace latdim::io
