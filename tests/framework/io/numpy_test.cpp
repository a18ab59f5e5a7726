#include <sys/resource.h>
#include <zip.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

class NumPy : public FileTest {
 protected:
  std::string save_zip(const std::map<std::string, std::string>& entries) {
    zip_t* zip = zip_open(get_path("data.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : entries) {
      zip_file_add(zip, name.c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    }
    zip_close(zip);
    return get_path("data.npz");
  }

  /// Reads the 3 x 2 matrix `rows` in both byte orders and both layouts.
  template <typename Item>
  void expect_type(const std::string& type, const std::vector<Item>& rows,
                   const Numbers& expected) {
    for (const char order : {'<', '>'}) {
      for (const bool column_major : {false, true}) {
        std::string items;
        for (std::size_t i = 0; i < 6; ++i) {
          std::string item(
              reinterpret_cast<const char*>(&rows[column_major ? i % 3 * 2 + i / 3 : i]),
              sizeof(Item));
          if (order == '>') std::ranges::reverse(item);
          items += item;
        }
        EXPECT_THAT(
            get_values(read_content(build_npy_file(order + type, "3, 2", items, column_major))),
            ValuesAre(expected))
            << order << type;
      }
    }
  }

  template <typename... Items>
  void expect_types(const std::string& kind, int last) {
    (expect_type<Items>(kind + std::to_string(sizeof(Items)),
                        {3, 1, 0, 100, 7, static_cast<Items>(last)},
                        {3, 1, 0, 100, 7, static_cast<double>(last)}),
     ...);
  }
};

TEST_F(NumPy, ReadsEveryNumericTypeInEitherOrder) {
  expect_types<std::int8_t, std::int16_t, std::int32_t, std::int64_t>("i", -5);
  expect_types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>("u", 200);
  expect_types<float, double, long double>("f", -5);
  expect_type<std::uint8_t>("b1", {1, 0, 0, 1, 1, 1}, {1, 0, 0, 1, 1, 1});
  expect_type<std::uint16_t>("f2", {0x3C00, 0xC100, 0x0001, 0x7BFF, 0x7E00, 0},
                             {1, -2.5, 0x1p-24, 65504, kNaN, 0});
}

TEST_F(NumPy, AmbiguousOrientationIsRejected) {
  const std::string wide = to_npy(Numbers{1, 5, 2, 7, 3, 4}, {2, 3});
  EXPECT_THAT(get_read_error(wide), AllOf(HasSubstr("--transpose"), HasSubstr("--no-transpose")));
  EXPECT_THAT(get_values(read_content(wide, [](auto& o) { o.transpose = true; })),
              ValuesAre({1, 7, 5, 3, 2, 4}));
  EXPECT_EQ(read_content(wide, [](auto& o) { o.transpose = false; }).channels(), 3);
  EXPECT_EQ(read_content(to_npy(generate_signal(6), {1, 6})).steps(), 6);
  EXPECT_THAT(get_load_error({save_file(to_npy(generate_signal(6), {3, 2}), "F.npy")}),
              HasSubstr("suite2p"));
}

TEST_F(NumPy, ThreeAxesAreTrialsTimeAndChannels) {
  const std::string cube = to_npy(Numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {2, 2, 3});
  EXPECT_THAT(read_content(cube).trial_offsets, ElementsAre(0, 2, 4));
  EXPECT_THAT(get_values(read_content(cube, [](auto& o) { o.transpose = true; })),
              ValuesAre({0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11}));
  EXPECT_THAT(get_values(read_content(cube, [](auto& o) { o.axes = "channels,time,trials"; })),
              ValuesAre({0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}));
  EXPECT_THAT(get_values(read_content(cube, [](auto& o) { o.rows = "2:2"; })),
              ValuesAre({3, 4, 5, 9, 10, 11}));
}

TEST_F(NumPy, RejectsUnsupportedAndCorruptArrays) {
  const std::string eight(8, '\0');
  EXPECT_THAT(get_read_error(build_npy_file("|O", "2,", "pickle")), HasSubstr("pickled"));
  EXPECT_THAT(get_read_error(build_npy_file("<c8", "1,", eight)), HasSubstr("complex"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "100000000, 9", eight)), HasSubstr("truncated"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "4294967296, 4294967296", "")),
              HasSubstr("truncated"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "0, 99999999999", "")), HasSubstr("limit"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "1,", eight + eight)),
              HasSubstr("several arrays"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "1, 1, 1, 1", eight)),
              HasSubstr("1 x 1 x 1 x 1"));
  EXPECT_THAT(get_read_error(build_npy_file("<f8", "0, 3", "")), HasSubstr("empty"));
}

TEST_F(NumPy, OutOfMemoryNamesTheFile) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "sanitizers do not run under an address space limit";
#endif
  const std::string header = build_npy_file("|u1", "50000000, 10", "");
  const std::string file = save_file(header, "large.npy");
  std::filesystem::resize_file(file, header.size() + 500'000'000);
  const auto read_with_memory_limit = [&] {
    const rlimit limit{1UL << 30U, 1UL << 30U};
    ::setrlimit(RLIMIT_AS, &limit);
    try {
      read_dataset({file});
    } catch (const Error& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(read_with_memory_limit(), ::testing::ExitedWithCode(0), "out of memory.*large.npy");
}

TEST_F(NumPy, LargeNumericLabelsHaveNoExponent) {
  const std::string file = save_zip({{"y.npy", to_npy(generate_signal(48), {2, 12, 2})},
                                     {"dose.npy", to_npy(Numbers{100000, 0.0001}, {2})}});
  EXPECT_THAT(load_files({file}, [](auto& o) { o.label_column = "dose"; }).trial_labels,
              ElementsAre("100000", "0.0001"));
}

TEST_F(NumPy, ArchiveRequiresVarIfAmbiguous) {
  std::map<std::string, std::string> entries = {{"y.npy", to_npy(generate_signal(24), {12, 2})},
                                                {"time.npy", to_npy(generate_signal(12), {12})},
                                                {"rate.npy", to_npy(Numbers{30}, {})}};
  EXPECT_THAT(get_values(load_files({save_zip(entries)})), ValuesAre(generate_signal(24)));
  entries["u.npy"] = to_npy(generate_signal(12), {12});
  const std::string file = save_zip(entries);
  EXPECT_THAT(get_load_error({file}), HasSubstr("u (12), y (12 x 2). Choose one with --var"));
  EXPECT_EQ(load_files({file}, [](auto& o) { o.variable = "u"; }).channels(), 1);
  EXPECT_THAT(get_load_error({file}, [](auto& o) { o.variable = "x"; }), HasSubstr("y (12 x 2)"));
  const Dataset driven = load_files({file}, [](auto& o) { o.inputs_variable = "u"; });
  EXPECT_THAT(get_values(driven.side.at(kStateInputs)), ValuesAre(generate_signal(12)));
}

TEST_F(NumPy, APatternReadsOneArrayForEachTrial) {
  const std::string file =
      save_zip({{"t10.npy", to_npy(Numbers{9, 1, 4}, {3})},
                {"t2.npy", to_npy(Numbers{5, 2}, {2})},
                {"side.npy", build_npy_file("<U1", "2,", std::string("L\0\0\0R\0\0\0", 8))}});
  const Dataset data = load_files({file}, [](auto& o) {
    o.variable = "t*";
    o.label_column = "side";
  });
  EXPECT_THAT(get_values(data), ValuesAre({5, 2, 9, 1, 4}));
  EXPECT_THAT(data.trial_labels, ElementsAre("L", "R"));
}

TEST_F(NumPy, CorruptAndUnsupportedArchivesAreIdentified) {
  std::string bytes =
      read_file_bytes(save_zip({{"y.npy", to_npy(generate_signal(20000), {10000, 2})}}));
  EXPECT_THAT(get_read_error(bytes.substr(0, bytes.size() / 2)), HasSubstr("truncated"));
  bytes[bytes.size() * 3 / 4] ^= 1;
  EXPECT_THAT(get_read_error(bytes), HasSubstr("corrupt"));
  EXPECT_THAT(get_load_error({save_zip({{"mimetype", "ods"}, {"content.xml", "<x/>"}})}),
              HasSubstr("Save it as xlsx or CSV"));
}

}  // namespace
}  // namespace latdim::testing
