#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/table.hpp"
#include "io/text/dialect.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Without --min-confidence, points below this are read, and then masked in every fit.
inline constexpr double kDefaultMinConfidence = 0.5;

struct Pose {
  std::vector<std::string> animals;
  std::vector<std::string> parts;
  std::size_t axes = 2;
  std::size_t frames = 0;
  bool has_confidences = false;
  /// Takes an animal, a frame, a part and an axis. The axis after the last is the confidence.
  std::function<double(std::size_t, std::size_t, std::size_t, std::size_t)> get_value;
};

/// The table has each body part's coordinates as channels, then any confidences. Each animal is a
/// trial, and the field "animal" names it.
Table convert_pose_to_table(const Pose& pose, const ReadOptions& options,
                            const std::string& source);

/// Throws InputError at the first word in `column`.
void check_numeric_column(const Table& table, std::size_t column);

struct DeepLabCutColumn {
  std::string individual;
  std::string body_part;
  std::string coordinate;  ///< "x", "y", "z" or "likelihood"; empty for the frame number.
};

/// `labels` has an entry for each column of `stored`. Any frame numbers are the first column.
Table convert_deeplabcut_table(const Table& stored, const std::vector<DeepLabCutColumn>& labels,
                               bool has_frame_numbers, const ReadOptions& options);

bool is_deeplabcut(const Sample& sample);
Table read_deeplabcut(std::string_view text, const Sample& sample, const ReadOptions& options,
                      const std::string& source);

}  // namespace latdim::io
