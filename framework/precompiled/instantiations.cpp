#define LATDIM_EXTERN
#include "common.hpp"
