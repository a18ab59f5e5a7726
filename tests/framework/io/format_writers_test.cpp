// The files in tests/cases/writers, which generate.py wrote with each format's own library.

#include <zlib.h>

#include "framework/io/cases.hpp"

namespace latdim::testing {
namespace {

class FormatWriters : public FileTest {
 protected:
  static std::string get_written_path(const std::string& name) {
    return get_case_path("writers/" + name);
  }

  /// Checks that the file holds 60 steps of the signal, with NaN from `first_missing` to
  /// `end_missing` in row-major order.
  static Dataset load_signal(const std::string& name, const OptionsModifier& modify = {},
                             int first_missing = 0, int end_missing = 0) {
    Dataset data = load_files({get_written_path(name)}, modify);
    Numbers expected = generate_signal(180);
    std::fill(expected.begin() + first_missing, expected.begin() + end_missing, kNaN);
    EXPECT_EQ(data.steps(), 60) << name;
    expect_values_from(data, 1, expected, 1e-6);
    return data;
  }

  static auto HasElectrodeNames() {
    return ::testing::ResultOf([](const Dataset& data) { return data.observations.names(); },
                               ElementsAre("Fz", "Cz", "Pz"));
  }

  std::string compress_gzip(const std::string& text) {
    gzFile file = gzopen(get_path("part.gz").c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return read_file_bytes(get_path("part.gz"));
  }
};

TEST_F(FormatWriters, CompressedTablesAreUnpacked) {
  for (const std::string extension : {"gz", "bz2", "xz", "zst", "zip", "tar.gz"})
    EXPECT_THAT(load_signal("table.csv." + extension), HasElectrodeNames());
  EXPECT_EQ(read_content(compress_gzip("a,b\n1.5,7\n") + compress_gzip("0.5,2\n")).steps(), 2);
}

TEST_F(FormatWriters, GzipChecksumIsVerified) {
  std::string bytes = read_file_bytes(get_written_path("table.csv.gz"));
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THAT(get_read_error(bytes), HasSubstr("corrupt"));
}

TEST_F(FormatWriters, ExpansionPastTheLimitIsRejected) {
  const std::string member = compress_gzip(std::string(1'000'000, '0'));
  std::string bytes;
  for (int i = 0; i < 150; ++i) bytes += member;
  bytes.back() = '\x7F';  // The last member declares a size above the limit.
  EXPECT_THAT(get_read_error(bytes), HasSubstr("limit of 2000000000 bytes"));
}

TEST_F(FormatWriters, TruncatedFilesAreRejected) {
  for (const char* name : {"table.csv.gz", "table.csv.bz2", "table.csv.xz", "table.csv.zst",
                           "openpyxl.xlsx", "series.nc", "ragged.nc", "members.nc", "rates.bdf"}) {
    const std::string bytes = read_file_bytes(get_written_path(name));
    for (const std::size_t size : {bytes.size() / 2, bytes.size() - 1})
      EXPECT_THAT(get_read_error(bytes.substr(0, size)), HasSubstr("truncated")) << name << size;
  }
}

TEST_F(FormatWriters, CorruptNetcdfHeaderGivesDataOrInputError) {
  const std::string original = read_file_bytes(get_written_path("series.nc"));
  std::size_t rejected_count = 0;
  for (std::size_t offset = 4; offset < 260; offset += 4) {
    std::string bytes = original;
    bytes[offset] = '\x7F';
    rejected_count += get_read_error(bytes).contains("corrupt") ? 1 : 0;
  }
  EXPECT_GT(rejected_count, 30);
}

TEST_F(FormatWriters, WorkbookDatesAreNotChannels) {
  for (const char* name : {"openpyxl.xlsx", "xlsxwriter.xlsx"})
    EXPECT_THAT(format_set_aside(load_signal(name)), ElementsAre("date: dates or times"));
}

TEST_F(FormatWriters, WorkbookSheetIsSelectedByName) {
  EXPECT_THAT(get_load_error({get_written_path("sheets.xlsx")}),
              HasSubstr("rest, task. Choose one with --var"));
  EXPECT_THAT(load_signal("sheets.xlsx", set_variable("rest")), HasElectrodeNames());
  EXPECT_THAT(get_load_error({get_written_path("formula.xlsx")}),
              HasSubstr("row 2, column 2: the formula has no saved value"));
}

TEST_F(FormatWriters, SparseFormsAgree) {
  Numbers expected = generate_signal(180);
  std::ranges::replace_if(expected, [](double value) { return value <= 0.5; }, 0);
  for (const char* name : {"csr.npz", "csc.npz", "coo.npz"})
    expect_values_from(load_files({get_written_path(name)}), 1, expected);
  EXPECT_THAT(get_load_error({get_written_path("dia.npz")}), HasSubstr("tocsr()"));
}

TEST_F(FormatWriters, NetcdfValuesAreUnpacked) {
  const Dataset data = load_signal("packed.nc", {}, 4, 5);
  EXPECT_THAT(data, HasElectrodeNames());
  EXPECT_DOUBLE_EQ(data.time_step.value_or(0), 3600);
  expect_values_from(load_files({get_written_path("unsigned.nc")}), 1, {212, 219, 32});
}

TEST_F(FormatWriters, NetcdfSeriesAreSortedAndAbsentTimesAreMissing) {
  EXPECT_THAT(load_signal("series.nc", {}, 30, 36), HasElectrodeNames());
}

TEST_F(FormatWriters, NetcdfEnsembleMembersAreTrials) {
  EXPECT_THAT(load_signal("members.nc").trial_offsets, ElementsAre(0, 30, 60));
}

TEST_F(FormatWriters, NetcdfRaggedArrayIsPivoted) {
  EXPECT_EQ(load_signal("ragged.nc", {}, 4, 5).channels(), 3);
}

TEST_F(FormatWriters, EdfKeepsOneRateAndMasksBadSegments) {
  EXPECT_THAT(load_signal("rates.bdf", {}, 30, 36),
              AllOf(HasNote("Pulse (5 Hz)"), HasNote("Status")));
  const std::string path = get_written_path("rates.bdf");
  EXPECT_EQ(load_files({path}, [](auto& o) { o.columns = {"Pulse"}; }).time_step, 0.2);
  EXPECT_THAT(get_load_error({path}, [](auto& o) { o.columns = {"Fz,Pulse"}; }),
              HasSubstr("different rates"));
  EXPECT_EQ(load_files({path}, [](auto& o) { o.sample_rate = 20; }).time_step, 0.05);
}

TEST_F(FormatWriters, EeglabReadsItsFdtFileAndSplitsAtBoundaries) {
  const Dataset data = load_signal("continuous.set");
  EXPECT_THAT(data, HasElectrodeNames());
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 20, 60));
  const std::string copy = save_file(read_file_bytes(get_written_path("continuous.set")), "a.set");
  EXPECT_THAT(get_load_error({copy}), HasSubstr("'continuous.fdt', which is not in"));
  save_file("1234", "a.fdt");
  EXPECT_THAT(get_load_error({copy}), HasSubstr("it has 4 bytes"));
}

TEST_F(FormatWriters, FieldTripRawAndTimeLockedDataAreRead) {
  const Dataset raw = load_signal("raw_v73.mat", [](auto& o) { o.label_column = "trialinfo"; });
  EXPECT_THAT(raw.trial_labels, ElementsAre("7", "9"));
  EXPECT_DOUBLE_EQ(raw.time_step.value_or(0), 0.004);
  EXPECT_THAT(load_signal("timelock.mat").trial_offsets, ElementsAre(0, 30, 60));
}

TEST_F(FormatWriters, DeepLabCutHdf5IsReadInBothPandasFormats) {
  const Numbers signal = generate_signal(180);
  Numbers expected;
  for (std::size_t i = 0; i < signal.size(); ++i) {
    if (i % 3 < 2) expected.push_back(std::abs(signal[i]));
  }
  for (const char* name : {"dlc_table.h5", "dlc_fixed.h5"}) {
    const Dataset data = load_files({get_written_path(name)});
    expect_values_from(data, 1, expected);
    EXPECT_THAT(data, HasNote("each animal is a trial: Zoë, 小"));
  }
}

TEST_F(FormatWriters, SoftLinkToAGroupNamesItsDataSets) {
  for (const char* name : {"", "latest/y"})
    EXPECT_EQ(load_signal("group_link.h5", set_variable(name)).channels(), 3);
}

TEST_F(FormatWriters, NwbSeriesUsesLinkedTimestampsAndInvalidTimes) {
  EXPECT_NEAR(load_signal("linked.nwb", {}, 30, 36).time_step.value_or(0), 0.1, 1e-12);
}

}  // namespace
}  // namespace latdim::testing
