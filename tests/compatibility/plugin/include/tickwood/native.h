/* A model written in C: what the bundled models are, and what a plug-in offers. It is constant
 * data, so a program can list a model's parameters, or bind a stored world's processors, without
 * running any of it. */
#ifndef TICKWOOD_NATIVE_H
#define TICKWOOD_NATIVE_H

#include "processor.h"

TW_BEGIN_C

typedef struct tw_native_processor {
    const tw_processor *processor;
    int32_t priority;
    bool optional; /* not in a new world, but an add_processor command may name it */
} tw_native_processor;

typedef struct tw_native_metric {
    const char *name;
    const char *expression; /* an aggregate, such as "count(Sheep)" */
} tw_native_metric;

/* Handles the `custom` commands with this action. If `handle` fails, what it did is undone. */
typedef struct tw_native_action {
    const char *name;
    tw_status (*handle)(tw_world *world, const void *arguments);
    /* Declared like a component, with a field for each other key that the payload may have. A
     * command that does not fit is refused, and `handle` gets a value of this type. With NULL, any
     * keys will do, and it gets the payload's JSON as a C string. */
    const tw_type *arguments;
} tw_native_action;

/* Columns such as "position.x" that a viewer draws first. Any may be NULL. */
typedef struct tw_native_view {
    const char *x;
    const char *y;
    const char *colour;
    uint64_t reserved[2];
} tw_native_view;

/* Each list ends with an entry of zeros, and may be NULL. */
typedef struct tw_native_model {
    const char *name;
    const char *description;
    const tw_type *params; /* a resource named Params, whose fields are the parameters; or NULL */
    const tw_type *const *components;
    const tw_native_processor *processors;
    /* Checks the parameters whenever they are set. Optional. */
    tw_status (*check)(const tw_world *world);
    /* Spawns the first entities, once the parameters are set. Optional. */
    tw_status (*populate)(tw_world *world);
    const tw_native_metric *metrics;
    const tw_native_action *actions;
    tw_native_view view;
    uint64_t reserved[4];
} tw_native_model;

/* Defines the model's types, sets its parameters (NULL for the defaults), adds its processors and
 * populates the world. */
TW_API tw_status tw_start_native(tw_world *world, const tw_native_model *model, const void *params);

TW_END_C
#endif
