#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

class PreparationTest : public FileTest {
 protected:
  /// Reads as `infer` does, with the preparation of `training` after a JSON round trip.
  Dataset read_with_preparation(const Dataset& training, const std::string& bytes,
                                const OptionsModifier& modify_options = {}) {
    return read_content(bytes, [&](ReadOptions& options) {
      if (modify_options) modify_options(options);
      options = with_preparation(options,
                                 Json::parse(Json(training.preparation).dump()).get<Preparation>());
    });
  }
};

TEST_F(PreparationTest, TransformsRunInOrderWithinTrials) {
  const Dataset data =
      read_content("trial,u,x\n1,7,1\n1,8,9\n1,3,4\n2,5,100\n2,6,25\n", [](auto& o) {
        o.transform = {"sqrt,diff"};
        o.inputs = {"u"};
      });
  EXPECT_THAT(get_values(data), ValuesAre({2, -1, -5}));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 3));
  EXPECT_THAT(get_values(data.side.at(kObsInputs)), ValuesAre({8, 3, 6}));
  EXPECT_THAT(get_values(read_content("x\n1\nNA\n8\n", [](auto& o) { o.transform = {"log"}; })),
              ValuesAre({0, kNaN, std::log(8)}));
}

TEST_F(PreparationTest, TransformDomainErrorNamesTheValue) {
  EXPECT_THAT(get_read_error("a,b\n1,2\n3,0\n", [](auto& o) { o.transform = {"log"}; }),
              HasSubstr("channel 'b' at step 2"));
  EXPECT_THAT(get_read_error("a\n1\n", [](auto& o) { o.transform = {"zscor"}; }),
              HasSubstr("Did you mean 'zscore'?"));
}

TEST_F(PreparationTest, NewDataIsScaledAsTheTrainingDataWas) {
  const Dataset training =
      read_content("a,b\n1,4\nNA,4\n5,4\n", [](auto& o) { o.transform = {"zscore"}; });
  EXPECT_THAT(get_values(training), ValuesAre({-1, 0, kNaN, 0, 1, 0}));
  const Dataset new_data = read_with_preparation(training, "extra,b,a\n0,5,7\n1,4,3\n");
  EXPECT_THAT(get_values(new_data), ValuesAre({2, 1, 0, 0}));
  EXPECT_EQ(new_data.preparation.transform, training.preparation.transform);
  EXPECT_THAT(get_values(read_with_preparation(training, "7,5\n3,4\n")), ValuesAre({2, 1, 0, 0}));
  EXPECT_THAT(get_values(read_with_preparation(training, "a,b\n7,5\n",
                                               [](auto& o) { o.transform = {"none"}; })),
              ValuesAre({7, 5}));
  EXPECT_THAT(catch_input_error([&] { read_with_preparation(training, "a,c\n7,5\n"); }),
              HasSubstr("no column 'b'"));
}

const char* const kCodedTable =
    "date,a,b,c,d,e,f,g\nTransform:,1,2,3,4,5,6,7\n1/1/1959,1,1,1,1,1,1,1\n"
    "2/1/1959,2,2,2,2,2,2,2\n3/1/1959,8,8,8,8,8,8,8\n4/1/1959,4,4,4,4,4,4,4\n";

TEST_F(PreparationTest, TransformationCodesAreApplied) {
  const double l = std::log(2);
  const Dataset data = read_content(kCodedTable);
  EXPECT_THAT(get_values(data), ::testing::Pointwise(::testing::DoubleNear(1e-12),
                                                     Numbers{8, 6, 5, 3 * l, 2 * l, l, 2,  //
                                                             4, -4, -10, 2 * l, -l, -3 * l, -3.5}));
  EXPECT_THAT(data, HasNote("--transform none"));
  const auto count_steps = [&](const char* transform) {
    return read_content(kCodedTable, [&](auto& o) { o.transform = {transform}; }).steps();
  };
  EXPECT_EQ(count_steps("none"), 4);
  EXPECT_EQ(count_steps("diff"), 3);
  EXPECT_EQ(count_steps("zscore"), 2);
  EXPECT_EQ(count_steps("codes,diff"), 1);
  EXPECT_THAT(get_read_error("t,a\nTransform:,5\n1,2\n2,0\n3,7\n"),
              HasSubstr("code 5 is undefined for 0, in channel 'a' at step 2"));
  EXPECT_THAT(get_read_error("t,a,b\nTransform:,5,9\n1,2,4\n2,1,3\n3,7,8\n"),
              HasSubstr("line 2, column 3: '9' is not a transformation code"));
  EXPECT_THAT(get_read_error("a\n1\n", [](auto& o) { o.transform = {"codes"}; }),
              HasSubstr("needs a row of codes"));
}

TEST_F(PreparationTest, SavedModelDeterminesTransformationCodes) {
  const Dataset training = read_content(kCodedTable);
  std::string without_codes = kCodedTable;
  without_codes.erase(without_codes.find("Transform"), std::size("Transform:,1,2,3,4,5,6,7"));
  EXPECT_THAT(get_values(read_with_preparation(training, without_codes)),
              ValuesAre(get_values(training)));

  const Dataset levels = read_content(without_codes);
  EXPECT_THAT(get_values(read_with_preparation(levels, kCodedTable)),
              ValuesAre(get_values(levels)));
  EXPECT_EQ(read_with_preparation({}, kCodedTable).steps(), 4);
}

TEST_F(PreparationTest, InputsAreDelayedWithinEachTrial) {
  const std::string text = "trial,u,y\n1,1,5\n1,7,2\n1,3,8\n2,4,0\n2,9,1\n";
  const Dataset training = read_content(text, [](auto& o) {
    o.state_inputs = {"2"};
    o.input_delay = 1;
  });
  EXPECT_THAT(get_values(training.side.at(kStateInputs)), ValuesAre({1, 7, 4}));
  EXPECT_THAT(get_values(training), ValuesAre({2, 8, 1}));
  const std::string reordered = "y,u\n5,6\n2,3\n";
  EXPECT_THAT(get_values(read_with_preparation(training, reordered).side.at(kStateInputs)),
              ValuesAre({6}));
  const Dataset undelayed =
      read_with_preparation(training, reordered, [](auto& o) { o.input_delay = 0; });
  EXPECT_THAT(get_values(undelayed.side.at(kStateInputs)), ValuesAre({6, 3}));
  EXPECT_THAT(get_read_error(text, [](auto& o) { o.input_delay = 1; }), HasSubstr("needs inputs"));
}

TEST_F(PreparationTest, RowsAndFiltersAreRepeatedUnlessOverridden) {
  const std::string text = "phase,x\nrest,5\nrest,2\nrest,1\nmove,7\n";
  const Dataset training = read_content(text, [](auto& o) {
    o.rows = "2:";
    o.where = {"phase=rest"};
  });
  EXPECT_THAT(get_values(read_with_preparation(training, text)), ValuesAre({2, 1}));
  const Dataset whole = read_with_preparation(training, text, [](auto& o) {
    o.rows = "all";
    o.where = {"all"};
  });
  EXPECT_EQ(whole.steps(), 4);
}

TEST_F(PreparationTest, TrainingDataDeterminesOrientation) {
  const Dataset training =
      read_content(to_npy(generate_signal(10), {2, 5}), [](auto& o) { o.transpose = true; });
  EXPECT_EQ(read_with_preparation(training, to_npy(generate_signal(14), {2, 7})).steps(), 7);
  EXPECT_EQ(read_with_preparation(training, to_npy(generate_signal(14), {7, 2})).steps(), 7);
}

TEST_F(PreparationTest, InputsFromAFileMustBeGivenAgain) {
  const OptionsModifier with_file = [file = save_file("u\n4\n9\n", "u.csv")](auto& o) {
    o.inputs_files = {file};
  };
  const Dataset training = read_content("y\n5\n1\n", with_file);
  EXPECT_THAT(catch_input_error([&] { read_with_preparation(training, "y\n2\n0\n"); }),
              HasSubstr("--inputs-file"));
  EXPECT_THAT(
      get_values(read_with_preparation(training, "y\n2\n0\n", with_file).side.at(kObsInputs)),
      ValuesAre({4, 9}));
}

TEST_F(PreparationTest, InvalidPreparationThrowsInputError) {
  for (const char* text : {R"({"columns": 3})", R"({"transform": [{"name": "zscore"}]})", "[1]",
                           R"({"transform": [{"name": "zscore", "means": [0], "scales": [0]}]})"}) {
    EXPECT_THROW(Json::parse(text).get<Preparation>(), InputError) << text;
  }
}

TEST_F(PreparationTest, BinsSumCountsAndAverageSignals) {
  const OptionsModifier bin_pairs = [](auto& o) {
    o.bin = "20ms";
    o.sample_rate = 100;
  };
  const Dataset counts = read_content("n\n1\n0\n2\n3\n1\n", bin_pairs);
  EXPECT_THAT(get_values(counts), ValuesAre({1, 5}));
  EXPECT_EQ(counts.kind, "counts");
  EXPECT_EQ(counts.time_step, 0.02);
  EXPECT_THAT(get_values(read_content("x\n1.5\n0.5\n-2\n4\n", bin_pairs)), ValuesAre({1, 1}));
  EXPECT_THAT(get_read_error("n\n1\n0\n", [](auto& o) { o.bin = "20ms"; }),
              HasSubstr("--sample-rate"));
  EXPECT_THAT(get_read_error("n\n1\n0\n", [](auto& o) { o.bin = "20"; }),
              HasSubstr("with its unit"));
  EXPECT_THAT(get_read_error("n\n1\n0\n",
                             [&](auto& o) {
                               bin_pairs(o);
                               o.bin = "15ms";
                             }),
              HasSubstr("whole multiple"));
}

}  // namespace
}  // namespace latdim::testing
