/* The labels of enums. A label is found by its name in any case, as a field is. */
#ifndef TWI_ECS_TYPES_LABEL_H
#define TWI_ECS_TYPES_LABEL_H

#include "base/utf8.h"
#include "tickwood/type.h"

static inline const tw_label *twi_labels_end(const tw_enum *labels) {
    return labels->labels + labels->label_count;
}

/* NULL if there is none. */
const tw_label *twi_find_label(const tw_enum *labels, const char *name);

/* The same for an enum field, but TW_INVALID with a suggestion if there is none. */
tw_status twi_label_named(const tw_field *field, const char *name, int64_t *value);

/* The label to suggest for a misspelt name. */
twi_nearest twi_nearest_label(const tw_enum *labels, const char *name);

/* The name of the first label that has this value, or NULL. `labels` may be NULL. */
const char *twi_label_of(const tw_enum *labels, int64_t value);

/* The same for the item of a field at `place`. */
const char *twi_label_at(const tw_field *field, const void *place);

/* Whether both have the same labels in the same order, or both are NULL. */
bool twi_same_labels(const tw_enum *a, const tw_enum *b);

/* Adds a field's labels to a hash, which stays as it is if there are none. */
uint64_t twi_mix_labels(uint64_t hash, const tw_field *field);

/* For a kind of integer. A u64 holds any bits. */
bool twi_kind_holds(tw_kind kind, int64_t value);

#endif
