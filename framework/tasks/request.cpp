#include "tasks/request.hpp"

#include <cmath>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/conversions.hpp"
#include "model/options.hpp"

namespace latdim {
namespace {

constexpr int kMaxSize = 10'000;
constexpr int kMaxStarts = 10'000;
constexpr int kMaxDraws = 10'000;

}  // namespace

Range Range::parse(const std::string& text, const std::string& option_name) {
  const std::vector<std::string> ends = split_string(text, ':');
  const auto first = parse_unsigned(ends.front());
  const auto last = parse_unsigned(ends.back());
  if (ends.size() > 2 || !first || !last || *first > *last || *last > kMaxSize) {
    throw_input_error("{} takes a number or a rising range such as 1:12, up to {}, not '{}'",
                      option_name, kMaxSize, text);
  }
  return {static_cast<int>(*first), static_cast<int>(*last)};
}

namespace host {

void validate_options(const EmOptions& options) {
  if (options.max_iterations < 0)
    throw_input_error("--max-iter cannot be negative, but is {}", options.max_iterations);
  if (options.tolerance && (!(*options.tolerance >= 0) || std::isinf(*options.tolerance)))
    throw_input_error("--tol must be a number of nats, 0 or more, not {:g}", *options.tolerance);
  if (options.starts && (*options.starts < 1 || *options.starts > kMaxStarts))
    throw_input_error("--starts must be between 1 and {}, not {}", kMaxStarts, *options.starts);
}

void validate_options(const SelectOptions& options) {
  validate_options(options.em);
  get_strategy(options.strategy);
  if (options.bootstrap < 0 || options.bootstrap > kMaxDraws)
    throw_input_error("--bootstrap must be between 0 and {}, not {}", kMaxDraws, options.bootstrap);
  if (options.timeout && !(*options.timeout > 0))
    throw_input_error("--timeout must be a positive number of seconds, not {:g}", *options.timeout);
}

void validate_range(const ModelInfo& model, const char* axis, const char* flag,
                    const std::optional<Range>& range) {
  if (!range) return;
  const int minimum = std::string_view(axis) == "dim" ? 0 : 1;
  if (range->first < minimum || range->first > range->last || range->last > kMaxSize) {
    throw_input_error("{} must lie between {} and {}, smallest first, not {}:{}", flag, minimum,
                      kMaxSize, range->first, range->last);
  }
  if (range->last != minimum && !model.has_axis(axis))
    throw_input_error("{} has no `{}` axis, so it takes no {}", model.name, axis, flag);
}

std::vector<const Criterion*> find_criteria(const Registry& registry, const Names& names,
                                            const std::string& decider) {
  std::vector<const Criterion*> criteria;
  const auto add_criterion = [&](const Criterion* criterion) {
    if (!std::ranges::contains(criteria, criterion)) criteria.push_back(criterion);
  };
  if (!decider.empty()) add_criterion(&registry.get_criterion(decider));
  for (const Criterion* criterion : registry.criteria) {
    if (criteria.empty() && criterion->get_info().is_default) add_criterion(criterion);
  }
  for (const std::string& name : split_lists(names)) add_criterion(&registry.get_criterion(name));
  for (const Criterion* criterion : registry.criteria) {
    if (names.empty() && !criterion->get_info().only_when_named) add_criterion(criterion);
  }
  if (criteria.empty()) throw Error("no criterion plugins were found beside the latdim library");
  return criteria;
}

Request resolve_request(const Registry& registry, const Model& model, const ModelOptions& options,
                        const Names& criterion_names, const std::string& decider) {
  const ModelInfo& info = model.get_info();
  const auto criteria =
      find_criteria(registry, criterion_names, decider.empty() ? info.default_criterion : decider);
  std::vector<const PluginInfo*> plugins{&info};
  for (const Criterion* criterion : criteria) plugins.push_back(&criterion->get_info());
  const std::vector<Json> values = resolve_options(options.set, plugins);

  CriterionSet set{{}, find_criteria(registry, {}, info.default_criterion)};
  for (std::size_t i = 0; i < criteria.size(); ++i) {
    set.scored.push_back({criteria[i], values[i + 1]});
    if (!std::ranges::contains(set.guiding, criteria[i])) set.guiding.push_back(criteria[i]);
  }
  return {{values.front(), options.em, options.seed, set.list_quantities()}, set};
}

Dataset convert_for_model(const ModelInfo& model, const Dataset& data) {
  Dataset converted = io::convert_to_kind(data, model.kinds);
  if (!model.kinds.empty() && !std::ranges::contains(model.kinds, converted.kind))
    throw_input_error("{} holds {}, which {} cannot model", data.name, converted.kind, model.name);
  return converted;
}

void validate_inputs(const ModelInfo& model, const Dataset& data) {
  if (!model.takes_inputs && (data.side.contains(kStateInputs) || data.side.contains(kObsInputs)))
    throw_input_error("{} takes no inputs; leave them out with --ignore-columns", model.name);
}

}  // namespace host
}  // namespace latdim
