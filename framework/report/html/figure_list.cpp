// Which figures each result has, in which order and under which names.

#include <format>
#include <set>

#include "core/strings.hpp"
#include "latdim/figures.hpp"
#include "latdim/join.hpp"
#include "report/html/blocks.hpp"
#include "report/html/svg_writer.hpp"

namespace latdim {
namespace report {
namespace {

/// Only ASCII letters, digits and underscores, so that it is safe as a file name.
std::string create_file_stem(const std::string& text) {
  constexpr std::size_t kMaxStemLength = 80;
  std::string stem = text.substr(0, kMaxStemLength);
  for (char& c : stem) c = is_letter(c) || is_digit(c) ? c : ' ';
  Strings words = split_string(stem, ' ');
  std::erase(words, "");
  return words.empty() ? "figure" : join_strings(words, "_");
}

void assign_unique_names(Blocks& blocks) {
  std::set<std::string> names;
  for (Block& block : blocks) {
    if (!block.figure) continue;
    const std::string stem =
        create_file_stem(block.name.empty() ? to_lower(block.title) : block.name);
    block.name = stem;
    for (int suffix = 2; !names.insert(to_lower(block.name)).second; ++suffix)
      block.name = std::format("{}_{}", stem, suffix);
  }
}

void add_svg_files(std::vector<FigureFile>& files, const Blocks& blocks,
                   const std::string& prefix = "") {
  for (const Block& block : blocks) {
    if (block.figure)
      files.push_back({prefix + block.name, render_svg(*block.figure, block.title).markup + "\n"});
  }
}

}  // namespace

Blocks create_blocks(const Json& document, const ModelPreview& preview) {
  Blocks blocks;
  if (document.contains("results")) {
    add_comparison_figures(blocks, document);
  } else {
    const bool is_selection = document.contains("selected");
    // A single candidate has no elbow and no runner-up, so the model's own figures lead.
    const bool has_alternatives = is_selection && document.at("candidates").size() > 1;
    if (has_alternatives) add_evidence_figure(blocks, document);
    add_summary_figures(blocks, document, Prominence::kPrimary);
    add_summary_figures(blocks, document, Prominence::kSecondary);
    add_preview_figures(blocks, preview);
    if (is_selection && !has_alternatives) add_evidence_figure(blocks, document);
    (is_selection ? add_criterion_figures : add_convergence_figure)(blocks, document);
  }
  assign_unique_names(blocks);
  return blocks;
}

}  // namespace report

Json describe_figures(const Json& document, const ModelPreview& preview) {
  Json figures = Json::object();
  for (const report::Block& block : report::create_blocks(document, preview)) {
    if (block.figure)
      figures[block.name] = report::encode_figure(*block.figure, block.title, block.caption);
  }
  return figures;
}

std::vector<FigureFile> render_figures(const Json& document, const ModelPreview& preview) {
  std::vector<FigureFile> files;
  report::add_svg_files(files, report::create_blocks(document, preview));
  return files;
}

std::vector<FigureFile> render_figures(const Comparison& comparison) {
  const Json document = comparison.to_json();
  std::vector<FigureFile> files = render_figures(document);
  std::size_t selection_count = 0;
  for (std::size_t i = 0; i < comparison.results.size() && selection_count < kMaxPreviews; ++i) {
    const ComparisonEntry& entry = comparison.results[i];
    if (!entry.selection || entry.fraction.value_or(100) < 100) continue;
    const std::string dataset = entry.dataset.substr(entry.dataset.rfind('/') + 1);
    report::add_svg_files(
        files,
        report::create_blocks(document["results"][i], entry.preview.value_or(ModelPreview{})),
        std::format("{:02}-{}-", ++selection_count, report::create_file_stem(dataset)));
  }
  return files;
}

}  // namespace latdim
