#include "io/roles.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/lab/pose.hpp"
#include "io/selectors.hpp"
#include "io/text/cells.hpp"
#include "io/text/dates.hpp"

namespace latdim::io {
namespace {

constexpr const char* kNumberedLabels = "numbered labels";

bool is_identifier_word(const std::string& word) {
  return is_one_of(word, {"id", "no", "nr", "num", "number", "index", "idx", "type"});
}

/// Whether `name` is one of `nouns`, alone or followed by a word such as "id".
bool is_identifier_of(const std::string& name, std::initializer_list<std::string_view> nouns) {
  const std::vector<std::string> words = split_identifier(name);
  return !words.empty() && words.size() <= 2 && is_one_of(words[0], nouns) &&
         (words.size() == 1 || is_identifier_word(words[1]));
}

[[noreturn]] void throw_non_numeric_cell(const Table& table, std::size_t row, std::size_t column,
                                         std::string_view word) {
  const std::string location = table.format_location(row, column);
  if (word == table.columns[column].name) {
    throw_input_error("{}: the header is repeated. Give joined files one by one, as trials",
                      location);
  }
  if (row == 0 && !table.named) {
    throw_input_error(
        "{}: {} is not a number. Correct it, or give --header if the line holds names", location,
        quote_text(word));
  }
  if (parse_number(word, {'.', true}) || parse_number(word, {',', true})) {
    throw_input_error(
        "{}: {} has another decimal mark than the other numbers. Make them agree, or give "
        "--decimal point or --decimal comma",
        location, quote_text(word));
  }
  throw_input_error(
      "{}: {} is not a {}number. Correct it, or give --missing {} if it marks a gap, or "
      "--ignore-columns {}",
      location, quote_text(word), is_decorated_number(word) ? "plain " : "", quote_text(word),
      quote_text(get_selectors(table, {column}).front()));
}

class RoleAssigner {
 public:
  RoleAssigner(Table& table, RowPlan& plan, const ReadOptions& options)
      : table_(table), plan_(plan), options_(options), uses_(table.get_width()) {}

  Roles assign_roles() {
    for (const auto& [column, use] : plan_.label_uses) uses_[column] = use;
    for (const std::size_t column : resolve_columns(options_.ignore_columns, "--ignore-columns")) {
      uses_[column] = "in --ignore-columns";
    }
    assign_inputs();
    assign_channels();
    assign_confidences();
    mark_missing();
    check_cells(roles_.channels, true);
    check_cells(roles_.state_inputs, false);
    check_cells(roles_.obs_inputs, false);
    assign_time_axis();
    return std::move(roles_);
  }

 private:
  [[nodiscard]] std::vector<std::size_t> resolve_columns(const ColumnList& list,
                                                         const char* flag) const {
    return select_columns(table_, list, flag);
  }

  void assign_inputs() {
    const std::vector<std::size_t> shared_inputs = resolve_columns(options_.inputs, "--inputs");
    const auto merge_inputs = [&](const ColumnList& list, const char* flag) {
      std::vector<std::size_t> columns = shared_inputs;
      for (const std::size_t column : resolve_columns(list, flag)) {
        if (std::ranges::count(shared_inputs, column) == 0) columns.push_back(column);
      }
      for (const std::size_t column : columns) uses_[column] = kInput;
      return columns;
    };
    roles_.state_inputs = merge_inputs(options_.state_inputs, "--state-inputs");
    roles_.obs_inputs = merge_inputs(options_.obs_inputs, "--obs-inputs");
  }

  /// The reason to exclude a column that no option mentions, or nullopt if it is a channel.
  std::optional<std::string> find_exclusion_reason(std::size_t index, bool leading) {
    const Column& column = table_.columns[index];
    if (column.content == Content::kText) return "text";
    if (column.content == Content::kRowNames) return "row names";
    if (column.content == Content::kDates) {
      time_columns_.push_back(index);
      return "dates or times";
    }
    const bool text_file = !table_.lines.empty();
    if (!table_.may_have_time_column || table_.get_width() == 1) return {};
    std::optional<std::string> reason;
    if (index == 0 || text_file) {
      if (table_.named && (is_label_name(column.name) || is_group_column(index)) &&
          table_.is_integer_column(index)) {
        return kNumberedLabels;
      }
      reason = detect_time_column(table_, index, leading, plan_.starts);
    }
    if (!reason && identify_calendar_column(table_, index)) reason = "calendar";
    if (reason) time_columns_.push_back(index);
    return reason;
  }

  [[nodiscard]] bool is_group_column(std::size_t column) const {
    return is_group_name(table_.columns[column].name) &&
           has_contiguous_groups(table_, column, plan_);
  }

  void assign_channels() {
    const bool explicit_list = !options_.columns.empty();
    for (const std::size_t column : resolve_columns(options_.columns, "--columns")) {
      if (uses_[column] == "in --ignore-columns") continue;
      if (!uses_[column].empty()) {
        throw_input_error("{}: column {} {}, so it cannot be in --columns too", table_.source,
                          quote_text(table_.columns[column].name),
                          uses_[column] == kInput ? "is an input" : "holds labels");
      }
      if (table_.columns[column].content == Content::kConfidence) continue;
      uses_[column] = kChannel;
      roles_.channels.push_back(column);
    }
    bool leading = true;
    for (std::size_t index = 0; index < table_.get_width(); ++index) {
      const Column& column = table_.columns[index];
      leading = leading && uses_[index] != kChannel;
      if (uses_[index] == kInput || uses_[index] == kChannel) continue;
      if (column.content == Content::kConfidence) continue;
      const auto reason =
          uses_[index].empty() ? find_exclusion_reason(index, leading) : uses_[index];
      leading = leading && reason.has_value();
      if (!reason) (explicit_list ? roles_.unselected : roles_.channels).push_back(index);
      if (!reason && !explicit_list) continue;
      roles_.set_aside.push_back({column.name, reason.value_or("not in --columns")});
      if (!reason || !uses_[index].empty()) continue;
      split_by_label(index);
      if (!std::ranges::contains(time_columns_, index)) roles_.label_columns.push_back(index);
    }
    if (roles_.channels.empty() && !table_.named && time_columns_.size() == table_.get_width()) {
      // If the table has no other columns, the monotonic ones are the data.
      roles_.channels = std::exchange(time_columns_, {});
      roles_.set_aside.clear();
      return;
    }
    if (roles_.channels.empty()) throw_no_channels();
    if (!explicit_list && roles_.channels.front() == 0 && time_columns_.empty() &&
        table_.get_width() > 1 && table_.may_have_time_column &&
        is_increasing(table_, 0, plan_.starts)) {
      table_.notes.emplace_back(
          "the first column never decreases; if it is time, give --ignore-columns 1");
    }
  }

  /// Starts a trial at each new subject or session, since dynamics do not continue across them.
  void split_by_label(std::size_t column) {
    const std::string& name = table_.columns[column].name;
    if (!options_.trial_column.empty() ||
        is_identifier_of(name, {"label", "class", "condition", "phase", "state", "event"})) {
      return;
    }
    const bool is_id = is_identifier_of(name, {"id"});
    if (is_id ? has_contiguous_groups(table_, column, plan_)
              : is_label_name(name) || is_group_column(column)) {
      split_into_groups(table_, column, plan_);
    }
  }

  [[noreturn]] void throw_no_channels() const {
    std::vector<std::string> reasons;
    reasons.reserve(roles_.set_aside.size());
    for (const auto& [name, reason] : roles_.set_aside) {
      reasons.push_back(std::format("{} ({})", name, reason));
    }
    throw_input_error("{}: no column is left to model{}{}. Name the channels with --columns",
                      table_.source, reasons.empty() ? "" : ". Set aside: ", format_list(reasons));
  }

  /// Keeps the confidences only if the channels are all the coordinates of some body parts.
  void assign_confidences() {
    if (table_.kind != "keypoints") return;
    std::vector<std::size_t> expected;
    for (const std::size_t channel : roles_.channels) {
      const std::string& part = table_.columns[channel].body_part;
      if (!expected.empty() && table_.columns[expected.back()].body_part == part) continue;
      for (std::size_t index = 0; index < table_.get_width(); ++index) {
        const Column& column = table_.columns[index];
        if (column.body_part != part) continue;
        (column.content == Content::kConfidence ? roles_.confidences : expected).push_back(index);
      }
    }
    if (expected == roles_.channels) return;
    mask_low_confidence_values();
    roles_.confidences.clear();
    table_.kind = "real";
    table_.notes.emplace_back("the channels are not whole keypoints, so they are plain values");
  }

  void mask_low_confidence_values() {
    const double threshold = options_.min_confidence.value_or(kDefaultMinConfidence);
    for (const std::size_t confidence : roles_.confidences) {
      for (const std::size_t channel : roles_.channels) {
        if (table_.columns[channel].body_part != table_.columns[confidence].body_part) continue;
        for (std::size_t row = 0; row < table_.rows; ++row) {
          if (table_.at(row, confidence) < threshold)
            table_.values[row * table_.get_width() + channel] = kMissing;
        }
      }
    }
  }

  void mark_missing() {
    for (const std::string& word : options_.text.missing) {
      const auto value = parse_number(word, {});
      if (value) std::ranges::replace(table_.values, *value, kMissing);
    }
  }

  void check_cells(const std::vector<std::size_t>& columns, bool allow_missing) {
    for (const std::size_t column : columns) convert_booleans(column);
    for (std::size_t row = 0; row < table_.rows; ++row) {
      if (!plan_.kept[row]) continue;
      for (const std::size_t column : columns) {
        const double value = table_.at(row, column);
        if (std::isfinite(value)) continue;
        if (std::isinf(value)) {
          throw_input_error("{}: the value is infinite. Give --missing={} if it marks a gap",
                            table_.format_location(row, column), value);
        }
        if (!allow_missing)
          throw_input_error("{}: an input cannot be missing", table_.format_location(row, column));
      }
    }
  }

  /// Converts TRUE and FALSE in a selected text column to 1 and 0. Any other word is an error.
  void convert_booleans(std::size_t column) {
    const CellTexts& words = table_.columns[column].words;
    const bool text = table_.columns[column].content == Content::kText;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (!plan_.kept[words.get_row(i)]) continue;
      const std::string word = to_lower(words.get_text(i));
      if (!text || (word != "true" && word != "false")) {
        throw_non_numeric_cell(table_, words.get_row(i), column, words.get_text(i));
      }
      table_.values[words.get_row(i) * table_.get_width() + column] = word == "true" ? 1 : 0;
    }
  }

  /// Rejects an impossible date, or a word such as "Subtotal", in the column of `axis`.
  void check_dates(const TimeAxis& axis) const {
    const std::size_t column = axis.column;
    for (std::size_t row = 0; row < table_.rows; ++row) {
      if (!std::isnan(axis.times[row])) continue;
      const auto cell = table_.columns[column].words.find_by_row(row);
      if (!cell || !plan_.kept[row]) continue;
      const auto cause =
          std::ranges::any_of(*cell, is_digit) ? diagnose_date(*cell) : "the row may not be data";
      if (!cause) continue;
      throw_input_error(
          "{}: {} is not a valid date: {}. Correct or remove the row, or give --rows or "
          "--ignore-columns {}",
          table_.format_location(row, column), quote_text(*cell), *cause, column + 1);
    }
  }

  void assign_time_axis() {
    std::vector<TimeAxis> axes;
    for (const std::size_t column : time_columns_) {
      axes.push_back(read_time_axis(table_, column));
      if (table_.columns[column].content == Content::kDates) check_dates(axes.back());
    }
    roles_.time_axis = select_time_axis(table_, std::move(axes), plan_.starts);
  }

  static constexpr const char* kInput = "input";
  static constexpr const char* kChannel = "channel";

  Table& table_;
  RowPlan& plan_;
  const ReadOptions& options_;
  std::vector<std::string> uses_;
  std::vector<std::size_t> time_columns_;
  Roles roles_;
};

}  // namespace

bool is_label_name(const std::string& name) {
  return is_identifier_of(
      name, {"trial", "trialid", "subject", "participant", "session", "condition", "label", "class",
             "block", "run", "episode", "animal", "id"});
}

bool is_group_name(const std::string& name) {
  const std::vector<std::string> words = split_identifier(name);
  if (words.size() > 1 && words.back() == "id") return true;
  return is_identifier_of(name,
                          {"patient", "patientid",  "subj", "sub",        "subjectid", "pid",
                           "person",  "individual", "user", "volunteer",  "mouse",     "rat",
                           "monkey",  "fly",        "fish", "bird",       "recording", "experiment",
                           "sweep",   "epoch",      "rep",  "repetition", "replicate", "batch",
                           "segment", "sequence",   "seq",  "trajectory", "track",     "visit"});
}

Roles assign_roles(Table& table, RowPlan& plan, const ReadOptions& options) {
  return RoleAssigner(table, plan, options).assign_roles();
}

}  // namespace latdim::io
