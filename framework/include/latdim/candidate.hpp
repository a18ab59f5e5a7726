#pragma once

#include "latdim/json.hpp"

namespace latdim {

/// One model to fit: a size on each axis, and a value for each option that selection chooses.
struct Candidate {
  int dim = 0;
  int states = 1;
  Json options = Json::object();
};

inline void to_json(Json& json, const Candidate& candidate) {
  json = {{"dim", candidate.dim}, {"states", candidate.states}, {"options", candidate.options}};
}

inline void from_json(const Json& json, Candidate& candidate) {
  candidate.dim = json.value("dim", 0);
  candidate.states = json.value("states", 1);
  candidate.options = json.value("options", Json::object());
}

}  // namespace latdim
