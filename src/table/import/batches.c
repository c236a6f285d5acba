#include "table/import/batches.h"

enum { BATCH_BYTES = 256 << 10 };

tw_status twi_import_part(tw_import *import, const tw_type *type, size_t *index) {
    for (*index = 0; *index < import->parts.count; (*index)++) {
        if (import->parts.items[*index].type == type) {
            return TW_OK;
        }
    }
    TW_TRY(TWI_RESERVE(NULL, &import->parts, 1));
    import->parts.items[import->parts.count++] = (twi_part){.type = type};
    return TW_OK;
}

static void find_plain_numbers(tw_import *import) {
    for (size_t i = 0; i < import->columns.count; i++) {
        twi_import_column *column = &import->columns.items[i];
        const twi_part *part =
            column->role == TWI_NUMBER ? &import->parts.items[column->part] : NULL;
        if (part && part->always) {
            column->offset = part->offset + column->field->offset;
            column->stride = part->type->size;
        }
    }
}

void twi_lay_out_batches(tw_import *import) {
    size_t row_size = sizeof(tw_entity) + import->parts.count, size = 0;
    for (size_t i = 0; i < import->parts.count; i++) {
        row_size += import->parts.items[i].type->size;
    }
    import->batch_rows = twi_max(BATCH_BYTES / row_size, 1);
    import->batch_align = TWI_ALIGN;
    for (size_t i = 0; i < import->parts.count; i++) {
        twi_part *part = &import->parts.items[i];
        import->batch_align = twi_max(import->batch_align, part->type->align);
        part->offset = twi_round_up(size, import->batch_align);
        size = part->offset + import->batch_rows * part->type->size;
    }
    import->ids_offset = twi_round_up(size, TWI_ALIGN);
    import->presence_offset =
        import->ids_offset + (import->has_ids ? import->batch_rows * sizeof(tw_entity) : 0);
    import->batch_size = import->presence_offset + import->batch_rows * import->parts.count;
    find_plain_numbers(import);
}

static void fill_defaults(const tw_import *import, const twi_import_batch *batch) {
    for (size_t i = 0; i < import->parts.count; i++) {
        const twi_part *part = &import->parts.items[i];
        size_t size = part->type->size, total = import->batch_rows * size;
        uint8_t *values = twi_batch_value(batch, part, 0);
        if (part->type == &import->edges.ends) { /* which no world has defined */
            memset(values, 0, size);
        } else if (size > 0) {
            tw_read_defaults(part->type, values);
        }
        for (size_t done = size; done < total; done *= 2) {
            memcpy(values + done, values, twi_min(done, total - done));
        }
    }
    size_t size = import->parts.count, total = import->batch_rows * size;
    bool *present = twi_batch_presence(import, batch, 0);
    for (size_t i = 0; i < size; i++) {
        present[i] = import->parts.items[i].always;
    }
    for (size_t done = size; done < total; done *= 2) {
        memcpy(present + done, present, twi_min(done, total - done));
    }
}

/* A dry run uses one batch over and over. */
tw_status twi_start_batch(tw_import *import) {
    if (import->batches.count == 0 || twi_keeps_rows(import)) {
        TW_TRY(TWI_RESERVE(NULL, &import->batches, 1));
        uint8_t *memory =
            twi_alloc_aligned(import->allocator, import->batch_size, import->batch_align);
        if (!memory) {
            return TW_NO_MEMORY;
        }
        import->batches.items[import->batches.count++].memory = memory;
    }
    twi_import_batch *batch = &import->batches.items[import->batches.count - 1];
    batch->count = 0;
    fill_defaults(import, batch);
    return TW_OK;
}
