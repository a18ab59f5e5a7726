#include "latdim/plugin_abi.h"

const latdim_plugin* latdim_plugin_entry(void) {
  static const latdim_plugin plugin = {
      sizeof(latdim_plugin), LATDIM_ABI_MAJOR + 1, "{}", NULL, NULL, NULL};
  return &plugin;
}
