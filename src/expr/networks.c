#include "expr/networks.h"

#include "expr/machine/subject.h"
#include "tickwood/link.h"

bool twi_is_network(const twi_compiler *compiler, const tw_type *type) {
    return twi_find_declared(&compiler->declared.networks, type->name) != NULL;
}

void twi_pass_over_links(twi_scope *scope, const twi_spot *spot) {
    const tw_type *ends = tw_find_type(scope->compiler->world, "TwLink");
    if (!ends || scope->compiler->declared.networks.count == 0 ||
        scope->kind != TWI_SCOPE_ENTITIES || scope->draft->status != TW_OK) {
        return;
    }
    const tw_query *query = twi_query_of(scope);
    for (size_t i = 0; i < query->term_count; i++) {
        if (query->terms[i].match == TW_ALL) {
            return;
        }
    }
    for (size_t i = 0; i < scope->code.instructions.count; i++) {
        const twi_instruction *test = &scope->code.instructions.items[i];
        if (test->op == TWI_OP_HAS &&
            (test->detail.type == ends || twi_is_network(scope->compiler, test->detail.type))) {
            return;
        }
    }
    for (size_t i = 0; scope->is_machine && i < scope->subject->needs->list.count; i++) {
        const tw_type *type =
            scope->machine->slots.items[scope->subject->needs->list.items[i].slot].type;
        if (type == ends || twi_is_network(scope->compiler, type)) {
            return;
        }
    }
    twi_require(scope, ends, TW_NONE, TW_FILTER, spot);
}

void twi_refer_to_end(twi_reference *component, const char *field, const twi_spot *spot) {
    twi_scope *scope = component->value.scope;
    if (!twi_is_network(scope->compiler, component->type) ||
        (twi_compare_names(field, "source") != 0 && twi_compare_names(field, "target") != 0)) {
        return;
    }
    if (component->owner == TWI_OF_ROW) {
        twi_require(scope, component->type, TW_ALL, TW_FILTER, spot);
    }
    const tw_type *ends = twi_need_type(scope->compiler, "TwLink", spot);
    component->type = ends ? ends : component->type;
}
