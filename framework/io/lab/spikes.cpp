#include "io/lab/spikes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/conversions.hpp"
#include "io/selectors.hpp"

namespace latdim::io {
namespace {

/// The column roles in a table with one row for each spike.
struct SpikeColumns {
  std::optional<std::size_t> unit;
  std::optional<std::size_t> time;
  std::vector<std::string> time_words;
  bool has_other_numbers = false;

  explicit SpikeColumns(const Table& table) {
    const auto contains_any = [](const std::vector<std::string>& words,
                                 std::initializer_list<std::string_view> any) {
      return std::ranges::any_of(words,
                                 [&](const std::string& word) { return is_one_of(word, any); });
    };
    for (std::size_t i = 0; i < table.get_width(); ++i) {
      const Column& column = table.columns[i];
      std::vector<std::string> words = split_identifier(column.name);
      std::erase_if(
          words, [](const std::string& word) { return is_one_of(word, {"id", "ids", "index"}); });
      if (words.size() == 2 && words[0] == "spike" && words[1].starts_with("cluster"))
        words = {"cluster"};
      if (!unit && words.size() == 1 &&
          contains_any(words, {"unit", "units", "cluster", "neuron", "cell"})) {
        unit = i;
      } else if (!time && column.content == Content::kNumbers &&
                 contains_any(words, {"t", "time", "times", "timestamp", "timestamps", "sample",
                                      "samples"})) {
        time = i;
        time_words = std::move(words);
      } else if (column.content == Content::kNumbers &&
                 !contains_any(words, {"trial", "condition"})) {
        has_other_numbers = true;
      }
    }
  }

  [[nodiscard]] bool has_time_word(std::string_view word) const {
    return std::ranges::count(time_words, word) > 0;
  }
};

/// Numbers the distinct labels in natural order: 2 before 10.
std::map<std::string, std::size_t> rank_labels(const std::vector<std::string>& labels) {
  std::map<std::string, std::size_t> ranks;
  for (const std::string& label : labels) ranks.emplace(label, 0);
  std::vector<const char*> ordered;
  ordered.reserve(ranks.size());
  for (const auto& [label, rank] : ranks) ordered.push_back(label.c_str());
  std::ranges::sort(ordered, [](const char* a, const char* b) { return ::strverscmp(a, b) < 0; });
  for (std::size_t rank = 0; rank < ordered.size(); ++rank) ranks[ordered[rank]] = rank;
  return ranks;
}

std::vector<std::string> get_required_labels(const Table& table,
                                             std::optional<std::size_t> column) {
  std::vector<std::string> labels(table.rows, "1");
  for (std::size_t row = 0; column && row < table.rows; ++row) {
    labels[row] = table.get_text(row, *column);
    if (labels[row].empty() || labels[row].find('\0') != std::string::npos) {
      throw_input_error("{}: the spike has no valid label here",
                        table.format_location(row, *column));
    }
  }
  return labels;
}

}  // namespace

std::optional<SpikeTimes> extract_spike_times(const Table& table, const ReadOptions& options) {
  if (!table.named || table.get_width() > 16) return std::nullopt;
  const SpikeColumns columns(table);
  if (!columns.unit || !columns.time || !table.is_integer_column(*columns.unit))
    return std::nullopt;
  const bool binning = parse_bin_seconds(options.bin).has_value();
  if (!columns.has_time_word("spike") &&
      (columns.has_other_numbers || (!binning && !options.columns.empty())))
    return std::nullopt;

  std::optional<std::size_t> trial_column = find_trial_column(table);
  if (!options.trial_column.empty()) {
    trial_column = options.trial_column == "none"
                       ? std::nullopt
                       : Labels(table, options.trial_column, "--trial-column").get_column();
  }
  const std::vector<std::string> units = get_required_labels(table, columns.unit);
  const std::vector<std::string> trials = get_required_labels(table, trial_column);
  const auto unit_ranks = rank_labels(units);
  const auto trial_ranks = rank_labels(trials);
  count_values_within_limit({unit_ranks.size(), trial_ranks.size(), 10}, table.source);

  SpikeTimes spikes;
  spikes.source = table.source;
  spikes.notes = table.notes;
  spikes.units.resize(unit_ranks.size());
  for (const auto& [id, rank] : unit_ranks) {
    spikes.units[rank].id = id;
    spikes.units[rank].times.resize(trial_ranks.size());
  }
  for (std::size_t row = 0; row < table.rows; ++row) {
    const double time = table.at(row, *columns.time);
    if (!std::isfinite(time)) {
      throw_input_error("{}: {} is not a spike time", table.format_location(row, *columns.time),
                        quote_text(table.get_text(row, *columns.time)));
    }
    const std::size_t trial = trial_ranks.at(trials[row]);
    spikes.units[unit_ranks.at(units[row])].times[trial].push_back(time);
  }
  for (const std::string& selector : get_label_selectors(options)) {
    if (!has_label(table, selector)) continue;
    const Labels labels(table, selector, "the label");
    std::vector<std::string>& field = spikes.fields[selector];
    field.resize(trial_ranks.size());
    for (std::size_t row = 0; row < table.rows; ++row) {
      std::string& label = field[trial_ranks.at(trials[row])];
      if (!label.empty() && label != labels.at(row)) {
        throw_input_error("{}, {}: {} changes inside a trial. To choose units, give --columns",
                          table.source, table.format_row_location(row), quote_text(selector));
      }
      label = labels.at(row);
    }
  }
  const bool in_ms = columns.has_time_word("ms");
  const bool in_samples =
      !in_ms && !columns.has_time_word("s") && table.is_integer_column(*columns.time);
  spikes.ticks_per_second = in_samples ? options.sample_rate : in_ms ? 1000 : 1;
  spikes.notes.push_back(
      std::format("each row is a spike, with its time in {}", in_samples ? "samples"
                                                              : in_ms    ? "milliseconds"
                                                                         : "seconds"));
  return spikes;
}

}  // namespace latdim::io
