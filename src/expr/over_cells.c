#include "expr/over_cells.h"

#include "expr/expression.h"
#include "expr/layers.h"
#include "expr/machine/flow.h"
#include "expr/name.h"

static bool is_of_cells(const twi_cell_search *search, const twi_node *node, bool before_dot) {
    const char *field;
    char name[TW_MAX_NAME + 1] = "";
    size_t size = twi_split_column_name(node->name, &field);
    if (size > TW_MAX_NAME || twi_find_local(search->compiler, node->name)) {
        return false;
    }
    memcpy(name, node->name, size);
    if (strcmp(name, "cell") == 0 && !field) { /* alone, it may be a parameter */
        return before_dot && !search->has_local_cell;
    }
    const tw_type *type = tw_find_type(search->compiler->world, name);
    return type && twi_is_of_cells(search->compiler->world, type);
}

static bool belongs_to_asker(const twi_node *clause) {
    return clause->kind == TWI_NODE_PART &&
           (twi_is_named(clause, "within") || twi_is_named(clause, "else") ||
            twi_is_named(clause, "for") || twi_is_named(clause, "at"));
}

static void search_tree(twi_cell_search *search, const twi_node *node, bool before_dot) {
    if (node->kind == TWI_NODE_NAME && !search->found && is_of_cells(search, node, before_dot)) {
        search->found = node;
    }
    search->has_local_cell |= node->kind == TWI_NODE_LET && twi_is_named(node, "cell");
    bool has_members = twi_is_aggregate_call(node);
    for (const twi_node *child = node->first; child; child = child->next) {
        if (!has_members || belongs_to_asker(child)) {
            search_tree(search, child, node->kind == TWI_NODE_MEMBER);
        }
    }
}

void twi_search_for_cells(twi_cell_search *search, const twi_node *tree) {
    if (tree && twi_cell_type(search->compiler->world)) {
        search_tree(search, tree, false);
    }
}

void twi_go_over_cells(twi_scope *scope, const twi_spot *spot) {
    *(scope->is_machine ? &scope->subject->is_over_cells : &scope->is_over_cells) = true;
    twi_require(scope, twi_cell_type(scope->compiler->world), TW_ALL, TW_FILTER, spot);
}

void twi_choose_members(twi_scope *members, const twi_node *call) {
    twi_cell_search search = {.compiler = members->compiler};
    twi_search_for_cells(&search,
                         call->first && call->first->kind != TWI_NODE_PART ? call->first : NULL);
    twi_search_for_cells(&search, twi_find_part(call, "where"));
    if (search.found) {
        twi_go_over_cells(members, &call->spot);
    }
}

void twi_pass_over_cells(twi_scope *scope, const twi_spot *spot) {
    const tw_type *cell = twi_cell_type(scope->compiler->world);
    if (!cell || scope->kind != TWI_SCOPE_ENTITIES || scope->draft->status != TW_OK) {
        return;
    }
    const tw_query *query = twi_query_of(scope);
    for (size_t i = 0; i < query->term_count; i++) {
        if (query->terms[i].match == TW_ALL) {
            return;
        }
    }
    twi_require(scope, cell, TW_NONE, TW_FILTER, spot);
}

void twi_check_holder(twi_compiler *compiler, bool is_cell, const tw_type *type,
                      const twi_spot *spot) {
    if (is_cell == twi_is_of_cells(compiler->world, type)) {
        return;
    }
    if (is_cell) {
        twi_complain(&compiler->draft, spot,
                     "this names a layer, so it is over cells, which have no %s; an agent reads "
                     "the cell that it is in as here.LAYER",
                     type->name);
    } else {
        twi_complain(&compiler->draft, spot, "only cells have %s; an agent's cell is \"here\"",
                     type->name);
    }
}
