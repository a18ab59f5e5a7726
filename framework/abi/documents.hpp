#pragma once

// Conversions between the JSON documents of the ABI (docs/plugins.md) and the host's types.

#include "model/criterion.hpp"
#include "model/model.hpp"

namespace latdim::host {

ModelInfo parse_model_info(const latdim_plugin& entry, const std::string& file);
CriterionInfo parse_criterion_info(const latdim_plugin& entry, const std::string& file);

SearchSpace parse_search_space(const Json& document);
ParameterCount parse_parameter_count(const Json& document);
Likelihood parse_likelihood(const Json& document);
Summary parse_summary(const Json& document);
Posterior parse_posterior(const Json& document);
std::vector<Score> parse_scores(const Json& document, std::size_t candidate_count);

Json encode_view_metadata(const DataView& view);
Json encode_data_size(const DataSize& size);
Json encode_table(const CandidateTable& table);

}  // namespace latdim::host
