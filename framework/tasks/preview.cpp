// Only the first steps of the data and of its conditions are used, so neither the time nor the page
// grows with the data.

#include "tasks/preview.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "core/hash.hpp"
#include "tasks/condition_averages.hpp"
#include "tasks/infer.hpp"
#include "tasks/request.hpp"
#include "tasks/saved_model.hpp"
#include "tasks/simulate.hpp"

namespace latdim {
namespace host {
namespace {

constexpr std::size_t kSeriesSteps = 400;
constexpr std::size_t kStateSteps = 2000;
// Extra steps, which are not shown, so that the last shown steps are smoothed like the others.
constexpr std::size_t kPaddingSteps = 200;
constexpr std::size_t kMaxSeriesArrays = 3;
constexpr std::size_t kMaxSeriesColumns = 6;
constexpr std::size_t kMaxShownChannels = 4;
// Each pass masks one in this many values of each shown channel.
constexpr std::size_t kMaskStride = 8;

Dataset truncate_steps(const Dataset& data, std::size_t step_count) {
  Segments segments;
  for (const auto& [first_row, length] : DataView(data).segments) {
    if (first_row < step_count)
      segments.push_back({first_row, std::min(length, step_count - first_row)});
  }
  return copy_segments(data, segments);
}

std::vector<double> copy_column(std::span<const double> matrix, std::size_t column_count,
                                std::size_t column, std::size_t max_rows = kSeriesSteps) {
  std::vector<double> values(std::min(matrix.size() / column_count, max_rows));
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = matrix[row * column_count + column];
  return values;
}

double compute_variance(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const auto count = static_cast<double>(std::max<std::size_t>(values.size(), 1));
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  for (double& value : values) value -= mean;
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count;
}

class PreviewBuilder {
 public:
  PreviewBuilder(const Session& session, const SavedModel& saved, const Dataset& data,
                 std::uint64_t seed)
      : session_(session),
        saved_(saved),
        model_(session.registry.get_model(saved.model)),
        seed_(seed),
        data_(convert_for_model(model_.get_info(), data)),
        long_data_(truncate_steps(data_, kStateSteps + kPaddingSteps)),
        short_data_(truncate_steps(long_data_, kSeriesSteps + kPaddingSteps)),
        model_channels_(match_channels(saved, short_data_).channels) {
    preview_.data_name = data.name;
    preview_.data_hash = hash_dataset(data);
    preview_.step_count = data.steps();
    preview_.channel_count = model_channels_.size();
    preview_.trial_offsets = long_data_.trial_offsets;
    preview_.time_step = data.time_step;
    preview_.trial_count = data.trials();
    if (const auto& index = long_data_.row_index; index && !index->times.empty()) {
      preview_.time_name = index->name;
      preview_.times = index->times;
      preview_.has_dates = index->has_dates;
    }
    const bool has_independent_rows =
        model_.get_info().description.value("independent_rows", Json()) == true ||
        (saved.options.contains("rows") && saved.options["rows"] == "unordered");
    preview_.has_ordered_rows =
        !has_independent_rows || data.time_step.has_value() || !preview_.times.empty();
  }

  ModelPreview run_stages() {
    select_channels();
    run_stage("latent paths", &PreviewBuilder::add_posterior);
    run_stage("prediction", &PreviewBuilder::add_predictions);
    if (preview_.has_ordered_rows) {
      run_stage("trajectories by condition", &PreviewBuilder::add_condition_averages);
      run_stage("generated sequences", &PreviewBuilder::add_generated_data);
    }
    return std::move(preview_);
  }

 private:
  void run_stage(const char* plot_name, void (PreviewBuilder::*stage)()) {
    try {
      session_.runtime.throw_if_cancelled();
      (this->*stage)();
    } catch (const Error& error) {
      preview_.notes.push_back(
          std::format("There is no plot of the {}: {}.", plot_name, error.what()));
    }
  }

  [[nodiscard]] std::vector<double> copy_observations(std::size_t channel) const {
    return copy_column(short_data_.observations.values(), short_data_.channels(),
                       model_channels_[channel]);
  }

  /// Returns null unless `answer` has an array `name` of shape steps x channels.
  [[nodiscard]] const Array* find_channel_array(const Answer& answer, const char* name) const {
    const auto array = std::ranges::find(answer.arrays, name, &Array::name);
    const std::vector shape{short_data_.steps(), model_channels_.size()};
    return array != answer.arrays.end() && array->shape == shape ? &*array : nullptr;
  }

  void select_channels() {
    std::vector<std::pair<double, std::size_t>> order;
    order.reserve(model_channels_.size());
    for (std::size_t c = 0; c < model_channels_.size(); ++c)
      order.emplace_back(-compute_variance(copy_observations(c)), c);
    std::ranges::sort(order);
    for (std::size_t i = 0; i < std::min(order.size(), kMaxShownChannels); ++i)
      shown_channels_.push_back(order[i].second);
    std::ranges::sort(shown_channels_);
    for (const std::size_t c : shown_channels_) {
      const std::string& name = short_data_.observations.names()[model_channels_[c]];
      preview_.channels.push_back(
          {short_data_.named_channels ? name : "Channel " + name, copy_observations(c)});
    }
  }

  [[nodiscard]] Posterior infer_posterior(const Dataset& data) const {
    InferOptions options;
    options.covariances = false;
    options.seed = seed_;
    auto posterior = ModelEvaluator(session_, saved_, data).infer_posterior(options);
    if (!posterior) throw Error(saved_.model + " cannot infer");
    return std::move(*posterior);
  }

  void add_posterior() {
    // Of the arrays with one column label, such as smoothed and filtered means, the first is shown.
    // A primary array counts as the first.
    std::set<std::string> seen_labels{"channel"};
    std::vector<Array> arrays = infer_posterior(long_data_).arrays;
    std::ranges::stable_partition(arrays, [](const Array& array) {
      return array.about.value("prominence", "") == "primary";
    });
    // Dated rows are usually few, and unordered ones are not drawn along an axis.
    const std::size_t row_count =
        preview_.has_dates || !preview_.has_ordered_rows ? kStateSteps : kSeriesSteps;
    for (const Array& array : arrays) {
      const auto dims = array.about.value("dims", Names{});
      if (dims.empty() || dims.size() > 2 || dims.size() != array.shape.size() ||
          dims[0] != "step" || array.shape[0] != long_data_.steps() || array.values.empty()) {
        continue;
      }
      const std::string kind = array.about.value("kind", "");
      ModelPreview::Series series{
          array.name, array.about.value("title", ""), dims.size() == 2 ? dims[1] : "",
          array.values.size() / long_data_.steps(), array.about.value("columns", Names{})};
      if (kind == "states" && series.column_count == 1) {
        series.columns = {copy_column(array.values, 1, 0, kStateSteps)};
        preview_.state_sequences.push_back(std::move(series));
      } else if (kind == "series" && seen_labels.size() <= kMaxSeriesArrays &&
                 seen_labels.insert(dims.size() == 2 ? dims[1] : array.name).second) {
        for (std::size_t c = 0; c < std::min(series.column_count, kMaxSeriesColumns); ++c)
          series.columns.push_back(copy_column(array.values, series.column_count, c, row_count));
        preview_.series.push_back(std::move(series));
      }
    }
  }

  void add_condition_averages() {
    const auto latents = std::ranges::find(preview_.series, "dim", &ModelPreview::Series::axis);
    const Segments trials = select_averaged_trials(data_, kSeriesSteps + kPaddingSteps);
    if (latents == preview_.series.end() || trials.empty()) return;
    const Dataset averaged = copy_segments(data_, trials);
    for (const Array& array : infer_posterior(averaged).arrays) {
      if (array.name != latents->name ||
          array.shape != std::vector{averaged.steps(), latents->column_count}) {
        continue;
      }
      preview_.averaged_array = array.name;
      preview_.conditions =
          average_by_condition(averaged, array, latents->columns.size(), kSeriesSteps);
    }
  }

  /// A model may return an observed value unchanged, so only masked values count as predictions.
  void add_predictions() {
    using Channel = ModelPreview::Channel;
    const std::size_t row_count = std::min(short_data_.steps(), kSeriesSteps);
    std::vector<Channel> channels = preview_.channels;
    for (std::size_t pass = 0; pass < kMaskStride; ++pass) {
      std::vector values(std::from_range, short_data_.observations.values());
      std::vector<std::pair<std::size_t, std::size_t>> masked;
      for (std::size_t i = 0; i < channels.size(); ++i) {
        for (std::size_t row = (pass + 2 * i) % kMaskStride; row < row_count; row += kMaskStride) {
          values[row * short_data_.channels() + model_channels_[shown_channels_[i]]] = std::nan("");
          masked.emplace_back(i, row);
        }
      }
      Dataset masked_data = short_data_;
      masked_data.observations = Columns(std::move(values), short_data_.observations.names());
      const Posterior posterior = infer_posterior(masked_data);
      if (find_channel_array(posterior, "imputed") == nullptr)
        throw Error(saved_.model + " does not impute its observations");
      for (const auto& [name, member] :
           {std::pair("imputed", &Channel::predicted), std::pair("imputed_lower", &Channel::lower),
            std::pair("imputed_upper", &Channel::upper)}) {
        const Array* array = find_channel_array(posterior, name);
        if (array == nullptr) continue;
        for (const auto& [i, row] : masked) {
          (channels[i].*member).resize(row_count, std::nan(""));
          (channels[i].*member)[row] =
              array->values[row * model_channels_.size() + shown_channels_[i]];
        }
      }
    }
    preview_.channels = std::move(channels);
  }

  void add_generated_data() {
    const Simulation simulation = run_simulation(model_, saved_, match_trials(short_data_, seed_));
    const Array* array = find_channel_array(simulation, "observations");
    if (array == nullptr) throw Error(saved_.model + " does not simulate the data's channels");
    for (std::size_t i = 0; i < shown_channels_.size(); ++i) {
      preview_.channels[i].generated =
          copy_column(array->values, model_channels_.size(), shown_channels_[i]);
    }
  }

  const Session& session_;
  const SavedModel& saved_;
  const Model& model_;
  std::uint64_t seed_;
  Dataset data_;
  Dataset long_data_;
  Dataset short_data_;
  std::vector<std::size_t> model_channels_;  ///< Indices into the data's channels.
  std::vector<std::size_t> shown_channels_;  ///< Indices into `model_channels_`.
  ModelPreview preview_;
};

}  // namespace

ModelPreview build_preview(const Session& session, const SavedModel& model, const Dataset& data,
                           std::uint64_t seed) {
  return PreviewBuilder(session, model, data, seed).run_stages();
}

}  // namespace host

ModelPreview compute_preview(const SavedModel& model, const Dataset& data, std::uint64_t seed,
                             const Context& context) {
  ModelPreview preview;
  host::run_task(context, "plotting " + data.name, [&](host::Session& session) {
    preview = host::build_preview(session, model, data, seed);
  });
  return preview;
}

}  // namespace latdim
