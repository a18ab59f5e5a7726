#include "numerics/lagged_moments.hpp"

#include <bit>
#include <unsupported/Eigen/FFT>

namespace latdim::numerics {
namespace {

constexpr Index kMaxLagCount = 8192;
constexpr Index kMaxLaggedEntries = 1'500'000;

}  // namespace

Index LaggedMoments::get_lag_count() const {
  const Index size = get_extended_count();
  return static_cast<Index>(std::bit_floor(
      static_cast<std::size_t>(std::min({kMaxLagCount, kMaxLaggedEntries / (size * size),
                                         std::ranges::min(layout_.get_trial_lengths()) - 1}))));
}

// Steps beyond the end of the trial are 0.
Vector LaggedMoments::read_column(Index trial, Index column, Index first_step, Index count) const {
  const std::span<const TrialChunk> chunks = layout_.get_trial_chunks(trial);
  const Index begin = chunks.front().first_step + first_step;
  Vector values = Vector::Zero(count);
  auto chunk = std::ranges::upper_bound(chunks, begin, {}, &TrialChunk::first_step) - 1;
  for (; chunk != chunks.end() && chunk->first_step < begin + count; ++chunk) {
    const SimdBatch& batch = layout_.get_batches()[chunk->slot / kLanes];
    const Index offset = chunk->first_step - begin;
    for (Index t = std::max<Index>(-offset, 0); t < std::min(chunk->length, count - offset); ++t)
      values(offset + t) = columns_.get_step(batch, t)[column][chunk->slot % kLanes];
  }
  return values;
}

// Each segment is correlated with itself and the next one, by transforms of twice its length.
void LaggedMoments::compute_products() const {
  const Index width = get_column_count();
  const Index length = get_lag_count();
  Eigen::FFT<double> fft;
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  Vector padded = Vector::Zero(2 * length);
  Eigen::ArrayXXcd cross_spectra = Eigen::ArrayXXcd::Zero(length + 1, width * width);
  Eigen::ArrayXXcd current(length + 1, width);
  Eigen::ArrayXXcd joined(length + 1, width);
  for (Index trial = 0; trial < layout_.get_trial_count(); ++trial) {
    current.setZero();
    for (Index segment = (layout_.get_trial_lengths()[trial] - 1) / length; segment >= 0;
         --segment) {
      // A delay by `length` changes the sign of every odd frequency.
      joined = current;
      for (Index frequency = 1; frequency <= length; frequency += 2) joined.row(frequency) *= -1;
      for (Index i = 0; i < width; ++i) {
        padded.head(length) = read_column(trial, i, segment * length, length);
        fft.fwd(&current(0, i), padded.data(), 2 * length);
      }
      joined += current;
      for (Index k = 0; k < width * width; ++k)
        cross_spectra.col(k) += current.col(k / width).conjugate() * joined.col(k % width);
    }
  }
  for (Index k = 0; k < width * width; ++k) {
    fft.inv(padded.data(), &cross_spectra(0, k), 2 * length);
    for (Index lag = 0; lag < length; ++lag)
      blocks_(lag * get_extended_count() + k / width, k % width) = padded(lag);
  }
}

void LaggedMoments::write_impulse_products() const {
  const Index size = get_extended_count();
  const Index length = get_lag_count();
  for (Index trial = 0; trial < layout_.get_trial_count(); ++trial) {
    const Index impulse = get_column_count() + trial;
    for (Index i = 0; i < get_column_count(); ++i) {
      const Vector head = read_column(trial, i, 0, length);
      const Vector tail =
          read_column(trial, i, layout_.get_trial_lengths()[trial] - length, length);
      for (Index lag = 1; lag < length; ++lag) {
        blocks_(lag * size + impulse, i) = head(lag - 1);
        blocks_(lag * size + i, impulse) = tail(length - lag);
      }
    }
  }
}

ConstPaddedView LaggedMoments::get_blocks(Index first_lag, Index lag_count) const {
  const Index size = get_extended_count();
  std::call_once(computed_, [&] {
    blocks_ = make_padded_matrix(get_lag_count() * size, size);
    compute_products();
    write_impulse_products();
  });
  return view_rows(std::as_const(blocks_), first_lag * size, lag_count * size);
}

}  // namespace latdim::numerics
