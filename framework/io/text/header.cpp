#include "io/text/header.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <set>
#include <span>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/transformation_codes.hpp"

namespace latdim::io {
namespace {

using Rows = std::span<const SampleRow* const>;

double parse_cell_value(const std::string& cell) {
  const auto with_point = parse_number(cell, {'.', false});
  return with_point ? *with_point : parse_number(cell, {',', true}).value_or(std::nan(""));
}

bool is_unsigned_integer(const std::string& cell) { return parse_unsigned(cell).has_value(); }

/// How a row compares with each column's dominant cell kind.
struct Match {
  std::size_t numbers = 0;  ///< Numbers and dates in columns of the same kind.
  std::size_t words = 0;    ///< Words in number or date columns.
};

class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const TextOptions& options, const std::string& source)
      : sample_(sample), options_(options), source_(source) {
    for (const SampleRow& row : sample.rows) {
      if (!row.comment) rows_.push_back(&row);
    }
    if (rows_.empty()) throw_input_error("{}: there are no rows of data", source);
    profile_columns();
  }

  Header detect_header() {
    std::size_t first = options_.header == false ? 0 : find_first_data_row();
    if (options_.header != false) {
      select_header_row(first);
      if (header_.names.empty() && first < rows_.size() && is_header_row(first)) {
        header_.numeric_names = rows_[first]->count(CellKind::kNumber) > 1;
        ++first;
        set_names(*rows_[first - 1], first);
      }
      for (; first < rows_.size() && is_metadata_row(*rows_[first]); ++first) {
        if (!read_transformation_codes(*rows_[first]))
          report_skipped_row(*rows_[first], "a remark");
      }
    }
    if (first == rows_.size()) throw_input_error("{}: there are no rows of numbers", source_);
    if (header_.names.empty() && options_.header != false) read_comment_names(first);

    // Bare separators directly below names can be a missing step; below a title they are a spacer.
    header_.data_start = first == 0              ? sample_.start
                         : header_.names.empty() ? rows_[first]->start
                                                 : rows_[first - 1]->end;
    header_.has_labels = std::ranges::any_of(dominant_kinds_, [](CellKind kind) {
      return kind == CellKind::kWord || kind == CellKind::kDate;
    });
    header_.first_column_text = dominant_kinds_.front() == CellKind::kWord;
    header_.width = std::max(header_.names.size(), data_width_);
    if (header_.names.empty()) header_.trailing_width = sample_.width - header_.width;
    if (!header_.names.empty()) header_.names.resize(header_.width);
    if (header_.width > 1 && !header_.names.empty() &&
        is_one_of(header_.names.front(), {"", "Unnamed: 0"})) {
      header_.row_names = has_row_names(Rows(rows_).subspan(first));
    }
    return std::move(header_);
  }

 private:
  void profile_columns() {
    std::vector<std::array<std::size_t, 4>> counts(sample_.width);
    for (const SampleRow* row : rows_) {
      const bool all_words = row->count(CellKind::kNumber) + row->count(CellKind::kDate) == 0;
      if (row->cells.size() != sample_.width || all_words) continue;
      data_width_ = std::max(data_width_, row->get_filled_width());
      for (std::size_t i = 0; i < sample_.width; ++i) ++counts[i][static_cast<int>(row->kinds[i])];
    }
    for (auto& count : counts) {
      count[static_cast<int>(CellKind::kMissing)] = 0;
      dominant_kinds_.push_back(
          static_cast<CellKind>(std::ranges::max_element(count) - count.begin()));
    }
    numeric_columns_ = std::ranges::count(dominant_kinds_, CellKind::kNumber) +
                       std::ranges::count(dominant_kinds_, CellKind::kDate);
    if (std::ranges::count(dominant_kinds_, CellKind::kNumber) > 0) return;
    for (const SampleRow* row : rows_) {
      const auto decorated = std::ranges::find_if(row->cells, [](const std::string& cell) {
        return is_decorated_number(cell) && classify_cell(cell) == CellKind::kWord;
      });
      if (decorated == row->cells.end()) continue;
      throw_input_error("{}, line {}: {} is not a plain number, and no column holds plain numbers",
                        source_, row->start.line, quote_text(*decorated));
    }
    // A recording can start with a long gap.
    if (rows_.back()->count(CellKind::kMissing) == 0) {
      throw_input_error("{}: there are no rows of numbers up to line {}{}", source_,
                        sample_.rows.back().start.line,
                        rows_.size() < sample_.rows.size()
                            ? " (a line that starts with # or % is a comment)"
                            : "");
    }
    std::ranges::replace(dominant_kinds_, CellKind::kMissing, CellKind::kNumber);
    numeric_columns_ = sample_.width - std::ranges::count(dominant_kinds_, CellKind::kWord);
    data_width_ = sample_.width;
  }

  [[nodiscard]] Match match_row(const SampleRow& row) const {
    Match found;
    for (std::size_t i = 0; i < std::min(row.cells.size(), dominant_kinds_.size()); ++i) {
      if (dominant_kinds_[i] != CellKind::kNumber && dominant_kinds_[i] != CellKind::kDate)
        continue;
      if (row.kinds[i] == dominant_kinds_[i]) ++found.numbers;
      if (row.kinds[i] == CellKind::kWord) ++found.words;
    }
    return found;
  }

  [[nodiscard]] bool is_full(const SampleRow& row) const { return row.cells.size() >= data_width_; }

  /// Whether the row has words in most numeric columns, as names and units do.
  [[nodiscard]] bool has_mostly_words(const SampleRow& row) const {
    const Match found = match_row(row);
    const std::size_t unnamed = row.cells.front().empty() || !is_full(row) ? 1 : 0;
    return found.words > found.numbers && 2 * (found.words + unnamed) > numeric_columns_;
  }

  /// The lower-case word with which `row` labels itself, in the first column or in one of dates.
  [[nodiscard]] std::string get_row_label(const SampleRow& row) const {
    for (std::size_t i = 0; i < std::min(row.cells.size(), dominant_kinds_.size()); ++i) {
      const bool can_hold_label =
          i == 0 ? dominant_kinds_[i] != CellKind::kWord : dominant_kinds_[i] == CellKind::kDate;
      if (can_hold_label && row.kinds[i] == CellKind::kWord) return to_lower(row.cells[i]);
    }
    return {};
  }

  /// A row such as FRED-MD's "Transform:", which describes the columns in numbers.
  [[nodiscard]] bool is_metadata_row(const SampleRow& row) const {
    const std::string label = get_row_label(row);
    return !header_.names.empty() &&
           (label.ends_with(':') || is_one_of(label, {"transform", "factors", "tcode"}));
  }

  /// Returns false unless `row` is labelled as FRED-MD's codes, and holds some.
  bool read_transformation_codes(const SampleRow& row) {
    const std::string label = get_row_label(row);
    if ((!label.starts_with("transform") && !label.starts_with("tcode")) ||
        row.count(CellKind::kNumber) == 0) {
      return false;
    }
    header_.transformation_codes.resize(std::min(row.cells.size(), dominant_kinds_.size()));
    for (std::size_t i = 0; i < header_.transformation_codes.size(); ++i) {
      if (dominant_kinds_[i] == CellKind::kWord || row.kinds[i] == CellKind::kMissing ||
          to_lower(row.cells[i]) == label) {
        continue;
      }
      const double value = parse_cell_value(row.cells[i]);
      if (!(value >= 1 && value <= kMaxTransformationCode) || value != std::floor(value)) {
        throw_input_error(
            "{}, line {}, column {}: {} is not a transformation code from 1 to {}. Correct it, or "
            "remove the line",
            source_, row.start.line, i + 1, quote_text(row.cells[i]), kMaxTransformationCode);
      }
      header_.transformation_codes[i] = static_cast<std::size_t>(value);
    }
    return true;
  }

  /// The first row that is not a title, a line of export details, names or units.
  [[nodiscard]] std::size_t find_first_data_row() const {
    const auto first_complete = std::ranges::find_if(rows_, [&](const SampleRow* row) {
      const Match found = match_row(*row);
      return is_full(*row) && found.words == 0 && 2 * found.numbers > numeric_columns_;
    });
    // Preceding rows are data too if they have missing cells or an isolated word, but no names.
    auto first = static_cast<std::size_t>(first_complete - rows_.begin());
    while (first > 0) {
      const SampleRow& row = *rows_[first - 1];
      const Match found = match_row(row);
      const bool no_words = row.count(CellKind::kWord) == 0;
      const bool gaps = is_full(row) && found.words == 0 &&
                        (found.numbers > 0 || no_words || has_names_above(first - 1));
      const bool has_isolated_word = is_full(row) && found.numbers > 0 &&
                                     (found.words <= found.numbers || has_names_above(first - 1));
      const bool short_row = no_words && row.count(CellKind::kNumber) > 0;
      if (!gaps && !has_isolated_word && !short_row) break;
      --first;
    }
    return first;
  }

  [[nodiscard]] bool has_names_above(std::size_t index) const {
    return std::ranges::any_of(Rows(rows_).first(index), [&](const SampleRow* row) {
      return is_full(*row) && match_row(*row).words == numeric_columns_;
    });
  }

  [[nodiscard]] bool can_name_columns(const SampleRow& row, std::size_t first) const {
    if (!has_mostly_words(row)) return false;
    if (row.cells.size() + 1 == data_width_) return has_row_names(Rows(rows_).subspan(first));
    return is_full(row) && row.get_filled_width() <= sample_.width;
  }

  /// Selects the header among the rows above `first`, and adds a note for each skipped row.
  void select_header_row(std::size_t first) {
    const auto count_distinct = [](const SampleRow& row) {
      std::set<std::string_view> names(row.cells.begin(), row.cells.end());
      return names.size() - names.count("");
    };
    // Rows of group names and units have fewer distinct cells than the header.
    std::optional<std::size_t> best;
    for (std::size_t i = first; i-- > 0;) {
      if (can_name_columns(*rows_[i], first) &&
          (!best || count_distinct(*rows_[i]) >= count_distinct(*rows_[*best]))) {
        best = i;
      }
      if (best && rows_[i]->after_blank) break;
    }
    if (!best && first > 0 && first < rows_.size()) check_header_width(*rows_[first - 1], first);
    if (best) set_names(*rows_[*best], first);
    for (std::size_t i = 0; i < first; ++i) {
      if (i == best) continue;
      const bool neighbour = best && (i + 1 == *best || i == *best + 1);
      if (neighbour && join_names(*rows_[i], i < *best)) continue;
      report_skipped_row(*rows_[i], best && i > *best ? "a second header row" : "a title");
    }
  }

  /// A header whose width differs from the data's indicates that one of them is split incorrectly.
  void check_header_width(const SampleRow& row, std::size_t first) const {
    const bool is_free_text = sample_.separator == ' ' || row.get_filled_width() < 2;
    if (is_free_text || rows_[first]->after_blank ||
        row.count(CellKind::kWord) < row.get_filled_width())
      return;
    if (has_mostly_words(*rows_[first]) || row.cells.size() == sample_.width) return;
    throw_input_error(
        "{}, line {}: there are {}, but the rows below have {}. If that line is not a header, give "
        "--skip-lines {}",
        source_, row.start.line, format_count(row.get_filled_width(), "name"),
        format_count(data_width_, "field"), row.start.line);
  }

  void set_names(const SampleRow& row, std::size_t first) {
    header_.names.assign(row.cells.begin(), row.cells.begin() + row.get_filled_width());
    if (row.cells.size() + 1 == data_width_ && has_row_names(Rows(rows_).subspan(first))) {
      header_.names.insert(header_.names.begin(), "");
    }
    if (header_.names.size() > sample_.width) header_.names.resize(sample_.width);
  }

  /// Disambiguates names such as x, y, x, y with a second `row`, whose merged cells extend to the
  /// right.
  bool join_names(const SampleRow& row, bool above) {
    std::vector<std::string>& names = header_.names;
    const std::set<std::string_view> distinct(names.begin(), names.end());
    if (distinct.size() == names.size() || !is_full(row) || row.get_filled_width() < 2)
      return false;
    std::string part;
    for (std::size_t i = 0; i < std::min(names.size(), row.cells.size()); ++i) {
      if (!row.cells[i].empty() || !above) part = row.cells[i];
      names[i] = trim_whitespace(above ? part + " " + names[i] : names[i] + " " + part);
    }
    return true;
  }

  /// NumPy's savetxt writes the names as a comment.
  void read_comment_names(std::size_t first) {
    if (rows_[first] == sample_.rows.data()) return;
    const SampleRow& comment = *(rows_[first] - 1);
    if (!comment.comment) return;
    std::string_view line = comment.line;
    line.remove_prefix(std::min(line.find_first_not_of("#%/` \t"), line.size()));
    for (const char separator : {sample_.separator, ',', ' '}) {
      Record record;
      RecordReader reader(line, separator, {});
      if (!reader.read_record(record) || record.fields.size() != data_width_ || data_width_ < 2)
        continue;
      const auto is_name = [](std::string_view cell) {
        return classify_cell(cell) == CellKind::kWord && !cell.ends_with(':');
      };
      if (!std::ranges::all_of(record.fields, is_name)) continue;
      header_.names.assign(record.fields.begin(), record.fields.end());
      header_.notes.push_back(
          std::format("the names come from the comment in line {}", comment.start.line));
      return;
    }
  }

  [[nodiscard]] static bool has_row_names(Rows data) {
    std::set<std::string_view> seen;
    std::size_t integers = 0;
    std::size_t numbers = 0;
    for (const SampleRow* row : data) {
      seen.insert(row->cells.front());
      numbers += row->kinds.front() == CellKind::kNumber ? 1 : 0;
      integers += is_unsigned_integer(row->cells.front()) ? 1 : 0;
    }
    // pandas repeats an index when frames are concatenated, so integers need not be unique.
    return integers == numbers && 4 * seen.size() > data.size();
  }

  [[nodiscard]] std::vector<double> get_numbers(const SampleRow& row) const {
    std::vector<double> numbers;
    for (std::size_t i = 0; i < std::min(row.cells.size(), dominant_kinds_.size()); ++i) {
      if (dominant_kinds_[i] != CellKind::kWord && row.kinds[i] == CellKind::kNumber) {
        numbers.push_back(parse_cell_value(row.cells[i]));
      }
    }
    return numbers;
  }

  [[nodiscard]] bool is_increasing_row(const SampleRow& row) const {
    const std::vector<double> numbers = get_numbers(row);
    return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
  }

  /// Whether `row` is 0, 1, 2, ... or 1, 2, 3, ..., written as plain integers.
  [[nodiscard]] bool is_index_sequence(const SampleRow& row) const {
    const std::vector<double> numbers = get_numbers(row);
    const auto integers =
        static_cast<std::size_t>(std::ranges::count_if(row.cells, is_unsigned_integer));
    return !numbers.empty() && integers == numbers.size() && is_increasing_row(row) &&
           numbers.front() <= 1 &&
           numbers.back() - numbers.front() + 1 == static_cast<double>(integers);
  }

  /// Whether a non-numeric cell marks `row` as a header: a word such as "time", or an empty cell
  /// above an index.
  [[nodiscard]] bool has_name_and_numbers(const SampleRow& row, Rows below) const {
    if (row.cells.front().empty() && has_row_names(below)) return true;
    for (std::size_t i = 0; i < std::min(row.cells.size(), dominant_kinds_.size()); ++i) {
      if (row.kinds[i] != CellKind::kWord) continue;
      if (dominant_kinds_[i] != CellKind::kWord) return true;
      std::set<std::string_view> labels;
      for (const SampleRow* other : below) {
        if (i < other->cells.size()) labels.insert(other->cells[i]);
      }
      if (!labels.contains(row.cells[i]) && 4 * labels.size() <= below.size()) return true;
    }
    return false;
  }

  /// Whether most numbers in `row` are integers above fractions, or far outside their column's
  /// range.
  [[nodiscard]] bool is_atypical_row(const SampleRow& row, Rows below) const {
    std::size_t atypical = 0;
    for (std::size_t i = 0; i < std::min(row.cells.size(), dominant_kinds_.size()); ++i) {
      if (row.kinds[i] != CellKind::kNumber) continue;
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      std::size_t fractions = 0;
      for (const SampleRow* other : below) {
        if (i >= other->cells.size() || other->kinds[i] != CellKind::kNumber) continue;
        const double value = parse_cell_value(other->cells[i]);
        low = std::min(low, value);
        high = std::max(high, value);
        fractions += value == std::round(value) ? 0 : 1;
      }
      const double value = parse_cell_value(row.cells[i]);
      const bool outside = below.size() > 2 && (value > 2 * high - low || value < 2 * low - high);
      atypical +=
          outside || (is_unsigned_integer(row.cells[i]) && 2 * fractions > below.size()) ? 1 : 0;
    }
    return 2 * atypical > row.count(CellKind::kNumber);
  }

  /// Whether row `first`, which contains numbers, is a header. Throws InputError if it is
  /// ambiguous.
  [[nodiscard]] bool is_header_row(std::size_t first) const {
    if (options_.header == true) return true;
    const SampleRow& row = *rows_[first];
    const Rows below = Rows(rows_).subspan(first + 1);
    if (below.empty() || !is_full(row)) return false;
    if (row.quoted && row.count(CellKind::kWord) + row.count(CellKind::kNumber) >= data_width_ &&
        std::ranges::none_of(below, &SampleRow::quoted) &&
        std::cmp_greater_equal(std::ranges::count(row.line, '"'), 2 * data_width_)) {
      return true;
    }
    const std::size_t numbers = get_numbers(row).size();
    const bool name_beside = has_name_and_numbers(row, below);
    const bool atypical = is_atypical_row(row, below);
    const bool ordered = numbers > 0 && is_increasing_row(row);
    const bool is_sequence = is_index_sequence(row);
    const bool next_row_increases = below.front()->cells.size() == row.cells.size() &&
                                    is_increasing_row(*below.front()) && numbers > 2 && !atypical;
    if (is_sequence &&
        (name_beside || (numbers > 2 && atypical) || (numbers > 4 && !next_row_increases))) {
      return true;
    }
    if (ordered && name_beside && atypical && numbers > 1) return true;
    if (numbers == 0 && row.count(CellKind::kDate) > 1 &&
        dominant_kinds_.back() == CellKind::kNumber) {
      return true;
    }
    const bool has_isolated_word = match_row(row).words > 0;
    const std::set<std::string_view> distinct(row.cells.begin(), row.cells.end());
    const bool like_ids =
        distinct.size() == row.cells.size() &&
        std::cmp_equal(std::ranges::count_if(row.cells, is_unsigned_integer), numbers);
    const bool ambiguous = (is_sequence && (atypical || (numbers > 2 && !next_row_increases))) ||
                           ((ordered || like_ids) && numbers > 2 && atypical && below.size() > 2) ||
                           (ordered && name_beside && numbers > 3) ||
                           (has_isolated_word && ordered);
    if (!ambiguous) return false;
    throw_input_error("{}, line {}: {} could be column names or data. Give --header or --no-header",
                      source_, row.start.line, quote_text(row.line));
  }

  void report_skipped_row(const SampleRow& row, std::string_view what) {
    constexpr std::size_t kMaxNotes = 4;
    if (++skipped_ < kMaxNotes) {
      header_.notes.push_back(
          std::format("skipped line {}, {}: {}", row.start.line, what, quote_text(row.line)));
    } else {
      if (skipped_ > kMaxNotes) header_.notes.pop_back();
      header_.notes.push_back(
          std::format("skipped {} in all above the data", format_count(skipped_, "line")));
    }
  }

  const Sample& sample_;
  const TextOptions& options_;
  const std::string& source_;
  std::vector<const SampleRow*> rows_;
  std::vector<CellKind> dominant_kinds_;
  std::size_t numeric_columns_ = 0;
  std::size_t data_width_ = 0;
  std::size_t skipped_ = 0;
  Header header_;
};

}  // namespace

Header detect_header(const Sample& sample, const TextOptions& options, const std::string& source) {
  return HeaderFinder(sample, options, source).detect_header();
}

}  // namespace latdim::io
