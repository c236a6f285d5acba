/* A selection's rows, a batch of columns at a time: what every format is written from. */
#ifndef TWI_TABLE_EXPORT_BATCHES_H
#define TWI_TABLE_EXPORT_BATCHES_H

#include "base/map.h"
#include "table/export/columns.h"
#include "table/export/picker.h"

/* Where one archetype keeps one column. */
typedef struct twi_report_place {
    const tw_type *type;   /* NULL if it lacks the component; any row may lack a sparse one */
    const tw_field *field; /* NULL for a tag, or a field that the type gained later */
    size_t type_index;
} twi_report_place;

typedef struct twi_batches {
    twi_report_columns columns;
    size_t rows; /* in the batch at hand */

    twi_picker picker;
    bool sorted;
    bool learning;  /* columns are still being found, so a batch ends with its tick */
    bool unstarted; /* no tick has been visited for its rows */
    twi_map learnt; /* the keys of the types whose columns are there */
    twi_map placed; /* from an archetype of this tick to its first entry in `places` */
    TWI_ARRAY(twi_report_place) places;
} twi_batches;

/* Takes over the source. With `fixed`, all the columns are known from the start. `selection` may be
 * NULL. */
tw_status twi_batches_open(tw_source *source, const tw_selection *selection, bool fixed,
                           twi_batches **opened);
void twi_batches_close(twi_batches *batches);

/* Fills the columns; `rows` is 0 only at the end. */
tw_status twi_batches_next(twi_batches *batches);

#endif
