// Each check on simulated data with its kind of fault, and on clean data that resembles a fault.

#include <algorithm>
#include <chrono>
#include <format>
#include <numbers>
#include <random>

#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

constexpr std::size_t kRowCount = 400;
constexpr std::size_t kChannelCount = 5;

using CellFunction = std::function<double(std::size_t row, std::size_t channel)>;

class DataChecks : public FileTest {
 protected:
  DataChecks() {
    double state = 0;
    for (std::size_t row = 0; row < kRowCount; ++row) {
      state = 0.95 * state + draw_noise();
      for (std::size_t channel = 0; channel < kChannelCount; ++channel)
        signal_.push_back(state + draw_noise());
    }
  }

  /// Uniform from -0.5 to 0.5, and the same with every standard library.
  double draw_noise() { return static_cast<double>(engine_()) / 0x1p32 - 0.5; }

  /// One autoregressive state plus noise.
  [[nodiscard]] double get_signal(std::size_t row, std::size_t channel) const {
    return signal_[row * kChannelCount + channel];
  }

  static Numbers tabulate_cells(const CellFunction& get_cell, std::size_t row_count = kRowCount,
                                std::size_t width = kChannelCount) {
    Numbers values;
    for (std::size_t i = 0; i < row_count * width; ++i)
      values.push_back(get_cell(i / width, i % width));
    return values;
  }

  /// Reads `values` from memory, as the Python package does.
  static Dataset read_array(const Numbers& values,
                            std::vector<std::size_t> shape = {kRowCount, kChannelCount},
                            ReadOptions options = {}) {
    options.held["array"] = std::make_shared<HeldData>(
        HeldData{std::move(shape), {std::shared_ptr<const double>(), values.data()}, {}, {}});
    return read_dataset({"array"}, options);
  }

  /// The signal, with `get_value(row)` in channel 2 where that is not NaN.
  [[nodiscard]] Numbers replace_values(const std::function<double(std::size_t)>& get_value) const {
    return tabulate_cells([&](std::size_t row, std::size_t channel) {
      return channel != 2 || std::isnan(get_value(row)) ? get_signal(row, channel) : get_value(row);
    });
  }

  /// A table of the signal's first two channels in `rows`, each after the cells of `get_prefix`.
  std::string format_table(const std::string& header, const std::vector<std::size_t>& rows,
                           const std::function<std::string(std::size_t)>& get_prefix) const {
    std::string text = header + ",a,b\n";
    for (const std::size_t row : rows)
      text += std::format("{},{},{}\n", get_prefix(row), get_signal(row, 0), get_signal(row, 1));
    return text;
  }

  static std::vector<std::size_t> list_rows(
      std::size_t count, const std::function<std::size_t(std::size_t)>& get_row) {
    std::vector<std::size_t> rows(count);
    for (std::size_t i = 0; i < count; ++i) rows[i] = get_row(i);
    return rows;
  }

  /// The date `offset` days after Monday, 1 January 2024.
  static std::chrono::sys_days get_date(std::size_t offset) {
    return std::chrono::sys_days(std::chrono::year(2024) / 1 / 1) + std::chrono::days(offset);
  }
  static std::string format_date(std::size_t offset) { return std::format("{}", get_date(offset)); }

  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed)
  Numbers signal_;
};

TEST_F(DataChecks, ShuffledRowsAreSortedByAnyKindOfTime) {
  using Format = std::function<std::string(std::size_t)>;
  const auto shuffled = list_rows(100, [](std::size_t i) { return (i * i * 10 + i * 37) % 100; });
  const Numbers expected = tabulate_cells([&](auto r, auto c) { return get_signal(r, c); }, 100, 2);
  for (const auto& [header, format] : std::vector<std::pair<std::string, Format>>{
           {"date", [](auto i) { return std::format("{:%m/%d/%Y}", get_date(i)); }},
           {"date", [](auto i) { return std::format("{:%Y%m%d}", get_date(i)); }},
           {"date", [](auto i) { return std::format("1/{}/{}", i % 12 + 1, 1990 + i / 12); }},
           {"t", [](auto i) { return std::format("{}", 0.25 * static_cast<double>(i)); }},
           {"year,quarter", [](auto i) { return std::format("{},{}", 1990 + i / 4, i % 4 + 1); }},
           {"date,time",
            [](auto i) { return std::format("{},{}:00", format_date(i / 24), i % 24); }}}) {
    const std::string text = format_table(header, shuffled, format);
    EXPECT_TRUE(get_values(read_content(text)) == expected) << text.substr(0, 60);
    EXPECT_EQ(read_content(text, [](auto& o) { o.keep_order = true; }).observations(1, 0),
              get_signal(shuffled[1], 0));
  }
}

TEST_F(DataChecks, ClockThatWrapsAroundIsNotSorted) {
  const auto rows = list_rows(60, std::identity());
  for (const auto& format : std::vector<std::function<std::string(std::size_t)>>{
           [](auto i) { return std::format("{}:{:02}", (23 + (i + 30) / 60) % 24, (i + 30) % 60); },
           [](auto i) { return std::format("{}/1/{}", i % 12 + 1, 47 + i / 12); }}) {
    const Dataset data = read_content(format_table("time", rows, format));
    EXPECT_THAT(data.notes, IsEmpty());
    EXPECT_EQ(data.observations(0, 0), get_signal(0, 0));
  }
}

TEST_F(DataChecks, RepeatedDateWithOtherValuesNeedsPolicy) {
  const std::string text = format_table("date", list_rows(30, std::identity()),
                                        [](auto i) { return format_date(i < 10 ? i : i - 1); });
  EXPECT_THAT(get_read_error(text), AllOf(HasSubstr("line 12"), HasSubstr("--repeated-times")));
  const auto read_with_policy = [&](const char* policy) {
    return read_content(text, [&](auto& o) { o.repeated_times = policy; });
  };
  EXPECT_EQ(read_with_policy("first").observations(9, 0), get_signal(9, 0));
  EXPECT_EQ(read_with_policy("last").observations(9, 0), get_signal(10, 0));
  EXPECT_EQ(read_with_policy("keep").steps(), 30);
}

TEST_F(DataChecks, AbsentRowsFollowTheCalendar) {
  const auto format_weekday = [](std::size_t i) { return format_date(i / 5 * 7 + i % 5); };
  const auto with_holiday = list_rows(60, [](std::size_t i) { return i < 20 ? i : i + 1; });
  EXPECT_EQ(read_content(format_table("date", with_holiday, format_weekday)).steps(), 60);

  const auto thinned = list_rows(60, [](std::size_t i) { return i + i / 3; });
  const auto format_month = [](auto i) {
    return std::format("{}-{:02}", 1990 + i / 12, i % 12 + 1);
  };
  for (const std::string& text : {format_table("date", thinned, format_weekday),
                                  format_table("date", thinned, format_month)}) {
    const Dataset data = read_content(text);
    ASSERT_EQ(data.steps(), thinned.back() + 1);
    EXPECT_EQ(data.observations(thinned[40], 1), get_signal(thinned[40], 1));
    EXPECT_THAT(get_read_error(text, [](auto& o) { o.inputs = {"a"}; }),
                HasSubstr("--split-at-gaps"));
  }

  const auto format_session = [](std::size_t i) { return std::to_string(i + i / 30 * 100000); };
  EXPECT_THAT(read_content(format_table("time", list_rows(60, std::identity()), format_session))
                  .trial_offsets,
              ElementsAre(0, 30, 60));
}

TEST_F(DataChecks, ConventionalCodesAreMissingAndOthersAreAmbiguous) {
  const auto read_with_code = [&](double code) {
    return read_array(replace_values([&](auto row) { return row % 40 == 7 ? code : kNaN; }));
  };
  for (const double code : {-9999.0, 99.0, double{-99.9F}, -32768.0, 9.96921e36}) {
    EXPECT_EQ(describe_dataset(read_with_code(code)).missing, 10) << code;
  }
  EXPECT_THAT(catch_input_error([&] { read_with_code(-500); }), HasSubstr("--missing=-500"));
}

TEST_F(DataChecks, FilledValuesAreMissing) {
  const auto is_dropout = [](std::size_t row) { return row * row % 7 == 1; };
  const auto interpolate = [&](std::size_t row) {
    return std::lerp(get_signal(100, 2), get_signal(150, 2), (static_cast<double>(row) - 100) / 50);
  };
  for (const auto& [get_value, note] :
       std::vector<std::pair<std::function<double(std::size_t)>, const char*>>{
           {[&](auto row) { return row % 2 == 1 ? get_signal(row - 1, 2) : kNaN; }, "carried"},
           {[&](auto row) { return is_dropout(row) ? get_signal(row - 1, 2) : kNaN; }, "carried"},
           {[&](auto row) { return row > 100 && row < 150 ? interpolate(row) : kNaN; }, "lines"},
           {[](auto row) { return row > 100 && row < 150 ? 0 : kNaN; }, "stuck"},
           {[](auto row) { return row > 100 && row < 150 ? 5 : kNaN; }, "stuck"},
           {[](auto row) { return row < 50 ? 0.125 : kNaN; }, "stuck"}}) {
    const Dataset data = read_array(replace_values(get_value));
    EXPECT_THAT(data, HasNote(note));
    for (std::size_t row = 0; row < kRowCount; ++row) {
      ASSERT_EQ(std::isnan(data.observations(row, 2)), !std::isnan(get_value(row))) << row << note;
    }
  }
}

TEST_F(DataChecks, InputsAreExempt) {
  ReadOptions options;
  options.inputs = {"3"};
  const Numbers values = replace_values([](auto row) { return row % 40 == 7 ? -999 : kNaN; });
  const Dataset data = read_array(values, {kRowCount, kChannelCount}, options);
  EXPECT_EQ(data.side.at(kStateInputs)(7, 0), -999);
  EXPECT_THAT(data.notes, IsEmpty());
}

TEST_F(DataChecks, PaddingMayBeAnyConstant) {
  const Numbers values = tabulate_cells([&](auto row, auto channel) {
    return row % 100 < 100 - row / 100 * 4 ? get_signal(row, channel) : -1;
  });
  EXPECT_THAT(read_array(values, {4, 100, kChannelCount}).trial_offsets,
              ElementsAre(0, 100, 196, 288, 376));
}

TEST_F(DataChecks, OverlappingWindowsAreJoined) {
  const Numbers windows = tabulate_cells(
      [&](auto row, auto channel) { return get_signal(row / 100 * 25 + row % 100, channel); },
      1300);
  for (const auto& shape : {std::vector{13UZ, 100UZ, kChannelCount}, {1300, kChannelCount}}) {
    const Dataset data = read_array(windows, shape);
    EXPECT_TRUE(get_values(data) == signal_);
    EXPECT_EQ(data.trials(), 1);
  }
}

TEST_F(DataChecks, ExcludedChannelsAreExcludedFromNewData) {
  const Dataset training =
      read_array(replace_values([&](auto row) { return std::round(180 * get_signal(row, 0)); }));
  EXPECT_THAT(format_set_aside(training), ElementsAre("3: a near-copy of 1"));
  const ReadOptions options = with_preparation({}, training.preparation);
  EXPECT_TRUE(get_values(read_array(signal_, {kRowCount, kChannelCount}, options)) ==
              get_values(training));
  EXPECT_EQ(read_array(get_values(training), {kRowCount, 4}, options).channels(), 4);
}

TEST_F(DataChecks, ColumnsThatAreNotSignalsAreSetAside) {
  const auto rows = list_rows(120, std::identity());
  const auto format_group = [](std::size_t i) { return std::to_string(i / 30 + 1); };
  EXPECT_EQ(read_content(format_table("mouse", rows, format_group)).trials(), 4);
  EXPECT_THAT(get_read_error(format_table("cow", rows, format_group)),
              AllOf(HasSubstr("--trial-column 'cow'"), HasSubstr("--inputs 'cow'")));
  const auto format_labels = [](std::size_t i) {
    return std::format("{},{},{}", i / 30, 40 + i / 30 * 7 % 11, (i + 3) % 7);
  };
  EXPECT_THAT(
      format_set_aside(read_content(format_table("subject,age,weekday", rows, format_labels))),
      ElementsAre("subject: numbered labels", HasSubstr("weekday"),
                  "age: constant within each trial"));
  const Dataset pulses = read_array(replace_values([](auto row) { return row % 100 < 4 ? 5 : 0; }));
  EXPECT_THAT(format_set_aside(pulses), ElementsAre("3: trigger pulses"));
}

TEST_F(DataChecks, CleanDataIsUnchanged) {
  const auto compute_wave = [](std::size_t row, std::size_t channel, double frequency) {
    return std::sin(frequency * static_cast<double>(row * (channel + 1)) + 1);
  };
  double response = 0;
  const std::map<std::string, CellFunction> families = {
      {"quantized", [&](auto r, auto c) { return std::round(4 * get_signal(r, c)) / 4; }},
      {"clipped", [&](auto r, auto c) { return std::clamp(get_signal(r, c), -0.6, 0.6); }},
      {"rectified", [&](auto r, auto c) { return std::max(get_signal(r, c), 0.0); }},
      {"sparse spikes", [&](auto, auto) { return draw_noise() > 0.49 ? 1 : 0; }},
      {"deconvolved", [&](auto, auto) { return draw_noise() > 0.4 ? 1 + draw_noise() : 0; }},
      {"ratings",
       [&](auto r, auto c) { return std::clamp(std::round(get_signal(r, c) + 3), 1., 5.); }},
      {"periodic",
       [&](auto r, auto c) { return compute_wave(r % 50, c, 0.04 * std::numbers::pi); }},
      {"slow and rounded",
       [&](auto r, auto c) { return std::round(80 * compute_wave(r, c, 0.01)); }},
      {"decaying",
       [&](auto r, auto c) {
         return std::round(100 * compute_wave(r, c, 0.6) * std::pow(0.9, r)) / 100;
       }},
      {"low rank",
       [&](auto r, auto c) { return get_signal(r, 0) + 0.02 * std::pow(c, 3) * get_signal(r, 1); }},
      {"step input", [&](auto r, auto c) {
         const double input = get_signal(r / 10, 0) - get_signal(r / 10, 1);
         if (c == 0) return input;
         const double output = response + 0.02 * draw_noise();
         if (c + 1 == kChannelCount) response += 0.3 * (input - response);
         return output;
       }}};
  for (const auto& [name, get_cell] : families) {
    const Numbers values = tabulate_cells(get_cell);
    const Dataset data = read_array(values);
    EXPECT_THAT(data.notes, IsEmpty()) << name;
    EXPECT_TRUE(get_values(data) == values) << name;
  }
}

TEST_F(DataChecks, UnknownCheckNameIsRejected) {
  EXPECT_THAT(get_read_error("a\n1\n", [](auto& o) { o.skip_checks = {"zeros,pading"}; }),
              HasSubstr("Did you mean 'padding'?"));
}

}  // namespace
}  // namespace latdim::testing
