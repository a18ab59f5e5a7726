// The factor analysis of the examples, with one fault at a time: --set fault=NAME.

#include <atomic>
#include <csignal>
#include <latdim/kit/model.hpp>
#include <thread>

#undef LATDIM_EXPORT_MODEL
#define LATDIM_EXPORT_MODEL(Type)
#include "../../drivers/examples/factor_analysis/model.cpp"

namespace {

// The kit finds members by name, so a fault is injected by hiding the base class's member.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
struct Broken : Model {
  struct Fit : Model::Fit {
    std::string fault;
    double before = 0;
    int steps = 0;

    double step() {
      if (fault == "crash") std::raise(SIGSEGV);
      if (fault == "exit") std::exit(0);
      if (fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
      if (fault == "nan" && W.cols() == 3) return std::nan("");
      if (fault == "chatter") std::puts("stepping");
      if (fault == "shared") {
        W *= workspace == this || steps == 0 ? 1 : 1 + 1e-9;
        workspace = this;
      }
      before = Model::Fit::step();
      if (++steps == 7 && fault == "falls") W *= 2;
      return before;
    }
    [[nodiscard]] Json score() const {
      return fault == "stale" && steps > 0 ? Json{{"log_likelihood", before}} : Model::Fit::score();
    }
    [[nodiscard]] Json write(kit::WriteAs as) const {
      Json params = Model::Fit::write(as);
      if (fault == "forgets") params["steps"] = steps;
      if (fault == "simulation") params["inflate"] = true;
      return params;
    }
    [[nodiscard]] Answer infer(const Json& request) const {
      Answer answer = Model::Fit::infer(request);
      if (fault == "rows") --answer.arrays.front().shape.front();
      return answer;
    }
  };

  static Json describe() {
    return {{"name", "broken"},
            {"axes", {"dim"}},
            {"options", {{{"name", "fault"}, {"default", "none"}}}}};
  }

  Broken(kit::Host host, kit::View view, const Json& options)
      : Model(host, view, options), fault(options.at("fault")) {}

  [[nodiscard]] Json count(const Candidate& size) const {
    if (fault == "uncountable" && size.dim == 1) throw std::runtime_error("no count");
    if (fault == "overcount") return {{"parameters", y.cols() * (size.dim + 2)}};
    if (fault == "undercount") return {{"parameters", size.dim}};
    return Model::count(size);
  }
  [[nodiscard]] Fit start(const Candidate& size, std::size_t index, std::uint64_t seed) const {
    static std::atomic<std::uint64_t> calls = 0;
    return {Model::start(size, index, fault == "unseeded" ? 100 * ++calls : seed), fault};
  }
  [[nodiscard]] Fit load(const Json& params) const { return {Model::load(params), fault}; }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    Answer answer = Model::simulate(params, view, seed);
    for (double& value : answer.arrays.front().values)
      value *= params.contains("inflate") ? 1.2 : 1;
    return answer;
  }

  static inline std::atomic<const Fit*> workspace = nullptr;
  std::string fault;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace

extern "C" const latdim_plugin* latdim_plugin_entry() { return kit::ModelExport<Broken>::plugin(); }
