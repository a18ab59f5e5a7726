// The files in tests/cases/dirty. Most are base.csv with one fault, so the repair is known exactly.

#include <algorithm>
#include <numbers>

#include "framework/io/support.hpp"
#include "io/conversions.hpp"

namespace latdim::testing {
namespace {

class DirtyFiles : public FileTest {
 protected:
  static std::string get_case_path(const std::string& name) {
    return LATDIM_CASES_DIRECTORY "/dirty/" + name;
  }
  static Dataset read_case(const std::string& name, const OptionsModifier& modify_options = {}) {
    return load_files({get_case_path(name)}, modify_options);
  }
  static std::string get_case_error(const std::string& name) {
    return get_load_error({get_case_path(name)});
  }

  /// Expects that each observed value of `data` is that of the base plus `offset`, counting back
  /// from the last row.
  void expect_subset_of_base(const Dataset& data, std::size_t missing_count, double offset = 0) {
    EXPECT_EQ(describe_dataset(data).missing, missing_count) << data.name;
    const Numbers values = get_values(data);
    ASSERT_LE(values.size(), base_.size()) << data.name;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      ASSERT_NEAR(values[i], base_[base_.size() - values.size() + i] + offset, 2e-5)
          << data.name << ", value " << i;
    }
  }

  Numbers base_ = get_values(read_case("base.csv"));
};

TEST_F(DirtyFiles, CleanFileHasNoNotes) {
  const Dataset data = read_case("base.csv");
  EXPECT_EQ(format_description(describe_dataset(data)), "1 trial, 600 steps, 6 channels");
  EXPECT_THAT(data.notes, IsEmpty());
}

TEST_F(DirtyFiles, RepairRestoresBaseWithOneNote) {
  for (const auto& [name, note] : {std::pair("dup_stamps.csv", "dropped 600 rows"),
                                   {"held.csv", "dropped 600 repeats"},
                                   {"newest_swap.csv", "sorted the rows by 'date'"},
                                   {"shuffled.csv", "sorted the rows by 'date'"},
                                   {"sorted_by_value.csv", "sorted the rows by 'date'"},
                                   {"text_sorted.csv", "sorted the rows by 'date'"},
                                   {"trigger.csv", "set aside 'trigger'"},
                                   {"year_rev.csv", "'year' decreases"},
                                   {"ym_rev.csv", "calendar columns decreases"}}) {
    const Dataset data = read_case(name);
    EXPECT_TRUE(get_values(data) == base_) << name;
    EXPECT_THAT(data.notes, ElementsAre(HasSubstr(note))) << name;
  }
}

TEST_F(DirtyFiles, ValuesThatAreNotMeasurementsBecomeMissing) {
  struct Case {
    const char* name;
    const char* check;
    std::size_t missing_count;
    double offset;
  };
  for (const auto& [name, check, missing_count, offset] :
       {Case{"dropped_rows.csv", "absent-rows", 1512, 0},
        {"frozen.csv", "stuck-values", 199, 0},
        {"frozen_all.csv", "stuck-values", 594, 0},
        {"m999.csv", "missing-codes", 35, 20},
        {"slow_ffill.csv", "carried-values", 540, 0},
        {"slow_interp.csv", "interpolated-values", 540, 0},
        {"zero_rows.csv", "zeros", 72, 20}}) {
    const Dataset data = read_case(name);
    expect_subset_of_base(data, missing_count, offset);
    EXPECT_THAT(data.notes, ElementsAre(HasSubstr(std::string("--skip-checks ") + check))) << name;
    const Dataset kept = read_case(name, [&](auto& o) { o.skip_checks = {check}; });
    EXPECT_THAT(kept, ::testing::Not(HasNote(check))) << name;
    EXPECT_EQ(describe_dataset(read_case(name, [](auto& o) { o.skip_checks = {"all"}; })).missing,
              0);
  }
}

TEST_F(DirtyFiles, CopyOfFileIsLeftOut) {
  const Dataset data = load_files({get_case_path("base.csv"), get_case_path("base_copy.csv")});
  EXPECT_TRUE(get_values(data) == base_);
  EXPECT_THAT(data.notes,
              ElementsAre(AllOf(HasSubstr("base_copy.csv as a copy of"), HasSubstr("/base.csv"))));
}

TEST_F(DirtyFiles, SpareChannelsDoNotMakeCounts) {
  EXPECT_EQ(read_case("adc_spare.csv").kind, "real");
  const Dataset binned = read_case("adc_spare.csv", [](auto& o) {
    o.bin = "2ms";
    o.sample_rate = 1000;
  });
  EXPECT_EQ(binned.kind, "real");
  EXPECT_EQ(binned.observations(0, 0), (1929 + 1894) / 2.0);
}

TEST_F(DirtyFiles, CorrelationMatrixIsRejected) {
  EXPECT_THAT(get_case_error("corr_matrix.csv"), HasSubstr("correlations between variables"));
  EXPECT_EQ(read_case("corr_matrix.csv", [](auto& o) { o.skip_checks = {"all"}; }).steps(), 12);
}

TEST_F(DirtyFiles, TimeOnLastAxisNeedsOrientation) {
  EXPECT_THAT(get_case_error("epochs_mne.npy"),
              HasSubstr("--transpose for 200 steps of 8 channels"));
  EXPECT_EQ(read_case("epochs_mne.npy", [](auto& o) { o.transpose = true; }).channels(), 8);
  EXPECT_EQ(read_case("epochs_mne.npy", [](auto& o) { o.transpose = false; }).channels(), 200);
}

TEST_F(DirtyFiles, SmallHeadingInDegreesNeedsItsUnit) {
  EXPECT_THAT(
      catch_input_error([] { io::convert_to_kind(read_case("head_deg.csv"), {kPlacement}); }),
      HasSubstr("--heading-unit degrees"));
  const Dataset degrees = read_case("head_deg.csv", [](auto& o) { o.heading_unit = "degrees"; });
  Dataset radians = io::convert_to_kind(degrees, {kPlacement});
  EXPECT_NEAR(radians.observations(0, 2), -0.05081 * std::numbers::pi / 180, 1e-12);

  radians.kind = "real";
  radians.preparation = {};
  EXPECT_TRUE(get_values(io::convert_to_kind(radians, {kPlacement})) == get_values(radians));
}

TEST_F(DirtyFiles, LongTableIsReadAsChannelsOrTrials) {
  struct Case {
    const char* name;
    std::string column;
    std::size_t series_count;
  };
  for (const auto& [name, column, series_count] :
       {Case{"long.csv", "sensor", 6}, {"long_by_series.csv", "ts", 8}}) {
    EXPECT_THAT(get_case_error(name), AllOf(HasSubstr("--channel-column '" + column),
                                            HasSubstr("--trial-column '" + column)));
    const Dataset wide = read_case(name, [&](auto& o) { o.channel_column = column; });
    const Dataset trials = read_case(name, [&](auto& o) { o.trial_column = column; });
    ASSERT_EQ(wide.channels(), series_count);
    ASSERT_EQ(trials.trials(), series_count);
    EXPECT_EQ(trials.observations(trials.trial_offsets[3] + 7, 0), wide.observations(7, 3));
  }
  EXPECT_TRUE(get_values(read_case("long.csv", [](auto& o) { o.channel_column = "sensor"; })) ==
              base_);
}

TEST_F(DirtyFiles, PaddingIsDropped) {
  const Dataset data = read_case("padded.npy");
  EXPECT_EQ(format_description(describe_dataset(data)), "12 trials, 917 steps, 6 channels");
  EXPECT_EQ(std::ranges::count(get_values(data), 0.0), 0);
  EXPECT_THAT(data, HasNote("283 rows of padding"));
}

TEST_F(DirtyFiles, PatientColumnSplitsTrials) {
  const Dataset data = read_case("patient.csv");
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 100, 200, 300, 400, 500, 600));
  EXPECT_THAT(format_set_aside(data), ElementsAre("patient: numbered labels"));
}

TEST_F(DirtyFiles, NearCopiesOfUnitsAreSetAside) {
  const Dataset data = read_case("twin_units.csv");
  EXPECT_THAT(format_set_aside(data),
              ElementsAre("y21: a near-copy of y1", "y22: a near-copy of y2"));
  EXPECT_EQ(data.kind, "counts");
  EXPECT_EQ(read_case("twin_units.csv", [](auto& o) { o.columns = {"1:22"}; }).channels(), 22);
}

}  // namespace
}  // namespace latdim::testing
