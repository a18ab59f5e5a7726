#pragma once

// For models written with Eigen: data in, parameters in and out, and arrays out.

#include <Eigen/Core>
#include <string>

#include "latdim/array.hpp"
#include "latdim/errors.hpp"
#include "latdim/kit/view.hpp"

namespace latdim::kit {

inline constexpr Eigen::Index kAnySize = -1;

/// A copy, as steps x channels with the trials end to end. NaN is a missing entry.
inline Eigen::MatrixXd observations(const View& view) {
  Eigen::MatrixXd y(view.steps(), view.channels());
  Eigen::Index step = 0;
  view.for_each_row([&](std::size_t row) {
    for (Eigen::Index c = 0; c < y.cols(); ++c) y(step, c) = view(row, c);
    ++step;
  });
  return y;
}

/// An array with a row for every step. `across` says what its columns are: "dim" or "channel".
inline Array series(const std::string& name, const std::string& across,
                    const Eigen::MatrixXd& values) {
  const auto by_row = values.reshaped<Eigen::RowMajor>();
  return {name,
          {static_cast<std::size_t>(values.rows()), static_cast<std::size_t>(values.cols())},
          {{"dims", Json::array({"step", across})}, {"kind", "series"}},
          {by_row.begin(), by_row.end()}};
}

inline Json vector_json(const Eigen::VectorXd& values) {
  return std::vector<double>(values.begin(), values.end());
}

/// A list of rows.
inline Json matrix_json(const Eigen::MatrixXd& values) {
  Json rows = Json::array();
  for (Eigen::Index r = 0; r < values.rows(); ++r) rows.push_back(vector_json(values.row(r)));
  return rows;
}

namespace detail {

using Cause = InvalidParameter::Cause;

[[noreturn]] inline void throw_invalid_parameter(const std::string& name, Cause cause,
                                                 const std::string& reason) {
  throw InvalidParameter(name, cause, "parameter " + name + " " + reason);
}

inline Eigen::Index check_list_size(const Json& list, const std::string& name, Eigen::Index size,
                                    const char* items) {
  if (!list.is_array())
    throw_invalid_parameter(name, Cause::kShape, std::string("must be a list of ") + items);
  if (size != kAnySize && std::ssize(list) != size) {
    throw_invalid_parameter(name, Cause::kShape,
                            "has " + std::to_string(list.size()) + " " + items + " where " +
                                std::to_string(size) + " are needed");
  }
  return std::ssize(list);
}

inline const Json& get_required(const Json& params, std::string_view name) {
  if (!params.contains(name))
    throw_invalid_parameter(std::string(name), Cause::kMissing, "is missing");
  return params[name];
}

inline Eigen::VectorXd parse_numbers(const Json& list, const std::string& name, Eigen::Index size) {
  Eigen::VectorXd values(check_list_size(list, name, size, "numbers"));
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    if (!list[i].is_number())
      throw_invalid_parameter(name, Cause::kNumericallyUnusable, "holds " + list[i].dump());
    values(i) = list[i].get<double>();
  }
  return values;
}

}  // namespace detail

// These three throw InvalidParameter, which names the parameter and the cause.

inline Eigen::VectorXd read_vector(const Json& params, const std::string& name,
                                   Eigen::Index size = kAnySize) {
  return detail::parse_numbers(detail::get_required(params, name), name, size);
}

inline Eigen::VectorXd read_variances(const Json& params, const std::string& name,
                                      Eigen::Index size = kAnySize) {
  Eigen::VectorXd values = read_vector(params, name, size);
  if ((values.array() <= 0).any())
    detail::throw_invalid_parameter(name, detail::Cause::kNotPositiveDefinite, "must be positive");
  return values;
}

inline Eigen::MatrixXd read_matrix(const Json& params, const std::string& name,
                                   Eigen::Index rows = kAnySize, Eigen::Index columns = kAnySize) {
  const Json& list = detail::get_required(params, name);
  detail::check_list_size(list, name, rows, "rows");
  if (columns == kAnySize) columns = list.empty() ? 0 : std::ssize(list[0]);
  Eigen::MatrixXd values(list.size(), columns);
  for (Eigen::Index r = 0; r < values.rows(); ++r)
    values.row(r) = detail::parse_numbers(list[r], name, columns);
  return values;
}

}  // namespace latdim::kit
