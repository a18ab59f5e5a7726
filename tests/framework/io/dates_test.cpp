#include "io/text/dates.hpp"

#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

using io::DateOrder;
using Dates = FileTest;

std::optional<double> parse_seconds(const char* cell, DateOrder order = DateOrder::kMonthFirst) {
  return io::DateParser(order).parse_seconds(cell);
}

TEST_F(Dates, AllFormatsGiveUnixTime) {
  // From `date -u -d 2024-09-30 +%s`, and likewise for the others.
  constexpr double kSeptember30 = 1727654400;
  for (const char* cell :
       {"2024-09-30", "2024/9/30", "2024.09.30", "9/30/2024", "09-30-24", "30 Sep 2024",
        "30SEP2024", "30-Sept-24", "September 30, 2024", "2024-Sep-30", "2024-09-30T00:00:00Z",
        "9/30/2024 12:00 AM", "2024-09-30 02:00:00+02:00", "2024-09-29 18:30 UTC-0530"}) {
    EXPECT_EQ(parse_seconds(cell), kSeptember30) << cell;
  }
  EXPECT_EQ(parse_seconds("30.9.2024", DateOrder::kDayFirst), kSeptember30);
  for (const char* cell : {"2024-07", "2024M07", "2024Q3", "2024-q3", "Jul 2024", "Jul-24"}) {
    EXPECT_EQ(parse_seconds(cell), 1719792000) << cell;
  }
  EXPECT_EQ(parse_seconds("1/1/59"), -347155200);
  EXPECT_EQ(parse_seconds("2/29/00"), 951782400);
  EXPECT_EQ(parse_seconds("1:02:03.5 pm"), 46923.5);
  EXPECT_EQ(parse_seconds("36:00:00,5"), 129600.5);
  EXPECT_EQ(parse_seconds("2 days 00:00:01"), 172801);
}

TEST_F(Dates, LabelsAreNotDates) {
  for (const char* cell : {"market 12", "1-40-2", "1.2.3.4", "2024Q5", "12-345", "1/2/20245"}) {
    EXPECT_FALSE(io::is_date(cell)) << cell;
  }
}

TEST_F(Dates, ImpossibleDateErrorNamesFileLineAndCause) {
  for (const auto& [cell, cause] : {std::pair("2024-02-31", "February 2024 has days 1 to 29"),
                                    {"29/2/2023", "February 2023 has days 1 to 28"},
                                    {"31 Apr 24 10:00", "April 2024 has days 1 to 30"},
                                    {"2024-13-01", "out of range"}}) {
    const std::string text =
        std::string("day,x\n2024-01-01,5\n") + cell + ",2\n2024-05-01,7\n2024-05-02,1\n";
    EXPECT_THAT(get_read_error(text),
                AllOf(HasSubstr("data.csv, line 3"), HasSubstr(cell), HasSubstr(cause)));
    EXPECT_EQ(read_content(text, [](auto& o) { o.ignore_columns = {"day"}; }).steps(), 4);
    EXPECT_EQ(read_content(text, [](auto& o) { o.rows = "3:"; }).steps(), 2);
  }
  EXPECT_THAT(get_read_error("2023-02-29,1\n2023-03-01,5\n2023-03-02,2\n"),
              AllOf(HasSubstr("line 1"), HasSubstr("February 2023")));
}

TEST_F(Dates, DatesValidInOnlyOneOrderAreAccepted) {
  EXPECT_EQ(read_content("date,x\n1/1/2024,5\n1/2/2024,2\n25/1/2024,7\n1/3/2024,1\n").steps(), 4);
}

}  // namespace
}  // namespace latdim::testing
