#include "io/text/dialect.hpp"

#include <algorithm>
#include <map>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kSampleRows = 300;
constexpr std::size_t kMinSampleRows = 12;
constexpr std::size_t kSampleCells = 8000;

char parse_separator(const std::string& name) {
  static const std::map<std::string, char> kSeparators = {
      {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"pipe", '|'}};
  std::vector<std::string> names;
  for (const auto& [word, character] : kSeparators) {
    if (name == word || name == std::string(1, character)) return character;
    names.push_back(word);
  }
  if (name != "\\t") check_choice("--separator", name, names);
  return '\t';
}

/// Measures how well a sample parses as a regular table of numbers.
struct SampleScore {
  std::size_t rows = 0;
  std::size_t number_bytes = 0;
  std::size_t words = 0;
};

std::size_t count_number_bytes(const SampleRow& row) {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (row.kinds[i] == CellKind::kNumber || row.kinds[i] == CellKind::kDate) {
      bytes += row.cells[i].size();
    }
  }
  return bytes;
}

SampleScore score_sample(const Sample& sample) {
  SampleScore score;
  for (const SampleRow& row : sample.rows) {
    if (row.comment || row.cells.size() != sample.width) continue;
    ++score.rows;
    score.number_bytes += count_number_bytes(row);
    if (row.count(CellKind::kNumber) > 0) score.words += row.count(CellKind::kWord);
  }
  return score;
}

std::size_t find_dominant_width(const std::vector<SampleRow>& rows) {
  // Widths are ranked by their count of numeric rows, then by their count of all rows.
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> row_counts;
  for (const SampleRow& row : rows) {
    if (row.comment) continue;
    row_counts[row.cells.size()].first += count_number_bytes(row) > 0 ? 1 : 0;
    row_counts[row.cells.size()].second += 1;
  }
  std::size_t width = 0;
  std::pair<std::size_t, std::size_t> max_count;
  for (const auto& [candidate, count] : row_counts) {
    if (count >= max_count) std::tie(width, max_count) = std::pair(candidate, count);
  }
  return width;
}

Sample read_sample(std::string_view text, char separator, Position start,
                   const TextOptions& options, const std::string& source) {
  Sample sample;
  sample.separator = separator;
  sample.start = start;
  RecordReader reader(text, separator, start);
  std::size_t rows = 0;
  std::size_t cells = 0;
  bool after_blank = false;
  Record record;
  while (rows < kSampleRows && (rows < kMinSampleRows || cells < kSampleCells) &&
         reader.read_record(record)) {
    check_column_count(record.fields.size(), source);
    if (record.is_blank()) {
      after_blank = true;
      continue;
    }
    // Of a long run of comments, only the last can be a header.
    if (record.comment && sample.rows.size() > kSampleRows && sample.rows.back().comment) {
      sample.rows.pop_back();
    }
    SampleRow& row = sample.rows.emplace_back();
    row.start = record.start;
    row.end = reader.get_position();
    row.line = record.line;
    row.quoted = record.quoted;
    row.comment = record.comment;
    row.after_blank = std::exchange(after_blank, false);
    for (const std::string_view field : record.fields) {
      const bool declared = std::ranges::count(options.missing, field) > 0;
      row.cells.emplace_back(field);
      row.kinds.push_back(declared ? CellKind::kMissing : classify_cell(field));
    }
    if (record.comment) continue;
    ++rows;
    cells += row.cells.size();
  }
  sample.width = find_dominant_width(sample.rows);
  return sample;
}

/// Spaces also occur inside names, labels and dates, so they are preferred only on a clearly better
/// score.
bool should_prefer_spaces(const Sample& spaced, const Sample& delimited) {
  const SampleScore by_spaces = score_sample(spaced);
  const SampleScore by_delimiter = score_sample(delimited);
  if (by_spaces.number_bytes <= by_delimiter.number_bytes) return false;
  if (by_delimiter.number_bytes == 0) return true;
  if (by_spaces.rows < by_delimiter.rows) return false;
  const bool more_regular =
      by_spaces.rows > by_delimiter.rows &&
      by_spaces.words * by_delimiter.rows <= by_delimiter.words * by_spaces.rows;
  return by_spaces.words < by_delimiter.words || more_regular;
}

/// Whether the separating commas could be decimal marks, as in "3,05" or "1,5 2,5".
bool has_ambiguous_commas(const Sample& sample) {
  const SampleRow* above = nullptr;
  bool padded = false;
  bool in_data = false;
  for (const SampleRow& row : sample.rows) {
    if (row.comment) continue;
    if (row.count(CellKind::kWord) > 0 || row.count(CellKind::kNumber) == 0) {
      if (!in_data) above = &row;
      continue;
    }
    in_data = true;
    if (row.line.find_first_not_of("0123456789,-") != std::string_view::npos) return false;
    for (std::size_t i = 1; i < row.cells.size(); i += 2) {
      if (row.cells[i].starts_with('-')) return false;
      padded = padded || (row.cells[i].size() > 1 && row.cells[i].front() == '0');
    }
  }
  if (!in_data || sample.width % 2 != 0) return false;
  if (above == nullptr) return padded;
  return above->cells.size() * 2 == sample.width && !above->quoted;
}

}  // namespace

std::size_t SampleRow::count(CellKind kind) const { return std::ranges::count(kinds, kind); }

std::size_t SampleRow::get_filled_width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

Sample sample_table(std::string_view text, const TextOptions& options, const std::string& source) {
  RecordReader lines(text, ',', {});
  for (std::size_t i = 0; i < options.skip_lines && !lines.is_at_end(); ++i) lines.read_line();
  Position start = lines.get_position();
  std::string separator = options.separator;
  if (const std::string_view hint = lines.read_line(); hint.size() == 5 &&
                                                       to_lower(hint).starts_with("sep=") &&
                                                       hint.find_first_of(",;\t |", 4) == 4) {
    if (separator.empty()) separator = hint.substr(4);
    start = lines.get_position();
  }
  const auto sample_with_separator = [&](char delimiter) {
    return read_sample(text, delimiter, start, options, source);
  };
  if (!separator.empty()) return sample_with_separator(parse_separator(separator));

  Sample spaced = sample_with_separator(' ');
  const auto contains_character = [&](char delimiter) {
    return std::ranges::any_of(spaced.rows, [&](const SampleRow& row) {
      return !row.comment && row.line.find(delimiter) != std::string_view::npos;
    });
  };
  Sample best;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (!contains_character(delimiter) ||
        (delimiter == ',' && options.decimal == "comma" && !contains_character('"')))
      continue;
    Sample candidate = sample_with_separator(delimiter);
    if (candidate.width < 2) continue;
    if (best.width == 0 || score_sample(candidate).number_bytes > score_sample(best).number_bytes) {
      best = std::move(candidate);
    }
  }
  if (best.width == 0) {
    // In a single column, a space is part of the name, and empty cells still count.
    return spaced.width > 1 ? std::move(spaced)
                            : sample_with_separator(contains_character('\t') ? ' ' : '\t');
  }
  if (spaced.width > 1 && should_prefer_spaces(spaced, best)) return spaced;
  if (best.separator == ',' && options.decimal.empty() && has_ambiguous_commas(best)) {
    throw_input_error(
        "{}, line {}: the commas in {} could be decimal marks or separators. Give --decimal comma "
        "or --separator comma",
        source, best.rows.back().start.line, quote_text(best.rows.back().line));
  }
  return best;
}

NumberStyle detect_number_style(RecordReader data, char separator, const TextOptions& options,
                                const std::string& source) {
  if (!options.decimal.empty()) {
    check_choice("--decimal", options.decimal, {"point", "comma"});
    return {options.decimal == "comma" ? ',' : '.', true};
  }
  std::size_t only_point = 0;
  std::size_t only_comma = 0;
  bool has_integer = false;
  std::string ambiguous;  // A cell such as 1.234, which is valid in both styles.
  std::size_t ambiguous_line = 0;
  constexpr std::size_t kMaxCheckedCells = 200;
  Record record;
  while (only_point + only_comma < kMaxCheckedCells && data.read_record(record)) {
    if (record.comment) continue;
    for (const std::string_view cell : record.fields) {
      if (std::ranges::none_of(cell, [](char c) { return c == '.' || c == ','; })) {
        has_integer = has_integer || (!cell.empty() && cell.size() <= 4 && is_digit(cell.back()));
        continue;
      }
      const bool as_point = parse_number(cell, {'.', true}).has_value();
      // With a comma separator, a cell without a comma is not evidence of a decimal comma.
      const bool as_comma = (separator != ',' || cell.find(',') != std::string_view::npos) &&
                            parse_number(cell, {',', true}).has_value();
      only_point += as_point && !as_comma ? 1 : 0;
      only_comma += as_comma && !as_point ? 1 : 0;
      if (as_point && as_comma && ambiguous.find(',') == std::string::npos) {
        ambiguous = cell;
        ambiguous_line = record.start.line;
      }
    }
  }
  if (only_point + only_comma > 0) return {only_comma > only_point ? ',' : '.', true};
  const bool points_may_be_thousands = separator == ';' && has_integer && !ambiguous.empty();
  if (ambiguous.find(',') != std::string::npos || points_may_be_thousands) {
    throw_input_error(
        "{}, line {}: the mark in {} could be a decimal mark or could group thousands. Give "
        "--decimal point or --decimal comma",
        source, ambiguous_line, quote_text(ambiguous));
  }
  return {};
}

}  // namespace latdim::io
