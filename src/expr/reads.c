#include "expr/reads.h"

#include "expr/scope.h"

static void add_field(twi_scope *scope, const tw_type *type, const tw_field *field) {
    tw_expr *unit = scope->compiler->unit;
    for (size_t i = 0; i < unit->fields_used.count; i++) {
        if (unit->fields_used.items[i].field == field) {
            return;
        }
    }
    TWI_DRAFT_APPEND(scope->draft, &unit->arena, &unit->fields_used,
                     ((twi_used_field){type, field}));
}

static void add_all_fields(twi_scope *scope, const tw_type *type) {
    for (uint32_t f = 0; f < type->field_count; f++) {
        add_field(scope, type, &type->fields[f]);
    }
}

static bool add_column_read(twi_scope *scope, const twi_expr_column *column) {
    const tw_type *type = scope->program->query.terms[column->term].type;
    for (uint32_t f = 0; f < type->field_count; f++) {
        if (type->fields[f].offset == column->offset) {
            add_field(scope, type, &type->fields[f]);
            return true;
        }
    }
    return false;
}

/* False if what it reads is not known. */
static bool add_reads(twi_scope *scope, const twi_instruction *instruction) {
    const twi_detail *detail = &instruction->detail;
    switch (instruction->op) {
    case TWI_OP_LOAD:
        return add_column_read(scope, &detail->column);
    case TWI_OP_ADDRESS:
        add_all_fields(scope, scope->program->query.terms[detail->column.term].type);
        return true;
    case TWI_OP_LOOKUP:
        add_all_fields(scope, detail->type);
        return true;
    case TWI_OP_ARRAY_ITEM: /* these go by an address from one of the above, or of a resource */
    case TWI_OP_LIST_ITEM:
    case TWI_OP_LIST_LENGTH:
    case TWI_OP_FETCH:
    case TWI_OP_AGGREGATE: /* these take values from another scope's code */
    case TWI_OP_NEIGHBOURS:
    case TWI_OP_STENCIL:
    case TWI_OP_STENCIL_ANY:
    case TWI_OP_STENCIL_COUNT:
    case TWI_OP_OF_SELF:
    case TWI_OP_OF_NEIGHBOUR:
    case TWI_OP_OFFSET:
    case TWI_OP_ALIVE: /* and these need no field of an entity */
    case TWI_OP_OTHER_HAS:
    case TWI_OP_HAS:
    case TWI_OP_ENTITY:
    case TWI_OP_ROW:
    case TWI_OP_CONSTANT:
    case TWI_OP_TICK:
    case TWI_OP_STREAM:
    case TWI_OP_RESOURCE:
    case TWI_OP_SKIP_IF_NONE:
        return true;
    default: /* arithmetic, draws and text need only their inputs */
        return instruction->op <= TWI_OP_TEXT_HASH;
    }
}

void twi_gather_reads(twi_scope *scope) {
    tw_expr *unit = scope->compiler->unit;
    const twi_expr_code *code = &scope->code;
    unit->reads_any_field |=
        scope->is_machine || scope->compiler->is_processor || scope->kind == TWI_SCOPE_MESSAGES;
    for (twi_id id = 1; id < code->instructions.count && !unit->reads_any_field; id++) {
        unit->reads_any_field = !add_reads(scope, &code->instructions.items[id]);
    }
}

bool twi_fields_used(const tw_expr *expr, const twi_used_field **fields, size_t *count) {
    *fields = expr->fields_used.items;
    *count = expr->fields_used.count;
    return !expr->reads_any_field;
}
