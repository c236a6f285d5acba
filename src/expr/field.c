/* Reading and writing fields. A row's own scalar fields are columns; all else goes by address. */
#include "expr/compiler.h"

tw_kind twi_type_of_kind(tw_kind kind) {
    return kind == TW_F32 ? TW_F64 : kind >= TW_I8 && kind <= TW_U64 ? TW_I64 : kind;
}

void twi_need_rows(twi_scope *scope, const twi_spot *spot) {
    if (scope->kind == TWI_SCOPE_WORLD) {
        twi_complain(scope->draft, spot,
                     "this has a value for each entity; put it in an aggregate such as mean()");
    } else if (scope->kind == TWI_SCOPE_MESSAGES) {
        twi_complain(scope->draft, spot,
                     "a message is not an entity; use message.sender or message.receiver");
    }
}

twi_value twi_own_entity(twi_scope *scope, const twi_spot *spot) {
    twi_need_rows(scope, spot);
    return TWI_EMIT(scope, TW_ENTITY, ENTITY, .in = {0});
}

static twi_column column_of(const twi_reference *field, tw_access access, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    twi_need_rows(scope, spot);
    return (twi_column){twi_require(scope, field->type, TW_ALL, access, spot), field->field->offset,
                        field->type->size, field->field->kind};
}

static twi_assigned *find_assigned(const twi_scope *scope, const twi_column *column) {
    for (size_t i = 0; i < scope->assigned.count; i++) {
        if (memcmp(&scope->assigned.items[i].column, column, sizeof *column) == 0) {
            return &scope->assigned.items[i];
        }
    }
    return NULL;
}

/* The address of the component that holds the field. */
static twi_id address_of(const twi_reference *field, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    if (field->owner == TWI_OF_WORLD) {
        return TWI_EMIT(scope, TW_I64, RESOURCE, .detail.type = field->type).id;
    }
    if (field->owner == TWI_OF_ROW) {
        twi_column column = column_of(field, TW_READ, spot);
        column.offset = 0;
        return TWI_EMIT(scope, TW_I64, ADDRESS, .detail.column = column).id;
    }
    twi_scope *runner = scope->kind == TWI_SCOPE_PAIRS ? scope->outer : scope;
    if (runner->is_root && scope->compiler->is_processor) {
        twi_require(runner, field->type, TW_LOOKUP, TW_READ, spot);
    }
    return TWI_EMIT(scope, TW_I64, LOOKUP, .in = {field->value.id}, .detail.type = field->type).id;
}

static twi_value fetch(twi_scope *scope, twi_id address, uint32_t offset, tw_kind kind) {
    return TWI_EMIT(
        scope, twi_type_of_kind(kind), FETCH, .in = {address},
        .detail = {.column = {.offset = offset, .kind = kind}, .number = scope->item_writes});
}

twi_value twi_read_field(const twi_reference *field, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    if (field->field->form != TW_SCALAR) {
        twi_complain(scope->draft, spot, "%s holds many values; pick one, as in %s[0]",
                     field->field->name, field->field->name);
    }
    if (field->owner != TWI_OF_ROW) {
        return fetch(scope, address_of(field, spot), field->field->offset, field->field->kind);
    }
    twi_column column = column_of(field, TW_READ, spot);
    tw_kind type = twi_type_of_kind(column.kind);
    const twi_assigned *assigned = find_assigned(scope, &column);
    return assigned ? (twi_value){scope, assigned->id, type}
                    : TWI_EMIT(scope, type, LOAD, .detail.column = column);
}

static twi_detail detail_of_items(const tw_field *field) {
    return (twi_detail){.column = {.offset = field->offset, .kind = field->kind},
                        .number = field->length};
}

twi_value twi_field_length(const twi_reference *field, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    if (field->field->form == TW_ARRAY) {
        return twi_integer(scope, TW_I64, field->field->length);
    }
    return TWI_EMIT(scope, TW_I64, LIST_LENGTH, .in = {address_of(field, spot)},
                    .detail = detail_of_items(field->field));
}

/* 0 after a complaint. */
static twi_id address_of_item(const twi_reference *items, const twi_node *node) {
    twi_scope *scope = items->value.scope;
    const tw_field *field = items->field;
    if (items->referent != TWI_REFERS_TO_FIELD || field->form == TW_SCALAR) {
        twi_complain(scope->draft, &node->spot, "only arrays and lists have items");
        return 0;
    }
    const twi_node *index = node->last;
    if (field->form == TW_ARRAY && index->kind == TWI_NODE_INTEGER &&
        index->integer >= field->length) {
        twi_complain(scope->draft, &index->spot, "the items of %s are numbered 0 to %u",
                     field->name, field->length - 1);
    }
    twi_instruction item = {.op = field->form == TW_ARRAY ? TWI_OP_ARRAY_ITEM : TWI_OP_LIST_ITEM,
                            .in = {address_of(items, &node->first->spot)},
                            .detail = detail_of_items(field)};
    item.in[1] = twi_compile_as(scope, index, TW_I64).id;
    return twi_emit(scope, TW_I64, item).id;
}

twi_value twi_read_indexed(twi_scope *scope, const twi_node *item) {
    twi_reference items = twi_refer(scope, item->first);
    twi_id address = address_of_item(&items, item);
    return address ? fetch(items.value.scope, address, 0, items.field->kind) : twi_no_value(scope);
}

twi_value twi_fit(twi_value value, tw_kind kind, const twi_spot *spot) {
    static const int64_t ranges[TW_TEXT + 1][2] = {
        [TW_I8] = {INT8_MIN, INT8_MAX},    [TW_U8] = {0, UINT8_MAX},
        [TW_I16] = {INT16_MIN, INT16_MAX}, [TW_U16] = {0, UINT16_MAX},
        [TW_I32] = {INT32_MIN, INT32_MAX}, [TW_U32] = {0, UINT32_MAX}};
    twi_scope *scope = value.scope;
    value = twi_convert(value, twi_type_of_kind(kind), spot);
    if (ranges[kind][1]) {
        twi_value low = twi_integer(scope, TW_I64, ranges[kind][0]);
        twi_value high = twi_integer(scope, TW_I64, ranges[kind][1]);
        return TWI_EMIT(scope, TW_I64, CLAMP_I, .in = {value.id, low.id, high.id});
    }
    return kind == TW_F32 ? TWI_EMIT(scope, TW_F64, TO_SINGLE, .in = {value.id}) : value;
}

static bool is_writable(twi_scope *scope, const twi_reference *target, const twi_spot *spot) {
    const char *problem =
        target->referent != TWI_REFERS_TO_FIELD ? "only a field or a local can be assigned"
        : target->owner == TWI_OF_WORLD         ? "parameters and resources can only be read"
        : target->owner == TWI_OF_ENTITY
            ? "another entity's field can only be read; \"add ... to\" replaces its component"
        : target->field->form == TW_LIST ? "lists can only be read"
                                         : NULL;
    if (problem) {
        twi_complain(scope->draft, spot, "%s", problem);
    }
    return !problem;
}

void twi_write_field(twi_scope *scope, const twi_node *target, twi_value value,
                     const twi_spot *spot) {
    const twi_node *named = target->kind == TWI_NODE_ITEM ? target->first : target;
    twi_reference field = twi_refer(scope, named);
    if (!is_writable(scope, &field, &named->spot)) {
        return;
    }
    twi_column column = column_of(&field, TW_WRITE, &named->spot);
    value = twi_fit(value, column.kind, spot);
    if (target->kind == TWI_NODE_ITEM) {
        twi_id address = address_of_item(&field, target);
        TWI_EMIT(scope, TW_BOOL, PUT, .in = {address, value.id, twi_guard_value(scope).id},
                 .detail = {.column.kind = column.kind, .number = ++scope->item_writes});
        return;
    }
    twi_value old = twi_read_field(&field, &named->spot);
    if (scope->guard) {
        value = twi_select(twi_guard_value(scope), value, old, spot);
    }
    twi_assigned *assigned = find_assigned(scope, &column);
    if (assigned) {
        assigned->id = value.id;
    } else {
        twi_assigned first = {column, value.id};
        TWI_DRAFT_APPEND(scope->draft, &scope->draft->arena, &scope->assigned, first);
    }
}
