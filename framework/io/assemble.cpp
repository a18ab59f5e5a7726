#include "io/assemble.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <ranges>
#include <set>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/checks/checks.hpp"
#include "io/checks/long_table.hpp"
#include "io/checks/row_order.hpp"
#include "io/roles.hpp"
#include "io/row_labels.hpp"
#include "io/selectors.hpp"

namespace latdim::io {
namespace {

/// Drops the inherited options that do not apply to `table`. Options that the user set are kept.
ReadOptions adapt_options(Table& table, ReadOptions options) {
  const auto drop_if_absent = [&](const char* key, std::string& selector) {
    if (options.inherited.contains(key) && selector != "none" && !has_label(table, selector)) {
      table.notes.push_back(
          std::format("there is no {} here, as the model's data had", quote_text(selector)));
      selector.clear();
    }
  };
  drop_if_absent("trial_column", options.trial_column);
  drop_if_absent("label_column", options.label_column);
  if (!table.named && options.inherited.contains("columns") && options.trained.all_columns) {
    options.columns.clear();
    table.notes.emplace_back("the columns have no names, so they are taken in the model's order");
  }
  return options;
}

/// Appends the `columns` of `from` for each step of `order`, and `absent_value` for an absent row.
void append_rows(std::vector<double>& to, const double* from, std::size_t width,
                 const std::vector<std::size_t>& columns, const RowOrder& order,
                 double absent_value) {
  for (const std::size_t row : order.rows) {
    for (const std::size_t column : columns)
      to.push_back(row == kAbsentRow ? absent_value : from[row * width + column]);
  }
}

class Assembler {
 public:
  Assembler(const ReadOptions& options, const std::map<std::string, Block>& inputs)
      : user_options_(options), options_(options), inputs_(inputs) {
    if (inputs.empty()) return;
    options_.inputs = options_.state_inputs = options_.obs_inputs = {};
  }

  Recording concatenate_tables(std::vector<Table> tables) {
    Dataset& data = recording_.data;
    data.name = format_sources(tables);
    for (Table& table : tables) {
      source_offsets_.push_back(source_offsets_.back() + table.rows);
      reshape_long_table(table, user_options_, !inputs_.empty());
      total_rows_ += table.rows;
      for (const std::string& selector : split_lists(user_options_.ignore_columns)) {
        if (has_label(table, selector)) ignorable_.insert(selector);
      }
    }
    for (Table& table : tables) {
      append_table(table, &table - tables.data());
      for (const std::string& note : table.notes) {
        data.notes.push_back(tables.size() > 1 ? table.source + ": " + note : note);
      }
      table = {};
    }
    if (!user_options_.inherited.contains("where"))
      check_filter_labels(user_options_, filter_labels_);
    if (rows_ == 0) throw_input_error("{}: --rows and --where leave no rows", data.name);
    data.trial_offsets.push_back(rows_);
    if (data.trial_labels.size() != data.trials() && !data.trial_labels.empty()) {
      data.trial_labels.clear();
      data.notes.emplace_back("only some of the files label their trials, so none is labelled");
    }
    if (data.trial_ids.size() != data.trials()) data.trial_ids.clear();
    RowIndex index = std::move(row_index_).value_or(RowIndex{});
    index.source_rows = std::move(source_rows_);
    data.row_index = std::make_shared<RowIndex>(std::move(index));
    run_checks(recording_, std::move(trial_names_), user_options_);
    return std::move(recording_);
  }

 private:
  void append_table(Table& table, std::size_t table_index) {
    const bool first = table_index == 0;
    if (!first) check_same_layout(table);
    ReadOptions options = adapt_options(table, options_);
    options.ignore_columns = get_ignored_columns(table);
    RowPlan plan = plan_rows(table, options);
    const Roles roles = assign_roles(table, plan, options);
    if (first) {
      initialize_columns(table, plan, roles, options);
    } else {
      check_same_channels(table, roles);
    }
    Dataset& data = recording_.data;
    for (const SetAside& column : roles.set_aside) {
      if (set_aside_.insert(column.name).second) data.set_aside.push_back(column);
    }
    const auto [order, gap_count] = arrange_rows(table, plan, roles, options, !inputs_.empty());
    data.trial_labels.append_range(get_trial_labels(table, order, options));
    const auto trial_count = std::ranges::count(order.starts, true);
    data.trial_ids.append_range(read_trial_ids(table, plan, order));
    if (plan.trial_id_selector.empty() && trial_count == 1 && table.rows < total_rows_)
      data.trial_ids.push_back(table.source);
    if (first) {
      row_index_ = read_row_index(table, roles, order);
    } else {
      append_row_index(row_index_, read_row_index(table, roles, order));
    }
    source_rows_.append_range(list_source_rows(table, order, source_offsets_[table_index]));
    std::size_t trial_number = 0;
    for (const bool is_start : order.starts) {
      if (is_start) {
        data.trial_offsets.push_back(rows_);
        trial_names_.push_back(trial_count == 1
                                   ? table.source
                                   : std::format("trial {} of {}", ++trial_number, table.source));
      }
      ++rows_;
    }
    count_values_within_limit({rows_, roles.channels.size()}, data.name);
    data.time_gaps += gap_count;
    filter_labels_.merge(plan.filter_labels);
    filter_labels_.merge(table.omitted_labels);
    append_values(table, order, roles);
  }

  /// The entries of --ignore-columns for `table`. Each need only match in one of the files.
  [[nodiscard]] ColumnList get_ignored_columns(const Table& table) const {
    ColumnList list;
    for (const std::string& entry : user_options_.ignore_columns) {
      for (std::string& selector :
           has_label(table, entry) ? ColumnList{entry} : split_string(entry, ',')) {
        if (has_label(table, selector) || !ignorable_.contains(selector))
          list.push_back(std::move(selector));
      }
    }
    return list;
  }

  void append_values(Table& table, const RowOrder& order, const Roles& roles) {
    for (const auto& [name, columns] : get_side_columns(roles)) {
      if (!recording_.side.contains(name) || inputs_.contains(name)) continue;
      append_rows(recording_.side[name].values, table.values.data(), table.get_width(), *columns,
                  order, 0);
    }
    for (const auto& [name, block] : inputs_) {
      std::vector<std::size_t> all(block.get_width());
      std::iota(all.begin(), all.end(), 0);
      append_rows(recording_.side[name].values, &block.values[input_row_ * block.get_width()],
                  block.get_width(), all, order, 0);
    }
    input_row_ += table.rows;

    std::vector<double>& values = recording_.channels.values;
    // A single unfiltered file, the usual case for large data, is moved without a copy.
    if (table.rows == total_rows_ &&
        std::ranges::equal(order.rows, std::views::iota(0UZ, table.rows)) &&
        std::ranges::is_sorted(roles.channels)) {
      table.keep_columns(roles.channels);
      values = std::move(table.values);
      if (values.capacity() > 2 * values.size()) values.shrink_to_fit();
    } else {
      if (user_options_.rows.empty() && user_options_.where.empty()) {
        values.reserve(std::min(total_rows_ * roles.channels.size(), kMaxValues));
      }
      append_rows(values, table.values.data(), table.get_width(), roles.channels, order, kMissing);
    }
  }

  static std::map<std::string, const std::vector<std::size_t>*> get_side_columns(
      const Roles& roles) {
    return {{kStateInputs, &roles.state_inputs},
            {kObsInputs, &roles.obs_inputs},
            {kConfidences, &roles.confidences}};
  }

  /// The first file determines the columns; later files and `infer` match them by name.
  void initialize_columns(const Table& table, const RowPlan& plan, const Roles& roles,
                          const ReadOptions& applied) {
    Dataset& data = recording_.data;
    data.kind = table.kind;
    data.named_channels = table.named;
    data.time_step = table.time_step;
    recording_.is_binned = table.spikes.has_value();
    first_source_ = table.source;
    first_width_ = table.get_width();
    for (const std::size_t column : roles.channels) {
      recording_.channels.names.push_back(table.columns[column].name);
    }
    if (std::ranges::any_of(table.columns, &Column::transformation_code)) {
      for (const std::size_t column : roles.channels) {
        recording_.transformation_codes.push_back(
            std::max(table.columns[column].transformation_code, 1UZ));
      }
    }
    for (const auto& [name, columns] : get_side_columns(roles)) {
      for (const std::size_t index : *columns) {
        const Column& column = table.columns[index];
        recording_.side[name].names.push_back(name == kConfidences ? column.body_part
                                                                   : column.name);
      }
    }
    for (const auto& [name, block] : inputs_) recording_.side[name].names = block.names;

    options_.columns = get_selectors(table, roles.channels);
    options_.inputs.clear();
    options_.state_inputs = get_selectors(table, roles.state_inputs);
    options_.obs_inputs = get_selectors(table, roles.obs_inputs);
    if (!plan.trial_column.empty()) options_.trial_column = plan.trial_column;
    record_options(table, applied);
  }

  void record_options(const Table& table, const ReadOptions& applied) {
    Preparation& saved = recording_.data.preparation;
    // Unnamed channels that were detected automatically are detected again in new data.
    if (table.named || !applied.columns.empty()) saved.columns = options_.columns;
    if (!table.named) saved.ignore_columns = applied.ignore_columns;
    saved.all_columns = table.named && applied.columns.empty() && applied.ignore_columns.empty() &&
                        options_.state_inputs.empty() && options_.obs_inputs.empty();
    saved.state_inputs = options_.state_inputs;
    saved.obs_inputs = options_.obs_inputs;
    saved.trial_column = options_.trial_column;
    saved.label_column = applied.label_column;
    saved.channel_column = applied.channel_column;
    saved.repeated_times = applied.repeated_times;
    saved.skip_checks = applied.skip_checks;
    saved.variable = table.variable;
    saved.axes = applied.axes;
    saved.missing = applied.text.missing;
    saved.bin = applied.bin;
    saved.units = applied.units;
    saved.rows = applied.rows;
    saved.where = applied.where;
    saved.sample_rate = applied.sample_rate;
    saved.min_confidence = applied.min_confidence;
    saved.split_at_gaps = applied.split_at_gaps;
    saved.keep_order = applied.keep_order;
    saved.transposed = table.transposed;
    if (table.transposed || applied.transpose) saved.stored_width = table.get_width();
  }

  void check_same_layout(const Table& table) const {
    if (table.named != recording_.data.named_channels) {
      throw_input_error("{} has column names and {} has none, so their columns cannot be matched",
                        table.named ? table.source : first_source_,
                        table.named ? first_source_ : table.source);
    }
    if (!table.named && table.get_width() != first_width_) {
      throw_input_error("{} has {}, but {} has {}", table.source,
                        format_count(table.get_width(), "column"), first_source_, first_width_);
    }
    if (table.spikes.has_value() != recording_.is_binned) {
      throw_input_error("{} and {} cannot be joined: only one holds spike times", first_source_,
                        table.source);
    }
    if (!user_options_.columns.empty()) return;
    for (const std::string& selector : options_.columns) {
      if (!table.named || std::ranges::count(table.columns, selector, &Column::name) > 0 ||
          has_label(table, selector)) {
        continue;
      }
      throw_input_error("{} has no column {}, which {} has. Choose shared columns with --columns",
                        table.source, quote_text(selector), first_source_);
    }
  }

  void check_same_channels(const Table& table, const Roles& roles) {
    if (table.kind != recording_.data.kind) {
      throw_input_error("{} holds {} values, but {} holds {}", table.source, table.kind,
                        first_source_, recording_.data.kind);
    }
    if (roles.confidences.empty()) recording_.side.erase(kConfidences);
    for (const std::size_t column : roles.unselected) {
      const std::string& name = table.columns[column].name;
      if (!user_options_.columns.empty() || set_aside_.contains(name)) continue;
      throw_input_error("{} has a column {}, which {} lacks. Choose shared columns with --columns",
                        table.source, quote_text(name), first_source_);
    }
  }

  const ReadOptions& user_options_;
  ReadOptions options_;  ///< After the first file, selects that file's columns by name.
  const std::map<std::string, Block>& inputs_;
  Recording recording_;
  std::vector<std::string> trial_names_;
  std::optional<RowIndex> row_index_;
  std::vector<std::int64_t> source_rows_;
  std::vector<std::size_t> source_offsets_{0};  ///< Of each table, before it is reshaped.
  std::string first_source_;
  std::size_t first_width_ = 0;
  std::size_t total_rows_ = 0;
  std::size_t rows_ = 0;
  std::size_t input_row_ = 0;
  std::set<std::string> ignorable_;
  std::set<std::string> set_aside_;
  std::set<std::string> filter_labels_;
};

}  // namespace

std::string format_sources(const std::vector<Table>& tables) {
  return tables.front().source +
         (tables.size() > 1 ? " and " + format_count(tables.size() - 1, "more file") : "");
}

Recording assemble_tables(std::vector<Table> tables, const ReadOptions& options,
                          const std::map<std::string, Block>& inputs) {
  return Assembler(options, inputs).concatenate_tables(std::move(tables));
}

}  // namespace latdim::io
