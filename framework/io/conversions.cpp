#include "io/conversions.hpp"

#include <algorithm>
#include <array>

#include "io/lab/artefacts.hpp"
#include "io/lab/placement.hpp"

namespace latdim::io {
namespace {

/// As a source kind, matches every kind that has no conversions of its own.
constexpr std::string_view kOtherKinds = "*";

struct Conversion {
  std::string_view source_kind;
  std::string_view target_kind;
  Dataset (*convert)(const Dataset&);
  bool is_fallback = false;  ///< Applies only if the data's own kind is not accepted.
};

/// In order of preference.
constexpr auto kConversions = std::to_array<Conversion>({
    {"keypoints", "keypoints", add_placement},
    {"keypoints", kPlacement,
     [](const Dataset& data) { return reduce_to_placement(add_placement(data)); }},
    {"keypoints", "real", [](const Dataset& data) { return align_keypoints(add_placement(data)); }},
    {kOtherKinds, kPlacement, extract_placement, true},
    {kOtherKinds, "counts", [](const Dataset& data) { return mask_artefacts(data); }},
});

}  // namespace

Dataset convert_to_kind(const Dataset& data, const std::vector<std::string>& kinds) {
  data.validate();
  const auto is_accepted = [&](std::string_view kind) {
    return kinds.empty() ? kind == "real" : std::ranges::contains(kinds, kind);
  };
  const std::string_view source_kind =
      std::ranges::contains(kConversions, data.kind, &Conversion::source_kind) ? data.kind
                                                                               : kOtherKinds;
  for (const Conversion& conversion : kConversions) {
    if (conversion.source_kind == source_kind && is_accepted(conversion.target_kind) &&
        !(conversion.is_fallback && is_accepted(data.kind))) {
      return conversion.convert(data);
    }
  }
  return data;
}

}  // namespace latdim::io
