#pragma once

#include "latdim/tasks.hpp"

namespace latdim {

/// What an HTML report shows of a model beside the first steps of its data.
struct ModelPreview {
  /// The first columns of a posterior array that has a row for each step.
  struct Series {
    std::string name;
    std::string title{};  ///< Empty if the model gives none.
    std::string axis{};   ///< The label of the columns, such as "dim". Empty for a 1-D array.
    std::size_t column_count = 1;             ///< Of the whole array.
    std::vector<std::string> column_names{};  ///< Empty if the model gives none.
    std::vector<std::vector<double>> columns{};
  };

  /// A member is empty if the model cannot give it.
  struct Channel {
    std::string name;
    std::vector<double> observed;
    std::vector<double> predicted{};  ///< Each value is predicted while it is masked.
    std::vector<double> lower{};
    std::vector<double> upper{};
    std::vector<double> generated{};
  };

  /// The leading latents of the trials with one label. Each list has a series for each latent.
  struct Condition {
    std::string label;  ///< Empty if the trials have no labels.
    std::size_t trial_count = 0;
    std::vector<std::vector<double>> means{};
    std::vector<std::vector<double>> standard_errors{};
    std::vector<std::vector<double>> examples{};  ///< A few trials, with NaN after each.
  };

  std::string data_name;
  std::string data_hash;
  std::size_t step_count = 0;     ///< Of the whole data set.
  std::size_t channel_count = 0;  ///< Of the model.
  std::vector<std::size_t> trial_offsets;
  std::optional<double> time_step;
  std::vector<Series> series;
  std::vector<Series> state_sequences;
  std::vector<Channel> channels;  ///< Those with the largest variance.
  std::vector<std::string> notes;
  bool has_ordered_rows = true;  ///< False if the rows are not time.
  std::string time_name;         ///< This and the next two are as in RowIndex.
  std::vector<double> times;
  bool has_dates = false;
  std::size_t trial_count = 0;  ///< Of the whole data set.
  std::string averaged_array;   ///< The name of the array that `conditions` are of.
  std::vector<Condition> conditions;
};

/// Whatever the model cannot give, or the caller cancels, is omitted with a note.
ModelPreview compute_preview(const SavedModel& model, const Dataset& data,
                             std::uint64_t seed = kDefaultSeed, const Context& context = {});

}  // namespace latdim
