#pragma once

// A model and a criterion with no plugin behind them, for unit tests of the host.

#include <algorithm>
#include <functional>

#include "model/criterion.hpp"
#include "model/model.hpp"

namespace latdim::host {

/// Each candidate has 10 parameters for each dimension and state. A fit's log-likelihood is a
/// function of its candidate and its start, and a warm start has the index kWarmStart.
class FakeModel final : public Model {
 public:
  static constexpr int kWarmStart = -1;
  using LikelihoodFunction = std::function<double(const Candidate&, int start_index)>;

  /// Each size up to the true one gains 100 nats, and each beyond it 1.
  FakeModel(int true_dim, int true_states)
      : compute_value([=](const Candidate& size, int /*start_index*/) {
          return 99.0 * (std::min(size.dim, true_dim) + std::min(size.states, true_states)) +
                 size.dim + size.states;
        }) {
    info.name = "fake";
    info.axes = {"dim"};
    space.variants = {{Json::object(), {0, 100}, {1, true_states > 1 ? 30 : 1}}};
  }

  [[nodiscard]] const ModelInfo& get_info() const override { return info; }
  [[nodiscard]] std::unique_ptr<PreparedModel> prepare_view(
      const DataView& /*view*/, const Json& /*options*/, const Runtime& /*runtime*/,
      const std::optional<Json>& /*resumed_params*/) const override {
    return std::make_unique<Prepared>(*this);
  }
  [[nodiscard]] Candidate identify_candidate(const std::string& /*params*/) const override {
    return {};
  }

  ModelInfo info;
  SearchSpace space;
  LikelihoodFunction compute_value;

 private:
  struct ConstantFit final : Fit {
    explicit ConstantFit(double log_likelihood) : value(log_likelihood) {}
    double run_em_step() override { return value; }
    Likelihood compute_likelihood() override {
      Likelihood likelihood;
      likelihood.log_likelihood = likelihood.objective = likelihood.bound = value;
      return likelihood;
    }
    std::string serialize_parameters(ParameterFormat /*format*/) override {
      return std::to_string(value);
    }

    double value;
  };

  struct Prepared final : PreparedModel {
    explicit Prepared(const FakeModel& source) : model(source) {}
    [[nodiscard]] SearchSpace get_search_space() const override { return model.space; }
    [[nodiscard]] ParameterCount count_parameters(const Candidate& size) const override {
      ParameterCount count;
      count.parameters = 10 * (size.dim + size.states);
      return count;
    }
    [[nodiscard]] std::unique_ptr<Fit> create_fit(const Candidate& size, std::size_t start_index,
                                                  std::uint64_t /*seed*/) const override {
      return std::make_unique<ConstantFit>(
          model.compute_value(size, static_cast<int>(start_index)));
    }
    [[nodiscard]] std::unique_ptr<Fit> load_fit(const std::string& params) const override {
      return std::make_unique<ConstantFit>(std::stod(params));
    }
    [[nodiscard]] bool supports_warm_start() const override { return true; }
    [[nodiscard]] std::unique_ptr<Fit> adapt_fit(const Candidate& size, const std::string& params,
                                                 bool explore) const override {
      if (!explore) return load_fit(params);
      return std::make_unique<ConstantFit>(model.compute_value(size, kWarmStart));
    }

    const FakeModel& model;
  };
};

/// Charges one nat for each parameter.
class FakeCriterion final : public Criterion {
 public:
  [[nodiscard]] const CriterionInfo& get_info() const override { return info_; }
  [[nodiscard]] std::vector<Score> score_candidates(const CandidateTable& table,
                                                    const Json& /*options*/) const override {
    std::vector<Score> scores;
    scores.reserve(table.rows.size());
    for (const auto& row : table.rows) scores.push_back({row.parameters - row.log_likelihood, {}});
    return scores;
  }

 private:
  CriterionInfo info_;
};

}  // namespace latdim::host
