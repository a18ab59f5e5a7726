#pragma once

#include <algorithm>
#include <format>

#include "framework/io/support.hpp"

namespace latdim::testing {

/// The path of a file under tests/cases.
inline std::string get_case_path(const std::string& name) {
  return std::filesystem::path(LATDIM_CASES_DIRECTORY) / name;
}

/// "trials / steps / channels".
inline std::string format_size(const Dataset& data) {
  return std::format("{} / {} / {}", data.trials(), data.steps(), data.channels());
}

inline std::size_t count_missing(const Dataset& data) {
  return std::ranges::count_if(data.observations.values(), [](double x) { return std::isnan(x); });
}

inline double sum_observed(const Dataset& data) {
  double sum = 0;
  for (const double value : data.observations.values()) sum += std::isnan(value) ? 0 : value;
  return sum;
}

/// Checks the values of `data` from the start of `step`, which counts from 1. NaN equals NaN.
inline void expect_values_from(const Dataset& data, std::size_t step, const Numbers& expected,
                               double tolerance = 1e-5) {
  const Numbers values = get_values(data);
  const std::size_t first = (step - 1) * data.channels();
  ASSERT_LE(first + expected.size(), values.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_THAT(values[first + i], ::testing::NanSensitiveDoubleNear(expected[i], tolerance))
        << data.name << ", value " << first + i;
  }
}

inline OptionsModifier set_variable(const std::string& name) {
  return [name](ReadOptions& options) { options.variable = name; };
}

}  // namespace latdim::testing
