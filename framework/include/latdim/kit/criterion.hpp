#pragma once

// A criterion is a type with two static functions, exported by LATDIM_EXPORT_CRITERION(Type):
//
//   static Json describe();
//   static double score(const Row& row, const Table& table);   // lower is better
//
// One that needs the whole table at once, or gives standard errors, has in place of `score`:
//
//   static Json score_all(const Table& table, const Json& options);
//
// It may also approximate itself by penalties in nats for each parameter. A search spends its
// restarts on the candidates that are best under them:
//
//   static std::vector<double> estimate_penalties(double steps, double channels);

#include <string>
#include <string_view>
#include <vector>

#include "latdim/candidate.hpp"
#include "latdim/kit/reply.hpp"

namespace latdim::kit {

/// One fitted candidate.
struct Row {
  Candidate candidate;
  double log_likelihood = 0;
  double parameters = 0;
  Json quantities;  ///< Has every quantity that the criterion's description `needs`.
};

struct Table {
  double steps = 0;  ///< Steps at which anything was observed, over all trials.
  std::vector<Row> rows;
  Json ladder;  ///< The parameter count of every candidate up to the largest, fitted or not.

  explicit Table(const Json& json) : steps(json.at("steps")), ladder(json.at("ladder")) {
    for (const Json& row : json.at("candidates")) {
      rows.push_back({row.get<Candidate>(), row.at("log_likelihood"), row.at("parameters"),
                      row.at("quantities")});
    }
  }
};

template <class Criterion>
const void* find_criterion_extension([[maybe_unused]] const char* id) {
  if constexpr (requires { &Criterion::estimate_penalties; }) {
    static const latdim_criterion table{
        sizeof(latdim_criterion),
        [](const char* size_text, const char*, const latdim_reply* reply) {
          return guarded(reply, [&] {
            const Json size = Json::parse(size_text);
            send(reply, Json{{"penalties", Criterion::estimate_penalties(size.at("steps"),
                                                                         size.at("channels"))}});
          });
        }};
    if (std::string_view(id) == LATDIM_PENALTIES) return &table;
  }
  return nullptr;
}

template <class Criterion>
const latdim_plugin* export_criterion() {
  static const latdim_criterion criterion{
      sizeof(latdim_criterion),
      [](const char* table_text, [[maybe_unused]] const char* options, const latdim_reply* reply) {
        return guarded(reply, [&] {
          const Table table(Json::parse(table_text));
          if constexpr (requires { &Criterion::score_all; }) {
            send(reply, Criterion::score_all(table, Json::parse(options)));
          } else {
            std::vector<double> scores;
            scores.reserve(table.rows.size());
            for (const Row& row : table.rows) scores.push_back(Criterion::score(row, table));
            send(reply, Json{{"scores", scores}});
          }
        });
      }};
  static const std::string description = Criterion::describe().dump();
  static const latdim_plugin plugin{sizeof(latdim_plugin),
                                    LATDIM_ABI_MAJOR,
                                    description.c_str(),
                                    nullptr,
                                    &criterion,
                                    find_criterion_extension<Criterion>};
  return &plugin;
}

}  // namespace latdim::kit

#define LATDIM_EXPORT_CRITERION(Type)                     \
  extern "C" const latdim_plugin* latdim_plugin_entry() { \
    return ::latdim::kit::export_criterion<Type>();       \
  }
