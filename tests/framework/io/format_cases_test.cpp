// The files in tests/cases/formats. The expected values were computed from them with other tools.

#include "framework/io/cases.hpp"
#include "latdim/formats.hpp"

namespace latdim::testing {
namespace {

class FormatCases : public FileTest {
 protected:
  /// Also checks the size, as "trials / steps / channels", and the count of missing values.
  static Dataset load_case(const std::string& name, const std::string& size,
                           std::size_t missing_count = 0, const OptionsModifier& modify = {}) {
    Dataset data = load_files({get_case_path("formats/" + name)}, modify);
    EXPECT_EQ(format_size(data), size) << name;
    EXPECT_EQ(count_missing(data), missing_count) << name;
    return data;
  }

  static Dataset load_spike_case(const std::string& name, const std::string& size, int spike_count,
                                 std::size_t missing_count = 0) {
    Dataset data = load_case(name, size, missing_count, [](auto& o) { o.bin = "50ms"; });
    EXPECT_EQ(sum_observed(data), spike_count) << name;
    return data;
  }

  static std::string get_case_error(const std::string& name, const OptionsModifier& modify = {}) {
    return get_load_error({get_case_path("formats/" + name)}, modify);
  }

  static double compute_mean(const Dataset& data) {
    return sum_observed(data) /
           static_cast<double>(data.observations.values().size() - count_missing(data));
  }

  /// Copies a case into the temporary directory, and returns its path.
  std::string copy_case(const std::string& name, const std::string& copy_name) {
    std::filesystem::create_directories(std::filesystem::path(get_path(copy_name)).parent_path());
    std::filesystem::copy(get_case_path("formats/" + name), get_path(copy_name));
    return get_path(copy_name);
  }
};

TEST_F(FormatCases, EeglabEpochsAreTrials) {
  const Dataset data = load_case("eeglab_epochs.set", "20 / 2560 / 8");
  EXPECT_EQ(data.time_step, 1.0 / 128);
  expect_values_from(data, 1, {1.4224219, -0.5186216});
  expect_values_from(data, 2, {-1.0651923});
  expect_values_from(data, 129, {-1.2576035});
  load_case("eeglab_epochs.set", "20 / 2560 / 8", 0, [](auto& o) {
    o.variable = "EEG.data";
    o.axes = "channels,time,trials";
  });
}

TEST_F(FormatCases, FieldTripCellsAreChannelsBySamples) {
  const Dataset data = load_case("fieldtrip.mat", "3 / 150 / 64");
  EXPECT_EQ(data.time_step, 0.005);
  EXPECT_EQ(data.observations.names().back(), "MEG63");
  expect_values_from(data, 1, {1.4123715, 0.3567737});
}

TEST_F(FormatCases, SleapDimsGiveTheAxisOrder) {
  const Dataset data = load_case("sleap_standard_2x2.h5", "2 / 400 / 4");
  expect_values_from(data, 1, {530.66762, 499.88817, 470.19800, 500.18237});
  expect_values_from(data, 201, {531.90959, 501.54567});
  EXPECT_THAT(get_values(data.side.at(kConfidences)), ValuesAre(Numbers(800, 0.9)));
}

TEST_F(FormatCases, NetcdfTimeCoordinateGivesTheTimeAxis) {
  const Dataset grid = load_case("grid.nc", "1 / 120 / 20");
  expect_values_from(grid, 1, {290.075, 289.982});
  expect_values_from(grid, 2, {289.953});
  EXPECT_NEAR(compute_mean(grid), 290.614090, 1e-6);
  const Dataset stations = load_case("station_first.nc", "1 / 48 / 60");
  expect_values_from(stations, 1, {0.456, 0.231});
  expect_values_from(stations, 2, {4.409});
  load_case("station_first.nc", "1 / 48 / 60", 0, set_variable("flow"));
}

TEST_F(FormatCases, NetcdfFillValuesAreMissing) {
  EXPECT_NEAR(compute_mean(load_case("fill.nc", "1 / 600 / 8", 102)), 280.333604, 1e-6);
  EXPECT_NEAR(compute_mean(load_case("default_fill.nc", "1 / 100 / 4", 5)), 0.084377, 1e-6);
  EXPECT_NEAR(compute_mean(load_case("missing_value.nc", "1 / 100 / 4", 7)), -0.658519, 1e-6);
}

TEST_F(FormatCases, ClassicNetcdfIsRead) {
  EXPECT_NEAR(compute_mean(load_case("cdf5.nc", "1 / 100 / 4")), 0.344115, 1e-6);
}

TEST_F(FormatCases, NetcdfPathIsNeverParsedAsAUrl) {
  for (const std::string name : {"cdf5.nc", "grid.nc"})
    EXPECT_EQ(load_files({copy_case(name, "file:/" + name + "#mode=zarr")}).trials(), 1);
}

TEST_F(FormatCases, NwbSeriesHasTimeFirst) {
  const Dataset data = load_case("series_3d.nwb", "1 / 200 / 20");
  EXPECT_EQ(data.time_step, 1.0 / 30);
  expect_values_from(data, 1, {-0.179, -0.107});
  expect_values_from(data, 2, {1.241});
}

TEST_F(FormatCases, NwbSeriesIsConvertedToItsUnit) {
  const Dataset data = load_case("series_conversion.nwb", "1 / 1000 / 6");
  EXPECT_EQ(data.time_step, 0.001);
  expect_values_from(data, 1, {4.1535e-5, 9.75e-7, -6.63e-6, 0.05747469, 0.05722119, 0.05776914},
                     1e-9);
}

TEST_F(FormatCases, NwbTimestampsShowGaps) {
  EXPECT_EQ(load_case("series_gap.nwb", "1 / 1000 / 6").time_gaps, 1);
  const Dataset split =
      load_case("series_gap.nwb", "2 / 1000 / 6", 0, [](auto& o) { o.split_at_gaps = true; });
  expect_values_from(split, 501, {3.6618503});
}

TEST_F(FormatCases, NwbTrialsApplyToSeries) {
  const Dataset data = load_case("series_trials.nwb", "2 / 400 / 6");
  EXPECT_EQ(data.time_step, 0.01);
  expect_values_from(data, 1, {2.1253677});
  expect_values_from(data, 201, {3.6618503});
  load_case("series_trials.nwb", "2 / 80 / 6", 0, [](auto& o) { o.bin = "50ms"; });
  load_case("series_trials.nwb", "1 / 1000 / 6", 0, [](auto& o) { o.trial_column = "none"; });
}

TEST_F(FormatCases, FilesWithDifferentRatesAreNotJoined) {
  EXPECT_THAT(get_load_error({get_case_path("formats/series_trials.nwb"),
                              get_case_path("formats/series_conversion.nwb")}),
              HasSubstr("time step of 0.001 s"));
}

TEST_F(FormatCases, NwbUnitsMayBeInAProcessingModule) {
  load_spike_case("processing_units_8.nwb", "1 / 1200 / 8", 4748);
  EXPECT_THAT(get_case_error("processing_units_8.nwb"), HasSubstr("--bin"));
}

TEST_F(FormatCases, NwbInvalidTimesAreMissing) {
  const Dataset data = load_spike_case("invalid_times.nwb", "1 / 1200 / 12", 5943, 2400);
  expect_values_from(data, 401, Numbers(2400, kNaN));
}

TEST_F(FormatCases, NwbQualityColumnsSelectUnits) {
  EXPECT_THAT(load_spike_case("ibl_labels.nwb", "1 / 1200 / 4", 2399),
              HasNote("ibl_quality_score"));
  load_spike_case("excellent.nwb", "1 / 1200 / 8", 4748);
}

TEST_F(FormatCases, TrialShorterThanABinIsOmitted) {
  EXPECT_THAT(load_spike_case("trial_short.nwb", "5 / 900 / 12", 1120 + 1018 + 1099 + 1041 + 1071),
              HasNote("trial 6"));
  for (const char* filter : {"aborted=no", "aborted!=yes"}) {
    load_case("trial_short.nwb", "5 / 900 / 12", 0, [&](auto& o) {
      o.bin = "50ms";
      o.where = {filter};
    });
  }
}

TEST_F(FormatCases, PhyCurationSelectsUnits) {
  load_spike_case("phy_info_only", "1 / 1200 / 6", 3592);
  EXPECT_THAT(load_spike_case("phy_spikeinterface", "1 / 1200 / 12", 7150), HasNote("curated"));
  EXPECT_THAT(load_spike_case("phy_noise_only", "1 / 1200 / 8", 4748), HasNote("sorter's labels"));
}

TEST_F(FormatCases, AlfTimesAreSeconds) {
  load_spike_case("alf", "1 / 1200 / 12", 7150);
  EXPECT_THAT(get_case_error("alf/spikes.times.npy"), HasSubstr("Give the directory"));
}

TEST_F(FormatCases, AlfMetricsSelectUnits) {
  const std::string directory = copy_case("alf", "alf");
  const auto set_bin = [](ReadOptions& o) { o.bin = "50ms"; };
  save_file("PAR1", "alf/clusters.metrics.pqt");
  EXPECT_THAT(get_load_error({directory}, set_bin), HasSubstr("--units all"));
  save_file(",cluster_id,label\n0,3,1.0\n1,4,0.666\n2,7,1.0\n", "alf/clusters.metrics.csv");
  save_file(to_npy(Numbers{0, 1, 5, 7}, {2, 2}), "alf/_ibl_trials.intervals.npy");
  const Dataset data = load_files({directory}, set_bin);
  EXPECT_THAT(data.observations.names(), ElementsAre("unit_3", "unit_7"));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 20, 60));
}

TEST_F(FormatCases, Suite2pKeepsAcceptedRegions) {
  for (const char* name : {"plane0", "plane0/F.npy", "plane0/Fall.mat"}) {
    const Dataset data = load_case(name, "1 / 500 / 8");
    expect_values_from(data, 1, {-1.2418133, 1.5534129});
    EXPECT_THAT(data, HasNote("8 of 20 regions"));
    load_case(name, "1 / 500 / 8", 0, [](auto& o) { o.transpose = true; });
    load_case(name, "1 / 500 / 20", 0, [](auto& o) { o.units = {"all"}; });
  }
}

TEST_F(FormatCases, Suite2pKeepsEveryRegionForAModelOfThePlainArray) {
  const Dataset plain =
      load_files({copy_case("plane0/F.npy", "F.npy")}, [](auto& o) { o.transpose = true; });
  load_case("plane0/F.npy", "1 / 500 / 20", 0,
            [&](auto& o) { o = with_preparation(o, plain.preparation); });
}

TEST_F(FormatCases, Suite2pPlanesAreJoined) {
  copy_case("plane0", "suite2p/plane0");
  copy_case("plane0", "suite2p/plane1");
  Numbers flags(20);
  flags[19] = 1;
  save_file(to_npy(flags, {20}), "suite2p/plane1/iscell.npy");
  const Dataset data = load_files({get_path("suite2p")});
  EXPECT_EQ(format_size(data), "1 / 500 / 9");
  EXPECT_EQ(data.observations.names().back(), "roi_39");
}

TEST_F(FormatCases, AniposeAndSleapTablesAreKeypoints) {
  const Dataset anipose = load_case("anipose.csv", "1 / 600 / 12");
  EXPECT_EQ(anipose.kind, "keypoints");
  expect_values_from(anipose, 1, {530.42097, 499.51244, 10.12573});
  EXPECT_NEAR(get_values(anipose.side.at(kConfidences)).front(), 0.9092017, 1e-6);
  EXPECT_EQ(load_case("sleap_one.csv", "1 / 200 / 8").kind, "keypoints");
  const Dataset nose =
      load_case("sleap_one.csv", "1 / 200 / 2", 0, [](auto& o) { o.columns = {"nose"}; });
  expect_values_from(nose, 1, {530.66762, 499.88817});
  EXPECT_EQ(get_values(nose.side.at(kConfidences)).front(), 0.9);
}

TEST_F(FormatCases, SleapRowsAreIndexedByTrackAndFrame) {
  const std::string text =
      "track,frame_idx,instance.score,nose.x,nose.y,nose.score\n"
      "a,4,1,1,2,1\nb,4,1,3,4,1\nb,5,1,5,6,1\n,5,1,0,0,1\nb,6,1,7,8,1\na,6,1,9,10,1\n";
  EXPECT_THAT(get_values(read_content(text)),
              ValuesAre({1, 2, kNaN, kNaN, 9, 10, 3, 4, 5, 6, 7, 8}));
  EXPECT_THAT(get_read_error(text + "a,6,1,0,0,1\n"), HasSubstr("frame 6 has a second row"));
}

TEST_F(FormatCases, DeepLabCutMinusOneIsMissing) {
  EXPECT_THAT(load_case("dlc_absent.csv", "1 / 600 / 8"), HasNote("'b', which is never seen"));
  load_case("dlc_minus1.csv", "1 / 600 / 8", 96);
  load_case("dlc_minus1.csv", "1 / 600 / 2", 24, [](auto& o) { o.columns = {"nose_x,neck_x"}; });
}

TEST_F(FormatCases, ExternalLinkIsFollowed) {
  EXPECT_THAT(get_case_error("external_link.h5"), HasSubstr("speed (60), y (60 x 3)"));
  EXPECT_NEAR(sum_observed(load_case("external_link.h5", "1 / 60 / 3", 0, set_variable("y"))),
              -86.346662, 1e-6);
  const std::string alone = copy_case("external_link.h5", "alone.h5");
  EXPECT_THAT(get_load_error({alone}), HasSubstr("--var"));
  EXPECT_THAT(get_load_error({alone}, set_variable("y")), HasSubstr("other.h5"));
}

TEST_F(FormatCases, EveryLinkNamesTheDataSet) {
  for (const char* name : {"", "y", "alias", "raw/y"}) {
    expect_values_from(load_case("soft_link.h5", "1 / 60 / 3", 0, set_variable(name)), 1,
                       {-0.1350451, -0.7695146});
  }
  for (const char* name : {"", "y", "a/raw"}) {
    expect_values_from(load_case("hard_link.h5", "1 / 60 / 3", 0, set_variable(name)), 1,
                       {-0.571, -0.4, 0.302});
  }
}

TEST_F(FormatCases, NewerHdf5LayoutAffectsOnlyItsDataSet) {
  EXPECT_NEAR(sum_observed(load_case("libver_latest.h5", "1 / 60 / 3", 0, set_variable("plain"))),
              -86.346662, 1e-6);
  EXPECT_THAT(get_case_error("libver_latest.h5", set_variable("y")),
              ::testing::AnyOf(HasSubstr("newer HDF5"), HasSubstr("accepted")));
}

TEST_F(FormatCases, RecordFieldNamedShapeIsNotTheShape) {
  expect_values_from(load_case("field_named_shape.npz", "1 / 60 / 3"), 1, {-0.1350451, -0.7695146});
}

TEST_F(FormatCases, SparseNpzIsFilledWithZeros) {
  const Dataset data = load_case("sparse.npz", "1 / 200 / 6");
  EXPECT_EQ(data.kind, "counts");
  Numbers sums(6);
  for (std::size_t i = 0; i < 1200; ++i) sums[i % 6] += data.observations.values()[i];
  EXPECT_THAT(sums, ValuesAre({49, 45, 60, 42, 40, 50}));
}

TEST_F(FormatCases, EdfAndBdfGivePhysicalValues) {
  const Dataset edf = load_case("plus.edf", "1 / 400 / 3");
  EXPECT_THAT(edf.observations.names(), ElementsAre("Fz", "Cz", "Pz"));
  EXPECT_EQ(edf.time_step, 0.01);
  expect_values_from(edf, 1, {2.754253, -0.160220, 0.083925});
  expect_values_from(load_case("biosemi.bdf", "1 / 400 / 3"), 1, {2.760023, -0.160009, 0.080019});
}

TEST_F(FormatCases, RecordingsAreRecognisedByPath) {
  for (const char* name : {"alf", "plane0", "phy_info_only"})
    EXPECT_TRUE(is_recording_directory(get_case_path("formats/") + name)) << name;
  EXPECT_FALSE(is_recording_directory(get_case_path("formats")));
  for (const char* name : {"a.EDF", "a.csv.gz", "a.csv.tar.xz", "a.nc", "a.set", "a.xlsx"})
    EXPECT_TRUE(has_data_extension(name)) << name;
  for (const char* name : {"a.fdt", "code.tar.gz", "a.json", "csv"})
    EXPECT_FALSE(has_data_extension(name)) << name;
}

}  // namespace
}  // namespace latdim::testing
