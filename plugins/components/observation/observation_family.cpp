#include "components/observation/observation_family.hpp"

#include <format>

#include "latdim/join.hpp"

namespace latdim::components {

extern const ObservationFamily kGaussianFamily, kAutoregressiveFamily, kStudentFamily,
    kPoissonFamily, kNegativeBinomialFamily, kBernoulliFamily;

std::span<const ObservationFamily* const> get_observation_families() {
  static constexpr std::array kFamilies{&kGaussianFamily,         &kAutoregressiveFamily,
                                        &kStudentFamily,          &kPoissonFamily,
                                        &kNegativeBinomialFamily, &kBernoulliFamily};
  return kFamilies;
}

Json describe_observations_option(const std::string& default_name, const std::string& help) {
  Json option{{"name", "observations"}, {"default", default_name}, {"help", help}};
  if (default_name == "auto") option["choices"].push_back(default_name);
  for (const ObservationFamily* family : get_observation_families()) {
    if (!family->noise.empty()) continue;
    option["choices"].push_back(family->name);
    option["sample_kinds"][std::string(family->name)] = family->max_count == 1  ? "binary"
                                                        : family->is_discrete() ? "counts"
                                                                                : "real";
  }
  return option;
}

const ObservationFamily& find_observation_family(std::string_view name, std::string_view noise) {
  const ObservationFamily* found = nullptr;
  std::vector<std::string> names;
  for (const ObservationFamily* family : get_observation_families()) {
    if (family->name == name && family->noise == noise) return *family;
    if (!family->noise.empty()) continue;
    names.emplace_back(family->name);
    if (family->name == name) found = family;
  }
  if (found == nullptr) {
    throw InputError(std::format("observations={} is not a family; expected one of {}", name,
                                 join_strings(names, ", ")));
  }
  if (noise == "auto" || found->is_time_invariant) return *found;
  if (noise == "diagonal" && !found->is_discrete()) return *found;
  throw InputError(std::format("noise={} cannot be used with observations={}, which have {}", noise,
                               name, found->is_discrete() ? "no noise form" : "diagonal noise"));
}

Covariance compute_equivalent_noise(const ObservationFamily& family, const ObservationData& data,
                                    const Vector& shape) {
  Vector variances(data.channel_count);
  for (Index c = 0; c < data.channel_count; ++c) {
    variances(c) = family.expand_link(data.mean_counts(c), family.shape ? shape(c) : 0)
                       .get_equivalent_variance();
  }
  return {CovarianceForm::kDiagonal, variances};
}

}  // namespace latdim::components
