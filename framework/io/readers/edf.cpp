// The European Data Format, BioSemi's 24-bit variant, and their "plus" forms with annotations.

#include <edflib.h>

#include <algorithm>
#include <format>
#include <mutex>
#include <set>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/lab/sampling.hpp"
#include "io/readers/readers.hpp"
#include "io/selectors.hpp"

namespace latdim::io {
namespace {

/// The version field could also start a text table, so the header's own size is checked too.
bool has_edf_header(std::string_view bytes) {
  constexpr std::size_t kBlockSize = 256;
  if (bytes.starts_with("\xFF"
                        "BIOSEMI"))
    return true;
  if (bytes.size() < kBlockSize || !bytes.starts_with("0       ")) return false;
  const auto header_size = parse_unsigned(trim_whitespace(bytes.substr(184, 8)));
  const auto signal_count = parse_unsigned(trim_whitespace(bytes.substr(252, 4)));
  return header_size && signal_count && *header_size == kBlockSize * (*signal_count + 1);
}

class EdfFile {
 public:
  explicit EdfFile(const Input& input) : source_(input.source) {
    if (input.path.empty())
      throw_input_error("{}: an EDF file cannot be piped or compressed. Give the plain file",
                        source_);
    if (edfopen_file_readonly(input.path.c_str(), header_.get(), EDFLIB_READ_ALL_ANNOTATIONS) == 0)
      return;
    if (header_->filetype == EDFLIB_MALLOC_ERROR) throw std::bad_alloc();
    if (header_->filetype == EDFLIB_FILE_IS_DISCONTINUOUS) {
      throw_input_error(
          "{}: this is a discontinuous recording (EDF+D or BDF+D). Split it into continuous files, "
          "for example with EDFbrowser, and give those as trials",
          source_);
    }
    throw_input_error(
        "{}: the EDF file is truncated, has more than {} signals, or has a header that violates "
        "the specification. EDFbrowser gives the cause and can repair a header",
        source_, EDFLIB_MAXSIGNALS);
  }
  EdfFile(const EdfFile&) = delete;
  EdfFile& operator=(const EdfFile&) = delete;
  ~EdfFile() { edfclose_file(header_->handle); }

  Table read_table(const ReadOptions& options) {
    Table table;
    table.source = source_;
    std::vector<std::string> labels;
    labels.reserve(header_->edfsignals);
    for (int signal = 0; signal < header_->edfsignals; ++signal)
      labels.push_back(decode_text(trim_whitespace(get_signal(signal).label), "UTF-8", source_));
    table.name_columns(labels);
    const std::vector<std::size_t> signals = select_signals(table, options);
    table.keep_columns(signals);
    table.rows = get_signal(signals.front()).smp_in_file;
    table.trial_offsets = {0, table.rows};
    table.values.resize(count_values_within_limit({table.rows, signals.size()}, source_));
    if (table.values.empty()) throw_input_error("{}: there are no samples", source_);
    std::vector<double> samples(table.rows);
    for (std::size_t column = 0; column < signals.size(); ++column) {
      const auto count = static_cast<int>(table.rows);
      if (edfread_physical_samples(header_->handle, static_cast<int>(signals[column]), count,
                                   samples.data()) != count)
        throw_input_error("{}: the EDF file is truncated", source_);
      for (std::size_t row = 0; row < table.rows; ++row)
        table.values[row * signals.size() + column] = samples[row];
    }
    set_sample_rate(table, get_rate(signals.front()), options);
    mask_bad_segments(get_rate(signals.front()), table);
    return table;
  }

 private:
  [[nodiscard]] const edf_param_struct& get_signal(std::size_t index) const {
    return header_->signalparam[index];
  }

  [[nodiscard]] double get_rate(std::size_t signal) const {
    return static_cast<double>(get_signal(signal).smp_in_datarecord) * EDFLIB_TIME_DIMENSION /
           static_cast<double>(header_->datarecord_duration);
  }

  /// The signals that the options name, in any role.
  static std::set<std::size_t> find_named_signals(const Table& table, const ReadOptions& options) {
    std::vector<std::string> selectors = get_label_selectors(options);
    for (const ColumnList* list :
         {&options.columns, &options.inputs, &options.state_inputs, &options.obs_inputs})
      selectors.append_range(split_lists(*list));
    std::set<std::size_t> signals;
    for (const std::string& selector : selectors) {
      // Positions count the signals that are kept, so they cannot choose them.
      if (selector.find_first_not_of("0123456789:") != std::string::npos &&
          has_label(table, selector))
        signals.insert_range(select_columns(table, {selector}, "--columns"));
    }
    return signals;
  }

  /// Selects the signals at one rate: that of the named ones, or else that of the majority.
  /// BioSemi's trigger signal is selected only by name.
  std::vector<std::size_t> select_signals(Table& table, const ReadOptions& options) const {
    const std::set<std::size_t> named = find_named_signals(table, options);
    std::map<double, std::vector<std::size_t>> by_rate;
    std::set<double> named_rates;
    std::size_t count = 0;
    for (std::size_t signal = 0; signal < table.get_width(); ++signal) {
      if (named.contains(signal)) {
        named_rates.insert(get_rate(signal));
      } else if (table.columns[signal].name == "Status") {
        table.notes.emplace_back("left out Status, which holds trigger codes");
        continue;
      }
      by_rate[get_rate(signal)].push_back(signal);
      ++count;
    }
    if (count == 0) throw_input_error("{}: there are no signals", source_);
    std::vector<std::size_t> selected;
    std::vector<std::string> others;
    for (const auto& [rate, signals] : by_rate) {
      if (named_rates.empty() ? 2 * signals.size() > count : named_rates == std::set{rate}) {
        selected = signals;
        continue;
      }
      for (const std::size_t signal : signals)
        others.push_back(std::format("{} ({:.6g} Hz)", table.columns[signal].name, rate));
    }
    if (selected.empty()) {
      throw_input_error(
          "{}: the signals have different rates: {}. Name those of one rate with --columns",
          source_, format_list(others, 24));
    }
    if (!others.empty()) {
      table.notes.push_back(std::format("read the signals at {:.6g} Hz, and left out {}",
                                        get_rate(selected.front()), format_list(others)));
    }
    return selected;
  }

  /// By MNE's convention, an annotation that starts with "bad" marks a segment to reject.
  void mask_bad_segments(double rate, Table& table) const {
    std::vector<bool> is_bad(table.rows);
    const auto find_row = [&](double ticks) {
      const double row = std::ceil(ticks / EDFLIB_TIME_DIMENSION * rate - 1e-4);
      return row > 0 ? static_cast<std::size_t>(std::min(row, static_cast<double>(table.rows))) : 0;
    };
    edf_annotation_struct annotation{};
    for (int i = 0; i < header_->annotations_in_file; ++i) {
      if (edf_get_annotation(header_->handle, i, &annotation) != 0 ||
          !to_lower(annotation.annotation).starts_with("bad"))
        continue;
      const auto onset = static_cast<double>(annotation.onset);
      const std::size_t end = find_row(onset + static_cast<double>(annotation.duration_l));
      for (std::size_t row = find_row(onset); row < end; ++row) is_bad[row] = true;
    }
    mask_rows(table, is_bad, "BAD annotations");
  }

  static inline std::mutex library_mutex;  ///< EDFlib keeps its open files in a global table.
  std::scoped_lock<std::mutex> lock_{library_mutex};
  std::string source_;
  std::unique_ptr<edf_hdr_struct> header_ = std::make_unique<edf_hdr_struct>();
};

}  // namespace

std::optional<Table> read_edf(const Input& input, const ReadOptions& options) {
  if (!has_edf_header(input.bytes)) return std::nullopt;
  if (options.transpose == true)
    throw_input_error("{}: an EDF file has a fixed layout: drop --transpose", input.source);
  return EdfFile(input).read_table(options);
}

}  // namespace latdim::io
