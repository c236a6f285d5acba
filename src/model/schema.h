/* Types to and from the way that a model file declares them. */
#ifndef TWI_MODEL_SCHEMA_H
#define TWI_MODEL_SCHEMA_H

#include "format/json_write.h"
#include "tickwood/world.h"

/* From a `fields` or `params` object. In an error's sentence, `prefix` goes before the name. */
tw_status twi_define_component(tw_world *world, const char *prefix, const char *name,
                               const json_t *fields, bool is_sparse);
tw_status twi_define_params(tw_world *world, const json_t *params);

/* A model file's `components`, stored as its `sparse` says. */
tw_status twi_define_components(tw_world *world, const json_t *file);

/* Defines each member of a `resources` object, and gives the world its defaults. */
tw_status twi_define_resources(tw_world *world, const json_t *resources);

/* A value with the type's defaults, for the caller to free; NULL without memory. */
void *twi_new_value(const tw_allocator *allocator, const tw_type *type);

/* The reverse, in fields_write.c, as members named for the type, and "params". `value` holds the
 * parameters, or is NULL for their declared defaults. If `typed`, a parameter whose value would not
 * show its type has the longer form. */
void twi_put_fields(twi_writer *writer, const tw_type *type);
void twi_put_params(twi_writer *writer, const tw_type *type, const void *value, bool typed);

/* The member "sparse", or nothing if it would be empty. Add each component, and then end it. */
void twi_add_if_sparse(twi_writer *writer, const tw_type *type, size_t *listed);
void twi_end_sparse(twi_writer *writer, size_t listed);

#endif
