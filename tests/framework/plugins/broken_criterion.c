/* Scores candidates by their likelihood alone, with one fault at a time. */

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "latdim/plugin_abi.h"

static latdim_status score(const char* table, const char* options, const latdim_reply* reply) {
  static atomic_int calls;
  const char* key = "\"log_likelihood\":";
  char text[4096] = "{\"scores\": [";
  for (const char* at = strstr(table, key); at != NULL; at = strstr(at + 1, key)) {
    const double value = strtod(at + strlen(key), NULL) * (strstr(options, "backwards") ? 1 : -1);
    const size_t used = strlen(text);
    snprintf(text + used, sizeof text - used, "%f,",
             value + (strstr(options, "drifts") ? ++calls * 1e-3 : 0));
    if (strstr(options, "short")) break;
  }
  const size_t last = strlen(text) - 1;
  snprintf(text + last, sizeof text - last, "]}");
  reply->text(reply->context, text, strlen(text));
  return LATDIM_OK;
}

const latdim_plugin* latdim_plugin_entry(void) {
  static const latdim_criterion criterion = {sizeof(latdim_criterion), score};
  static const latdim_plugin plugin = {
      .size = sizeof(latdim_plugin),
      .abi_major = LATDIM_ABI_MAJOR,
      .description = "{\"name\": \"broken-criterion\", \"options\": [{\"name\": \"flaw\"}]}",
      .criterion = &criterion};
  return &plugin;
}
