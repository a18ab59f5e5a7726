#include "latdim/page.hpp"

#include <algorithm>
#include <format>
#include <kainjow/mustache.hpp>
#include <ranges>
#include <set>

#include "core/strings.hpp"
#include "latdim/figures.hpp"
#include "latdim/join.hpp"
#include "report/comparison_view.hpp"
#include "report/html/blocks.hpp"
#include "report/html/svg_writer.hpp"
#include "report/html/templates.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

using Fields = kainjow::mustache::data;

constexpr std::size_t kMaxPageRows = 500;
constexpr std::size_t kMaxPageBytes = 1'800'000;

struct Section {
  std::string subject;
  std::string headline;
  std::string partial_warning;
  Strings lines;
  Strings details = {};
  Strings notes = {};
  Blocks blocks = {};
  std::string methods = {};
  Strings references = {};
};

/// The values that repeat a run. An empty one is omitted.
struct Footer {
  std::string command;
  std::string version;
  std::string seed;
  std::string data_hash;
};

std::string render_template(const char* source, const Fields& fields) {
  kainjow::mustache::mustache text(source);
  text.set_custom_escape([](const std::string& value) {
    Strings lines;
    for (const std::string& line : split_string(value, '\n')) lines.push_back(escape_html(line));
    return join_strings(lines, "\n");
  });
  return text.render(fields);
}

Fields create_list(const Strings& items) {
  Fields list(Fields::type::list);
  for (const std::string& item : items) list.push_back(item);
  return list;
}

/// The last cell of a row with fewer than `column_count` cells spans the remaining columns.
Fields create_row_fields(const Strings& row, std::size_t column_count) {
  Fields cells(Fields::type::list);
  for (const std::string& text : row) {
    Fields cell("text", text);
    cell.set("marked", text.ends_with('*'));
    if (&text == &row.back() && row.size() < column_count)
      cell.set("span", std::to_string(column_count - row.size() + 1));
    cells.push_back(cell);
  }
  return {"cells", cells};
}

Fields create_block_fields(const Block& block) {
  Fields fields("title", block.title);
  fields.set("caption", block.caption);
  if (block.figure) {
    fields.set("svg", render_svg(*block.figure, block.title).markup);
    fields.set("name", block.name);
    fields.set("width", block.figure->is_wide() ? "wide" : "narrow");
  }
  if (block.rows.empty()) return fields;
  Fields rows(Fields::type::list);
  for (std::size_t i = 1; i < std::min(block.rows.size(), kMaxPageRows + 1); ++i)
    rows.push_back(create_row_fields(block.rows[i], block.rows.front().size()));
  fields.set("header", create_list(block.rows.front()));
  fields.set("rows", rows);
  if (block.rows.size() > kMaxPageRows + 1) {
    fields.set("caption", std::format("{}\nThe first {} rows. The JSON has them all.",
                                      block.caption, kMaxPageRows));
  }
  return fields;
}

std::string render_section(const Section& section, bool is_collapsed) {
  Fields fields("subject", section.subject);
  fields.set("headline", section.headline);
  fields.set("collapsed", is_collapsed);
  if (!section.partial_warning.empty()) fields.set("warning", section.partial_warning);
  fields.set("lines", create_list(section.lines));
  fields.set("about", create_list(section.details));
  fields.set("notes", create_list(section.notes));
  if (!section.methods.empty()) fields.set("methods", section.methods);
  fields.set("references", create_list(section.references));
  // The first block goes directly under the answer, above the details and notes.
  Strings blocks;
  blocks.reserve(section.blocks.size());
  for (const Block& block : section.blocks)
    blocks.push_back(render_template(kBlockTemplate, create_block_fields(block)));
  fields.set("lead_block", blocks.empty() ? "" : blocks.front());
  fields.set("blocks", join_strings(blocks | std::views::drop(1), ""));
  return render_template(kSectionTemplate, fields);
}

Section create_selection_section(const Json& selection, const ModelPreview& preview) {
  const SelectionView view(selection);
  Section section{preview.data_name,
                  view.format_headline(),
                  view.format_partial_warning(),
                  view.format_explanation(Detail::kSummary),
                  format_data_and_model(selection, Detail::kSummary),
                  collect_notes(selection)};
  section.methods = selection.value("methods", "");
  section.references = selection.value("references", Strings{});
  section.details.append_range(get_summary_lines(selection));
  section.notes.append_range(preview.notes);
  section.blocks = create_blocks(selection, preview);
  add_table(section.blocks, create_candidate_table(selection));
  section.blocks.back().title = "Candidates";
  return section;
}

std::string render_page(const Section& first, const std::string& other_sections,
                        const Footer& footer) {
  Fields fields("title", (first.subject.empty() ? "" : first.subject + ": ") + first.headline);
  fields.set("body", render_section(first, false) + other_sections);
  Fields facts(Fields::type::list);
  for (const auto& [name, value] :
       {std::pair("Command", footer.command), std::pair("Version", "latdim " + footer.version),
        std::pair("Seed", footer.seed), std::pair("Data hash", footer.data_hash)}) {
    Fields fact("name", std::string(name));
    fact.set("value", value);
    if (!value.empty()) facts.push_back(fact);
  }
  fields.set("facts", facts);
  return render_template(kPageTemplate, fields);
}

}  // namespace
}  // namespace report

std::string render_selection_page(const Json& selection, const ModelPreview& preview,
                                  const std::string& command) {
  using namespace report;
  return render_page(create_selection_section(selection, preview), "",
                     {command, format_value(selection.at("run").at("version")),
                      format_value(selection.at("seed")), preview.data_hash});
}

std::string render_comparison_page(const Comparison& comparison, const std::string& command) {
  using namespace report;
  const Json document = comparison.to_json();
  const auto [headline, partial_warning, lines] = summarize_comparison(document);
  Section overview{"", headline, partial_warning, lines};
  overview.blocks = create_blocks(document, {});

  std::vector<std::size_t> indices;
  std::set<std::string> seeds;
  Strings hashes;
  for (std::size_t i = 0; i < comparison.results.size(); ++i) {
    const ComparisonEntry& entry = comparison.results[i];
    if (!entry.selection || entry.fraction.value_or(100) < 100) continue;
    indices.push_back(i);
    seeds.insert(std::to_string(entry.selection->seed));
    const std::string hash = entry.data_hash + "  " + entry.dataset;
    if (hashes.empty() || (hashes.back() != hash && hashes.size() < kMaxPageRows))
      hashes.push_back(hash);
  }
  const Footer footer{command, get_version(), join_strings(seeds, ", "),
                      join_strings(hashes, "\n")};
  const std::size_t fixed_bytes = render_section(overview, false).size() + footer.data_hash.size();
  std::string sections;
  for (std::size_t count = 0; count < indices.size(); ++count) {
    const ComparisonEntry& entry = comparison.results[indices[count]];
    Section section = create_selection_section(document["results"][indices[count]],
                                               entry.preview.value_or(ModelPreview{}));
    section.subject = entry.dataset + ", " + entry.model_name;
    const std::string html = render_section(section, true);
    if (fixed_bytes + sections.size() + html.size() > kMaxPageBytes) {
      overview.notes.push_back(std::format(
          "To keep this page small, only the first {} of {} selections are shown in detail.", count,
          indices.size()));
      break;
    }
    sections += html;
  }
  return render_page(overview, sections, footer);
}

std::string render_criteria_svg(const Json& selection) {
  return render_figures(selection).at(0).svg;
}

}  // namespace latdim
