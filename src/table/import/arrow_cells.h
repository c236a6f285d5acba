/* Converts one value of an Arrow column to a field's kind, or refuses it. Nothing is wrapped or cut
 * short, and text is read as the same text in a CSV file would be. */
#ifndef TWI_TABLE_IMPORT_ARROW_CELLS_H
#define TWI_TABLE_IMPORT_ARROW_CELLS_H

#include "format/arrow/read.h"
#include "tickwood/import.h"

/* Both leave their output alone if the cell is blank: null, or a NaN where no float is wanted. */
tw_status twi_arrow_item(tw_import *import, const twi_arrow_cell *cell, tw_kind kind, void *item,
                         bool *is_blank);

/* Sets one field of the struct at `value`. `item_type` is that of a list's items. */
tw_status twi_arrow_field(tw_import *import, const twi_arrow_cell *cell,
                          const twi_arrow_type *item_type, const tw_field *field, void *value,
                          bool *is_blank);

#endif
