// The output directory of Kilosort or Phy.

#include <algorithm>
#include <cmath>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/lab/curation.hpp"
#include "io/lab/directories.hpp"
#include "io/readers/readers.hpp"
#include "io/text/cells.hpp"
#include "io/text/records.hpp"

namespace latdim::io {
namespace {

/// params.py is searched as text, and never executed.
std::optional<double> read_phy_sample_rate(const std::filesystem::path& path) {
  if (!is_existing_file(path)) return std::nullopt;
  const std::string text = read_text_file(path);
  for (RecordReader lines(text, '=', {}); !lines.is_at_end();) {
    const std::string_view line = lines.read_line();
    const std::vector<std::string> sides = split_string(line.substr(0, line.find('#')), '=');
    if (sides.size() != 2 || sides[0] != "sample_rate") continue;
    const double rate = parse_number(sides[1], {}).value_or(0);
    if (std::isnormal(rate) && rate > 0) return rate;
  }
  return std::nullopt;
}

/// The labels in the first of `file_names` that has any.
UnitLabels read_first_labels(const std::filesystem::path& directory,
                             std::initializer_list<const char*> file_names,
                             const std::vector<std::string>& columns) {
  for (const char* name : file_names) {
    if (UnitLabels labels = read_cluster_labels(directory / name, columns); !labels.empty())
      return labels;
  }
  return {};
}

}  // namespace

bool is_phy_directory(const std::filesystem::path& directory) {
  return is_existing_file(directory / "spike_times.npy");
}

std::optional<Table> read_phy(const Input& input, const ReadOptions& options) {
  const std::filesystem::path& directory = input.path;
  if (!is_phy_directory(directory)) return std::nullopt;
  const bool has_only_templates = !is_existing_file(directory / "spike_clusters.npy") &&
                                  is_existing_file(directory / "spike_templates.npy");
  SpikeTimes spikes;
  spikes.source = input.source;
  spikes.units = read_clustered_spikes(
      directory / "spike_times.npy",
      directory / (has_only_templates ? "spike_templates.npy" : "spike_clusters.npy"));
  for (const Unit& unit : spikes.units) {
    if (std::ranges::all_of(unit.times.front(), [](double t) { return t == std::floor(t); }))
      continue;
    throw_input_error("{}: a spike of unit {} has no whole sample number", input.source, unit.id);
  }
  // Kilosort writes its own labels to cluster_group.tsv too, under the name KSLabel.
  const UnitLabels curated =
      read_first_labels(directory, {"cluster_group.tsv", "cluster_groups.csv", "cluster_info.tsv"},
                        {"group", "quality", "label"});
  const UnitLabels sorter = read_first_labels(
      directory, {"cluster_group.tsv", "cluster_KSLabel.tsv", "cluster_info.tsv"}, {"KSLabel"});
  if (curated.empty() && sorter.empty())
    spikes.notes.emplace_back("no file marks the good units, so all are kept");
  assign_unit_groups(spikes, curated, sorter);
  spikes.ticks_per_second =
      resolve_sample_rate(read_phy_sample_rate(directory / "params.py"), options, spikes.notes);
  return bin_spikes(std::move(spikes), options);
}

}  // namespace latdim::io
