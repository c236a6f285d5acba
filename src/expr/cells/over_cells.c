#include "expr/cells/over_cells.h"

#include "expr/cells/layer_access.h"
#include "expr/cells/layers.h"
#include "expr/expression.h"
#include "expr/machine/flow.h"
#include "expr/name.h"

/* Where a name stands. */
typedef enum standing { IN_VALUE, BEFORE_DOT, AS_CONDITION } standing;

/* `Cell` alone counts only where it must hold, so that `not Cell` is of the others. */
static bool is_of_cells(const twi_cell_search *search, const twi_node *node, standing place) {
    const tw_world *world = search->compiler->world;
    const char *field;
    char name[TW_MAX_NAME + 1] = "";
    size_t size = twi_split_column_name(node->name, &field);
    if (size > TW_MAX_NAME || twi_find_local(search->compiler, node->name)) {
        return false;
    }
    memcpy(name, node->name, size);
    if (twi_compare_names(name, TWI_CELL) != 0) {
        return twi_find_layer(world, name) != NULL;
    }
    if (twi_is_named(node, "cell")) { /* alone, it may be a parameter */
        return place == BEFORE_DOT && !search->has_local_cell;
    }
    return field || place != IN_VALUE;
}

static bool has_members(const twi_node *node) {
    static const char *const searches[] = {"pick",  "each",        "shuffled",
                                           "cells", "random_cell", "best_cell"};
    for (size_t i = 0; node->kind == TWI_NODE_CALL && i < TWI_LENGTH(searches); i++) {
        if (twi_is_named(node, searches[i])) {
            return true;
        }
    }
    return twi_is_aggregate_call(node);
}

static bool belongs_to_asker(const twi_node *clause) {
    return clause->kind == TWI_NODE_PART &&
           (twi_is_named(clause, "within") || twi_is_named(clause, "else") ||
            twi_is_named(clause, "for") || twi_is_named(clause, "at"));
}

static standing place_of_children(const twi_node *node, standing place) {
    bool is_and =
        twi_is_conjunction(node) || (node->kind == TWI_NODE_PART && twi_is_named(node, "and"));
    return node->kind == TWI_NODE_MEMBER ? BEFORE_DOT : is_and ? place : IN_VALUE;
}

static void search_tree(twi_cell_search *search, const twi_node *node, standing place) {
    if (node->kind == TWI_NODE_NAME && is_of_cells(search, node, place)) {
        search->found = true;
    }
    if ((node->kind == TWI_NODE_LET || node->kind == TWI_NODE_FOR) && twi_is_named(node, "cell")) {
        search->has_local_cell = true;
    }
    bool is_closed = has_members(node);
    if (is_closed && !search->compiler->declared.position && twi_find_part(node, "within") &&
        twi_has_cells_for_members(search->compiler, node)) {
        search->found = true; /* on a grid without agents, only a cell can ask */
    }
    for (const twi_node *child = node->first; child && !search->found; child = child->next) {
        if (!is_closed || belongs_to_asker(child)) {
            search_tree(search, child, place_of_children(node, place));
        }
    }
}

void twi_search_for_cells(twi_cell_search *search, const twi_node *tree) {
    if (tree && twi_cell_type(search->compiler->world)) {
        search_tree(search, tree, AS_CONDITION);
    }
}

bool twi_has_cells_for_members(const twi_compiler *compiler, const twi_node *call) {
    twi_cell_search search = {.compiler = compiler};
    twi_search_for_cells(&search, twi_first_argument(call));
    twi_search_for_cells(&search, twi_find_part(call, "where"));
    twi_search_for_cells(&search, twi_find_part(call, "by"));
    return search.found;
}

void twi_go_over_cells(twi_scope *scope, const twi_spot *spot) {
    *(scope->is_machine ? &scope->subject->is_over_cells : &scope->is_over_cells) = true;
    twi_require(scope, twi_cell_type(scope->compiler->world), TW_ALL, TW_FILTER, spot);
}

void twi_choose_members(twi_scope *members, const twi_node *call) {
    if (twi_has_cells_for_members(members->compiler, call)) {
        twi_go_over_cells(members, &call->spot);
    }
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

void twi_keep_cells_whole(twi_scope *scope, twi_effect *effect, bool is_own, const twi_spot *spot) {
    for (size_t i = 0; i < effect->components.count; i++) {
        const tw_type *type = effect->components.items[i].type;
        if (twi_is_of_cells(scope->compiler->world, type)) {
            twi_complain(scope->draft, spot,
                         "only the grid's cells have %s, and they come with the world", type->name);
        }
    }
    bool has_target = effect->kind != TWI_EFFECT_SPAWN && effect->kind != TWI_EFFECT_SEND;
    const tw_type *cell = has_target ? twi_cell_type(scope->compiler->world) : NULL;
    effect->cell_key = cell ? cell->key : 0;
    if (has_target && is_own && twi_is_cell_asking(scope)) {
        twi_complain(scope->draft, spot,
                     "this names a layer, so it is over cells; a cell cannot be despawned, or gain "
                     "or lose a component");
    }
}
