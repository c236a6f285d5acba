/* A plug-in from a later release. */
#include "tickwood/plugin.h"

const tw_plugin tw_plugin_entry = {"10.0.0", NULL};
