// Sorted spikes in the ALF layout of the International Brain Laboratory (IBL).

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "io/arrays/npy.hpp"
#include "io/lab/curation.hpp"
#include "io/lab/directories.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// The file `[_namespace_]name[.extra].extension` with the shortest name, or an empty path.
std::filesystem::path find_alf_file(const std::filesystem::path& directory, const std::string& name,
                                    const std::string& extension) {
  std::vector<std::string> matches;
  std::error_code ignored;
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(directory, ignored)) {
    const std::string file_name = path.filename();
    const std::size_t start = file_name.starts_with('_') ? file_name.find('_', 1) + 1 : 0;
    if (file_name.substr(start).starts_with(name + ".") && path.extension() == extension)
      matches.push_back(file_name);
  }
  if (matches.empty()) return {};
  return directory / std::ranges::min(matches, {}, [](const std::string& match) {
           return std::pair(match.size(), match);
         });
}

/// Reads a vector that is indexed by cluster, as text.
UnitLabels read_cluster_vector(const std::filesystem::path& path) {
  UnitLabels labels;
  if (path.empty()) return labels;
  const Array array = read_npy_file(path);
  for (std::size_t id = 0; id < array.values.size(); ++id)
    labels[std::to_string(id)] = format_label(array.values[id]);
  return labels;
}

void assign_alf_groups(const Input& input, const ReadOptions& options, SpikeTimes& spikes) {
  const std::filesystem::path metrics = find_alf_file(input.path, "clusters.metrics", ".csv");
  UnitLabels scores = read_cluster_labels(metrics, {"label"});
  if (scores.empty())
    scores = read_cluster_vector(find_alf_file(input.path, "clusters.label", ".npy"));
  if (!scores.empty()) {
    spikes.group_column = "IBL's label";
    return assign_unit_groups(spikes, convert_ibl_scores(std::move(scores)), {});
  }
  if (options.units.empty() && !find_alf_file(input.path, "clusters.metrics", ".pqt").empty()) {
    throw_input_error(
        "{}: the good units are marked in clusters.metrics.pqt, and Parquet cannot be read. "
        "Convert it: pandas.read_parquet(FILE).to_csv('clusters.metrics.csv'). Or give --units all",
        input.source);
  }
  UnitLabels curated =
      read_cluster_vector(find_alf_file(input.path, "clusters._phy_annotation", ".npy"));
  // Annotations of 2 and above mark the units that are included in analyses.
  for (auto& [id, code] : curated) code = code == "0" ? "noise" : code == "1" ? "mua" : "good";
  if (curated.empty()) curated = read_cluster_labels(input.path / "cluster_group.tsv", {"group"});
  UnitLabels sorter = read_cluster_labels(metrics, {"ks2_label"});
  if (sorter.empty()) sorter = read_cluster_labels(input.path / "cluster_KSLabel.tsv", {"KSLabel"});
  if (curated.empty() && sorter.empty())
    spikes.notes.emplace_back("no file marks the good units, so all are kept");
  assign_unit_groups(spikes, curated, sorter);
}

void read_alf_trials(const Input& input, SpikeTimes& spikes) {
  const std::filesystem::path path = find_alf_file(input.path, "trials.intervals", ".npy");
  if (path.empty()) return;
  const Array intervals = read_npy_file(path);
  if (intervals.shape.size() != 2 || intervals.shape[1] != 2) {
    throw_input_error("{}: trials.intervals is {}; expected trials x 2", input.source,
                      format_shape(intervals.shape));
  }
  for (std::size_t i = 0; i < intervals.values.size(); i += 2)
    spikes.trials.push_back({intervals.values[i], intervals.values[i + 1]});
  spikes.notes.emplace_back(
      "the trials come from trials.intervals; --trial-column none reads the whole session");
}

}  // namespace

bool is_alf_directory(const std::filesystem::path& directory) {
  return !find_alf_file(directory, "spikes.times", ".npy").empty();
}

std::optional<Table> read_alf(const Input& input, const ReadOptions& options) {
  if (!is_alf_directory(input.path)) return std::nullopt;
  const std::filesystem::path clusters = find_alf_file(input.path, "spikes.clusters", ".npy");
  if (clusters.empty())
    throw_input_error("{}: there is spikes.times.npy but no spikes.clusters.npy", input.source);
  SpikeTimes spikes;
  spikes.source = input.source;
  spikes.ticks_per_second = 1;
  spikes.units = read_clustered_spikes(find_alf_file(input.path, "spikes.times", ".npy"), clusters);
  assign_alf_groups(input, options, spikes);
  if (options.trial_column != "none") read_alf_trials(input, spikes);
  return bin_spikes(std::move(spikes), options);
}

}  // namespace latdim::io
