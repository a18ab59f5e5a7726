#include "components/base/recording.hpp"

#include <cmath>

#include "latdim/json.hpp"

namespace latdim::components {
namespace {

/// Means and standard deviations of the entries that are present. A constant column has scale 1.
template <class Source>
Scaling compute_scaling(const kit::View& view, const Source& source, Index width, Vector& counts) {
  Vector sums = Vector::Zero(width);
  counts = Vector::Zero(width);
  view.for_each_row([&](std::size_t row) {
    for (Index c = 0; c < width; ++c) {
      const double value = source(row, c);
      if (std::isnan(value)) continue;
      sums(c) += value;
      counts(c) += 1;
    }
  });
  Scaling scaling{sums.cwiseQuotient(counts.cwiseMax(1)), Vector::Zero(width)};
  view.for_each_row([&](std::size_t row) {
    for (Index c = 0; c < width; ++c) {
      const double deviation = source(row, c) - scaling.centre(c);
      if (!std::isnan(deviation)) scaling.scale(c) += deviation * deviation;
    }
  });
  for (Index c = 0; c < width; ++c) {
    scaling.scale(c) = scaling.scale(c) > 0 ? std::sqrt(scaling.scale(c) / counts(c)) : 1;
  }
  return scaling;
}

Scaling compute_input_scaling(const kit::View& view, const char* name, bool centre) {
  const kit::Side side = view.side(name);
  Vector counts;
  Scaling scaling = compute_scaling(view, side, static_cast<Index>(side.width), counts);
  if (!centre) scaling.centre.setZero();
  return scaling;
}

}  // namespace

Units::Units(const kit::View& view, OutputScaling scaling, bool centre_inputs)
    : state_inputs(compute_input_scaling(view, "state_inputs", centre_inputs)),
      obs_inputs(compute_input_scaling(view, "obs_inputs", centre_inputs)) {
  outputs = compute_scaling(view, view, static_cast<Index>(view.channels()), observed);
  if (scaling == OutputScaling::kCommon) {
    outputs.scale.setConstant(std::sqrt(outputs.scale.cwiseAbs2().mean()));
  } else if (scaling == OutputScaling::kNone) {
    outputs.centre.setZero();
    outputs.scale.setOnes();
  }
}

std::vector<Index> get_trial_lengths(const kit::View& view) {
  std::vector<Index> lengths;
  for (const auto& trial : view.trials()) lengths.push_back(static_cast<Index>(trial.length));
  return lengths;
}

std::string get_channel_name(const kit::View& view, std::size_t channel) {
  return Json::parse(view.about()).at("channel_names").at(channel);
}

void reject_inputs(const kit::View& view) {
  if (view.side("inputs").width > 0) throw InputError("the model takes no inputs");
}

std::optional<double> get_time_step(const kit::View& view) {
  const Json seconds = Json::parse(view.about()).value("time_step", Json());
  return seconds.is_number() ? std::optional(seconds.get<double>()) : std::nullopt;
}

std::vector<std::size_t> list_rows(const kit::View& view) {
  std::vector<std::size_t> rows;
  view.for_each_row([&](std::size_t row) { rows.push_back(row); });
  return rows;
}

Recording::Recording(const kit::Host& host, const kit::View& view, const Units& units)
    : host_(host),
      units_(units),
      layout_(get_trial_lengths(view)),
      columns_(layout_, get_channel_count() + get_offset_width() +
                            (get_drive_width() > 1 ? get_drive_width() : 0)) {
  for (const TrialChunk& chunk : layout_.get_chunks()) {
    first_rows_.push_back(chunk.starts_trial
                              ? view.trials()[chunk.trial].first_row
                              : first_rows_.back() + layout_.get_chunks()[chunk.id - 1].length);
  }
  fill_columns(view);
  if (units.observed.sum() < static_cast<double>(layout_.get_step_count() * get_channel_count()))
    index_missing_entries(view);

  output_offsets_ =
      compute_cross_moments(0, get_channel_count(), get_channel_count(), get_offset_width());
  offsets_ = compute_cross_moments(get_channel_count(), get_offset_width(), get_channel_count(),
                                   get_offset_width());
  drives_ = compute_cross_moments(get_drive_column(), get_drive_width(), get_drive_column(),
                                  get_drive_width());
  std::vector<Lanes> squares(get_channel_count());
  for (const SimdBatch& batch : layout_.get_batches()) {
    for (Index t = 0; t < batch.get_length(); ++t) {
      const Lanes* step = columns_.get_step(batch, t);
      for (Index c = 0; c < get_channel_count(); ++c) squares[c] += step[c] * step[c];
    }
  }
  output_squares_.resize(get_channel_count(), 1);
  for (Index c = 0; c < get_channel_count(); ++c) output_squares_(c) = sum_lanes(squares[c]);
}

void Recording::fill_columns(const kit::View& view) {
  const kit::Side state_inputs = view.side("state_inputs");
  const kit::Side obs_inputs = view.side("obs_inputs");
  const auto store_row = [](Lanes* target, int lane, const auto& source, std::size_t row,
                            const Scaling& scaling) {
    for (Index c = 0; c < scaling.size(); ++c) {
      const double value = source(row, c);
      target[c][lane] = std::isnan(value) ? 0 : scaling.standardize_value(c, value);
    }
  };
  const std::size_t groups = layout_.choose_group_count(8 * get_channel_count());
  layout_.for_each_batch(host_, groups, [&](std::size_t, const SimdBatch& batch) {
    for (Index t = 0; t < batch.get_length(); ++t) {
      Lanes* step = columns_.get_step(batch, t);
      for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
        const std::size_t row = first_rows_[batch.lanes[lane].id] + t;
        step[get_channel_count()][lane] = step[get_drive_column()][lane] = 1;
        store_row(step, lane, view, row, units_.outputs);
        store_row(step + get_channel_count() + 1, lane, obs_inputs, row, units_.obs_inputs);
        store_row(step + get_drive_column() + 1, lane, state_inputs, row, units_.state_inputs);
      }
    }
  });
}

void Recording::index_missing_entries(const kit::View& view) {
  gap_starts_.reserve(layout_.get_padded_step_count() * kLanes + 1);
  for (const SimdBatch& batch : layout_.get_batches()) {
    for (Index t = 0; t < batch.get_length(); ++t) {
      for (const TrialChunk& chunk : batch.lanes) {
        gap_starts_.push_back(gap_channels_.size());
        for (std::int32_t c = 0; t < chunk.length && c < get_channel_count(); ++c) {
          if (std::isnan(view(first_rows_[chunk.id] + t, c))) gap_channels_.push_back(c);
        }
      }
    }
  }
  gap_starts_.push_back(gap_channels_.size());
}

Matrix Recording::compute_cross_moments(Index first, Index count, Index other,
                                        Index other_count) const {
  Matrix sum = Matrix::Zero(count, other_count);
  for (const SimdBatch& batch : layout_.get_batches()) {
    const Lanes* start = columns_.get_step(batch);
    add_cross_products(get_columns(start + first, count, columns_.get_width()),
                       get_columns(start + other, other_count, columns_.get_width()),
                       batch.get_length(), sum);
  }
  return sum;
}

const Matrix& Recording::get_output_moments(bool full) const {
  if (!full) return output_squares_;
  return outputs_.get_or_create([this] {
    Matrix sum = Matrix::Zero(get_channel_count(), get_channel_count());
    for (const SimdBatch& batch : layout_.get_batches()) {
      add_lower_products(
          get_columns(columns_.get_step(batch), get_channel_count(), columns_.get_width()),
          batch.get_length(), sum);
    }
    return Matrix(sum.selfadjointView<Eigen::Lower>());
  });
}

}  // namespace latdim::components
