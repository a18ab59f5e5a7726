#include "io/text/text_table.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/orientation.hpp"
#include "io/lab/pose.hpp"
#include "io/lab/spikes.hpp"
#include "io/text/body.hpp"
#include "io/text/cells.hpp"
#include "io/text/cleanup.hpp"

namespace latdim::io {
namespace {

void reject_non_tabular_text(std::string_view text, const std::string& source) {
  const std::string_view top = text.substr(0, 4096);
  if (32 * std::ranges::count_if(top, [](char c) { return c >= 0 && c < '\t'; }) >
      std::ssize(top)) {
    throw_input_error(
        "{}: this is binary data of no known format. Save it as .npy or CSV. If it is UTF-16 "
        "text, give --encoding UTF-16LE",
        source);
  }
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw_input_error("{}: the file is empty", source);
  const std::string first = to_lower(text.substr(start, 40));
  if (first.starts_with("version https://git-lfs")) {
    throw_input_error("{}: this is a Git LFS pointer, not the data. Run git lfs pull", source);
  }
  if (first.starts_with("<!doctype") || first.starts_with("<html") || first.starts_with("<?xml")) {
    throw_input_error(
        "{}: this is a web page or XML, not a table. Download or export the data as CSV", source);
  }
  if (first.starts_with('{') || first.starts_with("[[") || first.starts_with("[{") ||
      first.starts_with("[\n") || first.starts_with("[\r")) {
    throw_input_error("{}: this looks like JSON, not a table. Save the data as CSV or .npy",
                      source);
  }
}

/// Each row is a channel. A column of text names them, and the header, which is time, is dropped.
Table transpose_table(Table stored) {
  std::vector<std::size_t> steps;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < stored.get_width(); ++index) {
    const Column& column = stored.columns[index];
    if (column.content == Content::kNumbers && !column.words.empty()) {
      throw_input_error(
          "{0}: {1} is not a number. Correct it, or give --missing {1} if it marks a gap",
          stored.format_location(column.words.get_row(0), index),
          quote_text(column.words.get_text(0)));
    }
    if (column.content == Content::kNumbers) {
      steps.push_back(index);
    } else if (names.empty()) {
      for (std::size_t row = 0; row < stored.rows; ++row)
        names.push_back(stored.get_text(row, index));
    } else {
      stored.notes.push_back(std::format("left out {}, a column of text", quote_text(column.name)));
    }
  }
  if (stored.count_trials() > 1)
    throw_input_error("{}: --blank-rows trial needs time down the rows", stored.source);
  stored.keep_columns(steps);
  ReadOptions options;
  options.transpose = true;
  Table table = convert_array_to_table(
      {{stored.rows, stored.get_width()}, std::move(stored.values)}, options, {stored.source});
  table.notes = std::move(stored.notes);
  table.notes.emplace_back("each row is a channel, with time along it");
  if (!names.empty()) table.name_columns(names);
  return table;
}

/// Bins `table` if it lists spikes, or transposes it if time is its column axis.
Table orient_table(Table table, const Header& header, const ReadOptions& options) {
  if (auto spikes = extract_spike_times(table, options))
    return bin_spikes(std::move(*spikes), options);

  // A header of words names channels, regardless of the row count.
  if (table.named && !header.numeric_names && !options.transpose) return table;
  const auto numeric = static_cast<std::size_t>(
      std::ranges::count(table.columns, Content::kNumbers, &Column::content));
  if (numeric == 0 || !has_time_in_columns(table.rows, numeric, options, {table.source}))
    return table;
  return transpose_table(std::move(table));
}

}  // namespace

Table read_text_table(std::string_view bytes, const ReadOptions& options,
                      const std::string& source) {
  if (bytes.size() > kMaxTextBytes) {
    throw_input_error("{}: a text file may hold at most {} bytes. Save the data as .npy", source,
                      kMaxTextBytes);
  }
  std::string text = decode_text(bytes, options.text.encoding, source);
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark of DOS programs.
  reject_non_tabular_text(text, source);
  const Sample sample = sample_table(text, options.text, source);
  if (is_deeplabcut(sample)) return read_deeplabcut(text, sample, options, source);

  const Header header = detect_header(sample, options.text, source);
  Table table = read_body(text, sample.separator, header, options, source);
  if (std::ranges::any_of(header.names, [](const std::string& name) {
        return name.find("\uFFFD") != std::string::npos;
      })) {
    table.notes.emplace_back(
        "some names are not UTF-8; to read them, give --encoding, such as windows-1252");
  }
  return orient_table(std::move(table), header, options);
}

Table convert_named_matrix(Array matrix, std::vector<std::string> names, const ReadOptions& options,
                           const std::string& source) {
  if (matrix.shape.size() != 2 || matrix.shape[1] != names.size())
    throw_input_error("{}: {} cannot have {}", source, format_shape(matrix.shape),
                      format_count(names.size(), "name"));
  if (matrix.values.empty()) throw_input_error("{}: there are no rows of numbers", source);
  Header header;
  header.width = names.size();
  header.numeric_names = std::ranges::count(names, CellKind::kNumber, classify_cell) > 1;
  for (std::string& name : names) name = normalize_nfc(trim_whitespace(name));
  Table table;
  table.source = source;
  table.may_have_time_column = true;
  table.name_columns(names);
  table.rows = matrix.shape[0];
  table.values = std::move(matrix.values);
  table.trial_offsets = {0, table.rows};
  table.lines.resize(table.rows);
  std::iota(table.lines.begin(), table.lines.end(), 2);
  clean_table(table, header, options);
  return orient_table(std::move(table), header, options);
}

}  // namespace latdim::io
