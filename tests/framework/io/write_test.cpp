#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

using Writing = FileTest;

TEST_F(Writing, AtomicWriteKeepsSymlinkAndPermissions) {
  namespace fs = std::filesystem;
  fs::permissions(save_file("old", "real"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(get_path("real"), get_path("link"));
  check_writable(get_path("link"), {});
  write_file_atomically(get_path("link"), "new");
  EXPECT_EQ(read_file_bytes(get_path("real")), "new");
  EXPECT_TRUE(fs::is_symlink(get_path("link")));
  EXPECT_EQ(fs::status(get_path("real")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(get_path("")), {}), 2);
  EXPECT_THROW(write_file_atomically(get_path("no/file"), "x"), Error);
}

TEST_F(Writing, CheckWritableRejectsInvalidPaths) {
  const std::string input = save_file("1\n");
  EXPECT_THAT(catch_input_error([&] { check_writable(get_path("./data.csv"), {input}); }),
              HasSubstr("overwrite the input"));
  const std::string times = save_file("", "spike_times.npy");
  EXPECT_THAT(catch_input_error([&] { check_writable(times, {get_path("")}); }),
              HasSubstr("overwrite"));
  EXPECT_THAT(catch_input_error([&] { check_writable(get_path("no/out.json"), {}); }),
              HasSubstr("no directory"));
  EXPECT_THAT(catch_input_error([&] { check_writable(get_path(""), {}); }),
              HasSubstr("it is a directory"));
}

TEST_F(Writing, CsvRoundTripsNamesAndMissingRows) {
  const Columns columns({0.1, kNaN, kNaN, kNaN}, {"=SUM(A1)", "a \"b\", c"});
  EXPECT_EQ(to_csv(columns), "'=SUM(A1),\"a \"\"b\"\", c\"\n0.1,\n\"\",\n");
  const Columns restored = read_columns(save_file(to_csv(columns)));
  EXPECT_EQ(restored.names(), columns.names());
  EXPECT_THAT(get_values(restored), ValuesAre(get_values(columns)));
}

TEST_F(Writing, CsvEscapesFormulasAfterWhitespace) {
  for (const std::string name : {" =A1", "\t\t+1", "\n@x", "\u00a0-2", "\u3000 =A1"})
    EXPECT_THAT(to_csv(Columns({}, {name})), HasSubstr("'" + name));
  EXPECT_EQ(to_csv(Columns({}, {" a=1"})), "\" a=1\"\n");
}

TEST_F(Writing, OutputReplacesOnlyAnUnmodifiedOutputOfItsKind) {
  const std::string path = get_path("y.csv");
  const auto get_write_error = [&](OutputKind kind) {
    return catch_input_error([&] { write_output(path, "a\n3\n", kind); });
  };
  write_output(path, "a\n1\n", OutputKind::kSimulationArrays);
  write_output(path, "a\n2\n", OutputKind::kSimulationArrays);
  EXPECT_THAT(get_write_error(OutputKind::kInferenceArrays), HasSubstr("simulated arrays"));
  std::ofstream(path, std::ios::app) << "5\n";
  EXPECT_THAT(get_write_error(OutputKind::kSimulationArrays), HasSubstr("modified"));
  EXPECT_EQ(read_file_bytes(path), "a\n2\n5\n");
}

TEST_F(Writing, CsvWithoutARecordIsIdentifiedByItsHeader) {
  const auto is_inference = [&](const std::string& header) {
    return is_output_file(save_file(header + "\n1\n"), OutputKind::kInferenceArrays);
  };
  EXPECT_TRUE(is_inference("trial,smoothed_means_1,smoothed_means_2"));
  EXPECT_FALSE(is_inference("smoothed_means_1,speed"));
  EXPECT_FALSE(is_inference("trial,forecast_rain,state_ohio"));
  EXPECT_FALSE(is_inference("observations_1"));
}

TEST_F(Writing, NumberedChannelsReadBackAsAHeader) {
  const Dataset two =
      read_content(to_csv(Columns({1, 1, 2, 1, 0, 5, 2, 3, 1, 2, 2, 0}, {"trial", "1", "2"})));
  EXPECT_THAT(get_values(two), ValuesAre({1, 2, 0, 5, 3, 1, 2, 0}));
  EXPECT_EQ(two.trials(), 2);
  EXPECT_THAT(get_values(read_content(to_csv(Columns({4, 0, 2}, {"1"})))), ValuesAre({4, 0, 2}));
}

TEST_F(Writing, NpyHasAnAlignedHeader) {
  const std::string bytes = to_npy(Numbers{1.5, -2}, {2});
  EXPECT_EQ(bytes.size(), 128 + 16);
  EXPECT_THAT(bytes, HasSubstr("{'descr': '<f8', 'fortran_order': False, 'shape': (2, ), }"));
  EXPECT_THROW(to_npy(Numbers{1}, {2}), Error);
}

TEST(DatasetValidation, ErrorsNameTheInvalidMember) {
  const auto get_validation_error = [](const std::function<void(Dataset&)>& corrupt) {
    Dataset data = Dataset::from_rows({1, kNaN, 3, 4}, 2);
    corrupt(data);
    return catch_input_error([&] { data.validate(); });
  };
  EXPECT_EQ(get_validation_error([](Dataset&) {}), "(it was accepted)");
  EXPECT_THAT(get_validation_error([](Dataset& d) { d.trial_offsets = {0, 0, 2}; }),
              HasSubstr("trial offsets"));
  EXPECT_THAT(get_validation_error([](Dataset& d) { d.trial_labels = {"a", "b"}; }),
              HasSubstr("2 labels"));
  EXPECT_THAT(get_validation_error([](Dataset& d) { d.side[kObsInputs] = Columns({1}, {"u"}); }),
              HasSubstr("1 row"));
  EXPECT_THAT(
      get_validation_error([](Dataset& d) { d.side[kObsInputs] = Columns({1, kNaN}, {"u"}); }),
      HasSubstr("input 'u' is missing"));
  EXPECT_THAT(get_validation_error([](Dataset& d) { d = Dataset::from_rows({1, HUGE_VAL}, 1); }),
              HasSubstr("infinite at step 2"));
  EXPECT_THROW(Dataset::from_rows({1, 2, 3}, 2), InputError);
}

}  // namespace
}  // namespace latdim::testing
