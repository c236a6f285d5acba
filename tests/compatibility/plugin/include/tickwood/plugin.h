/* Offers native models from a shared object. In one of its files:
 *
 *     TW_PLUGIN(&my_model, &my_other_model);
 *
 * Build it without linking Tickwood, whose functions come from the program that loads it:
 *
 *     cc -shared -fPIC -O2 -ffp-contract=off -I tickwood/include mine.c -o mine.so */
#ifndef TICKWOOD_PLUGIN_H
#define TICKWOOD_PLUGIN_H

#include "native.h"

TW_BEGIN_C

typedef struct tw_plugin {
    const char *version; /* TW_VERSION when it was built; it loads in that release and later ones */
    const tw_native_model *const *models; /* ends with NULL */
} tw_plugin;

/* What the loader looks for. TW_PLUGIN defines it. */
TW_API extern const tw_plugin tw_plugin_entry;

#define TW_PLUGIN(...)                                                                             \
    static const tw_native_model *const tw_i_plugin_models[] = {__VA_ARGS__, NULL};                \
    const tw_plugin tw_plugin_entry = {TW_VERSION, tw_i_plugin_models}

TW_END_C
#endif
