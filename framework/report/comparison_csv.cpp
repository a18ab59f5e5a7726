#include <algorithm>

#include "latdim/report.hpp"
#include "latdim/write.hpp"
#include "report/comparison_view.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

struct CsvColumn {
  std::string name;
  Json::json_pointer pointer;  ///< Into a result.
};

/// A string is escaped like a CSV header, so that a spreadsheet never runs it as a formula. The
/// round trip through JSON replaces bytes that are not UTF-8.
std::string format_csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string cell =
      to_csv(Columns({}, {Json::parse(host::serialize_json(value)).get<std::string>()}));
  cell.pop_back();
  return cell;
}

/// The keys of `result` that the CSV has, with its trend's scores and only its model's axes.
Json create_csv_record(const Json& comparison, const Json& result) {
  Json record = Json::object();
  for (const char* key : {"dataset", "condition", "model", "fraction", "data", "truth", "selected",
                          "picks", "partial", "error", "data_hash"}) {
    if (result.contains(key)) record[key] = result[key];
  }
  if (record.contains("error")) return record;
  const SizeFormatter formatter(result.at("axes"));
  const auto erase_unused_axes = [&](Json& pick) {
    if (!formatter.has_dim) pick.erase("dim");
    if (!formatter.has_states) pick.erase("states");
  };
  erase_unused_axes(record["selected"]);
  for (Json& pick : record["picks"]) erase_unused_axes(pick);
  for (const Json& trend : comparison.at("trends")) {
    if (trend.at("dataset") != result["dataset"] || trend.at("model") != result["model"] ||
        is_automatic(trend) != is_automatic(result))
      continue;
    const Json& fractions = trend.at("fractions");
    const auto index =
        std::find(fractions.begin(), fractions.end(), result.at("fraction")) - fractions.begin();
    for (const auto& [criterion, points] : trend.at("picks").items()) {
      if (const Json& point = points.at(index); !point.is_null())
        record["picks"][criterion]["normalised"] = point.at("normalised");
    }
  }
  return record;
}

std::vector<CsvColumn> list_csv_columns(const Json& comparison, const std::vector<Json>& records) {
  const Json::json_pointer root;
  std::vector<CsvColumn> columns;
  for (const char* key : {"dataset", "condition", "model", "fraction"})
    columns.push_back({key, root / key});
  for (const char* key : {"trials", "steps", "channels"})
    columns.push_back({key, root / "data" / key});
  for (const std::string key : {"dim", "states"})
    columns.push_back({"true_" + key, root / "truth" / key});
  for (const char* key : {"criterion", "dim", "states", "at_limit"})
    columns.push_back({key, root / "selected" / key});
  if (list_quantities(comparison).size() > 1)
    columns.push_back({"quantity", root / "selected" / "quantity"});
  columns.push_back({"partial", root / "partial"});
  for (const std::string& name : get_criteria(comparison)) {
    for (const char* key : {"dim", "states", "at_limit", "normalised"})
      columns.push_back({name + "_" + key, root / "picks" / name / key});
  }
  columns.push_back({"data_hash", root / "data_hash"});
  std::erase_if(columns, [&](const CsvColumn& column) {
    return std::ranges::none_of(records, [&](const Json& r) { return r.contains(column.pointer); });
  });
  columns.push_back({"error", root / "error"});
  return columns;
}

}  // namespace
}  // namespace report

std::string format_comparison_csv(const Json& comparison) {
  using namespace report;
  std::vector<Json> records;
  for (const Json& result : comparison.at("results"))
    records.push_back(create_csv_record(comparison, result));
  const std::vector<CsvColumn> columns = list_csv_columns(comparison, records);
  std::string text;
  const auto append_line = [&](const auto& get_value) {
    for (const CsvColumn& column : columns)
      text += format_csv_cell(get_value(column)) + (&column == &columns.back() ? "\n" : ",");
  };
  append_line([](const CsvColumn& column) { return Json(column.name); });
  for (const Json& record : records) {
    append_line([&](const CsvColumn& column) {
      return record.contains(column.pointer) ? record[column.pointer] : Json();
    });
  }
  return text;
}

}  // namespace latdim
