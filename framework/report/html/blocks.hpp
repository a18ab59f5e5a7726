#pragma once

// The figures and tables of a page.

#include "latdim/preview.hpp"
#include "report/array_view.hpp"
#include "report/html/figure.hpp"

namespace latdim::report {

/// A titled figure or table.
struct Block {
  std::string title;
  std::string caption;
  std::optional<Figure> figure = {};
  std::string name = {};  ///< Of the figure. If empty, `create_blocks` derives it from the title.
  std::vector<Strings> rows = {};
};

using Blocks = std::vector<Block>;

/// All the figures and tables of a selection, a fit or a comparison, in the order of the page.
/// Each figure has a unique name that is safe as a file name.
Blocks create_blocks(const Json& document, const ModelPreview& preview);

/// Shades the margins that are too small to rule a candidate out.
void shade_close_calls(Panel& panel);

/// The elbow, and how close the runners-up are.
void add_evidence_figure(Blocks& blocks, const Json& selection);
/// Each criterion against the dimension, the likelihood, and the annihilation path.
void add_criterion_figures(Blocks& blocks, const Json& selection);
/// The objective against the iteration.
void add_convergence_figure(Blocks& blocks, const Json& fit);
/// The arrays of the model's summary that have this `prominence`, by their display kinds.
void add_summary_figures(Blocks& blocks, const Json& result, Prominence prominence);
/// Latent paths, state sequences, predictions and generated data.
void add_preview_figures(Blocks& blocks, const ModelPreview& preview);
/// Two parts of those: the latents of each condition, and the figures for rows that are not time.
void add_trajectory_figures(Blocks& blocks, const ModelPreview& preview);
void add_unordered_figures(Blocks& blocks, const ModelPreview& preview);
/// The picks, agreement, hit rates and the picks against the amount of data.
void add_comparison_figures(Blocks& blocks, const Json& comparison);

/// Draws `rows`, a list of objects, as the `plot` key of an array's description says. Throws
/// Json::exception or InputError if that is malformed.
Figure create_plugin_plot(const Json& plot, const Json& rows);

Json encode_figure(const Figure& figure, const std::string& title, const std::string& caption);

/// Adds nothing if `table` has no rows.
inline void add_table(Blocks& blocks, TextTable table) {
  if (table.rows.empty()) return;
  blocks.push_back(
      {.title = table.title, .caption = table.format_note(), .rows = std::move(table.rows)});
}

}  // namespace latdim::report
