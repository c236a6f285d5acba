#include "expr/nested.h"

#include <inttypes.h>
#include <stdio.h>

#include "ecs/types/label.h"
#include "ecs/types/member.h"
#include "expr/expression.h"
#include "expr/field.h"

typedef struct twi_nesting {
    twi_type_member member; /* after a computed index, the one in the first item */
    twi_value index;
    size_t count; /* of the items to choose from, or 0 if no index was computed */
    size_t step;  /* the leaves in each */
} twi_nesting;

static twi_reference nothing(twi_scope *scope) {
    return (twi_reference){.referent = TWI_REFERS_TO_VALUE, .value = twi_no_value(scope)};
}

static twi_reference arrive(twi_reference reference, twi_nesting nesting) {
    twi_scope *scope = reference.value.scope;
    bool is_leaf = twi_member_is_leaf(&nesting.member);
    if (is_leaf && nesting.count == 0) {
        return twi_refer_to_field(reference, nesting.member.first);
    }
    twi_nesting *kept = twi_draft_alloc(scope->draft, &scope->draft->arena, sizeof *kept);
    if (!kept) {
        return nothing(scope);
    }
    *kept = nesting;
    reference.nesting = kept;
    reference.referent = is_leaf ? TWI_REFERS_TO_CHOICE : TWI_REFERS_TO_STRUCT;
    return reference;
}

bool twi_enter_struct(twi_reference *component, const char *name) {
    twi_type_member whole = twi_whole_type(component->type);
    twi_nesting nesting = {0};
    if (!twi_find_member_named(&whole, name, &nesting.member) ||
        twi_member_is_leaf(&nesting.member)) {
        return false;
    }
    *component = arrive(*component, nesting);
    return true;
}

static void complain_of_struct(const twi_reference *reference, const twi_spot *spot) {
    const twi_type_member *member = &reference->nesting->member;
    twi_type_member first = {0};
    twi_next_member(member, &first);
    char name[TW_MAX_NAME + 1];
    twi_draft *draft = reference->value.scope->draft;
    if (twi_member_is_array(member)) {
        twi_member_name(member, name);
        twi_complain(draft, spot, "%s holds many values; pick one, as in %s[0]", name, name);
    } else {
        twi_complain(draft, spot, "%s is a struct; name one of its fields, such as %.*s",
                     twi_member_path(member, name), (int)first.name_size, first.name);
    }
}

twi_reference twi_refer_to_member(twi_reference parent, const twi_node *node) {
    twi_scope *scope = parent.value.scope;
    const twi_type_member *outer = &parent.nesting->member;
    twi_nesting nesting = *parent.nesting;
    if (twi_find_member_named(outer, node->name, &nesting.member)) {
        return arrive(parent, nesting);
    }
    if (twi_member_is_array(outer)) {
        complain_of_struct(&parent, &node->spot);
    }
    twi_nearest nearest = {.wanted = node->name};
    for (twi_type_member each = {0}; twi_next_member(outer, &each);) {
        twi_nearest_offer(&nearest, twi_draft_copy(scope->draft, &scope->draft->arena, each.name,
                                                   each.name_size));
    }
    char path[TW_MAX_NAME + 1], problem[TW_MAX_NAME + 16];
    snprintf(problem, sizeof problem, "%s has no field", twi_member_path(outer, path));
    twi_complain_of_name(scope->draft, &node->spot, problem, node->name, nearest.best);
    return nothing(scope);
}

size_t twi_item_count(const twi_reference *reference) {
    bool is_array = reference->referent == TWI_REFERS_TO_STRUCT &&
                    twi_member_is_array(&reference->nesting->member);
    return is_array ? twi_member_count(&reference->nesting->member) : 0;
}

/* Items that were declared one by one may differ. */
static bool are_alike(const twi_type_member *a, const twi_type_member *b) {
    bool alike = a->end - a->first == b->end - b->first;
    for (const tw_field *x = a->first, *y = b->first; alike && x != a->end; x++, y++) {
        alike = strcmp(x->name + a->depth - 1, y->name + b->depth - 1) == 0 && x->kind == y->kind &&
                x->form == y->form && twi_same_labels(tw_field_enum(x), tw_field_enum(y));
    }
    return alike;
}

static twi_reference choose_item(twi_scope *scope, twi_reference items, const twi_node *index) {
    const twi_type_member *array = &items.nesting->member;
    twi_nesting nesting = {.count = twi_item_count(&items)};
    twi_next_member(array, &nesting.member);
    nesting.step = (size_t)(nesting.member.end - nesting.member.first);
    for (twi_type_member item = {0}; twi_next_member(array, &item);) {
        if (!are_alike(&nesting.member, &item)) {
            twi_complain(scope->draft, &index->spot, "the items differ, so this must be a number");
        }
    }
    if (items.nesting->count > 0) {
        twi_complain(scope->draft, &index->spot, "only one index in a path may be computed");
    }
    nesting.index = twi_compile_as(scope, index, TW_I64);
    return scope->draft->status == TW_OK ? arrive(items, nesting) : nothing(scope);
}

twi_reference twi_item_of(twi_scope *scope, twi_reference items, const twi_node *item) {
    size_t count = twi_item_count(&items);
    const twi_node *index = item->last;
    if (items.referent == TWI_REFERS_TO_CHOICE && items.nesting->member.first->form != TW_SCALAR) {
        twi_complain(scope->draft, &item->spot, "the index before this one must be a number");
    }
    if (count == 0) {
        return (twi_reference){.referent = TWI_REFERS_TO_VALUE,
                               .value = twi_read_indexed(scope, items, item)};
    }
    if (index->kind != TWI_NODE_INTEGER) {
        return choose_item(scope, items, index);
    }
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, index->integer);
    twi_nesting nesting = *items.nesting;
    if (!twi_find_member_named(&items.nesting->member, number, &nesting.member)) {
        char path[TW_MAX_NAME + 1];
        twi_complain(scope->draft, &index->spot, "the items of %s are numbered 0 to %zu",
                     twi_member_path(&items.nesting->member, path), count - 1);
        return nothing(scope);
    }
    return arrive(items, nesting);
}

twi_reference twi_refer_to_item(twi_scope *scope, const twi_node *item) {
    return twi_item_of(scope, twi_refer(scope, item->first), item);
}

static twi_reference leaf_in_item(const twi_reference *choice, size_t item) {
    return twi_refer_to_field(*choice,
                              choice->nesting->member.first + item * choice->nesting->step);
}

static twi_value is_chosen(const twi_nesting *nesting, size_t item) {
    twi_scope *scope = nesting->index.scope;
    twi_id number = twi_integer(scope, TW_I64, (int64_t)item).id;
    return TWI_EMIT(scope, TW_BOOL, EQUAL_I, .in = {nesting->index.id, number});
}

/* As with any array, an index that is out of range reads zero and writes nothing. */
twi_value twi_read_nested(const twi_reference *reference, const twi_spot *spot) {
    const twi_nesting *nesting = reference->nesting;
    if (reference->referent == TWI_REFERS_TO_STRUCT) {
        complain_of_struct(reference, spot);
        return twi_no_value(reference->value.scope);
    }
    twi_scope *scope = nesting->index.scope;
    twi_value result = twi_integer(scope, twi_type_of_kind(nesting->member.first->kind), 0);
    for (size_t i = 0; i < nesting->count && scope->draft->status == TW_OK; i++) {
        twi_reference leaf = leaf_in_item(reference, i);
        twi_value item = twi_bring(scope, twi_read_field(&leaf, spot));
        result = twi_select(is_chosen(nesting, i), item, result, spot);
        scope->compiler->visited_nodes++;
        twi_limit_operations(scope, spot);
    }
    return result;
}

void twi_write_nested(twi_scope *scope, const twi_reference *reference, const twi_node *target,
                      twi_value value, const twi_spot *spot) {
    if (reference->referent == TWI_REFERS_TO_STRUCT) {
        complain_of_struct(reference, &target->spot);
        return;
    }
    for (size_t i = 0; i < reference->nesting->count && scope->draft->status == TW_OK; i++) {
        twi_reference leaf = leaf_in_item(reference, i);
        twi_id guard = twi_narrow_guard(scope, is_chosen(reference->nesting, i));
        twi_write_whole_field(scope, &leaf, target, value, spot);
        twi_widen_guard(scope, guard);
        scope->compiler->visited_nodes++;
        twi_limit_operations(scope, spot);
    }
}
