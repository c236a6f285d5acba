/* A shared object whose author forgot TW_PLUGIN. */
#include "tickwood/native.h"

const tw_native_model forgotten = {.name = "forgotten"};
