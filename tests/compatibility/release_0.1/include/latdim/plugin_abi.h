/* The boundary between the latdim host and its plugins. docs/plugins.md gives the JSON documents.
 *
 * Ownership: only pointers with shapes, opaque handles and JSON text cross, and whoever allocates
 * frees. Arguments are valid during the call, except that a view and the host outlive the
 * preparation made from them, and a preparation outlives its fits.
 *
 * Threads: any function may be called from any thread. A preparation is shared by concurrent
 * calls. A fit is used by one call at a time.
 *
 * Compatibility: structs begin with their size and only ever grow at the end. Host and plugin must
 * have the same LATDIM_ABI_MAJOR. No exception may cross.
 */
#ifndef LATDIM_PLUGIN_ABI_H
#define LATDIM_PLUGIN_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LATDIM_ABI_MAJOR 1
#define LATDIM_EXPORT __attribute__((visibility("default")))

/* With any status but LATDIM_OK, the reply's text is the message. */
typedef int32_t latdim_status;
enum {
  LATDIM_OK = 0,
  LATDIM_FAILED = 1,
  LATDIM_BAD_INPUT = 2,
  LATDIM_CANCELLED = 3,
  LATDIM_INVALID_PARAMETER = 4 /* The text is JSON: parameter, cause, message. */
};

/* A named, row-major array. */
typedef struct latdim_array {
  size_t size;
  const char* name;
  const char* about; /* JSON: dimension labels, display kind and help. */
  size_t rank;
  const size_t* shape;
  const double* values;
} latdim_array;

/* Where a plugin puts its answer. The host copies what it is given. */
typedef struct latdim_reply {
  size_t size;
  void* context;
  void (*text)(void* context, const char* text, size_t length);
  void (*array)(void* context, const latdim_array* array);
} latdim_reply;

/* What the host lends. */
typedef struct latdim_host {
  size_t size;
  void* context;
  /* Runs body(argument, i) for each i < count. The waiting thread takes on no unrelated work. */
  void (*parallel_for)(void* context, size_t count, void (*body)(void*, size_t), void* argument);
  int (*cancelled)(void* context);
  void (*log)(void* context, const char* message);
} latdim_host;

/* Consecutive rows that a model treats as one independent trial. */
typedef struct latdim_segment {
  size_t first_row;
  size_t length;
} latdim_segment;

/* The part of a data set that a fit may see. NaN is a missing entry. */
typedef struct latdim_view {
  size_t size;
  const char* about;    /* JSON: kind, channel names, time step. */
  const double* values; /* Channel c of row r is values[r * row_stride + channels[c]]. */
  size_t row_stride;
  size_t channel_count;
  const size_t* channels;
  size_t segment_count;
  const latdim_segment* segments;
  size_t side_count;
  const latdim_array* const* side; /* Rows x columns, with the same rows as `values`. */
} latdim_view;

typedef struct latdim_prepared latdim_prepared;
typedef struct latdim_fit latdim_fit;

/* Flags for latdim_model.write. */
enum {
  LATDIM_WRITE_COMPACT = 1,  /* Only this plugin will read it back. */
  LATDIM_WRITE_CANONICAL = 2 /* Use the model's reproducible latent basis. */
};

typedef struct latdim_model {
  size_t size;
  /* Work shared by all fits of a view. It should put off whatever only fitting needs. */
  latdim_status (*prepare)(const latdim_host* host, const latdim_view* view, const char* options,
                           latdim_prepared** prepared, const latdim_reply* reply);
  void (*free_prepared)(latdim_prepared* prepared);
  /* Replies with the candidates that are feasible on this view and how they nest. */
  latdim_status (*plan)(const latdim_prepared* prepared, const latdim_reply* reply);
  /* Replies with a candidate's number of identifiable parameters. */
  latdim_status (*count)(const latdim_prepared* prepared, const char* candidate,
                         const latdim_reply* reply);
  /* Starting point number `index` for a candidate. */
  latdim_status (*start)(const latdim_prepared* prepared, const char* candidate, size_t index,
                         uint64_t seed, latdim_fit** fit, const latdim_reply* reply);
  /* Validates parameters and replies with the candidate that they belong to. */
  latdim_status (*identify)(const char* params, const latdim_reply* reply);
  /* A fit at exactly these parameters, to be scored or inferred from. */
  latdim_status (*load)(const latdim_prepared* prepared, const char* params, latdim_fit** fit,
                        const latdim_reply* reply);
  void (*free_fit)(latdim_fit* fit);
  /* One E-step and one M-step. `objective` is at the parameters that the fit had before. */
  latdim_status (*step)(latdim_fit* fit, double* objective, const latdim_reply* reply);
  /* Replies with the log-likelihood at the current parameters. */
  latdim_status (*score)(latdim_fit* fit, const latdim_reply* reply);
  latdim_status (*write)(latdim_fit* fit, uint32_t flags, const latdim_reply* reply);
} latdim_model;

typedef struct latdim_criterion {
  size_t size;
  /* A pure function from the table of candidates to their scores. */
  latdim_status (*score)(const char* table, const char* options, const latdim_reply* reply);
} latdim_criterion;

/* Parameters as a flat vector, so that the host can extrapolate steps. */
#define LATDIM_VECTOR "latdim.vector/1"
typedef struct latdim_vector {
  size_t size;
  /* Replies with one array. */
  latdim_status (*get)(latdim_fit* fit, const latdim_reply* reply);
  latdim_status (*set)(latdim_fit* fit, const double* values, size_t length,
                       const latdim_reply* reply);
} latdim_vector;

/* The objective's slope in that vector, so that the host can take quasi-Newton steps. */
#define LATDIM_GRADIENT "latdim.gradient/1"
typedef struct latdim_gradient {
  size_t size;
  /* At the vector last set. LATDIM_FAILED means that the point is outside the model. */
  latdim_status (*evaluate)(latdim_fit* fit, double* objective, double* gradient, size_t length,
                            const latdim_reply* reply);
  /* Multiplies by a positive definite guess at the inverse information at the last evaluation. */
  latdim_status (*precondition)(latdim_fit* fit, double* values, size_t length,
                                const latdim_reply* reply);
} latdim_gradient;

/* Warm starts: drops or adds dimensions or states, or changes a selectable option. */
#define LATDIM_ADAPT "latdim.adapt/1"
typedef struct latdim_adapt {
  size_t size;
  /* With `explore` 0, a parent that nests in the candidate must keep its likelihood. */
  latdim_status (*adapt)(const latdim_prepared* prepared, const char* candidate, const char* params,
                         int explore, latdim_fit** fit, const latdim_reply* reply);
} latdim_adapt;

/* Extensions that answer a JSON request about a fit, with JSON and arrays. */
#define LATDIM_QUANTITIES "latdim.quantities/1"
#define LATDIM_SUMMARISE "latdim.summarise/1"
#define LATDIM_INFER "latdim.infer/1"
typedef struct latdim_query {
  size_t size;
  latdim_status (*answer)(latdim_fit* fit, const char* request, const latdim_reply* reply);
} latdim_query;

/* Draws data. The view has the trials and any side arrays, and no channels. */
#define LATDIM_SIMULATE "latdim.simulate/1"
typedef struct latdim_simulate {
  size_t size;
  latdim_status (*simulate)(const char* params, const latdim_view* view, uint64_t seed,
                            const latdim_reply* reply);
} latdim_simulate;

typedef struct latdim_plugin {
  size_t size;
  uint32_t abi_major;
  const char* description;   /* JSON: name, version, help, options and so on. */
  const latdim_model* model; /* Exactly one of these two is set. */
  const latdim_criterion* criterion;
  const void* (*extension)(const char* id); /* May be null. Gives null for an unknown id. */
} latdim_plugin;

/* The one symbol that a plugin exports. The result lives as long as the process. */
LATDIM_EXPORT const latdim_plugin* latdim_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
