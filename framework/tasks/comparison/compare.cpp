#include "latdim/compare.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <format>
#include <set>

#include "core/hash.hpp"
#include "core/memory.hpp"
#include "core/messages.hpp"
#include "selection/resampling.hpp"
#include "tasks/comparison/memory_scheduler.hpp"
#include "tasks/comparison/model_requests.hpp"
#include "tasks/comparison/result_fields.hpp"
#include "tasks/preview.hpp"
#include "tasks/request.hpp"
#include "tasks/select.hpp"

namespace latdim {
namespace host {
namespace {

// The data, a subset of it, and a model's standardized copy and workspace.
constexpr std::size_t kDataCopyCount = 4;
constexpr std::size_t kMaxFractions = 100;

/// The selections of one model on one data set or condition.
struct EntryGroup {
  const Source* source;
  const ModelRequest* request = nullptr;  ///< Null if the data could not be loaded.
  Segments condition_trials = {};         ///< Empty for the whole data set.
  bool has_preview = false;
  std::vector<ComparisonEntry> entries = {};  ///< By increasing fraction, ending with 100%.
};

/// Returns the distinct `percentages` and 100, in increasing order.
std::set<double> validate_fractions(const std::vector<double>& percentages) {
  for (const double fraction : percentages) {
    if (!(fraction > 0 && fraction <= 100))
      throw_input_error("--fractions takes percentages above 0 and up to 100, not {:g}", fraction);
  }
  if (!percentages.empty() && std::ranges::max(percentages) <= 1)
    throw_input_error("--fractions takes percentages, such as 20,40,60,80,100, not shares of 1");
  std::set<double> fractions(std::from_range, percentages);
  if (fractions.size() > kMaxFractions) {
    throw_input_error("--fractions takes at most {} percentages, not {}", kMaxFractions,
                      fractions.size());
  }
  fractions.insert(100);
  return fractions;
}

/// The trials of each label, in order of first appearance.
std::vector<std::pair<std::string, Segments>> group_trials_by_label(const Dataset& data) {
  require_trial_labels(data);
  const DataView view(data);
  std::vector<std::pair<std::string, Segments>> groups;
  std::map<std::string, std::size_t> indices;
  for (std::size_t trial = 0; trial < data.trials(); ++trial) {
    const auto [index, is_new] = indices.try_emplace(data.trial_labels[trial], groups.size());
    if (is_new) groups.emplace_back(index->first, Segments{});
    groups[index->second].second.push_back(view.segments[trial]);
  }
  return groups;
}

class ComparisonRunner {
 public:
  ComparisonRunner(Session& session, const std::vector<Source>& sources,
                   const CompareOptions& options)
      : session_(session),
        sources_(sources),
        options_(options),
        fractions_(validate_fractions(options.fractions)) {
    if (sources.empty()) throw InputError("there are no data sets to compare");
    std::set<std::string> names;
    for (const Source& source : sources) {
      try {
        if (!names.insert(source.name).second)
          throw_input_error("two data sets are called {}", quote_text(source.name));
        if (source.true_dim.value_or(0) < 0 || source.true_states.value_or(1) < 1)
          throw_input_error("a true dimension is 0 or more, and true states 1 or more");
        requests_.push_back(create_model_requests(session.registry, source));
      } catch (const InputError& error) {
        throw_input_error("{}: {}", source.location.empty() ? source.name : source.location,
                          error.what());
      }
    }
    if (!session.store) return;
    for (const Model* model : session.registry.models)
      plugin_hashes_ += model->get_info().compute_fingerprint();
    for (const Criterion* criterion : session.registry.criteria)
      plugin_hashes_ += criterion->get_info().compute_fingerprint();
  }

  std::vector<ComparisonEntry> run_selections() {
    const auto available_bytes = static_cast<std::size_t>(get_available_memory().bytes);
    run_within_budget(
        sources_.size(), [&](std::size_t index) { return create_tasks(index); },
        options_.memory > 0 ? options_.memory : available_bytes / 2);
    std::vector<ComparisonEntry> entries;
    for (EntryGroup& group : groups_) entries.append_range(std::views::as_rvalue(group.entries));
    const auto has_selection = [](const auto& entry) { return entry.selection.has_value(); };
    if (was_interrupted_ && std::ranges::none_of(entries, has_selection)) throw Interrupted();
    return entries;
  }

 private:
  /// Runs `work`, and stores any failure in `entry.error`.
  void record_failure(ComparisonEntry& entry, const std::function<void()>& work) {
    try {
      session_.runtime.throw_if_cancelled();
      work();
      return;
    } catch (const Interrupted& error) {
      entry.error = error.what();
      was_interrupted_ = true;
      return;
    } catch (const std::bad_alloc&) {
      entry.error = OutOfMemory("comparing " + entry.dataset).what();
    } catch (const std::exception& error) {
      entry.error = *error.what() != '\0' ? error.what() : "unknown error";
    }
    std::string name = entry.dataset;
    if (const double fraction = entry.fraction.value_or(100); fraction < 100)
      name += std::format(" at {:g}%", fraction);
    session_.runtime.log_message(entry.error.starts_with(name) ? entry.error
                                                               : name + ": " + entry.error);
  }

  /// Adds a group for each model of the source. `entry` holds the names that they share.
  void add_groups(std::size_t index, ComparisonEntry entry, const Segments& condition_trials) {
    for (const ModelRequest& request : requests_[index]) {
      EntryGroup& group =
          groups_.emplace_back(&sources_[index], &request, condition_trials,
                               options_.previews && preview_count_++ < kMaxPreviews);
      entry.model_name = request.options.model;
      entry.is_automatic = is_automatic(entry.model_name);
      for (const double fraction : fractions_) {
        if (!options_.fractions.empty()) entry.fraction = fraction;
        group.entries.push_back(entry);
      }
    }
  }

  std::vector<BudgetedTask> create_tasks(std::size_t index) {
    const Source& source = sources_[index];
    const std::size_t first_group = groups_.size();
    ComparisonEntry entry;
    entry.dataset = source.name;
    Dataset data;
    record_failure(entry, [&] {
      data = source.load();
      data.name = source.name;
      data.validate();
      if (!source.each_condition) return add_groups(index, entry, {});
      for (const auto& [label, trials] : group_trials_by_label(data)) {
        ComparisonEntry condition_entry;
        condition_entry.dataset = source.name + ": " + label;
        condition_entry.condition = label;
        add_groups(index, condition_entry, trials);
      }
    });
    if (!entry.error.empty()) {
      groups_.resize(first_group);
      groups_.emplace_back(&source).entries = {entry};
      return {};
    }

    std::size_t data_bytes = data.observations.values().size_bytes();
    for (const auto& [name, columns] : data.side) data_bytes += columns.values().size_bytes();
    std::vector<BudgetedTask> tasks;
    for (EntryGroup& group : std::views::drop(groups_, static_cast<std::ptrdiff_t>(first_group))) {
      // Each cross-validation fold prepares the data again.
      const std::size_t bytes = data_bytes * kDataCopyCount * (1 + group.request->fold_count);
      if (group.entries.back().is_automatic) {
        tasks.push_back({bytes, [this, data, &group] { run_automatic_group(data, group); }});
        continue;
      }
      for (ComparisonEntry& own : group.entries)
        tasks.push_back({bytes, [this, data, &group, &own] { run_entry(data, group, own); }});
    }
    return tasks;
  }

  /// The fractions use the model chosen on the whole, so that a trend counts one quantity.
  void run_automatic_group(const Dataset& data, EntryGroup& group) {
    ComparisonEntry& whole = group.entries.back();
    run_entry(data, group, whole);
    for (ComparisonEntry& entry : std::span(group.entries).first(group.entries.size() - 1)) {
      entry.model_name = whole.model_name;
      if (whole.selection)
        run_entry(data, group, entry);
      else
        entry.error = whole.error;
    }
  }

  void run_entry(Dataset data, const EntryGroup& group, ComparisonEntry& entry) {
    record_failure(entry, [&] {
      const Source& source = *group.source;
      const double fraction = entry.fraction.value_or(100);
      data.name = entry.dataset;
      SelectOptions options = entry.is_automatic
                                  ? get_automatic_options(session_.registry, source, data)
                                  : group.request->options;
      if (entry.is_automatic && !is_automatic(entry.model_name)) {
        options.model = kAutoModel;
        options = add_automatic_settings(session_.registry.get_model(entry.model_name), options);
      }
      options.model = entry.model_name;
      options.keep_model = group.has_preview && fraction == 100;
      if (!group.condition_trials.empty()) data = copy_segments(data, group.condition_trials);
      if (fraction < 100)
        data = copy_segments(data, draw_subset(DataView(data), fraction / 100, options.seed));

      entry.data_hash = hash_dataset(data);
      ComparisonEntry result = load_or_select(data, entry.data_hash, options);
      entry.preview = std::move(result.preview);
      entry.selection = std::move(result.selection);
      if (!entry.selection) return;
      entry.model_name = entry.selection->model_name;
      if (std::ranges::contains(entry.selection->axes, "dim")) entry.true_dim = source.true_dim;
      if (std::ranges::contains(entry.selection->axes, "states"))
        entry.true_states = source.true_states;
    });
  }

  /// Returns an entry with only its `selection` and `preview`, from the resume store if possible.
  ComparisonEntry load_or_select(const Dataset& data, const std::string& data_hash,
                                 const SelectOptions& options) {
    std::string key;
    if (session_.store) {
      key = plugin_hashes_ + data_hash + serialize_value(data.name) +
            serialize_value(describe_dataset(data)) + serialize_value(options);
      if (const auto bytes = session_.store->load_entry(key, "selection"))
        return deserialize_value<ComparisonEntry>(*bytes);
    }
    ComparisonEntry result;
    Selection& selection = result.selection.emplace(run_selection(session_, data, options));
    if (const auto model = std::exchange(selection.model, {}))
      result.preview = build_preview(session_, *model, data, options.seed);
    // A feasible candidate may have failed for a transient reason, such as a lack of memory.
    const bool has_failed_fit = std::ranges::any_of(
        selection.candidates, [](const auto& c) { return !c.error.empty() && c.parameters > 0; });
    if (session_.store && selection.partial.empty() && !has_failed_fit &&
        !(result.preview && session_.runtime.is_cancelled()))
      session_.store->save_entry(key, serialize_value(result));
    return result;
  }

  Session& session_;
  const std::vector<Source>& sources_;
  const CompareOptions& options_;
  std::set<double> fractions_;
  std::vector<std::vector<ModelRequest>> requests_;  ///< By source.
  std::deque<EntryGroup> groups_;  ///< Appending keeps the references of running tasks valid.
  std::string plugin_hashes_;
  std::size_t preview_count_ = 0;
  std::atomic<bool> was_interrupted_ = false;
};

}  // namespace
}  // namespace host

Comparison compare(const std::vector<Source>& sources, const CompareOptions& options,
                   const Context& context) {
  Comparison comparison;
  comparison.run = host::run_task(context, "comparing data sets", [&](host::Session& session) {
    comparison.results = host::ComparisonRunner(session, sources, options).run_selections();
  });
  return comparison;
}

std::size_t Comparison::count_failures() const {
  return std::ranges::count_if(results, [](const auto& entry) { return !entry.selection; });
}

std::string serialize_comparison(const Comparison& comparison) {
  return host::serialize_value(comparison);
}

Comparison deserialize_comparison(std::string_view bytes) {
  return host::deserialize_value<Comparison>(bytes);
}

void require_trial_labels(const Dataset& data) {
  if (data.trial_labels.empty()) {
    throw_input_error("{}: --conditions each needs a label for each trial; see --label-column",
                      data.name);
  }
}

}  // namespace latdim
