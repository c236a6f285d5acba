#include "expr/labels.h"

#include <stdio.h>

#include "ecs/types/label.h"
#include "expr/expression.h"

static twi_value number_of(twi_scope *scope, const tw_field *field, const char *name,
                           const twi_spot *spot) {
    const tw_enum *labels = tw_field_enum(field);
    const tw_label *label = twi_find_label(labels, name);
    if (!label) {
        char problem[TW_MAX_NAME + 16];
        snprintf(problem, sizeof problem, "%s has no label", field->name);
        twi_complain_of_name(scope->draft, spot, problem, name,
                             twi_nearest_label(labels, name).best);
    }
    return twi_integer(scope, TW_I64, label ? label->value : 0);
}

/* Text that is written in the expression, or a choice between such texts. */
static twi_value from_text(twi_scope *scope, twi_id text, const tw_field *field, size_t depth,
                           const twi_spot *spot) {
    twi_instruction made = scope->code.instructions.items[text];
    if (made.op == TWI_OP_CONSTANT) {
        return number_of(scope, field, made.detail.constant.p ? made.detail.constant.p : "", spot);
    }
    scope->compiler->visited_nodes++;
    twi_limit_operations(scope, spot);
    if (made.op != TWI_OP_SELECT || depth == TW_MAX_EXPR_DEPTH || scope->draft->status != TW_OK) {
        twi_complain(scope->draft, spot,
                     "%s is an enum, so this must be one of its labels, in quotes", field->name);
        return twi_no_value(scope);
    }
    twi_id a = from_text(scope, made.in[1], field, depth + 1, spot).id;
    twi_id b = from_text(scope, made.in[2], field, depth + 1, spot).id;
    return TWI_EMIT(scope, TW_I64, SELECT, .in = {made.in[0], a, b});
}

twi_value twi_as_label(twi_value value, const tw_field *labelled, const twi_spot *spot) {
    if (!labelled || !tw_field_enum(labelled)) {
        return value;
    }
    if (value.type == TW_TEXT) {
        value = from_text(value.scope, value.id, labelled, 0, spot);
    } else if (value.labelled &&
               !twi_same_labels(tw_field_enum(value.labelled), tw_field_enum(labelled))) {
        twi_complain(value.scope->draft, spot, "%s and %s have different labels", labelled->name,
                     value.labelled->name);
    }
    value.labelled = value.type == TW_I64 ? labelled : NULL;
    return value;
}

void twi_match_labels(twi_value *a, twi_value *b, const twi_spot *spot) {
    *b = twi_as_label(*b, a->labelled, spot);
    *a = twi_as_label(*a, b->labelled, spot);
}
