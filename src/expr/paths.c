#include "expr/paths.h"

#include "expr/expression.h"
#include "expr/field.h"

static bool is_path(const twi_node *node) {
    bool is_plain = node->kind != TWI_NODE_CALL;
    for (const twi_node *child = node->first; child && is_plain; child = child->next) {
        is_plain = is_path(child);
    }
    return is_plain;
}

/* ---- The same on both sides ---- */

static bool is_same_tree(const twi_node *a, const twi_node *b) {
    if (a->kind != b->kind || a->integer != b->integer || a->number != b->number ||
        !twi_is_named(a, b->name)) {
        return false;
    }
    for (a = a->first, b = b->first; a && b; a = a->next, b = b->next) {
        if (!is_same_tree(a, b)) {
            return false;
        }
    }
    return !a && !b;
}

static bool names_field(const twi_compiler *compiler, const twi_node *node) {
    return node->kind == TWI_NODE_NAME
               ? !twi_find_local(compiler, node->name)
               : (node->kind == TWI_NODE_MEMBER || node->kind == TWI_NODE_ITEM) && is_path(node);
}

/* Text that release 0.1 could run is let through, and so is what a world has stored. */
void twi_refuse_same_sides(twi_scope *scope, const twi_node *chain, twi_value first) {
    const twi_compiler *compiler = scope->compiler;
    const twi_node *part = chain->first->next;
    if ((!scope->is_machine && !compiler->declared.has_grid) || compiler->is_rebuilt ||
        scope->draft->status != TW_OK || !strchr("=!<>-", part->name[0]) ||
        !is_same_tree(chain->first, part->first) || !names_field(compiler, chain->first) ||
        (first.id && twi_is_uniform(&first.scope->code, first.id))) {
        return;
    }
    twi_complain(scope->draft, &part->spot,
                 "both sides are the same field of the same entity; put \"self.\" before one to "
                 "mean the entity that asks%s",
                 first.type == TW_F64 && strchr("=!", part->name[0]) ? ", or use is_nan()" : "");
}

/* ---- Whole arrays ---- */

uint32_t twi_array_length(twi_scope *scope, const twi_node *node) {
    if (node->kind != TWI_NODE_MEMBER || !is_path(node) || scope->draft->status != TW_OK) {
        return 0;
    }
    twi_reference found = twi_refer(scope, node);
    return twi_refers_to_items(&found) && found.field->form == TW_ARRAY ? found.field->length : 0;
}

static twi_value compile_item(twi_scope *scope, const twi_node *array, uint32_t number) {
    twi_node index = {TWI_NODE_INTEGER, array->spot, "", .integer = number}, path = *array;
    path.next = &index;
    return twi_compile(scope,
                       &(twi_node){TWI_NODE_ITEM, array->spot, "", .first = &path, .last = &index});
}

twi_value twi_arrays_equal(twi_scope *scope, const twi_node *a, const twi_node *b) {
    uint32_t length = twi_array_length(scope, a);
    if (twi_array_length(scope, b) != length) {
        twi_complain(scope->draft, &b->spot,
                     "%s holds many values; compare it with a field of as many, with no call in "
                     "its path, or pick one, as in %s[0]",
                     a->name, a->name);
    }
    twi_value all = twi_integer(scope, TW_BOOL, -1);
    for (uint32_t i = 0; i < length && scope->draft->status == TW_OK; i++) {
        twi_value item = compile_item(scope, a, i);
        twi_value is_equal = twi_operate("==", item, compile_item(scope, b, i), &b->spot);
        all = TWI_EMIT(scope, TW_BOOL, AND, .in = {all.id, is_equal.id});
    }
    return all;
}

/* Like text, it stands for itself by 64 bits. */
twi_value twi_hash_array(twi_scope *scope, const twi_node *array) {
    uint32_t length = twi_array_length(scope, array);
    twi_value hash = twi_integer(scope, TW_TEXT, length);
    for (uint32_t i = 0; i < length && scope->draft->status == TW_OK; i++) {
        twi_value item = compile_item(scope, array, i);
        if (item.type == TW_F64) {
            twi_complain(scope->draft, &array->spot, "an array of floats cannot be a key");
        }
        hash = TWI_EMIT(scope, TW_TEXT, RANDOM_KEY, .in = {hash.id, item.id});
    }
    return hash;
}
