/* Hannan and Quinn's criterion, -2 log L + 2 k log log n, written directly against the C ABI. */

#include <cjson/cJSON.h>
#include <latdim/plugin_abi.h>
#include <math.h>
#include <string.h>

static double get_number(const cJSON* object, const char* key) {
  return cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

static latdim_status send_reply(const latdim_reply* reply, latdim_status status, const char* text) {
  reply->text(reply->context, text, strlen(text));
  return status;
}

static latdim_status score_candidates(const char* table_text, const char* options,
                                      const latdim_reply* reply) {
  (void)options;
  cJSON* table = cJSON_Parse(table_text);
  cJSON* result = cJSON_CreateObject();
  cJSON* scores = cJSON_AddArrayToObject(result, "scores");
  const double per_parameter = 2 * log(log(get_number(table, "steps")));
  const cJSON* row = NULL;
  cJSON_ArrayForEach(row, cJSON_GetObjectItemCaseSensitive(table, "candidates")) {
    const double value =
        -2 * get_number(row, "log_likelihood") + per_parameter * get_number(row, "parameters");
    cJSON_AddItemToArray(scores, cJSON_CreateNumber(value));
  }
  /* The host copies the reply, so it is freed here, by the side that allocated it. */
  char* text = per_parameter > 0 ? cJSON_PrintUnformatted(result) : NULL;
  const latdim_status status = text != NULL
                                   ? send_reply(reply, LATDIM_OK, text)
                                   : send_reply(reply, LATDIM_FAILED, "it needs 3 steps or more");
  cJSON_free(text);
  cJSON_Delete(result);
  cJSON_Delete(table);
  return status;
}

const latdim_plugin* latdim_plugin_entry(void) {
  static const latdim_criterion criterion = {.size = sizeof(latdim_criterion),
                                             .score = score_candidates};
  static const latdim_plugin plugin = {
      .size = sizeof(latdim_plugin),
      .abi_major = LATDIM_ABI_MAJOR,
      .description =
          "{\"name\": \"hannan-quinn\", \"version\": \"1.0\", \"per_nat\": 2,"
          " \"help\": \"Hannan and Quinn's criterion\"}",
      .criterion = &criterion};
  return &plugin;
}
