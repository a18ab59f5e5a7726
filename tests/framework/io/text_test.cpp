#include <fcntl.h>
#include <unistd.h>

#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

using namespace std::string_literals;
using Text = FileTest;

TEST_F(Text, AllDialectsGiveTheSameValues) {
  for (const std::string& text : {
           "a,b\n1.5,-2\n0.25,4000\n-7,8\n"s,
           "a,b\r\n1.5,-2\r\n0.25,4000\r\n-7,8"s,
           "a,b\r1.5,-2\r0.25,4000\r-7,8\r"s,
           "a,b\r\r\n1.5,-2\r\r\n0.25,4000\r\r\n-7,8\r\r\n"s,
           "\uFEFFa;b\n1,5;-2\n0,25;4.000\n-7;8\n"s,
           "a\tb\t\n1.5\t-2\t\n0.25\t4,000\t\n-7\t8\t\n"s,
           "  a   b\n 1.5  -2\n.25 4D+03\n\u22127\t+8\n"s,
           "a b\n1,5 -2\n0,25 4e3\n-7 8\n"s,
           "\"a\",\"b\"\n\"1,5\",\"-2\"\n\"0,25\",\"4\u00A0000\"\n\"-7\",\"8\"\n"s,
           "sep=|\na|b\n1.5|-2\n0.25|4000\n-7|8\n"s,
           "My experiment\n\na,b\nmV,mV\n1.5,-2\n\n0.25,4000\n-7,8\n,\n\nSource: us\n"s,
           "Subject,Ann,\nRate,1000,\n,,\na,b,\n1.5,-2,\n0.25,4000,\n-7,8,\n"s,
           "# \"made today\n# a b\n1.5 -2\n% pause\n0.25 4000 # odd\n-7 8\n"s,
       }) {
    SCOPED_TRACE(text);
    const Dataset data = read_content(text);
    EXPECT_THAT(get_values(data), ValuesAre({1.5, -2, 0.25, 4000, -7, 8}));
    EXPECT_THAT(data.observations.names(), ElementsAre("a", "b"));
  }
}

TEST_F(Text, ReadsExcelsEncodings) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : "\xB5V\tb\r\n1\t2\r\n5\t3\r\n"s) utf16 += {c, '\0'};
  EXPECT_THAT(read_content(utf16).observations.names(), ElementsAre("µV", "b"));
  EXPECT_THAT(get_read_error(utf16.substr(2)), HasSubstr("--encoding UTF-16LE"));

  const std::string legacy = "\xB5V,b\n1,2\n5,3\n";
  EXPECT_THAT(get_values(read_content(legacy)), ValuesAre({1, 2, 5, 3}));
  EXPECT_THAT(read_content(legacy), HasNote("--encoding"));
  EXPECT_NO_THROW(Json(describe_dataset(read_content(legacy))).dump());
  const Dataset named = read_content(legacy, [](auto& o) { o.text.encoding = "windows-1252"; });
  EXPECT_THAT(named.observations.names(), ElementsAre("µV", "b"));
  EXPECT_THAT(get_read_error("trial,x\n\xE9,1\n\xE9,5\n\xE8,2\n\xE8,0\n"), HasSubstr("--encoding"));
}

TEST_F(Text, MissingEntriesKeepTheirPosition) {
  EXPECT_THAT(get_values(read_content("a,b\n#N/A,1\nNA,nan\n2,\n,\n3,null\n")),
              ValuesAre({kNaN, 1, kNaN, kNaN, 2, kNaN, kNaN, kNaN, 3, kNaN}));
  EXPECT_THAT(get_values(read_content("a,b\n,\n1,2\n")), ValuesAre({kNaN, kNaN, 1, 2}));
  EXPECT_THAT(get_values(read_content("Title,\n,\n5,2\n1,0\n")), ValuesAre({5, 2, 1, 0}));
  EXPECT_THAT(get_values(read_content("1.5,\n2,7\n0,3\n")), ValuesAre({1.5, kNaN, 2, 7, 0, 3}));
  const Dataset marked =
      read_content("a,b\n?,1\n-999,2\n4,0\n", [](auto& o) { o.text.missing = {"?", "-999"}; });
  EXPECT_THAT(get_values(marked), ValuesAre({kNaN, 1, kNaN, 2, 4, 0}));
}

TEST_F(Text, InitiallyEmptyChannelIsKept) {
  std::string text;
  for (const double value : generate_signal(400)) text += std::to_string(value) + ",\n";
  EXPECT_EQ(read_content(text).channels(), 1);
  const Dataset data = read_content(text + "0.5,7\n");
  ASSERT_EQ(data.channels(), 2);
  EXPECT_EQ(data.observations(400, 1), 7);
}

TEST_F(Text, BlankRowsFollowTheOption) {
  const std::string column = "x\n5\n\n2\n7\n";
  EXPECT_THAT(get_read_error(column), AllOf(HasSubstr("line 3"), HasSubstr("--blank-rows")));
  EXPECT_THAT(get_values(read_content(column, [](auto& o) { o.text.blank_rows = "missing"; })),
              ValuesAre({5, kNaN, 2, 7}));
  EXPECT_THAT(read_content(column, [](auto& o) { o.text.blank_rows = "trial"; }).trial_offsets,
              ElementsAre(0, 1, 3));
  EXPECT_EQ(read_content("id,x\nrest,1\n,\nmove,2\n").steps(), 2);
}

TEST_F(Text, NumericHeadersAreDetectedOrRejected) {
  const std::string body = "0.5,1.5,-2.5\n1.25,0.5,3.5\n2.5,0.1,0.7\n0.3,0.2,0.9\n";
  for (const char* header : {"0,1,2\n", "1,2,3\n", "\"7\",\"3\",\"9\"\n"}) {
    EXPECT_EQ(read_content(header + body).steps(), 4) << header;
  }
  EXPECT_EQ(read_content("0,0,0\n" + body).steps(), 5);
  for (const char* ambiguous : {"400.5,410.5,420.5\n", "17,3,42\n"}) {
    EXPECT_THAT(get_read_error(ambiguous + body), HasSubstr("--header or --no-header"));
    EXPECT_EQ(read_content(ambiguous + body, [](auto& o) { o.text.header = true; }).steps(), 4);
    EXPECT_EQ(read_content(ambiguous + body, [](auto& o) { o.text.header = false; }).steps(), 5);
  }
  EXPECT_EQ(read_content("Phase,1,2\n" + generate_rows(12, [](int) { return "rest,"; })).steps(),
            12);
  EXPECT_EQ(read_content("4 3\n" + body, [](auto& o) { o.text.skip_lines = 1; }).steps(), 4);
}

TEST_F(Text, RowsThatDescribeTheColumnsAreNotData) {
  const Dataset coded =
      read_content("date,a,b\nFactors:,1,0\n1/1/1959,1.5,2\n2/1/1959,3,4\n3/1/1959,0,1\n");
  EXPECT_THAT(get_values(coded), ValuesAre({1.5, 2, 3, 4, 0, 1}));
  EXPECT_THAT(coded, HasNote("skipped line 2"));
  EXPECT_EQ(read_content("id,a\nx,1\ny,5\nTotal,6\n").steps(), 2);
  EXPECT_EQ(read_content("a,b\n1,5\n3,1\n2,2\n9,4\n15,12\n").steps(), 4);
  EXPECT_THAT(get_read_error("date,a\n2020-01-01,1\nSubtotal,1\n2020-01-02,5\n2020-01-03,2\n"),
              HasSubstr("line 3"));
}

TEST_F(Text, FormulaEscapeIsRemovedFromNames) {
  EXPECT_THAT(read_content("'=a,\"' +b\",'c\n1,5,2\n4,3,7\n9,0,1\n").observations.names(),
              ElementsAre("=a", " +b", "'c"));
}

TEST_F(Text, GroupNamesCompleteRepeatedNames) {
  const Dataset data = read_content("left,,right,\nx,y,x,y\n1,5,2,0\n4,3,7,1\n");
  EXPECT_THAT(data.observations.names(), ElementsAre("left x", "left y", "right x", "right y"));
}

TEST_F(Text, AmbiguousDecimalMarksAreRejected) {
  const std::string grouped = "a;b\n1,234;5\n12;7\n";
  EXPECT_THAT(get_read_error(grouped), AllOf(HasSubstr("line 2"), HasSubstr("--decimal")));
  EXPECT_THAT(get_values(read_content(grouped, [](auto& o) { o.text.decimal = "point"; })),
              ValuesAre({1234, 5, 12, 7}));
  EXPECT_THAT(get_values(read_content(grouped, [](auto& o) { o.text.decimal = "comma"; })),
              ValuesAre({1.234, 5, 12, 7}));
  EXPECT_THAT(get_read_error("a;b\n1.234;5\n12;7\n"), HasSubstr("--decimal"));
  const std::string column = "x\n1,5\n2,25\n0,75\n";
  EXPECT_THAT(get_read_error(column), HasSubstr("--decimal comma"));
  EXPECT_THAT(get_values(read_content(column, [](auto& o) { o.text.decimal = "comma"; })),
              ValuesAre({1.5, 2.25, 0.75}));
}

TEST_F(Text, ErrorsNameTheirLocation) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a,b\n1,2\n3,oops\n5,6\n", "line 3, column 2 ('b'): 'oops'"},
      {"a,b\nERR,2\n3,4\n5,6\n", "line 2, column 1 ('a'): 'ERR'"},
      {"a,b\n1,ERR\n3,ERR\n5,ERR\n4,0.5\n", "line 2, column 2"},
      {"a,b\n1,1.5%\n3,2.5%\n0,0.7%\n", "'1.5%' is not a plain number"},
      {"(1.5),(2.5)\n3.5,1.2\n0.1,0.4\n", "line 1"},
      {"a;b\n1,5;2,5\n0,1;0.25\n0,7;3,5\n", "another decimal mark"},
      {"a,b\n1,2\n3,inf\n", "line 3, column 2 ('b'): the value is infinite"},
      {"a,b\n1,2\n3,4,5\n6,7\n", "line 3: there are 3 fields"},
      {"a,b\n1,2\n4,0\n3", "truncated"},
      {"a,b\n1,2\n\"3,4\n5,6\n", "line 3: a quote"},
      {"a,b\n1,2\na,b\n5,6\n", "the header is repeated"},
      {"a,b\n1.5,2,3\n0.5,6,1\n", "2 names"},
      {"a,b\n", "no rows of numbers"},
      {"", "empty"},
      {"1 2\n3\n4 5\n", "line 2"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(get_read_error(text), AllOf(HasSubstr("data.csv"), HasSubstr(message))) << text;
  }
  std::string truncated = "a,b\n" + generate_rows(20, [](int) { return ""; });
  truncated.resize(truncated.size() - 4);
  EXPECT_THAT(read_content(truncated), HasNote("truncated"));
}

TEST_F(Text, WideTableRequiresOrientation) {
  const std::string wide = "left,1,5,2\nright,7,3,4\n";
  EXPECT_THAT(get_read_error(wide), HasSubstr("--transpose for 3 steps of 2 channels"));
  const Dataset data = read_content(wide, [](auto& o) { o.transpose = true; });
  EXPECT_THAT(get_values(data), ValuesAre({1, 7, 5, 3, 2, 4}));
  EXPECT_THAT(data.observations.names(), ElementsAre("left", "right"));
}

TEST_F(Text, UnsupportedFormatsAreIdentified) {
  EXPECT_THAT(get_read_error("PAR1\x15\x04"), HasSubstr("read_parquet"));
  EXPECT_THAT(get_read_error("\x80\x04\x95"), HasSubstr("pickle"));
  EXPECT_THAT(get_read_error("\x1F\x8B\x08"), HasSubstr("compressed file is truncated"));
  EXPECT_THAT(get_read_error("[[1,2],\n[3,4]]"), HasSubstr("JSON"));
  EXPECT_THAT(get_read_error("<!DOCTYPE html>"), HasSubstr("web page"));
  EXPECT_THAT(get_load_error({get_path("absent.csv")}), HasSubstr("No such file"));
  EXPECT_THAT(get_load_error({get_path("")}), HasSubstr("directory"));
  EXPECT_THAT(get_read_error("1\n2\n", [](auto& o) { o.variable = "x"; }),
              HasSubstr("--var is for"));
}

TEST_F(Text, SizesAboveLimitsAreRejected) {
  EXPECT_THAT(get_read_error(std::string(1'000'001, ',') + "1\n"), HasSubstr("limit of 1000000"));
  std::filesystem::resize_file(save_file("1,2\n"), 2'000'000'001);
  EXPECT_THAT(get_load_error({get_path("data.csv")}), HasSubstr("at most 2000000000 bytes"));
}

TEST_F(Text, ReadsStandardInput) {
  const int original = ::dup(STDIN_FILENO);
  const int file = ::open(save_file("a,b\n1,2\n5,3\n").c_str(), O_RDONLY);
  ::dup2(file, STDIN_FILENO);
  const Dataset data = load_files({"-"});
  ::dup2(original, STDIN_FILENO);
  ::close(original);
  ::close(file);
  EXPECT_THAT(get_values(data), ValuesAre({1, 2, 5, 3}));
  EXPECT_EQ(data.name, "standard input");
}

}  // namespace
}  // namespace latdim::testing
