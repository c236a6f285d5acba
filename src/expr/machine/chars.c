#include "expr/machine/chars.h"

#include "base/hash.h"
#include "ecs/types/as_text.h"
#include "expr/machine/address.h"
#include "expr/machine/flow.h"

enum { BYTES_PER_VISIT = 64 };

typedef struct copies {
    twi_expr_arena arena;
    twi_map by_hash;
    tw_bytes scratch;
} copies;

static void close_copies(twi_machine *machine TW_I_UNUSED, const void *data TW_I_UNUSED,
                         void *state) {
    copies *self = state;
    twi_expr_close_arena(&self->arena);
    twi_map_free(&self->by_hash);
    tw_bytes_free(&self->scratch);
}

/* NULL without memory. */
static const char *copy_of(copies *self, const char *text, size_t size) {
    twi_map_entry *entry = twi_map_insert(&self->by_hash, twi_hash(text, size) | 1);
    if (!entry) {
        return NULL;
    }
    const char *known = entry->pointer;
    if (!known || strlen(known) != size || memcmp(known, text, size) != 0) {
        char *copy = twi_alloc_zeroed(&self->arena.allocator, size + 1);
        entry->pointer = copy ? memcpy(copy, text, size) : NULL;
    }
    return entry->pointer;
}

static twi_expr_cell read_chars(twi_machine *machine, const twi_machine_step *step) {
    const tw_field *field = step->data;
    const char *value = twi_input(machine, step, 0).p;
    copies *self = machine->attached[twi_input(machine, step, 1).u];
    if (!value) {
        return (twi_expr_cell){0};
    }
    if (!self->arena.source) {
        twi_expr_open_arena(&self->arena, machine->allocator);
        self->by_hash.allocator = machine->allocator;
    }
    size_t size = 0;
    const char *text = twi_field_text(field, value + field->offset, &self->scratch, &size);
    const char *copy = text ? copy_of(self, text, size) : NULL;
    twi_machine_check(machine, copy ? TW_OK : TW_NO_MEMORY);
    twi_spend(machine, 1 + size / BYTES_PER_VISIT);
    return (twi_expr_cell){.u = (uintptr_t)copy};
}

twi_value twi_read_chars(const twi_reference *field, const twi_spot *spot) {
    static const twi_attachment_kind kind = {.size = sizeof(copies), .close = close_copies};
    static const twi_operation reading = {read_chars, TWI_READS_NOTED};
    twi_scope *scope = field->value.scope;
    if (!twi_need_machine(scope)) {
        return twi_no_value(scope);
    }
    twi_id address = twi_address_to_read(field, spot).id;
    twi_id attachment = twi_integer(scope, TW_I64, twi_attach(scope, &kind, NULL)).id;
    return TWI_INVOKE(scope, TW_TEXT, &reading, field->field, {address, attachment}, spot);
}

static twi_expr_cell write_chars(twi_machine *machine, const twi_machine_step *step) {
    const tw_field *field = step->data;
    char *value = (char *)twi_input(machine, step, 0).p;
    const char *text = twi_text_of(twi_input(machine, step, 1));
    if (value) {
        twi_machine_check(
            machine, twi_field_from_text(NULL, field, text, strlen(text), value + field->offset));
        twi_spend(machine, 1 + field->length / BYTES_PER_VISIT);
    }
    return (twi_expr_cell){0};
}

void twi_write_chars(const twi_reference *field, const twi_spot *name, twi_value text) {
    static const twi_operation writing = {write_chars, TWI_ACTS};
    if (twi_need_machine(text.scope)) {
        twi_id address = twi_address_to_write(field, name).id;
        TWI_INVOKE(text.scope, TW_BOOL, &writing, field->field, {address, text.id}, name);
        twi_notice_write(text.scope, field);
    }
}
