#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

using std::to_string;
using ColumnRoles = FileTest;
using Trials = FileTest;

TEST_F(ColumnRoles, TimeAndLabelColumnsAreExcluded) {
  struct Case {
    std::string header;
    std::function<std::string(int)> prefix;
    std::string set_aside;
  };
  const std::vector<Case> cases = {
      {",a,b\n", [](int i) { return to_string(i * 7 % 24) + ","; }, "column 1: row names"},
      {"a,b\n", [](int i) { return "\"r" + to_string(i) + "\","; }, "column 1: row names"},
      {"n,a,b\n", [](int i) { return to_string(i + 1) + ","; }, "n: a running index"},
      {"Time (s),a,b\n", [](int i) { return to_string(i * i) + ","; }, "Time (s): time"},
      {"", [](int i) { return to_string(std::round(i / 0.3) / 100) + ","; }, "1: time"},
      {"", [](int i) { return to_string(1700000000 + i * i) + ","; }, "1: time"},
      {"when,a,b\n", [](int i) { return to_string(i + 1) + " Jan 2024,"; }, "when: dates or times"},
      {"", [](int i) { return to_string(202001 + i / 12 * 100 + i % 12) + ","; },
       "1: dates or times"},
      {"phase,a,b\n", [](int i) { return i < 9 ? "rest," : "45deg,"; }, "phase: text"},
      {"subject_id,a,b\n", [](int i) { return to_string(i / 8) + ","; },
       "subject_id: numbered labels"},
  };
  for (const Case& c : cases) {
    const Dataset data = read_content(c.header + generate_rows(24, c.prefix));
    EXPECT_THAT(format_set_aside(data), ElementsAre(c.set_aside));
    EXPECT_THAT(get_values(data), ValuesAre(generate_signal(48))) << c.set_aside;
  }
}

TEST_F(ColumnRoles, SignalsResemblingTimeColumnsAreKept) {
  const auto format_sine = [](int i) { return to_string(std::sin(i)) + ","; };
  for (const char* name : {"T", "reaction_time", "step length", "index finger"}) {
    EXPECT_EQ(read_content(name + (",a,b\n" + generate_rows(24, format_sine))).channels(), 3)
        << name;
  }
  const Dataset trend = read_content(
      "gdp,a,b\n" + generate_rows(40, [](int i) { return to_string(std::exp(i / 9.0)) + ","; }));
  EXPECT_EQ(trend.channels(), 3);
  EXPECT_THAT(trend, HasNote("never decreases"));
  EXPECT_EQ(
      read_content("flat,empty,a,b\n" + generate_rows(9, [](int) { return "3,,"; })).channels(), 4);
  EXPECT_EQ(read_content("time,x\n1,5\n2,3\n", [](auto& o) { o.columns = {"1:2"}; }).channels(), 2);
}

TEST_F(ColumnRoles, GapsInTimeAreReportedOrSplit) {
  const std::string text = "when,a,b\n" + generate_rows(20, [](int i) {
                             return "2024-03-01T10:00:" + to_string(i + (i < 8 ? 10 : 14)) + ".5Z,";
                           });
  EXPECT_EQ(read_content(text).steps(), 24);
  const OptionsModifier keep_gaps = [](auto& o) { o.skip_checks = {"absent-rows"}; };
  const Dataset data = read_content(text, keep_gaps);
  EXPECT_EQ(data.time_gaps, 1);
  EXPECT_THAT(data, HasNote("5 times the median step, ends at line 10"));
  EXPECT_EQ(format_description(describe_dataset(data)),
            "1 trial, 20 steps, 2 channels, 1 time gap; set aside: when (dates or times)");
  EXPECT_THAT(read_content(text, [](auto& o) { o.split_at_gaps = true; }).trial_offsets,
              ElementsAre(0, 8, 20));

  const auto format_second = [](int i) {
    return i < 5 ? "2023-12-31 23:59:5" + to_string(i + 5) + ","
                 : "2024-01-01 00:00:0" + to_string(i < 8 ? i - 5 : i) + ",";
  };
  EXPECT_THAT(read_content(generate_rows(10, format_second), keep_gaps),
              HasNote("1 gap; the longest, 6 times"));

  const auto format_month = [](int i) {
    return "1/" + to_string(i % 12 + 1) + "/" + to_string(2000 + i / 12) + ",";
  };
  EXPECT_EQ(read_content("date,a,b\n" + generate_rows(36, format_month)).time_gaps, 0);
}

TEST_F(ColumnRoles, NewestFirstRowsAreReversed) {
  const std::string text = "trial,time,y\n1,3,5\n1,2,1\n1,1,4\n2,2,9\n2,1,7\n";
  const std::string inputs = save_file("u\n30\n10\n20\n60\n50\n", "inputs.csv");
  const Dataset data = read_content(text, [&](auto& o) { o.inputs_files = {inputs}; });
  EXPECT_THAT(data, HasNote("decreases"));
  EXPECT_THAT(get_values(data), ValuesAre({4, 1, 5, 7, 9}));
  EXPECT_THAT(get_values(data.side.at(kStateInputs)), ValuesAre({20, 10, 30, 50, 60}));

  const Dataset kept = read_content(text, [](auto& o) { o.keep_order = true; });
  EXPECT_THAT(get_values(kept), ValuesAre({5, 1, 4, 9, 7}));
  EXPECT_TRUE(with_preparation({}, kept.preparation).keep_order);

  const Dataset unsorted = read_content("time,y\n5,5\n4,1\n2,4\n3,9\n1,7\n");
  EXPECT_THAT(unsorted, HasNote("sorted the rows by 'time'"));
  EXPECT_THAT(get_values(unsorted), ValuesAre({7, 4, 9, 1, 5}));
}

TEST_F(ColumnRoles, LongFormatIsRejected) {
  const auto format_prefix = [](int i) {
    return to_string(i / 3) + ",ch" + to_string(i % 3) + ",";
  };
  EXPECT_THAT(get_read_error("time,channel,a,b\n" + generate_rows(24, format_prefix)),
              HasSubstr("--channel-column 'channel'"));
}

TEST_F(ColumnRoles, SelectorsTakeNamesPositionsAndRanges) {
  const std::string text = "a,\"b,c\",Dé,e\n1,2,3,4\n9,7,5,0\n";
  const auto get_names = [&](const ColumnList& list) {
    return read_content(text, [&](auto& o) { o.columns = list; }).observations.names();
  };
  EXPECT_THAT(get_names({"e,1"}), ElementsAre("e", "a"));
  EXPECT_THAT(get_names({"b,c", "3:"}), ElementsAre("b,c", "Dé", "e"));
  EXPECT_THAT(get_names({"de\u0301:e"}), ElementsAre("Dé", "e"));
  EXPECT_THAT(catch_input_error([&] { get_names({"ee"}); }), HasSubstr("Did you mean 'e'?"));
  EXPECT_THAT(catch_input_error([&] { get_names({"2:5"}); }), HasSubstr("1:4"));
  EXPECT_THAT(catch_input_error([&] { get_names({"0"}); }), HasSubstr("1:4"));
  EXPECT_THAT(catch_input_error([&] { get_names({"1,a"}); }), HasSubstr("twice"));

  const std::string numbered = "0,1,2\n0.5,1.5,9.5\n0.1,2.5,0.3\n3.5,0.2,0.9\n";
  EXPECT_THAT(get_read_error(numbered, [](auto& o) { o.columns = {"1"}; }),
              HasSubstr("name:1 or position:1"));
  EXPECT_THAT(get_values(read_content(numbered, [](auto& o) { o.columns = {"name:1"}; })),
              ValuesAre({1.5, 2.5, 0.2}));
}

TEST_F(ColumnRoles, InputsAreExcludedFromChannels) {
  const Dataset data = read_content("u,on,y,w\n1,TRUE,5,8\n0,FALSE,2,3\n", [](auto& o) {
    o.inputs = {"u"};
    o.state_inputs = {"on"};
  });
  EXPECT_THAT(get_values(data), ValuesAre({5, 8, 2, 3}));
  EXPECT_THAT(get_values(data.side.at(kStateInputs)), ValuesAre({1, 1, 0, 0}));
  EXPECT_THAT(get_values(data.side.at(kObsInputs)), ValuesAre({1, 0}));
  EXPECT_THAT(get_read_error("u,y\n1,5\n,2\n", [](auto& o) { o.inputs = {"u"}; }),
              HasSubstr("line 3, column 1"));
}

TEST_F(ColumnRoles, ExternalInputsAreAlignedByRow) {
  const std::string inputs = save_file("u,v\n10,1\n30,7\n20,2\n", "inputs.csv");
  const Dataset data = read_content("y\n5\n1\n3\n", [&](auto& o) {
    o.inputs_files = {inputs};
    o.obs_inputs = {"v"};
    o.rows = "2:";
  });
  EXPECT_THAT(get_values(data.side.at(kObsInputs)), ValuesAre({7, 2}));
  EXPECT_FALSE(data.side.contains(kStateInputs));
  EXPECT_THAT(get_read_error("y\n5\n1\n3\n0\n", [&](auto& o) { o.inputs_files = {inputs}; }),
              HasSubstr("3 rows, but the data has 4"));

  const std::string row_vector = save_file(to_npy(Numbers{4, 9, 1}, {1, 3}), "inputs.npy");
  const Dataset transposed =
      read_content("y\n5\n1\n3\n", [&](auto& o) { o.inputs_files = {row_vector}; });
  EXPECT_THAT(get_values(transposed.side.at(kStateInputs)), ValuesAre({4, 9, 1}));
}

TEST_F(Trials, AColumnNamedTrialSplitsWithNoFlag) {
  const std::string text = "trial,x\n1,5\n1,2\n2,7\n2,1\n2,0\n";
  EXPECT_THAT(read_content(text).trial_offsets, ElementsAre(0, 2, 5));
  EXPECT_THAT(read_content(text), HasNote("splits the rows into 2 trials"));
  EXPECT_EQ(read_content(text, [](auto& o) { o.trial_column = "none"; }).trials(), 1);
  EXPECT_EQ(read_content("id,x\n1,5\n2,2\n3,7\n", [](auto& o) { o.trial_column = "id"; }).trials(),
            3);
  EXPECT_THAT(get_read_error("trial,x\n1,5\n2,2\n1,7\n2,1\n"), HasSubstr("sort by trial"));
  EXPECT_THAT(get_read_error("trial,x\n1,5\n1,4\n,2\n2,7\n2,1\n2,0\n"), HasSubstr("line 4"));
}

TEST_F(Trials, LabelsAreComparedAsWritten) {
  const Dataset data =
      read_content("id,kind,x\n1.1,NA,5\n1.1,NA,2\n1.10,é,7\n1.10,e\u0301,1\n", [](auto& o) {
        o.trial_column = "id";
        o.label_column = "kind";
      });
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 4));
  EXPECT_THAT(data.trial_labels, ElementsAre("NA", "é"));
  EXPECT_THAT(get_read_error("kind,x\na,5\nb,2\n", [](auto& o) { o.label_column = "kind"; }),
              HasSubstr("changes from 'a' to 'b'"));
}

TEST_F(Trials, ContiguousSubjectsAndSessionsSplitTrials) {
  const std::string rows = ",x\nann,5\nann,2\nann,4\nbob,7\nbob,1\nbob,0\n";
  EXPECT_THAT(read_content("subject" + rows).trial_offsets, ElementsAre(0, 3, 6));
  EXPECT_THAT(read_content("session" + rows), HasNote("--trial-column none joins them"));
  EXPECT_EQ(read_content("subject" + rows, [](auto& o) { o.trial_column = "none"; }).trials(), 1);
  EXPECT_EQ(read_content("condition" + rows).trials(), 1);
  for (const char* more : {"ann,3\nann,8\n", "Bob,3\n"}) {
    const Dataset unsplit = read_content("subject" + rows + more);
    EXPECT_EQ(unsplit.trials(), 1);
    EXPECT_THAT(unsplit, HasNote("--trial-column 'subject' would"));
  }
}

TEST_F(Trials, TimeResetStartsTrial) {
  const std::string text =
      "t,a,b\n" + generate_rows(12, [](int i) { return to_string(i % 6) + ","; });
  EXPECT_THAT(read_content(text).trial_offsets, ElementsAre(0, 6, 12));
  EXPECT_EQ(read_content(text, [](auto& o) { o.trial_column = "none"; }).trials(), 1);

  const std::string text_with_decrease =
      "time,a,b\n" + generate_rows(12, [](int i) { return to_string(i < 6 ? i : i - 4) + ","; });
  EXPECT_THAT(get_read_error(text_with_decrease), HasSubstr("--trial-column 'time'"));
  EXPECT_EQ(read_content(text_with_decrease, [](auto& o) { o.keep_order = true; }).trials(), 1);
  EXPECT_THAT(
      read_content(text_with_decrease, [](auto& o) { o.trial_column = "time"; }).trial_offsets,
      ElementsAre(0, 6, 12));
}

TEST_F(Trials, FilesAreMatchedByName) {
  const std::string first = save_file("a,b\n1,2\n7,3\n", "1.csv");
  const std::string swapped = save_file("note;B;a\nx;20;10\n", "2.csv");
  const Dataset data = load_files({first, swapped});
  EXPECT_THAT(get_values(data), ValuesAre({1, 2, 7, 3, 10, 20}));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 3));
  EXPECT_THAT(get_values(load_files({first, swapped}, [](auto& o) { o.columns = {"1"}; })),
              ValuesAre({1, 7, 10}));

  const std::string wider = save_file("a,b,c\n1,2,3\n", "3.csv");
  EXPECT_THAT(get_load_error({first, wider}), HasSubstr("3.csv has a column 'c'"));
  EXPECT_THAT(get_load_error({wider, first}), HasSubstr("1.csv has no column 'c'"));
  EXPECT_EQ(load_files({first, wider}, [](auto& o) { o.ignore_columns = {"c"}; }).channels(), 2);
  EXPECT_EQ(load_files({wider, first}, [](auto& o) { o.ignore_columns = {"c"}; }).channels(), 2);
  EXPECT_THAT(get_load_error({first, save_file("1,2\n5,3\n")}), HasSubstr("cannot be matched"));
}

TEST_F(Trials, FilterSplitsNonAdjacentRows) {
  const std::string text = "phase,x\nrest,5\nrest,2\nmove,7\nrest,1\nrest,0\nrest,9\n";
  const Dataset data = read_content(text, [](auto& o) { o.where = {"phase=rest"}; });
  EXPECT_THAT(get_values(data), ValuesAre({5, 2, 1, 0, 9}));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 5));
  EXPECT_THAT(get_values(read_content(text, [](auto& o) { o.where = {"phase!=rest"}; })),
              ValuesAre({7}));
  EXPECT_THAT(get_read_error(text, [](auto& o) { o.where = {"phase!=Rest"}; }),
              HasSubstr("Did you mean 'rest'?"));
}

TEST_F(Trials, ARowRangeIncludesBothEnds) {
  const std::string text = "x\n5\n2\n7\n1\nbroken\n3\n";
  EXPECT_THAT(get_values(read_content(text, [](auto& o) { o.rows = "2:4"; })),
              ValuesAre({2, 7, 1}));
  EXPECT_THAT(get_read_error(text, [](auto& o) { o.rows = "2:7"; }),
              HasSubstr("past the last row, 6"));
  EXPECT_THAT(get_read_error(text, [](auto& o) { o.rows = "0:3"; }), HasSubstr("counted from 1"));
}

}  // namespace
}  // namespace latdim::testing
