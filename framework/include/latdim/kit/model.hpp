#pragma once

// A model is a type that stands for "this model, prepared on one view of the data", exported by
// LATDIM_EXPORT_MODEL(Type). Its const members are called from several threads at once.
//
//   struct Model {
//     static Json describe();
//     static Candidate identify(const Json& params);
//     Model(Host, View, const Json& options);
//     Json plan() const;
//     Json count(const Candidate&) const;
//     Fit start(const Candidate&, std::size_t index, std::uint64_t seed) const;
//     Fit load(const Json& params) const;
//     struct Fit {
//       double step();
//       Json score();
//       Json write(WriteAs);
//     };
//   };
//
// Each member below is optional, and having it turns its extension on.
//
//   Fit Model::adapt(const Candidate&, const Json& params, bool explore) const;
//   static Answer Model::simulate(const Json& params, View, std::uint64_t seed);
//   std::vector<double> Fit::vector();          void Fit::set_vector(std::span<const double>);
//   double Fit::evaluate(std::span<double> gradient);   void Fit::precondition(std::span<double>);
//   Answer Fit::quantities(const Json& request);   and likewise summarise and infer

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "latdim/candidate.hpp"
#include "latdim/kit/host.hpp"
#include "latdim/kit/reply.hpp"
#include "latdim/kit/view.hpp"

namespace latdim::kit {

struct WriteAs {
  bool compact = false;    ///< Only this plugin will read it back.
  bool canonical = false;  ///< Use the reproducible latent basis.
};

/// The C function tables for one model type.
template <class Model>
class ModelExport {
 public:
  static const latdim_plugin* plugin() {
    static const latdim_model model{sizeof(latdim_model),
                                    prepare,
                                    free_prepared,
                                    plan,
                                    count,
                                    start,
                                    identify,
                                    load,
                                    free_fit,
                                    step,
                                    score,
                                    write};
    static const std::string description = Model::describe().dump();
    static const latdim_plugin entry{
        sizeof(latdim_plugin), LATDIM_ABI_MAJOR, description.c_str(), &model, nullptr, extension};
    return &entry;
  }

 private:
  using Fit = typename Model::Fit;
  using Reply = const latdim_reply*;

  static const Model& get_model(const latdim_prepared* handle) {
    return *reinterpret_cast<const Model*>(handle);
  }
  static Fit& get_fit(latdim_fit* handle) { return *reinterpret_cast<Fit*>(handle); }
  static latdim_fit* get_handle(Fit* fit) { return reinterpret_cast<latdim_fit*>(fit); }
  static Candidate parse_candidate(const char* text) { return Json::parse(text).get<Candidate>(); }

  static latdim_status prepare(const latdim_host* host, const latdim_view* view,
                               const char* options, latdim_prepared** prepared, Reply reply) {
    return guarded(reply, [&] {
      *prepared = reinterpret_cast<latdim_prepared*>(
          new Model(Host(host), View(view), Json::parse(options)));
    });
  }
  static void free_prepared(latdim_prepared* prepared) { delete &get_model(prepared); }
  static latdim_status plan(const latdim_prepared* prepared, Reply reply) {
    return guarded(reply, [&] { send(reply, get_model(prepared).plan()); });
  }
  static latdim_status count(const latdim_prepared* prepared, const char* candidate, Reply reply) {
    return guarded(reply,
                   [&] { send(reply, get_model(prepared).count(parse_candidate(candidate))); });
  }
  static latdim_status start(const latdim_prepared* prepared, const char* candidate,
                             std::size_t index, std::uint64_t seed, latdim_fit** fit, Reply reply) {
    return guarded(reply, [&] {
      *fit =
          get_handle(new Fit(get_model(prepared).start(parse_candidate(candidate), index, seed)));
    });
  }
  static latdim_status identify(const char* params, Reply reply) {
    return guarded(reply, [&] { send(reply, Json(Model::identify(Json::parse(params)))); });
  }
  static latdim_status load(const latdim_prepared* prepared, const char* params, latdim_fit** fit,
                            Reply reply) {
    return guarded(
        reply, [&] { *fit = get_handle(new Fit(get_model(prepared).load(Json::parse(params)))); });
  }
  static void free_fit(latdim_fit* fit) { delete &get_fit(fit); }
  static latdim_status step(latdim_fit* fit, double* objective, Reply reply) {
    return guarded(reply, [&] { *objective = get_fit(fit).step(); });
  }
  static latdim_status score(latdim_fit* fit, Reply reply) {
    return guarded(reply, [&] { send(reply, get_fit(fit).score()); });
  }
  static latdim_status write(latdim_fit* fit, std::uint32_t flags, Reply reply) {
    const WriteAs as{(flags & LATDIM_WRITE_COMPACT) != 0, (flags & LATDIM_WRITE_CANONICAL) != 0};
    return guarded(reply, [&] { send(reply, get_fit(fit).write(as)); });
  }

  static latdim_status get_vector(latdim_fit* fit, Reply reply) {
    return guarded(reply, [&] {
      const std::vector<double> values = get_fit(fit).vector();
      const std::size_t length = values.size();
      const latdim_array array{sizeof(latdim_array), "vector", "{}", 1, &length, values.data()};
      reply->array(reply->context, &array);
    });
  }
  static latdim_status set_vector(latdim_fit* fit, const double* values, std::size_t length,
                                  Reply reply) {
    return guarded(reply, [&] { get_fit(fit).set_vector({values, length}); });
  }
  static latdim_status evaluate(latdim_fit* fit, double* objective, double* gradient,
                                std::size_t length, Reply reply) {
    return guarded(reply, [&] { *objective = get_fit(fit).evaluate({gradient, length}); });
  }
  static latdim_status precondition(latdim_fit* fit, double* values, std::size_t length,
                                    Reply reply) {
    return guarded(reply, [&] { get_fit(fit).precondition({values, length}); });
  }
  static latdim_status adapt(const latdim_prepared* prepared, const char* candidate,
                             const char* params, int explore, latdim_fit** fit, Reply reply) {
    return guarded(reply, [&] {
      *fit = get_handle(new Fit(get_model(prepared).adapt(parse_candidate(candidate),
                                                          Json::parse(params), explore != 0)));
    });
  }
  static latdim_status simulate(const char* params, const latdim_view* view, std::uint64_t seed,
                                Reply reply) {
    return guarded(reply,
                   [&] { send(reply, Model::simulate(Json::parse(params), View(view), seed)); });
  }

  template <auto Member>
  static const void* query() {
    static const latdim_query table{
        sizeof(latdim_query), [](latdim_fit* fit, const char* request, Reply reply) {
          return guarded(reply, [&] { send(reply, (get_fit(fit).*Member)(Json::parse(request))); });
        }};
    return &table;
  }

  static const void* extension(const char* id_text) {
    [[maybe_unused]] const std::string_view id = id_text;
    if constexpr (requires { &Fit::set_vector; }) {
      static const latdim_vector table{sizeof(latdim_vector), get_vector, set_vector};
      if (id == LATDIM_VECTOR) return &table;
    }
    if constexpr (requires { &Fit::evaluate; }) {
      static const latdim_gradient table{sizeof(latdim_gradient), evaluate, precondition};
      if (id == LATDIM_GRADIENT) return &table;
    }
    if constexpr (requires { &Model::adapt; }) {
      static const latdim_adapt table{sizeof(latdim_adapt), adapt};
      if (id == LATDIM_ADAPT) return &table;
    }
    if constexpr (requires { &Model::simulate; }) {
      static const latdim_simulate table{sizeof(latdim_simulate), simulate};
      if (id == LATDIM_SIMULATE) return &table;
    }
    if constexpr (requires { &Fit::quantities; }) {
      if (id == LATDIM_QUANTITIES) return query<&Fit::quantities>();
    }
    if constexpr (requires { &Fit::summarise; }) {
      if (id == LATDIM_SUMMARISE) return query<&Fit::summarise>();
    }
    if constexpr (requires { &Fit::infer; }) {
      if (id == LATDIM_INFER) return query<&Fit::infer>();
    }
    return nullptr;
  }
};

}  // namespace latdim::kit

// A library of several models gives each entry point a name of its own.
#ifndef LATDIM_ENTRY_POINT
#define LATDIM_ENTRY_POINT latdim_plugin_entry
#endif

#define LATDIM_EXPORT_MODEL(Type)                                      \
  extern "C" LATDIM_EXPORT const latdim_plugin* LATDIM_ENTRY_POINT() { \
    return ::latdim::kit::ModelExport<Type>::plugin();                 \
  }
