#include <array>

#include "abi/adapters.hpp"
#include "abi/documents.hpp"
#include "abi/reply.hpp"
#include "core/json_text.hpp"

namespace latdim::host {
namespace {

/// Owns the C representation of a DataView.
class ViewHandle {
 public:
  explicit ViewHandle(DataView source)
      : source_(std::move(source)), metadata_(serialize_json(encode_view_metadata(source_))) {
    const Dataset& data = *source_.data;
    shapes_.reserve(data.side.size());
    side_arrays_.reserve(data.side.size());
    for (const auto& [name, columns] : data.side) {
      shapes_.push_back({columns.rows(), columns.width()});
      side_arrays_.push_back({sizeof(latdim_array), name.c_str(), "{}", 2, shapes_.back().data(),
                              columns.values().data()});
      side_pointers_.push_back(&side_arrays_.back());
    }
    view_ = {sizeof(latdim_view),     metadata_.c_str(),       data.observations.values().data(),
             data.channels(),         source_.channels.size(), source_.channels.data(),
             source_.segments.size(), source_.segments.data(), side_pointers_.size(),
             side_pointers_.data()};
  }
  ViewHandle(const ViewHandle&) = delete;
  ViewHandle& operator=(const ViewHandle&) = delete;

  [[nodiscard]] const latdim_view* get() const { return &view_; }

 private:
  DataView source_;
  std::string metadata_;
  std::vector<std::array<std::size_t, 2>> shapes_;
  std::vector<latdim_array> side_arrays_;
  std::vector<const latdim_array*> side_pointers_;
  latdim_view view_{};
};

latdim_host create_host_services(Runtime& runtime) {
  return {sizeof(latdim_host), &runtime,
          [](void*, std::size_t count, void (*body)(void*, std::size_t), void* argument) {
            parallel_for(count, [=](std::size_t i) { body(argument, i); });
          },
          [](void* self) { return static_cast<Runtime*>(self)->is_cancelled() ? 1 : 0; },
          [](void* self, const char* text) { static_cast<Runtime*>(self)->log_message(text); }};
}

/// Returns `convert` of the reply's JSON, with the reply's arrays.
template <class Convert>
auto parse_answer(Reply reply, const Convert& convert) {
  auto answer = reply.parse_text(convert);
  answer.arrays = std::move(reply.arrays);
  return answer;
}

class FitAdapter final : public Fit {
 public:
  FitAdapter(const latdim_plugin& entry, latdim_fit* handle)
      : entry_(entry),
        handle_(handle, entry.model->free_fit),
        vector_(find_extension<latdim_vector>(entry, LATDIM_VECTOR)),
        gradient_(find_extension<latdim_gradient>(entry, LATDIM_GRADIENT)) {}

  double run_em_step() override {
    double objective = 0;
    call_plugin(entry_.model->step, handle_.get(), &objective);
    return objective;
  }

  Likelihood compute_likelihood() override {
    return call_plugin(entry_.model->score, handle_.get()).parse_text(parse_likelihood);
  }

  std::string serialize_parameters(ParameterFormat format) override {
    const std::uint32_t flags = format == ParameterFormat::kCompact     ? LATDIM_WRITE_COMPACT
                                : format == ParameterFormat::kCanonical ? LATDIM_WRITE_CANONICAL
                                                                        : 0;
    return call_plugin(entry_.model->write, handle_.get(), flags).text;
  }

  Json compute_quantities(const Names& names) override {
    const std::optional<Reply> reply = send_query(LATDIM_QUANTITIES, {{"names", names}});
    return reply ? reply->parse_text([](Json document) { return document; }) : Json::object();
  }

  HeldOutRatios compute_held_out_ratios() override {
    static constexpr const char* kName = "held_out_ratios";
    const auto reply = send_query(LATDIM_QUANTITIES, {{"names", Names{kName}}});
    if (!reply) return {};
    return reply->parse_text([](const Json& json) { return json.value(kName, HeldOutRatios{}); });
  }

  Summary summarize(const std::vector<std::size_t>& first_held_out) override {
    Json request = Json::object();
    if (!first_held_out.empty()) request["first_held_out"] = first_held_out;
    std::optional<Reply> reply = send_query(LATDIM_SUMMARISE, request);
    if (!reply) return {};
    Summary summary = parse_answer(std::move(*reply), parse_summary);
    for (const Array& array : summary.arrays) {
      if (array.name == "variance_explained") summary.variance_explained = array.values;
    }
    return summary;
  }

  Answer validate_fit(const Json& facts) override {
    std::optional<Reply> reply = send_query(LATDIM_SUMMARISE, {{"validate", facts}});
    return reply ? parse_answer(std::move(*reply), parse_summary) : Summary();
  }

  std::optional<Posterior> infer_posterior(const InferOptions& options) override {
    std::optional<Reply> reply = send_query(LATDIM_INFER, {{"forecast", options.forecast},
                                                           {"level", options.level},
                                                           {"covariances", options.covariances},
                                                           {"seed", options.seed}});
    if (!reply) return {};
    return parse_answer(std::move(*reply), parse_posterior);
  }

  [[nodiscard]] bool has_vector() const override { return vector_ != nullptr; }

  std::vector<double> get_vector() override {
    std::vector<Array> arrays = call_plugin(vector_->get, handle_.get()).arrays;
    if (arrays.size() != 1) throw Error("the model did not give its parameters as one array");
    return std::move(arrays.front().values);
  }

  void set_vector(std::span<const double> values) override {
    call_plugin(vector_->set, handle_.get(), values.data(), values.size());
  }

  [[nodiscard]] bool has_gradient() const override { return has_vector() && gradient_ != nullptr; }

  double compute_gradient(std::span<double> gradient) override {
    double objective = 0;
    call_plugin(gradient_->evaluate, handle_.get(), &objective, gradient.data(), gradient.size());
    return objective;
  }

  void apply_preconditioner(std::span<double> values) override {
    call_plugin(gradient_->precondition, handle_.get(), values.data(), values.size());
  }

 private:
  /// Returns nothing if the model lacks the extension `id`.
  std::optional<Reply> send_query(const char* id, const Json& request) {
    const auto* extension = find_extension<latdim_query>(entry_, id);
    if (extension == nullptr) return {};
    return call_plugin(extension->answer, handle_.get(), serialize_json(request).c_str());
  }

  const latdim_plugin& entry_;
  std::unique_ptr<latdim_fit, void (*)(latdim_fit*)> handle_;
  const latdim_vector* vector_;
  const latdim_gradient* gradient_;
};

class PreparedModelAdapter final : public PreparedModel {
 public:
  PreparedModelAdapter(const latdim_plugin& entry, const DataView& view, const Json& options,
                       Runtime runtime)
      : entry_(entry),
        runtime_(std::move(runtime)),
        services_(create_host_services(runtime_)),
        view_(view),
        handle_(nullptr, entry.model->free_prepared),
        adapt_(find_extension<latdim_adapt>(entry, LATDIM_ADAPT)) {
    latdim_prepared* handle = nullptr;
    call_plugin(entry.model->prepare, &services_, view_.get(), serialize_json(options).c_str(),
                &handle);
    handle_.reset(handle);
  }

  [[nodiscard]] SearchSpace get_search_space() const override {
    return call_plugin(entry_.model->plan, handle_.get()).parse_text(parse_search_space);
  }

  [[nodiscard]] ParameterCount count_parameters(const Candidate& candidate) const override {
    return call_plugin(entry_.model->count, handle_.get(), serialize_json(candidate).c_str())
        .parse_text(parse_parameter_count);
  }

  [[nodiscard]] std::unique_ptr<Fit> create_fit(const Candidate& candidate, std::size_t start_index,
                                                std::uint64_t seed) const override {
    return construct_fit(entry_.model->start, serialize_json(candidate).c_str(), start_index, seed);
  }

  [[nodiscard]] std::unique_ptr<Fit> load_fit(const std::string& params) const override {
    return construct_fit(entry_.model->load, params.c_str());
  }

  [[nodiscard]] bool supports_warm_start() const override { return adapt_ != nullptr; }

  [[nodiscard]] std::unique_ptr<Fit> adapt_fit(const Candidate& candidate,
                                               const std::string& params,
                                               bool explore) const override {
    if (adapt_ == nullptr) return load_fit(params);
    return construct_fit(adapt_->adapt, serialize_json(candidate).c_str(), params.c_str(),
                         explore ? 1 : 0);
  }

 private:
  template <class Function, class... Arguments>
  std::unique_ptr<Fit> construct_fit(Function* function, Arguments... arguments) const {
    latdim_fit* fit = nullptr;
    call_plugin(function, handle_.get(), arguments..., &fit);
    return std::make_unique<FitAdapter>(entry_, fit);
  }

  const latdim_plugin& entry_;
  Runtime runtime_;
  latdim_host services_;
  ViewHandle view_;
  std::unique_ptr<latdim_prepared, void (*)(latdim_prepared*)> handle_;
  const latdim_adapt* adapt_;
};

class ModelAdapter final : public Model {
 public:
  ModelAdapter(const latdim_plugin& entry, const std::string& file)
      : entry_(entry), info_(parse_model_info(entry, file)) {}

  [[nodiscard]] const ModelInfo& get_info() const override { return info_; }

  [[nodiscard]] std::unique_ptr<PreparedModel> prepare_view(
      const DataView& view, const Json& options, const Runtime& runtime,
      const std::optional<Json>& resumed_params) const override {
    Json document = options;
    if (resumed_params) document["start"] = *resumed_params;
    return std::make_unique<PreparedModelAdapter>(entry_, view, document, runtime);
  }

  [[nodiscard]] Candidate identify_candidate(const std::string& params) const override {
    return call_plugin(entry_.model->identify, params.c_str()).parse_text([](const Json& reply) {
      return reply.get<Candidate>();
    });
  }

  [[nodiscard]] Sample simulate_data(const std::string& params, const DataView& frame,
                                     std::uint64_t seed) const override {
    const auto* extension = find_extension<latdim_simulate>(entry_, LATDIM_SIMULATE);
    if (extension == nullptr) return Model::simulate_data(params, frame, seed);
    const ViewHandle view(frame);
    return parse_answer(
        call_plugin(extension->simulate, params.c_str(), view.get(), seed),
        [](const Json& reply) { return Sample{{reply, {}}, reply.value("kind", "real")}; });
  }

 private:
  const latdim_plugin& entry_;
  ModelInfo info_;
};

}  // namespace

std::unique_ptr<Model> create_model_adapter(const latdim_plugin& entry, const std::string& file) {
  return std::make_unique<ModelAdapter>(entry, file);
}

}  // namespace latdim::host
