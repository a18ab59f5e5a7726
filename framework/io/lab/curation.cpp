#include "io/lab/curation.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/lab/directories.hpp"
#include "io/text/cells.hpp"
#include "io/text/records.hpp"

namespace latdim::io {
namespace {

constexpr const char* kUnsorted = "unsorted";
constexpr std::string_view kRegionPrefix = "roi_";

bool is_good_group(const std::string& group) {
  return is_one_of(to_lower(group), {"good", "very good", "excellent", "great", "best", "perfect",
                                     "sua", "single", "single unit", "single-unit", "accepted"});
}

bool is_unsorted_group(const std::string& group) {
  return is_one_of(to_lower(group), {"", kUnsorted, "unknown", "uncurated", "nan", "none", "n/a"});
}

bool is_rejected_group(const std::string& group) {
  return is_one_of(group, {"mua", "multi", "multiunit", "multi-unit", "multi unit", "noise", "fair",
                           "poor", "bad", "artifact", "artefact", "rejected"});
}

std::vector<std::string> get_default_groups(const SpikeTimes& spikes,
                                            const std::vector<std::string>& groups) {
  std::vector<std::string> good;
  std::vector<std::string> unsorted;
  bool has_unknown_group = false;
  for (const std::string& group : groups) {
    if (is_good_group(group)) {
      good.push_back(group);
    } else if (is_unsorted_group(group)) {
      unsorted.push_back(group);
    } else if (!is_rejected_group(group)) {
      has_unknown_group = true;
    }
  }
  if (!good.empty() && !(has_unknown_group && spikes.has_free_text_groups)) return good;
  if (!unsorted.empty() && !has_unknown_group) return unsorted;
  throw_input_error(
      "{}: {}. Give --units with any of all, {}", spikes.source,
      good.empty() ? "no unit is marked good" : "the labels do not show which units are good",
      format_list(groups, 24));
}

}  // namespace

UnitLabels read_cluster_labels(const std::filesystem::path& path,
                               const std::vector<std::string>& columns) {
  UnitLabels labels;
  if (!is_existing_file(path)) return labels;
  const std::string text = read_text_file(path);
  RecordReader reader(text, text.contains('\t') ? '\t' : ',', {});
  std::optional<std::size_t> id_column = 0;
  std::size_t label_column = 1;
  bool is_first = true;
  std::size_t row = 0;
  for (Record record; reader.read_record(record);) {
    if (record.is_blank()) continue;
    const std::vector<std::string_view>& fields = record.fields;
    if (std::exchange(is_first, false) && !parse_unsigned(fields[0])) {
      const auto name = std::ranges::find_first_of(columns, fields);
      if (name == columns.end()) return labels;
      label_column = std::ranges::find(fields, *name) - fields.begin();
      const auto id = std::ranges::find_if(
          fields, [](std::string_view field) { return is_one_of(field, {"cluster_id", "id"}); });
      id_column = id == fields.end() ? std::nullopt : std::optional(id - fields.begin());
      continue;
    }
    const std::optional<std::size_t> id = !id_column ? row++
                                          : *id_column < fields.size()
                                              ? parse_unsigned(fields[*id_column])
                                              : std::nullopt;
    if (!id || fields.size() < 2) {
      throw_input_error("{}, line {}: {} is not a cluster and its group", get_display_name(path),
                        record.start.line, quote_text(record.line));
    }
    if (label_column < fields.size() && !fields[label_column].empty())
      labels[std::to_string(*id)] = fields[label_column];
  }
  return labels;
}

UnitLabels convert_ibl_scores(UnitLabels scores) {
  for (auto& [id, score] : scores) {
    const double value = parse_number(score, {}).value_or(kMissing);
    if (!std::isnan(value)) score = value >= 1 ? "good" : "rejected";
  }
  return scores;
}

void assign_unit_groups(SpikeTimes& spikes, const UnitLabels& curated, const UnitLabels& sorter) {
  if (curated.empty() && sorter.empty()) return;
  const auto get_group = [](const UnitLabels& labels, const Unit& unit) -> std::string {
    const auto found = labels.find(unit.id);
    return found == labels.end() || found->second.empty() ? kUnsorted : found->second;
  };
  for (Unit& unit : spikes.units) unit.group = get_group(curated, unit);
  if (sorter.empty() || std::ranges::any_of(spikes.units, is_good_group, &Unit::group)) return;
  bool is_sorter_used = false;
  for (Unit& unit : spikes.units) {
    if (!is_unsorted_group(unit.group)) continue;
    unit.group = get_group(sorter, unit);
    is_sorter_used = true;
  }
  if (!is_sorter_used || curated.empty()) return;
  spikes.group_column.clear();
  spikes.notes.emplace_back(
      "no unit was marked good by hand, so the unsorted ones have the sorter's labels");
}

void filter_unit_groups(SpikeTimes& spikes, const ReadOptions& options) {
  std::set<std::string> groups;
  for (Unit& unit : spikes.units) groups.insert(unit.group = to_lower(unit.group));
  std::vector<std::string> requested = split_lists(options.units);
  if (groups.size() == 1 && groups.contains("")) {
    if (requested.empty() || requested == std::vector<std::string>{"all"}) return;
    throw_input_error("{}: the units have no groups for --units to choose from", spikes.source);
  }
  std::vector<std::string> known(groups.begin(), groups.end());
  if (requested.empty()) {
    requested = get_default_groups(spikes, known);
    if (std::ranges::all_of(known, is_unsorted_group))
      spikes.notes.emplace_back("no unit is curated, so all are kept");
  }
  known.insert(known.begin(), "all");
  for (std::string& group : requested) check_choice("--units", group = to_lower(group), known);
  if (std::ranges::contains(requested, "all")) return;
  const std::size_t unit_count = spikes.units.size();
  if (std::erase_if(spikes.units, [&](const Unit& unit) {
        return !std::ranges::contains(requested, unit.group);
      }) == 0) {
    return;
  }
  spikes.notes.push_back(
      std::format("kept the {} of {} units marked {}{}; --units all keeps every one",
                  spikes.units.size(), unit_count, format_list(requested),
                  spikes.group_column.empty() ? "" : " by " + spikes.group_column));
}

void filter_regions(Table& table, const std::vector<double>& is_cell, const ReadOptions& options) {
  if (is_cell.size() != table.get_width()) {
    throw_input_error("{}: there are {}, but iscell has {}", table.source,
                      format_count(table.get_width(), "region"), is_cell.size());
  }
  const std::vector<std::string> requested = split_lists(options.units);
  for (const std::string& group : requested) check_choice("--units", group, {"all", "good"});
  // A model that was fitted to a plain array of the traces has a channel for every region.
  const bool keep_all =
      std::ranges::contains(requested, "all") ||
      (options.trained.columns.empty() && options.trained.stored_width == is_cell.size());
  std::vector<std::string> names;
  std::vector<std::size_t> kept;
  for (std::size_t region = 0; region < is_cell.size(); ++region) {
    names.push_back(std::format("{}{}", kRegionPrefix, region));
    if (keep_all || is_cell[region] != 0) kept.push_back(region);
  }
  if (kept.empty())
    throw_input_error("{}: iscell accepts no region. Give --units all to keep them", table.source);
  table.name_columns(names);
  table.keep_columns(kept);
  if (kept.size() == is_cell.size()) return;
  table.notes.push_back(
      std::format("kept the {} of {} regions that iscell accepts; --units all keeps every one",
                  kept.size(), is_cell.size()));
}

bool has_region_channels(const Table& table) {
  return table.lines.empty() && !table.columns.empty() &&
         table.columns.front().name.starts_with(kRegionPrefix);
}

std::vector<double> get_cell_flags(const Array& iscell) {
  std::vector<double> flags;
  const std::size_t stride = iscell.shape.size() == 2 && iscell.shape[1] == 2 ? 2 : 1;
  for (std::size_t i = 0; i < iscell.values.size(); i += stride) flags.push_back(iscell.values[i]);
  return flags;
}

}  // namespace latdim::io
