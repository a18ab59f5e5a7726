#include <numeric>

#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

/// Public recordings that may not be redistributed. LATDIM_REAL_DATA names their directory.
class RealData : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* directory = std::getenv("LATDIM_REAL_DATA");
    if (directory == nullptr || !std::filesystem::is_directory(directory))
      GTEST_SKIP() << "LATDIM_REAL_DATA names no directory";
    directory_ = directory;
  }

  std::filesystem::path directory_;
};

TEST_F(RealData, EveryFileIsReadWithNoFlags) {
  struct Expected {
    const char* file;
    Json trials_steps_channels_missing;
  };
  const std::vector<Expected> files = {
      {"gesture/a1_raw.csv", {1, 1747, 18, 0}},
      {"gesture/a2_raw.csv", {1, 1264, 18, 0}},
      {"gesture/a3_raw.csv", {1, 1834, 18, 0}},
      {"gesture/c1_raw.csv", {1, 1111, 18, 0}},
      {"gesture/a1_va3.csv", {1, 1743, 32, 0}},
      {"characters/trajectories_train.mat", {1429, 172394, 3, 0}},
      {"daisy/dryer.dat", {1, 1000, 2, 0}},
      {"daisy/ballbeam.dat", {1, 1000, 2, 0}},
      {"daisy/evaporator.dat", {1, 6305, 6, 0}},
      {"daisy/CD_player_arm.dat", {1, 2048, 4, 0}},
      {"daisy/foetal_ecg.dat", {1, 2500, 8, 0}},
      {"spikes/reaching.mat", {210, 84000, 61, 0}},
      {"spikes/phy", {1, nullptr, 140, 0}},
      {"spikes/three_units.nwb", {1, nullptr, 3, 0}},
      {"pose/mouse_open_field.dlc.csv", {1, 7200, 12, 0}},
      {"pose/open_field.dlc.h5", {1, 2330, 8, 0}},
      {"eeg/eeg.edf", {1, 15360, 16, 0}},
      {"pose/flies.analysis.h5", {2, 6000, 26, 3052}},
      {"macro/fred_md.csv", {1, 780, 126, 1004}},
  };
  for (const auto& [file, expected] : files) {
    const Json data = inspect_files({directory_ / file});
    EXPECT_EQ(Json({data["trials"], data["steps"], data["channels"], data["missing"]}), expected)
        << file;
  }
}

TEST_F(RealData, CalciumTracesNeedTheirOrientation) {
  const std::string file = directory_ / "calcium/F.npy";
  EXPECT_THAT(catch_input_error([&] { read_dataset({file}); }), HasSubstr("--transpose"));
  ReadOptions options;
  options.transpose = true;
  // One of the 219 traces is 0 but for five frames of 1, and is set aside as a marker.
  EXPECT_EQ(read_dataset({file}, options).channels(), 218);
}

TEST_F(RealData, BinningLosesNoSpike) {
  ReadOptions options;
  options.bin = "20ms";
  options.sample_rate = 30000;
  options.units = {"all"};
  for (const auto& [file, spikes] :
       {std::pair("spikes/phy", 379321), {"spikes/three_units.nwb", 21354}}) {
    const Numbers counts = get_values(read_dataset({directory_ / file}, options));
    EXPECT_EQ(std::reduce(counts.begin(), counts.end()), spikes) << file;
  }
}

}  // namespace
}  // namespace latdim::testing
