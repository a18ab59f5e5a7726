#pragma once

#include <optional>

#include "tasks/session.hpp"

namespace latdim::host {

/// A saved model applied to a data set.
class ModelEvaluator {
 public:
  /// `settings` are the user's options for inference. `saved` must outlive the evaluator.
  ModelEvaluator(const Session& session, const SavedModel& saved, const Dataset& data,
                 const Json& settings = Json::object());
  ModelEvaluator(const ModelEvaluator&) = delete;
  ModelEvaluator& operator=(const ModelEvaluator&) = delete;

  /// The model's channels of the data, after conversion to a kind that it takes.
  [[nodiscard]] const DataView& get_view() const { return view_; }
  [[nodiscard]] double score_segments(const Segments& segments) const;
  /// Returns nothing if the model cannot infer. `options.path` and `options.set` are not read.
  [[nodiscard]] std::optional<Posterior> infer_posterior(const InferOptions& options) const;
  /// See Fit::validate_fit.
  [[nodiscard]] Answer validate_fit(const Json& facts) const;

 private:
  template <class Use>
  auto use_fit(const Segments& segments, const Use& use) const;

  Runtime runtime_;
  const SavedModel& saved_;
  const Model& model_;
  Dataset data_;
  DataView view_;
  std::string params_;
  Json options_;
};

/// The side array that holds `InferOptions::path`.
inline constexpr const char* kPathSideArray = "path";

}  // namespace latdim::host
