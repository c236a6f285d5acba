/* A plug-in from an earlier release. */
#include "tickwood/plugin.h"

static const tw_native_model *const none[] = {NULL};
const tw_plugin tw_plugin_entry = {"0.0.9", none};
