/* A plug-in from another version. */
#include "tickwood/plugin.h"

const tw_plugin tw_plugin_entry = {"0.0.9", NULL};
