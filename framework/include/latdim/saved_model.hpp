#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "latdim/json.hpp"
#include "latdim/preparation.hpp"

namespace latdim {

/// A fitted or hand-written model. `model` and `params` are all that one needs.
struct SavedModel {
  /// Which of its training data's channels a model was fitted to.
  struct Channels {
    std::vector<std::string> names;      ///< Empty where the data had none.
    std::vector<std::size_t> positions;  ///< 0-based, among the `offered` channels.
    std::size_t offered = 0;
  };

  std::string model;
  Json params = Json::object();   ///< In the data's own units.
  Json options = Json::object();  ///< Those that a resumed fit should keep.
  Preparation preparation;
  Channels channels;
  std::optional<double> time_step;
  std::string source = "the model";  ///< Its name in error messages.

  /// Throws InputError, naming the file and the key, unless it matches the schema. Tasks
  /// check the parameters themselves.
  static SavedModel load(const std::string& path);
  static SavedModel from_json(const Json& document, const std::string& source = "the model");
  [[nodiscard]] Json to_json() const;
  void save(const std::string& path) const;
};

}  // namespace latdim
