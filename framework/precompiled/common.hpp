#pragma once

// Precompiled, and included first in every built-in source. The templates that are declared extern
// here were a third of all generated code. instantiations.cpp compiles each of them once.

#include <algorithm>
#include <filesystem>
#include <format>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "latdim/json.hpp"

#ifndef LATDIM_EXTERN
#define LATDIM_EXTERN extern
#endif

// libstdc++ declares these two extern itself, but only up to C++20. The second is internal to it.
LATDIM_EXTERN template class std::basic_string<char>;
#if _GLIBCXX_RELEASE == 16
LATDIM_EXTERN template std::format_context::iterator std::__format::__do_vformat_to<char, 1>(
    std::format_context::iterator, std::string_view, std::format_context&);
#endif

LATDIM_EXTERN template class std::vector<std::string>;
LATDIM_EXTERN template class std::vector<latdim::Json>;
LATDIM_EXTERN template class nlohmann::basic_json<nlohmann::ordered_map>;
LATDIM_EXTERN template class nlohmann::detail::serializer<latdim::Json>;
LATDIM_EXTERN template class nlohmann::detail::parser<
    latdim::Json, nlohmann::detail::iterator_input_adapter<const char*>>;
LATDIM_EXTERN template class nlohmann::detail::parser<
    latdim::Json, nlohmann::detail::iterator_input_adapter<std::string::const_iterator>>;
