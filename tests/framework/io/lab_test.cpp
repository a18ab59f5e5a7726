#include "framework/io/hdf5_writer.hpp"
#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

using PoseFiles = FileTest;

constexpr const char* kOneMouse =
    "scorer,net,net,net,net,net,net\n"
    "bodyparts,nose,nose,nose,tail,tail,tail\n"
    "coords,x,y,likelihood,x,y,likelihood\n"
    "0,1,2,0.9,3,4,0.2\n"
    "1,5,6,0.8,7,8,1\n";

TEST_F(PoseFiles, DeepLabCutGivesCoordinatesAndConfidences) {
  for (const char* title : {"", "Mouse 3\n\n"}) {
    const Dataset data = read_content(title + std::string(kOneMouse));
    EXPECT_EQ(data.kind, "keypoints");
    EXPECT_THAT(data.observations.names(), ElementsAre("nose_x", "nose_y", "tail_x", "tail_y"));
    EXPECT_THAT(get_values(data), ValuesAre({1, 2, 3, 4, 5, 6, 7, 8}));
    EXPECT_THAT(data.side.at(kConfidences).names(), ElementsAre("nose", "tail"));
    EXPECT_THAT(get_values(data.side.at(kConfidences)), ValuesAre({0.9, 0.2, 0.8, 1}));
  }
}

TEST_F(PoseFiles, SelectsBodyPartsAndMasksLowConfidencePoints) {
  const Dataset tail = read_content(kOneMouse, [](auto& o) {
    o.columns = {"tail"};
    o.min_confidence = 0.5;
  });
  EXPECT_THAT(get_values(tail), ValuesAre({kNaN, kNaN, 7, 8}));
  EXPECT_THAT(get_values(tail.side.at(kConfidences)), ValuesAre({0.2, 1}));
  EXPECT_EQ(read_content(kOneMouse, [](auto& o) { o.columns = {"tail_x"}; }).kind, "real");
}

TEST_F(PoseFiles, EachAnimalIsATrial) {
  const Dataset data = read_content(
      "scorer,n,n,n,n,n,n,n,n,n\n"
      "individuals,m1,m1,m1,m2,m2,m2,single,single,single\n"
      "bodyparts,nose,nose,nose,nose,nose,nose,corner,corner,corner\n"
      "coords,x,y,likelihood,x,y,likelihood,x,y,likelihood\n"
      "0,1,2,1,3,4,1,0,0,1\n"
      "1,5,6,1,,,,0,0,1\n");
  EXPECT_THAT(get_values(data), ValuesAre({1, 2, 5, 6, 3, 4, kNaN, kNaN}));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 4));
  EXPECT_THAT(data, HasNote("corner"));
  EXPECT_THAT(get_read_error(std::string(kOneMouse) + "2,5,oops,0.8,7,8,1\n"),
              HasSubstr("line 6, column 3"));
}

TEST_F(PoseFiles, SleapStoresTimeInLastAxis) {
  {
    Hdf5Writer file(get_path("flies.h5"));
    file.write_texts("node_names", {"head", "wing"});
    file.write_texts("track_names", {"male", "ghost"});
    Numbers tracks = {1, 2, 3, 4, 5, 6, 7, kNaN};
    tracks.resize(16, kNaN);
    file.write_numbers("tracks", {2, 2, 2, 2}, tracks);
    file.write_numbers("point_scores", {2, 2, 2}, {0.6, 0.7, 0.8, 0.9, 0, 0, 0, 0});
  }
  const Dataset data = load_files({get_path("flies.h5")});
  EXPECT_THAT(get_values(data), ValuesAre({1, 5, 3, 7, 2, 6, kNaN, kNaN}));
  EXPECT_THAT(get_values(data.side.at(kConfidences)), ValuesAre({0.6, 0.8, 0.7, 0.9}));
  EXPECT_THAT(data, HasNote("'ghost', which is never seen"));
}

class SpikeFiles : public FileTest {
 protected:
  static OptionsModifier enable_binning(const OptionsModifier& more = {}) {
    return [more](ReadOptions& options) {
      options.bin = "20ms";
      if (more) more(options);
    };
  }

  std::string save_phy() {
    save_file(to_npy(Numbers{0, 19, 20, 25, 60, 61}, {6, 1}), "spike_times.npy");
    save_file(to_npy(Numbers{10, 2, 10, 7, 10, 2}, {6}), "spike_clusters.npy");
    save_file("cluster_id\tgroup\n2\tgood\n7\tnoise\n10\tgood\n", "cluster_group.tsv");
    return get_path("");
  }

  std::string save_nwb(const Numbers& index, bool trials) {
    Hdf5Writer file(get_path("units.nwb"));
    file.write_numbers("units/spike_times", {5}, {0.06, 0.0, 0.01, 0.03, 0.07});
    file.write_numbers("units/spike_times_index", {2}, index, H5T_STD_U16LE);
    file.write_numbers("units/id", {2}, {6, 191}, H5T_STD_I64LE);
    if (trials) {
      file.write_numbers("intervals/trials/start_time", {2}, {0, 0.05});
      file.write_numbers("intervals/trials/stop_time", {2}, {0.045, 0.09});
      file.write_texts("intervals/trials/condition", {"left", "right"});
      file.write_numbers("units/obs_intervals", {2, 2}, {0, 1, 0, 0.07});
      file.write_numbers("units/obs_intervals_index", {2}, {1, 2});
    }
    return get_path("units.nwb");
  }
};

TEST_F(SpikeFiles, PhyNeedsAWidthAndARateButInspectDoesNot) {
  const std::string directory = save_phy();
  EXPECT_THAT(get_load_error({directory}), HasSubstr("--bin"));
  EXPECT_THAT(get_load_error({directory}, enable_binning()), HasSubstr("--sample-rate"));
  EXPECT_THAT(get_load_error({get_path("spike_times.npy")}), HasSubstr("Give the directory"));
  const DataDescription description = inspect_files({directory});
  EXPECT_EQ(description.steps, std::nullopt);
  EXPECT_EQ(format_description(description), "1 trial, 2 channels, 5 spikes");
}

TEST_F(SpikeFiles, PhyKeepsGoodUnits) {
  const std::string directory = save_phy();
  save_file("dtype = 'int16'\nsample_rate = 1000.  # Hz\n", "params.py");
  const Dataset data = load_files({directory}, enable_binning());
  EXPECT_THAT(data.observations.names(), ElementsAre("unit_2", "unit_10"));
  EXPECT_THAT(get_values(data), ValuesAre({1, 1, 0, 1, 0, 0, 1, 1}));
  EXPECT_EQ(data.kind, "counts");
  EXPECT_EQ(load_files({directory}, enable_binning([](auto& o) { o.units = {"all"}; })).channels(),
            3);
  EXPECT_THAT(get_load_error({directory}, [](auto& o) { o.bin = "1e-9us"; }),
              HasSubstr("wider --bin"));
}

TEST_F(SpikeFiles, NwbIsOneTrialWithoutATrialsTable) {
  const Dataset data = load_files({save_nwb({3, 5}, false)}, enable_binning());
  EXPECT_THAT(data.observations.names(), ElementsAre("unit_6", "unit_191"));
  EXPECT_THAT(get_values(data), ValuesAre({2, 0, 0, 1, 0, 0, 1, 1}));
  EXPECT_THAT(get_load_error({save_nwb({3, 9}, false)}, enable_binning()),
              HasSubstr("does not match"));
}

TEST_F(SpikeFiles, NwbTrialsAreExtractedAndUnobservedTimeIsMissing) {
  const Dataset data = load_files({save_nwb({3, 5}, true)}, enable_binning());
  EXPECT_THAT(get_values(data), ValuesAre({2, 0, 0, 1, 1, 0, 0, kNaN}));
  EXPECT_THAT(data.trial_labels, ElementsAre("left", "right"));
}

TEST_F(SpikeFiles, BinsTableOfUnitsAndTimes) {
  const Dataset data = read_content(
      "trial,unit,time\n1,10,0.0\n2,2,0.001\n1,2,0.03\n2,2,0.025\n2,2,0.005\n", enable_binning());
  EXPECT_THAT(data.observations.names(), ElementsAre("unit_2", "unit_10"));
  EXPECT_THAT(get_values(data), ValuesAre({0, 1, 1, 0, 2, 0, 1, 0}));
  EXPECT_EQ(data.trials(), 2);
  EXPECT_THAT(get_read_error("unit,time\n1,300\n2,900\n", enable_binning()),
              HasSubstr("--sample-rate"));
  EXPECT_EQ(read_content("unit,time_ms\n1,0\n2,45\n", enable_binning()).steps(), 3);
  EXPECT_EQ(read_content("time,unit,x\n0.1,mV,5.5\n0.2,mV,1.5\n").kind, "real");
}

}  // namespace
}  // namespace latdim::testing
