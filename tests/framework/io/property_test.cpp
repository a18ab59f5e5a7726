
#include <algorithm>
#include <bit>
#include <format>
#include <random>

#include "framework/io/support.hpp"
#include "io/formats.hpp"

namespace latdim::testing {
namespace {

/// A seeded random generator whose output is the same with every standard library.
class RandomGenerator {
 public:
  explicit RandomGenerator(unsigned seed) : engine_(seed) {}
  std::size_t draw_index(std::size_t limit) { return engine_() % limit; }
  bool draw_bernoulli(std::size_t one_in) { return draw_index(one_in) == 0; }
  std::string draw_choice(const std::vector<std::string>& choices) {
    return choices[draw_index(choices.size())];
  }
  double draw_finite() {
    const auto value = std::bit_cast<double>(engine_());
    return std::isfinite(value) ? value : 0;
  }

 private:
  std::mt19937_64 engine_;
};

/// A table of known values, written in a random dialect.
struct SavedTable {
  Numbers values;
  std::size_t channels;
  std::string text;

  explicit SavedTable(RandomGenerator& random) : channels(2 + random.draw_index(5)) {
    const std::string separator = random.draw_choice({",", ", ", ";", "\t", " ", "   ", "|"});
    const bool spaced = separator.front() == ' ';
    const bool quoted = random.draw_bernoulli(4);
    const bool decimal_comma = (separator.front() != ',' || quoted) && random.draw_bernoulli(3);
    const bool header = !random.draw_bernoulli(3);
    const std::size_t key = random.draw_index(4);
    const std::string end = (!spaced && random.draw_bernoulli(5) ? separator : "") +
                            random.draw_choice({"\n", "\r\n", "\r"});
    const auto add_row = [&](const std::vector<std::string>& cells) {
      for (const std::string& cell : cells) {
        if (&cell != cells.data()) text += separator;
        text += quoted ? '"' + cell + '"' : cell;
      }
      text += end;
    };
    const auto add_filler = [&] {
      if (random.draw_bernoulli(15))
        text += random.draw_choice({"", "  ", "# a remark, with \"marks; in it"}) + "\r\n";
    };

    text = random.draw_choice({"", "", "\uFEFF", "Results\n\n", "# exported 2024-01-01\n"});
    std::vector<std::string> cells(key == 0 ? 0 : 1, "key");
    for (std::size_t i = 0; i < channels; ++i) cells.push_back(std::format("ch{}é", i));
    if (header) add_row(cells);
    const std::size_t rows = 8 + random.draw_index(30);
    for (std::size_t row = 0; row < rows; ++row) {
      add_filler();
      const std::vector<std::string> keys = {
          "", std::to_string(row), std::format("2024-{:02}-{:02}", 1 + row / 31, 1 + row % 31),
          "rest"};
      cells.assign(key == 0 ? 0 : 1, keys[key]);
      const std::size_t gap = random.draw_index(4 * channels);
      for (std::size_t i = 0; i < channels; ++i) {
        values.push_back(i == gap ? kNaN
                                  : (static_cast<double>(random.draw_index(4000)) - 1999.5) / 8);
        std::string cell = random.draw_bernoulli(6) ? std::format("{:.8e}", values.back())
                                                    : std::format("{}", values.back());
        if (decimal_comma) std::ranges::replace(cell, '.', ',');
        cells.push_back(i == gap ? random.draw_choice({"NA", "NaN", "#N/A", spaced ? "nan" : ""})
                                 : cell);
      }
      add_row(cells);
    }
  }
};

using Properties = FileTest;

TEST_F(Properties, DialectNeverChangesValues) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomGenerator random(seed);
    const SavedTable table(random);
    Dataset data;
    ASSERT_EQ(catch_input_error([&] { data = read_content(table.text); }), "(it was accepted)")
        << table.text;
    ASSERT_EQ(data.channels(), table.channels) << table.text;
    ASSERT_THAT(get_values(data), ValuesAre(table.values)) << table.text;
  }
}

TEST_F(Properties, NonNumericCellIsAlwaysReported) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomGenerator random(seed);
    const std::size_t rows = 5 + random.draw_index(20);
    const std::size_t invalid_index = random.draw_index(3 * rows);
    const Numbers values = generate_signal(3 * rows);
    std::string text = random.draw_bernoulli(2) ? "a,b,c\n" : "";
    const std::size_t line = invalid_index / 3 + (text.empty() ? 1 : 2);
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += i == invalid_index
                  ? random.draw_choice({"oops", "1.2.3.4", "--", "#VALUE!", "5 mV", "0x1F"})
                  : std::format("{}", values[i]);
      text += i % 3 == 2 ? '\n' : ',';
    }
    ASSERT_THAT(get_read_error(text), HasSubstr(std::format("line {}", line))) << text;
  }
}

TEST_F(Properties, WriteAndReadRoundTrip) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomGenerator random(seed);
    std::vector<std::string> names;
    for (std::size_t i = random.draw_index(4); i < 4; ++i) {
      names.push_back(random.draw_choice({"x", "a b", "-v", "q\"q", "a,b;c", "µ", "#n"}) +
                      std::to_string(i));
    }
    Numbers values(names.size() * (8 + random.draw_index(10)));
    for (double& value : values) value = random.draw_bernoulli(5) ? kNaN : random.draw_finite();
    const Columns columns(values, names);
    const Columns from_csv = read_columns(save_file(to_csv(columns)));
    ASSERT_EQ(from_csv.names(), names) << to_csv(columns);
    ASSERT_EQ(to_npy(from_csv.values(), {values.size()}), to_npy(values, {values.size()}))
        << to_csv(columns);
    const std::string npy = to_npy(values, {columns.rows(), columns.width()});
    ASSERT_THAT(get_values(read_columns(save_file(npy))), ValuesAre(values));
  }
}

TEST_F(Properties, TruncatedArrayIsRejected) {
  const std::string bytes = to_npy(generate_signal(12), {6, 2});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(
        io::read_input({.source = "cut.npy", .bytes = std::string_view(bytes).substr(0, size)}, {}),
        InputError)
        << size;
  }
}

TEST_F(Properties, CorruptFilesGiveValidDataSetOrInputError) {
  std::size_t accepted = 0;
  constexpr unsigned kRuns = 1500;
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    RandomGenerator random(seed);
    std::string bytes =
        random.draw_bernoulli(4) ? to_npy(generate_signal(24), {2, 4, 3}) : SavedTable(random).text;
    for (std::size_t edits = 1 + random.draw_index(3); edits > 0; --edits) {
      bytes.replace(
          random.draw_index(bytes.size()), random.draw_index(3),
          random.draw_choice({"", "\"", ",", "\n", "9", "\xFF", "#", " ", std::string(1, '\0')}));
    }
    catch_input_error([&] {
      const Dataset data = read_content(bytes);
      EXPECT_NO_THROW(data.validate());
      EXPECT_NO_THROW(Json(describe_dataset(data)).dump());
      ++accepted;
    });
  }
  EXPECT_GT(accepted, kRuns / 20);
  EXPECT_LT(accepted, kRuns);
}

}  // namespace
}  // namespace latdim::testing
