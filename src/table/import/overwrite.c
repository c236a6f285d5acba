#include "table/import/overwrite.h"

#include "table/import/batches.h"

tw_status twi_import_prepare_overwrite(tw_import *import) {
    import->keeps_blanks = true;
    return twi_index_resources(import);
}

/* Text and lists are made again, since the import's own belong to its fork. */
static tw_status write_field(tw_world *world, tw_entity entity, const tw_type *type,
                             const tw_field *field, const uint8_t *from) {
    uint8_t *to = tw_get_mut_key(world, entity, type->key);
    if (!to) {
        return tw_fail(TW_NOT_FOUND, "entity %llu has no %s to write", (unsigned long long)entity,
                       type->name);
    }
    from += field->offset;
    to += field->offset;
    if (field->kind == TW_TEXT) {
        const tw_text *text = (const void *)from;
        return tw_make_text_sized(world, tw_text_string(text), tw_text_size(text), (void *)to);
    }
    if (field->form == TW_LIST) {
        size_t count;
        const void *items = tw_list_items((const void *)from, field->kind, &count);
        return tw_make_list(world, field->kind, items, count, (void *)to);
    }
    memcpy(to, from, tw_field_size(field));
    return TW_OK;
}

static tw_status write_cell(const tw_import *import, const twi_import_column *column, size_t row,
                            tw_world *world, tw_entity entity) {
    const twi_import_batch *batch = &import->batches.items[row / import->batch_rows];
    const twi_part *part = &import->parts.items[column->part];
    const tw_type *type = part->type;
    row %= import->batch_rows;
    if (column->field) {
        return write_field(world, entity, type, column->field, twi_batch_value(batch, part, row));
    }
    if (twi_batch_presence(import, batch, row)[column->part]) {
        return tw_add_values(world, entity, &(tw_value){type->key, type, NULL}, 1);
    }
    return tw_remove_key(world, entity, type->key);
}

tw_status twi_import_overwrite(const tw_import *import, tw_world *world, const tw_entity *entities,
                               size_t count) {
    if (import->stage != TWI_FINISHED || !import->keeps_blanks || count != import->rows) {
        return tw_fail(TW_INVALID, "only a finished import can be written, a row to each entity");
    }
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        size_t blanks = 0;
        for (size_t row = 0; twi_is_imported(column) && row < count; row++) {
            if (blanks < column->blank_rows.count && column->blank_rows.items[blanks] == row) {
                blanks++;
            } else {
                TW_TRY(write_cell(import, column, row, world, entities[row]));
            }
        }
    }
    return TW_OK;
}
