#include "expr/agents.h"

#include "ecs/storage/archetype.h"
#include "expr/cells/layers.h"
#include "expr/machine/subject.h"
#include "expr/networks.h"
#include "tickwood/link.h"

typedef bool type_test(const twi_compiler *compiler, const tw_type *type);

static bool is_of_cells(const twi_compiler *compiler, const tw_type *type) {
    return type == twi_cell_type(compiler->world);
}

static bool is_of_links(const twi_compiler *compiler, const tw_type *type) {
    return type->key == TW_KEY(TwLink) || twi_is_network(compiler, type);
}

static bool tests_for(const twi_scope *scope, type_test *is_wanted) {
    bool found = false;
    for (size_t i = 0; !scope->is_machine && i < scope->code.instructions.count; i++) {
        const twi_instruction *test = &scope->code.instructions.items[i];
        found |= test->op == TWI_OP_HAS && is_wanted(scope->compiler, test->detail.type);
    }
    for (size_t i = 0; scope->is_machine && i < scope->subject->needs->list.count; i++) {
        const twi_need *need = &scope->subject->needs->list.items[i];
        found |= need->refusal == TWI_REFUSE_NEITHER &&
                 is_wanted(scope->compiler, scope->machine->slots.items[need->slot].type);
    }
    return found;
}

bool twi_requires_component(const tw_query *query) {
    bool found = false;
    for (size_t i = 0; i < query->term_count; i++) {
        found |= query->terms[i].match == TW_ALL || query->terms[i].match == TW_ANY;
    }
    return found;
}

twi_passed_over twi_find_passed_over(twi_scope *scope, const twi_spot *spot) {
    const twi_compiler *compiler = scope->compiler;
    twi_passed_over passed = {0};
    if (scope->kind != TWI_SCOPE_ENTITIES || scope->draft->status != TW_OK) {
        return passed;
    }
    twi_refuse_mixed_links(scope, spot);
    if (twi_requires_component(twi_query_of(scope))) {
        return passed;
    }
    if (!tests_for(scope, is_of_cells)) {
        passed.marks[0] = twi_cell_type(compiler->world);
    }
    if (compiler->declared.networks.count > 0 && !tests_for(scope, is_of_links)) {
        passed.marks[1] = tw_find_type(compiler->world, "TwLink");
    }
    return passed;
}

void twi_admit_dormant(twi_scope *scope, twi_subject *subject, const tw_type *type,
                       const twi_spot *spot) {
    if (twi_dormancy_of(type->key) == 0 || scope->draft->status != TW_OK) {
        return;
    }
    if (scope->is_machine) {
        subject = subject ? subject : twi_find_subject(scope, TWI_SUBJECT_ENTITY);
        twi_admit_among(scope, subject ? subject->needs : NULL, type, spot);
    } else {
        twi_scope *rows = scope->kind == TWI_SCOPE_PAIRS ? scope->members : scope;
        twi_require_in(scope->draft, &rows->program->query,
                       (tw_term){type->key, type, TW_OPTIONAL, TW_FILTER}, spot);
    }
}

void twi_keep_to_agents(twi_scope *scope, const twi_spot *spot) {
    twi_passed_over passed = twi_find_passed_over(scope, spot);
    for (size_t i = 0; i < TWI_LENGTH(passed.marks); i++) {
        if (passed.marks[i]) {
            twi_require(scope, passed.marks[i], TW_NONE, TW_FILTER, spot);
        }
    }
}
