#include "io/lab/directories.hpp"

#include <algorithm>
#include <cmath>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/npy.hpp"

namespace latdim::io {
namespace {

std::vector<double> read_spike_vector(const std::filesystem::path& path) {
  Array array = read_npy_file(path);
  if (!std::ranges::contains(array.shape, array.values.size())) {
    throw_input_error("{}: it is {}, not a list with an entry for each spike",
                      get_display_name(path), format_shape(array.shape));
  }
  return std::move(array.values);
}

}  // namespace

bool is_existing_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string read_text_file(const std::filesystem::path& path) {
  const FileBytes bytes(path);
  const std::string source = get_display_name(path);
  if (bytes.view().size() > kMaxTextBytes)
    throw_input_error("{}: a text file may hold at most {} bytes", source, kMaxTextBytes);
  return decode_text(bytes.view(), "", source);
}

std::vector<Unit> read_clustered_spikes(const std::filesystem::path& times_path,
                                        const std::filesystem::path& clusters_path) {
  const std::string source = get_display_name(times_path.parent_path());
  const std::vector<double> times = read_spike_vector(times_path);
  const std::vector<double> clusters = read_spike_vector(clusters_path);
  if (times.size() != clusters.size()) {
    throw_input_error("{}: there are {} spike times but {} cluster numbers", source, times.size(),
                      clusters.size());
  }
  std::map<double, std::vector<double>> times_by_cluster;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (std::isnan(clusters[i])) throw_input_error("{}: spike {} has no cluster", source, i + 1);
    times_by_cluster[clusters[i]].push_back(times[i]);
  }
  std::vector<Unit> units;
  for (auto& [cluster, cluster_times] : times_by_cluster) {
    Unit& unit = units.emplace_back();
    unit.id = format_label(cluster);
    unit.times.push_back(std::move(cluster_times));
  }
  return units;
}

}  // namespace latdim::io
