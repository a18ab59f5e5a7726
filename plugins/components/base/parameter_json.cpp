#include "components/base/parameter_json.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "latdim/join.hpp"

namespace latdim::components {
namespace {

using Cause = InvalidParameter::Cause;

// Parameters printed to seven digits are still symmetric, and their probabilities sum to one.
constexpr double kPrintedPrecision = 1e-6;
constexpr double kMaxUsable = 1e150;

double read_number(const Json& value, const std::string& name, const std::string& location) {
  if (value.is_structured())
    throw_parameter_error(name, Cause::kShape, "has a list in place of " + location);
  if (!value.is_number() || !(std::abs(value.get<double>()) < kMaxUsable)) {
    throw_parameter_error(name, Cause::kNumericallyUnusable,
                          std::format("is numerically unusable: {} is {}", location, value.dump()));
  }
  return value.get<double>();
}

bool is_usable(const Json& value) {
  return value.is_number() && std::abs(value.get<double>()) < kMaxUsable;
}

[[noreturn]] void throw_indefinite_error(const std::string& name, double eigenvalue) {
  throw_parameter_error(
      name, Cause::kNotPositiveDefinite,
      std::format("is not positive definite: its smallest eigenvalue is {:.6g}", eigenvalue));
}

}  // namespace

void throw_parameter_error(const std::string& name, Cause cause, const std::string& reason) {
  throw InvalidParameter(name, cause, std::format("parameter {} {}", name, reason));
}

void require_list(const Json& value, const std::string& name, const std::string& items,
                  Index size) {
  if (!value.is_array())
    throw_parameter_error(name, Cause::kShape, "has the wrong shape: expected a list of " + items);
  if (size != kAnySize && std::ssize(value) != size) {
    throw_parameter_error(
        name, Cause::kShape,
        std::format("has the wrong shape: expected {} {}, found {}", size, items, value.size()));
  }
}

Vector read_vector(const Json& value, const std::string& name, Index size) {
  require_list(value, name, "numbers", size);
  Vector vector(value.size());
  for (Index i = 0; i < vector.size(); ++i) {
    vector(i) = is_usable(value[i]) ? value[i].get<double>()
                                    : read_number(value[i], name, std::format("entry {}", i + 1));
  }
  return vector;
}

Matrix read_matrix(const Json& value, const std::string& name, Index rows, Index columns) {
  require_list(value, name, "rows", rows);
  if (columns == kAnySize) columns = value.empty() ? 0 : std::ssize(value[0]);
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value[i].is_array() && std::ssize(value[i]) == columns) continue;
    require_list(value[i], name, std::format("numbers in row {}", i + 1), columns);
  }
  Matrix matrix(value.size(), columns);
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < columns; ++j) {
      const Json& entry = value[i][j];
      matrix(i, j) = is_usable(entry)
                         ? entry.get<double>()
                         : read_number(entry, name, std::format("row {}, column {}", i + 1, j + 1));
    }
  }
  return matrix;
}

Covariance read_covariance(const Json& value, const std::string& name, Index size) {
  Covariance noise{CovarianceForm::kDiagonal, {}};
  if (value.is_array() && !value.empty() && !value[0].is_array()) {
    noise.values = read_vector(value, name, size);
    if (noise.values.minCoeff() <= 0) throw_indefinite_error(name, noise.values.minCoeff());
    return noise;
  }
  const Matrix matrix = read_matrix(value, name, size, size);
  bool diagonal = true;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) {
      diagonal = diagonal && matrix(i, j) == 0;
      const double scale = std::sqrt(std::abs(matrix(i, i))) * std::sqrt(std::abs(matrix(j, j)));
      if (std::abs(matrix(i, j) - matrix(j, i)) <= kPrintedPrecision * scale) continue;
      throw_parameter_error(
          name, Cause::kNotSymmetric,
          std::format("is not symmetric: row {0}, column {1} is {2} but row {1}, column {0} is "
                      "{3}",
                      i + 1, j + 1, matrix(i, j), matrix(j, i)));
    }
  }
  noise = {CovarianceForm::kFull, symmetrise_matrix(matrix)};
  if (diagonal && (matrix.diagonal().array() > 0).all())
    return noise.convert_to(CovarianceForm::kDiagonal);
  if (!compute_cholesky(noise.values))
    throw_indefinite_error(name, compute_symmetric_eigenvalues(noise.values).minCoeff());
  return noise;
}

Vector read_variances(const Json& params, const std::string& name, Index size) {
  Vector variances = read_vector(get_parameter(params, name), name, size);
  if (variances.size() > 0 && variances.minCoeff() <= 0) {
    throw_parameter_error(name, Cause::kNotPositiveDefinite,
                          std::format("must be positive, but has {:.6g}", variances.minCoeff()));
  }
  return variances;
}

Vector read_probabilities(const Json& value, const std::string& name, Index size) {
  const Vector vector = read_vector(value, name, size);
  if (vector.size() == 0 || vector.minCoeff() < 0 ||
      std::abs(vector.sum() - 1) > kPrintedPrecision * static_cast<double>(vector.size())) {
    throw_parameter_error(
        name, Cause::kNotProbabilities,
        std::format("is not a probability vector: its entries sum to {:.8g} and the least is "
                    "{:.8g}",
                    vector.sum(), vector.size() == 0 ? 0.0 : vector.minCoeff()));
  }
  return vector / vector.sum();
}

Matrix read_broadcast(const Json& value, const std::string& name, Index rows, Index columns,
                      bool is_vector) {
  if (value.is_number()) {
    const double number = read_number(value, name, "its value");
    if (is_vector) return Matrix::Constant(rows, 1, number);
    return number * Matrix::Identity(rows, columns);
  }
  if (is_vector) return read_vector(value, name, rows);
  if (rows == columns && value.is_array() && !value.empty() && value[0].is_number()) {
    return read_vector(value, name, rows).asDiagonal();
  }
  return read_matrix(value, name, rows, columns);
}

const Json& get_parameter(const Json& params, std::string_view name) {
  if (!params.contains(name))
    throw_parameter_error(std::string(name), Cause::kMissing, "is missing");
  return params[name];
}

void reject_unknown_parameters(const Json& params, const std::vector<std::string_view>& known) {
  if (!params.is_object()) throw InputError("`params` must be an object of named parameters");
  for (const auto& item : params.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    throw InputError(std::format("this model has no parameter called {}; it has {}", item.key(),
                                 join_strings(known, ", ")));
  }
}

Json write_vector(const MatrixIn& vector) {
  const Matrix packed = vector;
  return std::vector<double>(packed.data(), packed.data() + packed.size());
}

Json write_matrix(const MatrixIn& matrix) {
  Json rows = Json::array();
  for (Index i = 0; i < matrix.rows(); ++i) rows.push_back(write_vector(Matrix(matrix.row(i))));
  return rows;
}

Array make_array(std::string name, std::vector<std::size_t> shape,
                 const std::vector<std::string>& labels, const std::string& kind,
                 const RowMatrix& values) {
  return {std::move(name), std::move(shape), Json{{"dims", labels}, {"kind", kind}},
          std::vector<double>(values.data(), values.data() + values.size())};
}

Array make_step_array(std::string name, const std::string& columns, const RowMatrix& values) {
  return make_array(std::move(name), make_shape(values.rows(), values.cols()), {"step", columns},
                    "series", values);
}

}  // namespace latdim::components
