#include "expr/machine/links.h"

#include "ecs/entity/adjacency.h"
#include "expr/field.h"
#include "expr/machine/route.h"
#include "expr/machine/subject.h"
#include "expr/networks.h"

/* What each operation here knows. */
typedef struct link_plan {
    const tw_type *network;
    twi_ways ways;
    uint32_t attachment;    /* of a `via` */
    const twi_needs *needs; /* of its members */
    twi_effect effect;      /* of a statement */
} link_plan;

/* NULL after a failure. */
static link_plan *plan_for(twi_scope *scope, const twi_node *name) {
    bool is_directed = false;
    const tw_type *network = twi_need_network(scope->compiler, name, &is_directed);
    link_plan *plan = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (plan) {
        *plan = (link_plan){.network = network, .ways = is_directed ? TWI_OUTGOING : TWI_BOTH_WAYS};
    }
    return plan;
}

/* ---- Via ---- */

/* A processor uses the world's adjacency, which lasts from tick to tick. A metric has its own. */
typedef struct via_state {
    twi_adjacency *adjacency;
    twi_adjacency own;
    tw_entity last_asker;
} via_state;

static tw_status doubt_adjacency(twi_machine *machine TW_I_UNUSED, const void *data TW_I_UNUSED,
                                 void *state, tw_entity entity TW_I_UNUSED) {
    ((via_state *)state)->adjacency->is_checked = false;
    return TW_OK;
}

static tw_status open_adjacency(twi_machine *machine, const void *data, void *state) {
    const link_plan *plan = data;
    via_state *via = state;
    if (machine->world) {
        via->adjacency = twi_adjacency_of(machine->world, plan->network->key, plan->ways);
    } else {
        via->own = (twi_adjacency){.network = plan->network->key, .ways = plan->ways};
        via->adjacency = &via->own;
    }
    return via->adjacency ? doubt_adjacency(machine, data, state, 0) : TW_NO_MEMORY;
}

static void close_adjacency(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    if (!machine->world) {
        twi_close_adjacency(machine->seen, &((via_state *)state)->own);
    }
}

/* In a large world, each member costs a wait for its record and another for its components. This
 * starts those loads early: for the askers to come if they ask in order, and otherwise for this. */
static void prefetch_members(twi_machine *machine, const link_plan *plan, tw_entity asker,
                             const twi_tie *ties, size_t count) {
    enum { AHEAD = 16 };
    const twi_state *state = &machine->seen->state;
    via_state *via = machine->attached[plan->attachment];
    bool is_in_order = tw_entity_id(asker) - tw_entity_id(via->last_asker) < AHEAD;
    size_t ahead = is_in_order && twi_ties_after(via->adjacency, ties + count) >= 2 * (size_t)AHEAD
                       ? AHEAD
                       : 0;
    via->last_asker = asker;
    for (size_t i = 0; i < count; i++) {
        twi_slot slot = twi_slot_of(state, ties[i + 2 * ahead].other);
        TWI_PREFETCH(twi_record_at(state, slot));
    }
    for (size_t k = 0; k < plan->needs->list.count; k++) {
        for (size_t i = 0; i < count; i++) {
            TWI_PREFETCH(
                twi_look_up(machine, ties[i + ahead].other, plan->needs->list.items[k].slot));
        }
    }
}

static twi_expr_cell find_linked(twi_machine *machine, const twi_machine_step *step) {
    enum { IDS_IN_CACHE = 1 << 16 };
    const link_plan *plan = step->data;
    const via_state *via = machine->attached[plan->attachment];
    tw_entity asker = twi_input(machine, step, 0).u;
    const twi_tie *ties = NULL;
    size_t count = 0;
    twi_machine_check(machine, twi_find_ties(via->adjacency, machine->seen, asker, &ties, &count));
    if (machine->seen->state.issued > IDS_IN_CACHE && count > 0) {
        prefetch_members(machine, plan, asker, ties, count);
    }
    twi_found *found = twi_room_for_found(machine, count);
    for (size_t i = 0; found && i < count; i++) {
        found[i] = (twi_found){.who.u = ties[i].other, .a.u = ties[i].link};
    }
    machine->found.count += found ? count : 0;
    return (twi_expr_cell){0};
}

/* The clause is a network's name, perhaps inside one of these. */
static twi_ways ways_named(const twi_node *clause) {
    static const char *const names[] = {
        [TWI_OUTGOING] = "outgoing", [TWI_INCOMING] = "incoming", [TWI_BOTH_WAYS] = "both"};
    bool has_one_argument =
        clause->kind == TWI_NODE_CALL && clause->first && clause->first == clause->last;
    for (twi_ways ways = TWI_OUTGOING; has_one_argument && ways <= TWI_BOTH_WAYS; ways++) {
        if (twi_is_named(clause, names[ways])) {
            return ways;
        }
    }
    return 0;
}

void twi_open_via(twi_scope *scope, twi_walk *walk, const twi_node *clause) {
    static const twi_attachment_kind kind = {.size = sizeof(via_state),
                                             .open = open_adjacency,
                                             .close = close_adjacency,
                                             .changed = doubt_adjacency};
    static const twi_operation finding = {find_linked, TWI_READS_NOTED};
    twi_ways ways = ways_named(clause);
    if (!ways && clause->kind != TWI_NODE_NAME) {
        twi_complain(scope->draft, &clause->spot,
                     "write via Network, via incoming(Network) or via both(Network)");
    }
    link_plan *plan = plan_for(scope, ways ? clause->first : clause);
    twi_value asker = twi_own_entity(scope, &clause->spot);
    if (scope->draft->status != TW_OK) {
        return;
    }
    if (ways && ways != TWI_BOTH_WAYS && plan->ways == TWI_BOTH_WAYS) {
        twi_complain(scope->draft, &clause->spot, "%s is not directed, so its links have no way",
                     plan->network->name);
    }
    plan->ways = ways ? ways : plan->ways;
    plan->attachment = twi_attach(scope, &kind, plan);
    twi_note_read(scope, NULL, plan->network, NULL);
    twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY,
                  (twi_invocation){&finding, plan, {asker.id}, &clause->spot});
    twi_sift_members(walk, NULL);
    walk->subject.link = (twi_value){scope, walk->a.id, TW_ENTITY, NULL};
    walk->subject.detail = plan->network;
    plan->needs = walk->subject.needs;
}

static bool came_via(const twi_subject *subject, const tw_type *network) {
    return subject && subject->link.id && subject->detail == network;
}

twi_id twi_link_at_hand(const twi_scope *scope, const tw_type *network) {
    for (const twi_subject *subject = scope->subject; subject && !subject->is_shared;
         subject = subject->outer) {
        if (came_via(subject, network)) {
            return subject->link.id;
        }
    }
    for (const twi_loop *loop = scope->loop; loop; loop = loop->outer) {
        if (came_via(loop->member, network)) {
            return loop->member->link.id;
        }
    }
    return 0;
}

/* ---- One link ---- */

static twi_expr_cell find_link(twi_machine *machine, const twi_machine_step *step) {
    const link_plan *plan = step->data;
    return (twi_expr_cell){.u = twi_find_link(machine->seen, plan->network->key,
                                              twi_input(machine, step, 0).u, plan->ways,
                                              twi_input(machine, step, 1).u)};
}

twi_value twi_link_between(twi_value source, twi_value target, const twi_node *name) {
    static const twi_operation finding = {find_link, TWI_READS_NOTED};
    twi_scope *scope = source.scope;
    const link_plan *plan = plan_for(scope, name);
    if (!plan) {
        return twi_no_value(scope);
    }
    twi_note_read(scope, NULL, plan->network, NULL);
    return TWI_INVOKE(scope, TW_ENTITY, &finding, plan, {source.id, target.id}, &name->spot);
}

/* Fills in the two values of a link. False if an end is dead, or after a failure. */
static bool describe_link(twi_machine *machine, const twi_machine_step *step, TwLink *ends,
                          tw_value values[2]) {
    const link_plan *plan = step->data;
    twi_output_row outputs = {machine->world, machine->unit_program, machine->frame, 0, 0};
    *ends = (TwLink){twi_input(machine, step, 0).u, twi_input(machine, step, 1).u, false};
    values[0] = TW_VALUE(TwLink, ends);
    return tw_alive(machine->seen, ends->source) && tw_alive(machine->seen, ends->target) &&
           twi_machine_check(machine, twi_effect_values(&outputs, &plan->effect, &values[1]));
}

static twi_expr_cell link_now(twi_machine *machine, const twi_machine_step *step) {
    TwLink ends;
    tw_value values[2];
    if (describe_link(machine, step, &ends, values) && !find_link(machine, step).u) {
        tw_entity link = 0;
        twi_begin_restructuring(machine);
        tw_status status = tw_spawn_values(machine->world, &link, values, 2);
        machine->noted_links++;
        twi_end_restructuring(machine, status, link);
    }
    return (twi_expr_cell){0};
}

static twi_expr_cell unlink_now(twi_machine *machine, const twi_machine_step *step) {
    tw_entity link;
    while (machine->status == TW_OK && (link = find_link(machine, step).u)) {
        twi_begin_restructuring(machine);
        machine->noted_links--;
        twi_end_restructuring(machine, tw_despawn(machine->world, link), link);
    }
    return (twi_expr_cell){0};
}

static twi_expr_cell change_link_later(twi_machine *machine, const twi_machine_step *step) {
    static const twi_change_kind kinds[2][2] = {{TWI_UNLINK, TWI_UNLINK_BOTH_WAYS},
                                                {TWI_LINK, TWI_LINK_BOTH_WAYS}};
    const link_plan *plan = step->data;
    twi_change_kind kind = kinds[plan->effect.kind == TWI_EFFECT_ADD][plan->ways == TWI_BOTH_WAYS];
    TwLink ends;
    tw_value values[2];
    if (describe_link(machine, step, &ends, values)) {
        twi_machine_check(machine, twi_buffer_record(machine->later, kind, 0, values, 2));
    }
    return (twi_expr_cell){0};
}

void twi_emit_link(twi_scope *scope, const twi_effect *effect, const twi_node *statement) {
    static const twi_operation now[] = {{unlink_now, TWI_RESTRUCTURES},
                                        {link_now, TWI_RESTRUCTURES}};
    static const twi_operation later = {change_link_later, TWI_ACTS};
    link_plan *plan = plan_for(scope, statement->first);
    twi_value source = twi_own_entity(scope, &statement->spot);
    if (scope->draft->status != TW_OK) {
        return;
    }
    plan->effect = *effect;
    TWI_INVOKE(scope, TW_BOOL,
               scope->compiler->is_live ? &now[effect->kind == TWI_EFFECT_ADD] : &later, plan,
               {source.id, scope->code.outputs.items[effect->target]}, &statement->spot);
}
