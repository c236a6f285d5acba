/* A design as a table: a column for each parameter, perhaps one of seeds, and a row for each
 * combination. It is imported into a world of its own, so it is read as any other table is. */
#ifndef CLI_SWEEP_DESIGN_TABLE_H
#define CLI_SWEEP_DESIGN_TABLE_H

#include "cli/sweep/design.h"

/* Appends to the design's combinations and seeds. `params` is NULL if the model has none. */
tw_status cli_read_design_table(const cli_args *args, const char *path, const tw_type *params,
                                cli_design *design);

/* One field of the struct at `value`. The caller releases the JSON. */
tw_status cli_field_as_json(const tw_field *field, const void *value, json_t **json);

#endif
