#include "abi/adapters.hpp"
#include "abi/documents.hpp"
#include "abi/reply.hpp"
#include "core/json_text.hpp"

namespace latdim::host {
namespace {

class CriterionAdapter final : public Criterion {
 public:
  CriterionAdapter(const latdim_plugin& entry, const std::string& file)
      : entry_(entry), info_(parse_criterion_info(entry, file)) {}

  [[nodiscard]] const CriterionInfo& get_info() const override { return info_; }

  [[nodiscard]] std::vector<Score> score_candidates(const CandidateTable& table,
                                                    const Json& options) const override {
    return call_plugin(entry_.criterion->score, serialize_json(encode_table(table)).c_str(),
                       serialize_json(options).c_str())
        .parse_text([&](const Json& reply) { return parse_scores(reply, table.rows.size()); });
  }

  [[nodiscard]] int get_fold_count(const Json& options) const override {
    constexpr int kDefaultFoldCount = 5;
    return info_.requires_held_out ? options.value("folds", kDefaultFoldCount) : 0;
  }

  [[nodiscard]] std::vector<double> estimate_penalties(const DataSize& size) const override {
    const auto* extension = find_extension<latdim_criterion>(entry_, LATDIM_PENALTIES);
    if (extension == nullptr) return {};
    return call_plugin(extension->score, serialize_json(encode_data_size(size)).c_str(), "{}")
        .parse_text(
            [](const Json& reply) { return reply.at("penalties").get<std::vector<double>>(); });
  }

 private:
  const latdim_plugin& entry_;
  CriterionInfo info_;
};

}  // namespace

std::unique_ptr<Criterion> create_criterion_adapter(const latdim_plugin& entry,
                                                    const std::string& file) {
  return std::make_unique<CriterionAdapter>(entry, file);
}

}  // namespace latdim::host
