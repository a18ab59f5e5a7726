
#include <boost/random/bernoulli_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <complex>
#include <format>
#include <numbers>
#include <random>

#include "conformance/checks.hpp"
#include "core/json_text.hpp"
#include "core/messages.hpp"

namespace latdim::host {
namespace {

using Planar = std::complex<double>;

constexpr std::size_t kSampleTrials = 4;
constexpr std::size_t kSampleSteps = 250;
constexpr std::size_t kSampleChannels = 8;
constexpr std::size_t kSampleParts = 5;
constexpr std::size_t kRegimeSteps = 42;

/// A planar rotation and an animal's motion, each with two regimes. The regimes overlap, so that
/// perturbing the data also changes the transition probabilities.
class SampleProcess {
 public:
  explicit SampleProcess(std::uint64_t seed) : random_(seed) {}

  void advance_state(std::size_t step) {
    const bool fast = step / kRegimeSteps % 2 == 1;
    const Planar pole = std::polar(0.92, fast ? -0.9 : 0.2);
    state_ = step % kSampleSteps == 0
                 ? draw_planar_noise()
                 : pole * state_ + std::sqrt(1 - std::norm(pole)) * draw_planar_noise();
    position_ += std::polar(fast ? 0.1 : 1.0, heading_) + 0.3 * draw_planar_noise();
    heading_ =
        std::remainder(heading_ + (fast ? 0.3 : 0) + 0.15 * draw_noise(), 2 * std::numbers::pi);
  }

  void append_observation(const std::string& kind, std::vector<double>& values) {
    if (kind == kPlacement) {
      values.insert(values.end(), {position_.real(), position_.imag(), heading_});
    } else if (kind == "keypoints") {
      for (std::size_t part = 0; part < kSampleParts; ++part) {
        const Planar own(2 * (2 - static_cast<double>(part)),
                         part % (kSampleParts - 1) == 0 ? 0 : project_state(2 * part) / 2);
        const Planar point =
            position_ + own * std::polar(1.0, heading_) + 0.05 * draw_planar_noise();
        values.insert(values.end(), {point.real(), point.imag()});
      }
    } else if (kind == "binary") {
      for (std::size_t c = 0; c < kSampleChannels; ++c) {
        using Bernoulli = boost::random::bernoulli_distribution<>;
        values.push_back(Bernoulli(1 / (1 + std::exp(-1.5 * project_state(c))))(random_) ? 1 : 0);
      }
    } else {
      for (std::size_t c = 0; c < kSampleChannels; ++c) {
        using Poisson = boost::random::poisson_distribution<>;
        values.push_back(kind == "counts"
                             ? Poisson(std::exp(0.5 + 0.6 * project_state(c)))(random_)
                             : static_cast<double>(c) + project_state(c) + 0.5 * draw_noise());
      }
    }
  }

 private:
  double draw_noise() { return boost::random::normal_distribution<>()(random_); }
  Planar draw_planar_noise() { return Planar{draw_noise(), draw_noise()}; }
  [[nodiscard]] double project_state(std::size_t channel) const {
    return (state_ * std::polar(1.0, 0.7 * static_cast<double>(channel))).real();
  }

  std::mt19937_64 random_;
  Planar state_;
  Planar position_;
  double heading_ = 0;
};

std::string choose_sample_kind(const ModelInfo& model, const Json& options) {
  for (const OptionInfo& option : model.options) {
    const auto kind = option.sample_kinds.find(format_value(options.value(option.name, Json())));
    if (kind != option.sample_kinds.end()) return kind->second;
  }
  for (const Names& kinds : {model.default_for, model.kinds}) {
    for (const char* kind : {"keypoints", kPlacement, "real", "counts"}) {
      if (std::ranges::contains(kinds, kind)) return kind;
    }
  }
  if (model.kinds.empty()) return "real";
  throw Error(
      std::format("there is no sample of {}; give some with --data", format_list(model.kinds)));
}

}  // namespace

Dataset create_sample(const ModelInfo& model, const Json& options, std::uint64_t seed) {
  const std::string kind = choose_sample_kind(model, options);
  SampleProcess process(seed);
  std::vector<double> values;
  for (std::size_t step = 0; step < kSampleTrials * kSampleSteps; ++step) {
    process.advance_state(step);
    process.append_observation(kind, values);
  }
  Dataset data = Dataset::from_rows(values, values.size() / (kSampleTrials * kSampleSteps));
  data.name = "the sample";
  data.kind = kind == "binary" ? "counts" : kind;
  data.trial_offsets.clear();
  for (std::size_t trial = 0; trial <= kSampleTrials; ++trial)
    data.trial_offsets.push_back(trial * kSampleSteps);

  std::vector<std::string> names;
  if (kind == kPlacement) names = {"x", "y", "heading"};
  if (kind == "keypoints") {
    for (const std::string part : {"nose", "neck", "back", "hip", "tail"})
      names.insert(names.end(), {part + "_x", part + "_y"});
    data.preparation.front = {"nose"};
    data.preparation.back = {"tail"};
  }
  data.named_channels = !names.empty();
  if (data.named_channels) data.observations = Columns(std::move(values), std::move(names));
  return data;
}

}  // namespace latdim::host
