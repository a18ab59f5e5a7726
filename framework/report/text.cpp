#include "report/text.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "latdim/join.hpp"
#include "latdim/report.hpp"
#include "report/array_view.hpp"
#include "report/documents.hpp"
#include "report/screen_layout.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

constexpr std::size_t kMaxTerminalRows = 12;
constexpr std::size_t kMaxFullRows = 10'000;
constexpr std::size_t kMaxListedShares = 7;

std::string format_data_line(const DataDescription& data) {
  return "Data: " + format_description(data) + "\n";
}

std::string format_shares(const std::string& title, const std::vector<double>& shares) {
  std::string line = title + ":";
  double total = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (i < kMaxListedShares) line += std::format(" {:.1f}%", 100 * shares[i]);
    total += shares[i];
  }
  return std::format("{}{} ({:.1f}% in all)", line, shares.size() > kMaxListedShares ? " ..." : "",
                     100 * total);
}

/// A primary array with a value for each channel becomes a column of the table of channels before
/// it.
std::vector<TextTable> create_summary_tables(const std::vector<ArrayView>& arrays, Detail detail) {
  const bool is_full = detail == Detail::kFull;
  std::vector<TextTable> tables;
  std::size_t channel_count = 0;  // Of the last table, or 0 if its rows are not channels.
  for (const ArrayView& array : arrays) {
    const Prominence prominence = array.get_prominence();
    const bool is_channel_array = array.get_axis_label(0) == "channel";
    const bool is_column = is_channel_array && array.values.front().is_primitive();
    const bool is_shown = prominence == Prominence::kPrimary
                              ? array.has_columns() || array.is_matrix() || is_column
                              : array.has_columns() && is_full && prominence != Prominence::kHidden;
    if (!is_shown || array.get_kind() == "plot") continue;
    TextTable table = array.create_table(is_full ? kMaxFullRows : kScreenHeight);
    if (is_column && channel_count == array.values.size()) {
      table.rows[0][1] = table.title;
      for (auto [row, added] : std::views::zip(tables.back().rows, table.rows))
        row.insert(row.end() - 1, added[1]);
      continue;
    }
    channel_count = is_channel_array ? array.values.size() : 0;
    tables.push_back(std::move(table));
  }
  if (!is_full) std::ranges::for_each(tables, limit_table_width);
  return tables;
}

std::string format_plugin(const PluginList::Entry& plugin) {
  const Json& description = plugin.description;
  std::string text = std::format("  {} {}: {}\n      file: {}\n", plugin.name,
                                 format_value(description.value("version", Json(""))),
                                 format_value(description.value("help", Json(""))), plugin.file);
  for (const std::string key : {"axes", "needs", "capabilities"}) {
    const Strings items =
        key == "capabilities" ? plugin.capabilities : description.value(key, Strings{});
    if (!items.empty()) text += std::format("      {}: {}\n", key, join_strings(items, ", "));
  }
  for (const Json& option : description.value("options", Json::array())) {
    text +=
        std::format("      --set {}={}  {}\n", format_value(option.at("name")),
                    option.contains("choices") ? join_strings(option["choices"].get<Strings>(), "|")
                                               : format_value(option.value("default", Json("..."))),
                    format_value(option.value("help", Json(""))));
  }
  return text;
}

}  // namespace

void TextTable::limit_rows(std::size_t max_row_count) {
  if (rows.size() <= max_row_count + 1) return;
  omitted_row_count += rows.size() - max_row_count - 1;
  rows.resize(max_row_count + 1);
}

std::string TextTable::format_note() const {
  if (omitted_row_count == 0) return note;
  return std::format("... and {}\n{}", format_count(omitted_row_count, "more row"), note);
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

std::string join_with_and(Strings items) {
  if (items.size() < 2) return join_strings(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return join_strings(items, ", ") + " and " + last;
}

std::string format_table(const TextTable& table) {
  std::vector<std::size_t> widths;
  for (const Strings& row : table.rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c + 1 < row.size(); ++c)
      widths[c] = std::max(widths[c], count_characters(row[c]));
  }
  std::string text = table.title.empty() ? "" : table.title + "\n";
  for (const Strings& row : table.rows) {
    for (std::size_t c = 0; c + 1 < row.size(); ++c)
      text += std::format("  {:>{}}", row[c], widths[c]);
    text += "  " + row.back();
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  Strings note_lines = split_string(table.format_note(), '\n');
  std::erase(note_lines, "");
  for (const std::string& line : note_lines) text += "  " + format_paragraphs({line}, "  ");
  return text;
}

std::string join_lines(const Strings& lines, const std::string& prefix) {
  std::string text;
  for (const std::string& line : lines) text += prefix + line + "\n";
  return text;
}

Strings wrap_text(const std::string& text, const std::function<bool(std::string_view)>& fits_line) {
  Strings lines;
  for (const std::string& word : split_string(text, ' ')) {
    if (word.empty()) continue;
    if (!lines.empty() && fits_line(lines.back() + " " + word))
      lines.back() += " " + word;
    else
      lines.push_back(word);
  }
  return lines;
}

std::string format_significant(double value, int digit_count) {
  const double magnitude = std::abs(value);
  if (magnitude >= std::pow(10, digit_count) - 0.5 && magnitude < 1e12)
    return std::format("{:.0f}", value);
  return std::format("{:.{}g}", value + 0.0, digit_count);
}

std::string format_fixed(double value, int decimal_count) {
  if (!std::isfinite(value)) return "-";
  const bool is_zero = std::abs(value) < 0.5 * std::pow(10, -decimal_count);
  return std::format("{:.{}f}", is_zero ? 0 : value, decimal_count);
}

double get_number_or_nan(const Json& value) {
  return value.is_number() ? value.get<double>() : std::nan("");
}

std::vector<double> get_numbers(const Json& list) {
  std::vector<double> values;
  values.reserve(list.size());
  for (const Json& value : list) values.push_back(get_number_or_nan(value));
  return values;
}

std::string format_title(std::string name) {
  std::ranges::replace(name, '_', ' ');
  if (!name.empty() && name.front() >= 'a' && name.front() <= 'z') name.front() -= 'a' - 'A';
  return name;
}

std::string format_model_options(const Json& result, Detail detail) {
  Json shown_options = Json::object();
  for (const auto& [name, value] : result.at("model_options").items()) {
    if (value == "auto" || (detail == Detail::kSummary && value.is_number())) continue;
    // 0 turns an option off, unless the option is a member of a group ("group.member").
    if (value == 0 && !name.contains('.')) continue;
    shown_options[name] = value.is_number_float() ? Json(format_significant(value, 6)) : value;
  }
  return host::format_options(shown_options);
}

Strings format_data_and_model(const Json& result, Detail detail) {
  const std::string options = format_model_options(result, detail);
  const Json estimate = result.value("likelihood", Json::object()).value("estimate", Json());
  return {"Data: " + format_description(result.at("data").get<DataDescription>()),
          std::format("Model: {}{}{}", format_value(result.at("model")),
                      options.empty() ? "" : " (" + options + ")",
                      estimate.is_null()
                          ? ""
                          : "; likelihoods are estimates (" + format_value(estimate) + ")")};
}

Strings get_summary_headlines(const Json& result) {
  Strings lines =
      split_string(format_value(result.at("summary").value("headline", Json(""))), '\n');
  std::erase(lines, "");
  return lines;
}

Strings get_summary_lines(const Json& result) {
  Strings lines;
  for (const Json& line : result.at("summary").value("lines", Json::array()))
    lines.push_back(format_value(line));
  return lines;
}

Strings collect_notes(const Json& result) {
  Strings notes = result.at("data").at("notes");
  notes.append_range(result.at("notes").get<Strings>());
  return notes;
}

std::string format_model_result(const Json& result, const Strings& lines,
                                std::vector<TextTable> tables, Detail detail) {
  Strings details = format_data_and_model(result, detail);
  const std::vector<ArrayView> arrays = list_summary_arrays(result);
  for (const ArrayView& array : arrays) {
    if (array.has_additive_shares() && array.get_prominence() != Prominence::kHidden)
      details.push_back(format_shares(array.get_title(), get_numbers(array.values)));
  }
  tables.append_range(create_summary_tables(arrays, detail));
  details.append_range(get_summary_lines(result));
  Strings notes = collect_notes(result);
  for (std::string& note : notes) note.insert(0, "Note: ");
  return format_screen(format_paragraphs(lines) + "\n" + format_paragraphs(details, "  "),
                       std::move(tables), format_paragraphs(notes, "  "), detail);
}

}  // namespace report

std::string format_fit(const Json& fit, Detail detail) {
  using namespace report;
  Strings lines{std::format(
      "Log-likelihood: {:.4f}  ({}, {} parameters)", fit.at("log_likelihood").get<double>(),
      SizeFormatter(fit.at("axes")).describe_size(fit),
      fit.at("parameters").is_null() ? "uncounted" : format_value(fit.at("parameters")))};
  lines.append_range(get_summary_headlines(fit));
  lines.push_back(std::format("Stopped: {}, after {}", format_value(fit.at("stopped")),
                              format_count(fit.at("iterations"), "iteration")));
  return format_model_result(fit, lines, {}, detail);
}

std::string format_inference(const Inference& inference) {
  using namespace report;
  std::string text = std::format("Log-likelihood: {:.4f}\n", inference.log_likelihood) +
                     format_data_line(inference.data);
  for (const auto& [name, value] : inference.facts.items()) {
    if (name != "log_likelihood" && value.is_number())
      text += std::format("{}: {:.4f}\n", name, value.get<double>());
  }
  TextTable shapes{"Arrays, for --out FILE and --what NAME:", {}};
  for (const Array& array : inference.arrays) {
    shapes.rows.push_back({array.name, format_shape(array.shape)});
    if (is_per_trial(array) || !array.about.contains("title") || !array.about.contains("columns"))
      continue;
    const Json rows = encode_array(array);
    const ArrayView view{array.name, array.about, rows, inference.channel_names};
    if (!rows.empty() && view.get_kind() != "plot" && view.get_prominence() != Prominence::kHidden)
      text += "\n" + format_table(view.create_table(kMaxTerminalRows));
  }
  return shapes.rows.empty() ? text : text + "\n" + format_table(shapes);
}

std::string format_inspection(const DataDescription& data) {
  constexpr std::size_t kMaxChannelNames = 40;
  std::string text = report::format_data_line(data) + "Kind: " + data.kind + "\n";
  if (!data.channel_names.empty())
    text += "Channels: " + format_list(data.channel_names, kMaxChannelNames) + "\n";
  if (data.time_step) text += std::format("Time step: {:g} s\n", *data.time_step);
  if (!data.labels.empty()) text += "Trials by label: " + host::format_options(data.labels) + "\n";
  return text + report::join_lines(data.notes, "Note: ");
}

std::string format_ranking(const Ranking& ranking) {
  report::TextTable table{"", {{"log-likelihood per step", "standard error", "model"}}};
  for (const auto& [source, score, error] : ranking.models) {
    table.rows.push_back(
        {std::format("{:.4f}", score), error ? std::format("{:.4f}", *error) : "-", source});
  }
  return std::format("Highest expected marginal likelihood: {}\n{}\n{}", ranking.best,
                     report::format_data_line(ranking.data), report::format_table(table));
}

std::string format_plugins(const PluginList& plugins) {
  std::string text = "Models\n";
  for (const PluginList::Entry& model : plugins.models) text += report::format_plugin(model);
  text += "\nCriteria\n";
  for (const PluginList::Entry& entry : plugins.criteria) text += report::format_plugin(entry);
  return text + report::join_lines(plugins.problems, "\nSkipped: ");
}

}  // namespace latdim
