#pragma once

#include <tuple>

#include "latdim/results.hpp"

namespace latdim {

/// A selection by "bic" among (dim, states, score) triples, of which the first is the pick.
inline Selection create_selection(const std::vector<std::string>& axes = {"dim"},
                                  const std::vector<std::tuple<int, int, double>>& scores = {
                                      {2, 1, 10}, {3, 1, 40}}) {
  Selection selection;
  selection.data = {.trials = 1, .steps = 500, .channels = 4};
  selection.model_name = "custom";
  selection.axes = axes;
  selection.options = Json::object();
  selection.held_out_measures = {{"gain", "Gain", "bits per event"}};
  for (const auto& [dim, states, score] : scores) {
    CandidateResult& result = selection.candidates.emplace_back();
    result.candidate = {dim, states};
    result.log_likelihood = -score;
    result.converged = true;
    result.stopped = "converged";
    result.scores["bic"] = score;
    result.quantities["gain"] = 10 / score;
  }
  selection.selected = {"bic", selection.candidates.front().candidate, false, 2};
  selection.picks = {selection.selected};
  return selection;
}

}  // namespace latdim
