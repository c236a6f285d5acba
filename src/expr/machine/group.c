#include "expr/machine/group.h"

#include <math.h>

#include "base/interrupt.h"

enum { LEAF_MEMBERS = 8 };

static size_t leaf_count(const twi_group *group) {
    return group->tree.count / 2;
}

static void compute_leaf(twi_group *group, twi_fold fold, size_t leaf) {
    twi_total total = {0};
    size_t end = twi_min(group->members.count, (leaf + 1) * LEAF_MEMBERS);
    for (size_t i = leaf * LEAF_MEMBERS; i < end; i++) {
        twi_fold_in(fold, &total, group->members.items[i].value, group->members.items[i].entity);
    }
    group->tree.items[leaf_count(group) + leaf] = total;
}

static void compute_node(twi_group *group, twi_fold fold, size_t node) {
    twi_total total = group->tree.items[2 * node];
    const twi_total *right = &group->tree.items[2 * node + 1];
    int64_t count = total.count + right->count;
    if (right->count > 0) {
        twi_fold_in(fold, &total, right->value, right->entity);
    }
    total.count = count;
    group->tree.items[node] = total;
}

static void update_tree(twi_group *group, twi_fold fold, size_t position) {
    size_t leaf = position / LEAF_MEMBERS;
    if (leaf >= leaf_count(group)) { /* it has none, or has outgrown it */
        group->tree.count = 0;
        return;
    }
    compute_leaf(group, fold, leaf);
    for (size_t node = (leaf_count(group) + leaf) / 2; node > 0; node /= 2) {
        compute_node(group, fold, node);
    }
}

static tw_status build_tree(twi_group *group, twi_fold fold, const tw_allocator *allocator) {
    size_t leaves = 1;
    while (leaves * LEAF_MEMBERS < group->members.count) {
        leaves *= 2;
    }
    TW_TRY(TWI_RESERVE(allocator, &group->tree, 2 * leaves));
    group->tree.count = 2 * leaves;
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        compute_leaf(group, fold, leaf);
    }
    for (size_t node = leaves - 1; node > 0; node--) {
        compute_node(group, fold, node);
    }
    return TW_OK;
}

/* NaN stands for no value. */
static void update_statistic(twi_group *group, twi_fold fold, double before, double after) {
    if (group->stage == TWI_GROUP_PREPARED) {
        group->stage = TWI_GROUP_CHANGED;
    } else if (group->stage == TWI_GROUP_RANKED) {
        twi_remove_ranked(&group->ranking, fold, before);
        twi_add_ranked(&group->ranking, fold, after);
    }
}

tw_status twi_join_group(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                         twi_group_member member) {
    TW_TRY(TWI_RESERVE(allocator, &group->members, 1));
    if (group->stage == TWI_GROUP_RANKED) {
        TW_TRY(twi_reserve_ranking(&group->ranking, allocator, group->members.count + 1));
    }
    update_statistic(group, fold, NAN, member.value.f);
    group->members.items[group->members.count++] = member;
    update_tree(group, fold, group->members.count - 1);
    return TW_OK;
}

void twi_set_in_group(twi_group *group, twi_fold fold, size_t position, twi_expr_cell value) {
    if (group->members.items[position].value.u != value.u) {
        update_statistic(group, fold, group->members.items[position].value.f, value.f);
        group->members.items[position].value = value;
        update_tree(group, fold, position);
    }
}

void twi_leave_group(twi_group *group, twi_fold fold, size_t position) {
    update_statistic(group, fold, group->members.items[position].value.f, NAN);
    group->members.items[position] = group->members.items[--group->members.count];
    update_tree(group, fold, position);
    update_tree(group, fold, group->members.count);
}

tw_status twi_group_total(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                          twi_total *total) {
    if (fold == TWI_FOLD_COUNT || group->members.count == 0) {
        *total = (twi_total){.count = (int64_t)group->members.count};
        return TW_OK;
    }
    if (group->tree.count == 0) {
        TW_TRY(build_tree(group, fold, allocator));
    }
    *total = group->tree.items[1];
    return TW_OK;
}

static tw_status prepare_values(twi_group *group, twi_fold fold, const tw_allocator *allocator) {
    TW_TRY(TWI_RESERVE(allocator, &group->prepared, group->members.count));
    for (size_t i = 0; i < group->members.count; i++) {
        double value = group->members.items[i].value.f;
        group->prepared.items[group->prepared.count] = value;
        group->prepared.count += value == value;
    }
    group->stage = TWI_GROUP_PREPARED;
    return group->prepared.count == 0
               ? TW_OK
               : twi_prepare_statistic(fold, group->prepared.items, group->prepared.count);
}

static tw_status rank_values(twi_group *group, twi_fold fold, const tw_allocator *allocator) {
    TWI_ARRAY_FREE(allocator, &group->prepared);
    TW_TRY(twi_reserve_ranking(&group->ranking, allocator, group->members.count));
    group->stage = TWI_GROUP_RANKED;
    for (size_t i = 0; i < group->members.count; i++) {
        TW_TRY(twi_check_interrupt_at(i));
        twi_add_ranked(&group->ranking, fold, group->members.items[i].value.f);
    }
    return TW_OK;
}

tw_status twi_group_statistic(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                              double argument, twi_expr_cell *result) {
    if (group->stage == TWI_GROUP_UNREAD) {
        TW_TRY(prepare_values(group, fold, allocator));
    } else if (group->stage == TWI_GROUP_CHANGED) {
        TW_TRY(rank_values(group, fold, allocator));
    }
    if (group->prepared.count > 0) {
        *result = twi_read_statistic(fold, group->prepared.items, group->prepared.count, argument);
    } else if (group->ranking.root) {
        *result = twi_read_ranking(&group->ranking, fold, argument);
    }
    return TW_OK;
}

/* Rounding may leave the point past the end, so it never goes where there is no weight. */
size_t twi_group_position_at(const twi_group *group, double point) {
    const twi_total *tree = group->tree.items;
    size_t node = 1;
    while (node < leaf_count(group)) {
        node *= 2;
        if (point >= tree[node].value.f && tree[node + 1].value.f > 0) {
            point -= tree[node++].value.f;
        }
    }
    size_t first = (node - leaf_count(group)) * LEAF_MEMBERS;
    size_t chosen = first;
    for (size_t i = first; i < twi_min(first + LEAF_MEMBERS, group->members.count) && point >= 0;
         i++) {
        double weight = group->members.items[i].value.f;
        chosen = weight > 0 ? i : chosen;
        point -= weight;
    }
    return chosen;
}

void twi_free_group(twi_group *group, const tw_allocator *allocator) {
    TWI_ARRAY_FREE(allocator, &group->members);
    TWI_ARRAY_FREE(allocator, &group->tree);
    TWI_ARRAY_FREE(allocator, &group->prepared);
    twi_free_ranking(&group->ranking, allocator);
}
