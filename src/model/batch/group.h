/* A group is a compiled list of columns. This says where each column's values are in a world. */
#ifndef TWI_MODEL_BATCH_GROUP_H
#define TWI_MODEL_BATCH_GROUP_H

#include "tickwood/batch.h"

enum { TWI_REASON_BYTES = 256 };

typedef enum twi_column_source {
    TWI_FROM_COMPONENT,  /* a layer too, which is a component of the cells */
    TWI_FROM_RESOURCE,   /* a parameter too */
    TWI_FROM_EXPRESSION, /* with one value for a world */
    TWI_FROM_EACH,       /* an expression with one for each entity */
    TWI_FROM_ID,
    TWI_FROM_TICK,
    TWI_FROM_SEED
} twi_column_source;

typedef struct twi_group_column {
    twi_column_source source;
    tw_kind kind; /* of a field, or of what the expression gives; a handle is TW_U64 */
    char *name;   /* as it was given */
    const tw_type *type;
    const tw_field *field;
    size_t offset; /* of the item, in a value of the type */
    size_t size;   /* of the item */
    size_t term;   /* of a component, in the group's queries */
    tw_expr *expr;
} twi_group_column;

typedef struct twi_batch_group {
    tw_batch_group shape;
    const tw_batch *batch;
    size_t index; /* among the batch's groups */
    bool is_padded;
    double fill;
    bool has_params;
    bool has_each;                      /* any column from TWI_FROM_EACH */
    const twi_group_column *unwritable; /* the first such, or NULL */
    const char *why_unwritable;
    char why_slow[TWI_REASON_BYTES]; /* "" if the fast way serves it */
    tw_query query;                  /* the components that the columns name */
    tw_query writing;                /* the same, with leave to write */
    tw_expr *filter;                 /* or NULL */
    twi_group_column *columns;
    size_t capacity; /* of `columns` */
} twi_batch_group;

/* `world` must outlive the group. The caller sets `batch` and `index`. */
tw_status twi_compile_group(const tw_world *world, const tw_batch_columns *columns,
                            twi_batch_group **group);
void twi_free_batch_group(twi_batch_group *group);

/* Whether `kind` has every value of `other`. Both are from TW_BOOL to TW_F64. */
bool twi_kind_covers(tw_kind kind, tw_kind other);

/* Fills an empty `entities` with those that are the group's rows in a world, in order. */
tw_status twi_list_rows(const twi_batch_group *group, const tw_world *world, tw_bytes *entities);

#endif
