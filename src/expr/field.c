#include "expr/field.h"

#include "expr/cells/layers.h"
#include "expr/expression.h"
#include "expr/grid/move.h"
#include "expr/labels.h"
#include "expr/machine/address.h"
#include "expr/machine/chars.h"
#include "expr/nested.h"
#include "tickwood/link.h"

tw_kind twi_type_of_kind(tw_kind kind) {
    if (kind == TW_CHAR) {
        return TW_TEXT;
    }
    return kind == TW_F32 ? TW_F64 : kind >= TW_I8 && kind <= TW_U64 ? TW_I64 : kind;
}

void twi_need_rows(twi_scope *scope, const twi_spot *spot) {
    bool has_none = scope->is_machine ? !twi_find_subject(scope, TWI_SUBJECT_ENTITY)
                                      : scope->kind == TWI_SCOPE_WORLD;
    if (has_none && scope->compiler->is_once && scope->kind != TWI_SCOPE_MESSAGES) {
        twi_complain(scope->draft, spot,
                     "a rule that runs once has no entity of its own; use an aggregate, or reach "
                     "one with pick() or a loop");
    } else if (has_none && scope->kind != TWI_SCOPE_MESSAGES) {
        twi_complain(scope->draft, spot,
                     "this has a value for each entity; put it in an aggregate such as mean()");
    } else if (scope->kind == TWI_SCOPE_MESSAGES) {
        twi_complain(scope->draft, spot,
                     "a message is not an entity; use message.sender or message.receiver");
    }
}

twi_value twi_own_entity(twi_scope *scope, const twi_spot *spot) {
    twi_need_rows(scope, spot);
    if (scope->is_machine) {
        twi_subject *subject = twi_find_subject(scope, TWI_SUBJECT_ENTITY);
        return subject ? twi_name_subject(subject) : twi_no_value(scope);
    }
    return TWI_EMIT(scope, TW_ENTITY, ENTITY, .in = {0});
}

static twi_expr_column column_of(const twi_reference *field, tw_access access,
                                 const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    twi_need_rows(scope, spot);
    return (twi_expr_column){twi_require(scope, field->type, TW_ALL, access, spot),
                             field->field->offset, field->type->size, field->field->kind};
}

static twi_assigned *find_assigned(const twi_scope *scope, const twi_expr_column *column) {
    for (size_t i = 0; i < scope->assigned.count; i++) {
        if (memcmp(&scope->assigned.items[i].column, column, sizeof *column) == 0) {
            return &scope->assigned.items[i];
        }
    }
    return NULL;
}

static twi_assigned state_of(const twi_scope *scope, const twi_expr_column *column) {
    const twi_assigned *assigned = find_assigned(scope, column);
    return assigned ? *assigned : (twi_assigned){.column = *column};
}

/* Only there may tiles write a resource. */
static bool is_once_on_tiles(const twi_scope *scope) {
    return scope->compiler->is_once && scope->is_root && !scope->is_machine;
}

/* The address of the component that holds the field. */
static twi_id address_of(const twi_reference *field, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    if (field->owner == TWI_OF_SITE && !twi_need_machine(scope)) {
        return 0;
    }
    if (scope->is_machine) {
        return twi_address_to_read(field, spot).id;
    }
    if (field->owner == TWI_OF_WORLD) {
        /* With a row as an input it is not uniform, so reads keep their place among the writes. */
        twi_id row = is_once_on_tiles(scope) ? TWI_EMIT(scope, TW_I64, ROW, .in = {0}).id : 0;
        return TWI_EMIT(scope, TW_I64, RESOURCE, .in = {row}, .detail.type = field->type).id;
    }
    if (field->owner == TWI_OF_ROW) {
        twi_expr_column column = column_of(field, TW_READ, spot);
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

static void need_one_value(twi_scope *scope, const tw_field *field, const twi_spot *spot) {
    if (field->form != TW_SCALAR) {
        twi_complain(scope->draft, spot, "%s holds many values; pick one, as in %s[0]", field->name,
                     field->name);
    }
}

static twi_value read_scalar(const twi_reference *field, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    need_one_value(scope, field->field, spot);
    if (field->owner != TWI_OF_ROW || scope->is_machine) {
        return fetch(scope, address_of(field, spot), field->field->offset, field->field->kind);
    }
    twi_expr_column column = column_of(field, TW_READ, spot);
    tw_kind type = twi_type_of_kind(column.kind);
    twi_assigned state = state_of(scope, &column);
    return state.value
               ? (twi_value){scope, state.value, type, NULL}
               : TWI_EMIT(scope, type, LOAD, .in = {state.advance}, .detail.column = column);
}

twi_value twi_read_field(const twi_reference *field, const twi_spot *spot) {
    if (field->field->kind == TW_CHAR) {
        return twi_read_chars(field, spot);
    }
    twi_value value = read_scalar(field, spot);
    value.labelled = tw_field_enum(field->field) ? field->field : NULL;
    return value;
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

/* The index and the result are in `scope`. 0 after a complaint. */
static twi_id address_of_item(twi_scope *scope, const twi_reference *items, const twi_node *node,
                              tw_access access) {
    const tw_field *field = items->field;
    if (!twi_refers_to_items(items)) {
        twi_complain(scope->draft, &node->spot, "only arrays and lists have items");
        return 0;
    }
    const twi_node *index = node->last;
    if (field->form == TW_ARRAY && index->kind == TWI_NODE_INTEGER &&
        index->integer >= field->length) {
        twi_complain(scope->draft, &index->spot, "the items of %s are numbered 0 to %u",
                     field->name, field->length - 1);
    }
    const twi_spot *spot = &node->first->spot;
    twi_value holder = {items->value.scope,
                        scope->is_machine && access == TW_WRITE
                            ? twi_address_to_write(items, spot).id
                            : address_of(items, spot),
                        TW_I64, NULL};
    twi_instruction item = {.op = field->form == TW_ARRAY ? TWI_OP_ARRAY_ITEM : TWI_OP_LIST_ITEM,
                            .in = {twi_bring(scope, holder).id},
                            .detail = detail_of_items(field)};
    item.in[1] = twi_compile_as(scope, index, TW_I64).id;
    return twi_emit(scope, TW_I64, item).id;
}

twi_value twi_read_indexed(twi_scope *scope, twi_reference items, const twi_node *item) {
    if (items.owner == TWI_OF_WORLD) {
        items.value.scope = scope;
    }
    /* A neighbour's items are copied in advance, as its row may change. Others are picked for each
     * pair, since names in the index are the neighbour's. */
    twi_scope *reader = items.value.scope == scope->members ? scope->members : scope;
    twi_id address = address_of_item(reader, &items, item, TW_READ);
    return address ? fetch(reader, address, 0, items.field->kind) : twi_no_value(scope);
}

static twi_value fit_kind(twi_value value, tw_kind kind, const twi_spot *spot) {
    static const int64_t ranges[TW_TEXT + 1][2] = {
        [TW_I8] = {INT8_MIN, INT8_MAX},    [TW_U8] = {0, UINT8_MAX},
        [TW_I16] = {INT16_MIN, INT16_MAX}, [TW_U16] = {0, UINT16_MAX},
        [TW_I32] = {INT32_MIN, INT32_MAX}, [TW_U32] = {0, UINT32_MAX}};
    twi_scope *scope = value.scope;
    value = twi_convert(value, twi_type_of_kind(kind), spot);
    const twi_instruction *made = &scope->code.instructions.items[value.id];
    bool is_known_to_fit = made->op == TWI_OP_CONSTANT &&
                           made->detail.constant.i >= ranges[kind][0] &&
                           made->detail.constant.i <= ranges[kind][1];
    if (ranges[kind][1] && !is_known_to_fit) {
        twi_value low = twi_integer(scope, TW_I64, ranges[kind][0]);
        twi_value high = twi_integer(scope, TW_I64, ranges[kind][1]);
        return TWI_EMIT(scope, TW_I64, CLAMP_I, .in = {value.id, low.id, high.id});
    }
    return kind == TW_F32 ? TWI_EMIT(scope, TW_F64, TO_SINGLE, .in = {value.id}) : value;
}

static twi_value fit_chars(twi_value value, const tw_field *field, const twi_spot *spot) {
    value = twi_convert(value, TW_TEXT, spot);
    const twi_instruction *made = &value.scope->code.instructions.items[value.id];
    if (value.scope->draft->status == TW_OK && made->op == TWI_OP_CONSTANT &&
        strlen(twi_text_of(made->detail.constant)) >= field->length) {
        twi_complain(value.scope->draft, spot, "%s holds at most %u bytes", field->name,
                     (unsigned)field->length - 1);
    }
    return value;
}

twi_value twi_fit(twi_value value, const tw_field *field, const twi_spot *spot) {
    return field->kind == TW_CHAR ? fit_chars(value, field, spot)
                                  : fit_kind(twi_as_label(value, field, spot), field->kind, spot);
}

/* The load that gives this value, if its column still holds it and suits vector code; or NULL. */
static const twi_instruction *fresh_load(const twi_scope *scope, twi_id id, tw_kind kind) {
    const twi_instruction *load = &scope->code.instructions.items[id];
    bool is_fresh = load->op == TWI_OP_LOAD && load->detail.column.kind == kind &&
                    load->in[0] == state_of(scope, &load->detail.column).advance;
    return is_fresh && twi_has_whole_pitch(&load->detail.column) ? load : NULL;
}

/* Most of what simulations do is x += vx * dt, so that shape, and those with one of the two
 * factors left out, are done in place with no register in between. Loads and advances have the
 * advance before them as an input, so the code still shows what depends on what. 0 for any other
 * shape. */
static twi_id advance_in_place(twi_scope *scope, twi_value old, twi_value value, tw_kind kind) {
    const twi_expr_code *code = &scope->code;
    twi_instruction sum = code->instructions.items[value.id];
    const twi_instruction *target = fresh_load(scope, old.id, kind);
    if (!target || scope->guard || sum.in[0] != old.id || (kind != TW_F32 && kind != TW_F64) ||
        (sum.op != TWI_OP_ADD_F && sum.op != TWI_OP_SUBTRACT_F)) {
        return 0;
    }
    twi_id factor = sum.in[1];
    twi_instruction advance = {
        .op = TWI_OP_ADVANCE, .in[1] = target->in[0], .detail.column = target->detail.column};
    if (!twi_is_uniform(code, factor)) {
        const twi_instruction *term = &code->instructions.items[sum.in[1]];
        bool is_product = term->op == TWI_OP_MULTIPLY_F;
        size_t side = twi_is_uniform(code, term->in[0]);
        const twi_instruction *rate =
            fresh_load(scope, is_product ? term->in[side] : sum.in[1], kind);
        factor = is_product ? term->in[1 - side] : 0;
        if (!rate || rate == target || !twi_is_uniform(code, factor)) {
            return 0;
        }
        advance.in[2] = rate->in[0];
        advance.detail.source = rate->detail.column;
    }
    factor = factor ? factor : twi_float(scope, 1).id;
    advance.in[0] =
        sum.op == TWI_OP_ADD_F ? factor : TWI_EMIT(scope, TW_F64, NEGATE_F, .in = {factor}).id;
    return twi_emit(scope, TW_BOOL, advance).id;
}

/* The same for a counter: days += 1. */
static twi_id bump_in_place(twi_scope *scope, twi_value old, twi_value value) {
    twi_instruction sum = scope->code.instructions.items[value.id];
    const twi_instruction *target = fresh_load(scope, old.id, TW_I32);
    const twi_instruction *amount = &scope->code.instructions.items[sum.in[1]];
    if (!target || sum.in[0] != old.id || (sum.op != TWI_OP_ADD_I && sum.op != TWI_OP_SUBTRACT_I) ||
        amount->op != TWI_OP_CONSTANT || amount->detail.constant.u > INT32_MAX) {
        return 0;
    }
    twi_instruction bump = {.op = TWI_OP_BUMP, .in[1] = target->in[0], .detail = target->detail};
    bump.detail.constant.i = amount->detail.constant.i * (sum.op == TWI_OP_ADD_I ? 1 : -1);
    bump.in[0] = twi_guard_value(scope).id;
    return twi_emit(scope, TW_BOOL, bump).id;
}

static void assign(twi_scope *scope, const twi_expr_column *column, twi_value old, twi_value value,
                   const twi_spot *spot) {
    twi_assigned state = state_of(scope, column);
    twi_id advance = state.value              ? 0
                     : column->kind == TW_I32 ? bump_in_place(scope, old, value)
                                              : advance_in_place(scope, old, value, column->kind);
    if (advance) {
        state.advance = advance;
    } else {
        value = fit_kind(value, column->kind, spot);
        state.value =
            scope->guard ? twi_select(twi_guard_value(scope), value, old, spot).id : value.id;
    }
    twi_assigned *assigned = find_assigned(scope, column);
    if (assigned) {
        *assigned = state;
    } else {
        TWI_DRAFT_APPEND(scope->draft, &scope->draft->arena, &scope->assigned, state);
    }
}

/* Such as TickwoodModel and TickwoodLayers. */
static bool is_of_engine(const tw_type *resource) {
    return strncmp(resource->name, "Tickwood", strlen("Tickwood")) == 0;
}

static const char *find_write_problem(twi_scope *scope, const twi_reference *target) {
    const twi_compiler *compiler = scope->compiler;
    bool may_take_turns = compiler->has_order || compiler->is_spawn;
    if (target->referent != TWI_REFERS_TO_FIELD) {
        return "only a field or a local can be assigned";
    }
    if (target->field->form == TW_LIST) {
        return "lists can only be read";
    }
    if (target->type->key == TW_KEY(TwLink)) {
        return "a link's ends can only be read";
    }
    if (target->owner == TWI_OF_WORLD && target->type == compiler->params) {
        return "parameters can only be read";
    }
    if (target->owner == TWI_OF_WORLD && is_of_engine(target->type)) {
        return "this resource describes the model, and can only be read";
    }
    if (target->owner == TWI_OF_WORLD && !may_take_turns) {
        return "a resource can only be read while entities act at once; add \"order\" to the "
               "processor to write it: once, to run it once in a tick, or an order of turns";
    }
    if (target->type == twi_cell_type(compiler->world)) {
        return "a cell's coordinates can only be read";
    }
    if (target->owner == TWI_OF_SITE && !may_take_turns) {
        return "a layer can only be read through a cell while entities act at once; add \"order\" "
               "to the processor to write it";
    }
    if (target->owner == TWI_OF_ENTITY && !may_take_turns) {
        return "another entity's field can only be read while entities act at once; add \"order\" "
               "to the processor to write it";
    }
    return NULL;
}

static bool is_writable(twi_scope *scope, const twi_reference *target, const twi_spot *spot) {
    const char *problem = find_write_problem(scope, target);
    if (problem) {
        twi_complain(scope->draft, spot, "%s", problem);
    }
    bool suits_tiles =
        target->owner == TWI_OF_ROW || (target->owner == TWI_OF_WORLD && is_once_on_tiles(scope));
    return !problem && (suits_tiles || twi_need_machine(scope));
}

static bool prepare_write(twi_scope *scope, const twi_reference *field, const twi_spot *name) {
    if (!is_writable(scope, field, name)) {
        return false;
    }
    if (field->owner == TWI_OF_WORLD && !scope->compiler->resource_write) {
        scope->compiler->resource_write = name;
    }
    if (is_once_on_tiles(scope)) {
        tw_expr *unit = scope->compiler->unit;
        TWI_DRAFT_APPEND(scope->draft, &unit->arena, &unit->written_resources, field->type);
    }
    twi_note_placing(scope, field->type, field->field, name);
    return true;
}

static void put_on_tiles(twi_scope *scope, twi_id address, tw_kind kind, twi_value value) {
    TWI_EMIT(scope, TW_BOOL, PUT, .in = {address, value.id, twi_guard_value(scope).id},
             .detail = {.column.kind = kind, .number = ++scope->item_writes});
}

/* The field is reached as an array of one item. */
static void put_in_resource(twi_scope *scope, const twi_reference *field, twi_value value,
                            const twi_spot *name) {
    twi_id first = twi_integer(scope, TW_I64, 0).id;
    twi_instruction item = {.op = TWI_OP_ARRAY_ITEM,
                            .in = {address_of(field, name), first},
                            .detail = detail_of_items(field->field)};
    item.detail.number = 1;
    put_on_tiles(scope, twi_emit(scope, TW_I64, item).id, field->field->kind, value);
}

void twi_write_whole_field(twi_scope *scope, const twi_reference *field, const twi_node *target,
                           twi_value value, const twi_spot *spot) {
    const twi_spot *name = &target->spot;
    if (!prepare_write(scope, field, name)) {
        return;
    }
    if (field->field->kind == TW_CHAR) {
        twi_write_chars(field, name, twi_fit(value, field->field, spot));
    } else if (scope->is_machine) {
        need_one_value(scope, field->field, name);
        twi_value address = twi_address_to_write(field, name);
        twi_put_at(field, address.id, field->field->offset, twi_fit(value, field->field, spot));
    } else if (field->owner == TWI_OF_WORLD) {
        put_in_resource(scope, field, twi_fit(value, field->field, spot), name);
    } else {
        twi_expr_column column = column_of(field, TW_WRITE, name);
        twi_value old = twi_read_field(field, name);
        assign(scope, &column, old, twi_as_label(value, field->field, spot), spot);
    }
}

static void write_item(twi_scope *scope, const twi_reference *items, const twi_node *target,
                       twi_value value, const twi_spot *spot) {
    if (!prepare_write(scope, items, &target->first->spot)) {
        return;
    }
    if (scope->is_machine) {
        value = twi_fit(value, items->field, spot);
        twi_put_at(items, address_of_item(scope, items, target, TW_WRITE), 0, value);
        return;
    }
    if (items->owner == TWI_OF_ROW) {
        column_of(items, TW_WRITE, &target->first->spot); /* which requires the component */
    }
    value = twi_fit(value, items->field, spot);
    put_on_tiles(scope, address_of_item(scope, items, target, TW_WRITE), items->field->kind, value);
}

static bool is_nested(const twi_reference *reference) {
    return reference->referent == TWI_REFERS_TO_STRUCT ||
           reference->referent == TWI_REFERS_TO_CHOICE;
}

void twi_write_field(twi_scope *scope, const twi_node *target, twi_value value,
                     const twi_spot *spot) {
    bool is_item = target->kind == TWI_NODE_ITEM;
    twi_reference field = twi_refer(scope, is_item ? target->first : target);
    if (is_item && !is_nested(&field)) {
        write_item(scope, &field, target, value, spot);
        return;
    }
    if (is_item) {
        field = twi_item_of(scope, field, target);
    }
    if (is_nested(&field)) {
        twi_write_nested(scope, &field, target, value, spot);
    } else {
        twi_write_whole_field(scope, &field, target, value, spot);
    }
}
