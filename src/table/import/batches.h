/* Where an import's rows wait: in batches of component values, laid out as tw_spawn_arrays takes
 * them. Every row starts from the defaults, so a blank cell needs no work. */
#ifndef TWI_TABLE_IMPORT_BATCHES_H
#define TWI_TABLE_IMPORT_BATCHES_H

#include "table/import/importer.h"

/* The place of a component among the parts, to which it is added if need be. */
tw_status twi_import_part(tw_import *import, const tw_type *type, size_t *index);

/* Once all the parts are known. */
void twi_lay_out_batches(tw_import *import);

tw_status twi_start_batch(tw_import *import);

/* The batch that the next row goes into, at its `count`. */
static inline tw_status twi_find_room(tw_import *import, twi_import_batch **batch) {
    size_t count = import->batches.count;
    if (TWI_UNLIKELY(count == 0 || import->batches.items[count - 1].count == import->batch_rows)) {
        TW_TRY(twi_start_batch(import));
    }
    *batch = &import->batches.items[import->batches.count - 1];
    return TW_OK;
}

static inline tw_entity *twi_batch_ids(const tw_import *import, const twi_import_batch *batch) {
    return (tw_entity *)(void *)(batch->memory + import->ids_offset);
}

static inline bool *twi_batch_presence(const tw_import *import, const twi_import_batch *batch,
                                       size_t row) {
    return (bool *)batch->memory + import->presence_offset + row * import->parts.count;
}

static inline void *twi_batch_value(const twi_import_batch *batch, const twi_part *part,
                                    size_t row) {
    return batch->memory + part->offset + row * part->type->size;
}

/* Records a cell of a field or a tag, in that row of the last batch. A row gets a component if it
 * has a value for any of its fields, or a yes for a tag. */
static inline tw_status twi_record_cell(tw_import *import, twi_import_column *column,
                                        const twi_import_batch *batch, size_t row, bool is_blank,
                                        bool gives_part) {
    if (is_blank && import->edges.network && column->part == TWI_ENDS_PART) {
        return tw_fail(TW_INVALID, "the link's %s is blank", column->field->name);
    }
    if (is_blank && import->keeps_blanks) {
        TW_TRY(TWI_RESERVE(NULL, &column->blank_rows, 1));
        column->blank_rows.items[column->blank_rows.count++] = import->rows - batch->count + row;
    }
    column->blanks += is_blank;
    twi_batch_presence(import, batch, row)[column->part] |= gives_part;
    return TW_OK;
}

/* Takes the next `count` rows of the batch, whose cells have been read. */
static inline void twi_take_rows(tw_import *import, twi_import_batch *batch, size_t count) {
    for (size_t row = batch->count; import->is_export && row < batch->count + count; row++) {
        for (size_t i = 0; i < import->parts.count; i++) {
            import->parts.items[i].absences += !twi_batch_presence(import, batch, row)[i];
        }
    }
    for (size_t i = 0; import->edges.network && i < count; i++) {
        twi_batch_ids(import, batch)[batch->count + i] =
            import->format == TWI_FROM_CSV ? import->row : import->rows + i + 1;
    }
    batch->count += count;
    import->rows += count;
}

#endif
