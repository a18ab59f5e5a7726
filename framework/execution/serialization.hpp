#pragma once

// Binary serialization, for the resume store and for remote workers. Only the same build reads it
// back. A struct takes part through an overload of `tie_fields` in latdim or latdim::host.

#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>

#include "execution/problem.hpp"

/// Defines `tie_fields` by a structured binding, so that a member that is not listed does not
/// compile.
#define LATDIM_TIE_FIELDS(Type, ...)   \
  inline auto tie_fields(Type& tied) { \
    auto& [__VA_ARGS__] = tied;        \
    return std::tie(__VA_ARGS__);      \
  }

namespace latdim {

LATDIM_TIE_FIELDS(EmOptions, max_iterations, tolerance, starts, plain_em)
LATDIM_TIE_FIELDS(LikelihoodInfo, measure, of, estimate)

namespace host {

/// With the data, everything that a worker needs to construct a Problem.
struct ProblemDescription {
  std::string model_name;
  std::string versions;
  FitSettings settings;
  std::vector<std::array<std::size_t, 2>> segments;
  std::vector<std::size_t> channels;
  bool average_referenced = false;

  [[nodiscard]] DataView create_view(const Dataset& data) const;
};

ProblemDescription describe_problem(const Problem& problem);
/// The versions of latdim and of `model`, which a worker must share.
std::string format_versions(const Model& model);

LATDIM_TIE_FIELDS(GridIndex, variant, states, dim)
LATDIM_TIE_FIELDS(FitSettings, options, em, seed, quantities, resumed_params)
LATDIM_TIE_FIELDS(ProblemDescription, model_name, versions, settings, segments, channels,
                  average_referenced)
LATDIM_TIE_FIELDS(Job, index, start, start_index, params, objective_threshold, max_iterations)
LATDIM_TIE_FIELDS(Likelihood, log_likelihood, objective, bound, standard_error, info,
                  unbounded_reason, continues)
LATDIM_TIE_FIELDS(JobResult, status, error, likelihood, quantities, params, stop_reason, trace)

template <class T>
concept HasFields = requires(T& value) { tie_fields(value); };

template <class T>
concept Nullable =
    std::same_as<T, SharedParams> || std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
concept Sequence = std::same_as<T, std::vector<typename T::value_type>>;

/// A struct becomes the list of its fields, and a nullable value a list of 0 or 1 items.
template <class T>
Json encode_value(const T& value) {
  Json items = Json::array();
  if constexpr (HasFields<T>) {
    std::apply([&](const auto&... field) { (items.push_back(encode_value(field)), ...); },
               tie_fields(const_cast<T&>(value)));
  } else if constexpr (Nullable<T>) {
    if (value) items.push_back(encode_value(*value));
  } else if constexpr (Sequence<T>) {
    for (const auto& item : value) items.push_back(encode_value(item));
  } else {
    items = value;
  }
  return items;
}

template <class T>
void decode_value(const Json& json, T& value) {
  if constexpr (HasFields<T>) {
    std::size_t position = 0;
    std::apply([&](auto&... field) { (decode_value(json.at(position++), field), ...); },
               tie_fields(value));
  } else if constexpr (std::same_as<T, SharedParams>) {
    if (!json.empty()) value = std::make_shared<const std::string>(json[0].get<std::string>());
  } else if constexpr (Nullable<T>) {
    if (!json.empty()) decode_value(json[0], value.emplace());
  } else if constexpr (Sequence<T>) {
    for (const Json& item : json) decode_value(item, value.emplace_back());
  } else {
    value = json.get<T>();
  }
}

/// CBOR, which unlike JSON text preserves NaN, infinity and bytes that are not UTF-8.
template <class T>
std::string serialize_value(const T& value) {
  std::string bytes;
  Json::to_cbor(encode_value(value), bytes);
  return bytes;
}

template <class T>
T deserialize_value(std::string_view bytes) {
  T value;
  decode_value(Json::from_cbor(bytes), value);
  return value;
}

}  // namespace host
}  // namespace latdim
