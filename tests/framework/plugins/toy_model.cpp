// A model that uses only the required calls and the flat vector. Size d gives the first d channels
// a mean, and a step moves each mean a fiftieth of the way, so plain EM is slow.

#include <cmath>
#include <stdexcept>

#include "latdim/kit/model.hpp"

namespace {

using namespace latdim;

struct Toy {
  struct Fit {
    const Toy* model;
    std::vector<double> means;

    [[nodiscard]] double compute_log_likelihood() const {
      double sum = 0;
      model->view.for_each_row([&](std::size_t row) {
        for (std::size_t c = 0; c < model->view.channels(); ++c) {
          sum -= std::pow(model->view(row, c) - (c < means.size() ? means[c] : 0), 2) / 2;
        }
      });
      return sum;
    }
    double step() {
      if (std::ssize(means) == model->throws_at) throw std::runtime_error("the toy broke");
      if (std::ssize(means) == model->nan_at) return std::nan("");
      const double before = compute_log_likelihood();
      for (std::size_t c = 0; c < means.size(); ++c) {
        double sum = 0;
        model->view.for_each_row([&](std::size_t row) { sum += model->view(row, c); });
        means[c] += (sum / static_cast<double>(model->view.steps()) - means[c]) / 50;
      }
      return before;
    }
    [[nodiscard]] Json score() const { return {{"log_likelihood", compute_log_likelihood()}}; }
    [[nodiscard]] Json write(kit::WriteAs /*as*/) const { return {{"means", means}}; }
    [[nodiscard]] std::vector<double> vector() const { return means; }
    void set_vector(std::span<const double> values) { means.assign(values.begin(), values.end()); }
  };

  static Json describe() {
    return {{"name", "toy"},
            {"axes", {"dim"}},
            {"options",
             {{{"name", "throws_at"}, {"default", -1}}, {{"name", "nan_at"}, {"default", -1}}}}};
  }
  static Candidate identify(const Json& params) {
    return {static_cast<int>(params.at("means").size())};
  }

  Toy(kit::Host /*host*/, kit::View data, const Json& options)
      : view(data), throws_at(options.at("throws_at")), nan_at(options.at("nan_at")) {}

  [[nodiscard]] Json plan() const {
    return {{"variants", Json::array({{{"dim", {0, view.channels()}}}})}};
  }
  [[nodiscard]] static Json count(const Candidate& candidate) {
    return {{"parameters", candidate.dim}};
  }
  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t /*index*/,
                          std::uint64_t /*seed*/) const {
    return {this, std::vector<double>(candidate.dim)};
  }
  [[nodiscard]] Fit load(const Json& params) const { return {this, params.at("means")}; }

  kit::View view;
  int throws_at;
  int nan_at;
};

}  // namespace

LATDIM_EXPORT_MODEL(Toy)
