#include "expr/machine/route.h"

#include "ecs/query/match.h"
#include "ecs/storage/archetype_list.h"

enum { SPARE_ROWS = 2 };

static const uint8_t a_tag;
static uint8_t *const tag_blocks[] = {(uint8_t *)&a_tag};
static uint8_t *const no_blocks[] = {NULL};

static size_t route_bytes(const twi_machine *machine) {
    return machine->route_rows * machine->slot_count * sizeof(twi_column_route);
}

void twi_free_routes(twi_machine *machine) {
    twi_free(machine->allocator, machine->routes, route_bytes(machine));
    machine->routes = NULL;
    machine->route_rows = 0;
}

void twi_reset_routes(twi_machine *machine, bool may_be_shared) {
    const twi_state *state = &machine->seen->state;
    size_t rows = twi_archetype_numbers(state);
    if (may_be_shared || rows > machine->route_rows || machine->layout != state->layout ||
        machine->moves != machine->seen->heap.moves) { /* there may be a new archetype */
        machine->may_have_dormant = twi_may_have_dormant(state);
    }
    if (rows > machine->route_rows || !machine->routes) {
        twi_free_routes(machine);
        machine->route_rows = rows + rows / 4 + SPARE_ROWS;
        machine->routes = twi_alloc(machine->allocator, route_bytes(machine));
        if (!twi_machine_check(machine, machine->routes ? TW_OK : TW_NO_MEMORY)) {
            return;
        }
        may_be_shared = true;
    }
    if (may_be_shared || machine->layout != state->layout) {
        memset(machine->routes, 0, route_bytes(machine));
    } else if (machine->moves == machine->seen->heap.moves) {
        return;
    } else {
        for (uint32_t at = machine->last_route; at; at = machine->routes[at - 1].previous) {
            machine->routes[at - 1].blocks = NULL;
        }
    }
    machine->moves = machine->seen->heap.moves;
    machine->layout = state->layout;
    machine->last_route = 0;
}

static void *get_by_key(twi_machine *machine, tw_entity entity, const twi_reached_type *reached) {
    const tw_world *world = reached->is_own ? machine->world : machine->seen;
    tw_key key = reached->type->key;
    if (!tw_has_key(world, entity, key)) {
        return NULL;
    }
    if (reached->type->size == 0) {
        return tag_blocks[0];
    }
    if (!reached->is_written || !machine->may_write) {
        return (void *)tw_get_key(world, entity, key);
    }
    void *value = tw_get_mut_key(machine->world, entity, key);
    twi_machine_check(machine, value ? TW_OK : TW_NO_MEMORY);
    return value;
}

static tw_status make_writable(tw_world *world, uint32_t number, size_t column) {
    tw_archetype *archetype = twi_own_archetype(world, number);
    if (!archetype) {
        return TW_NO_MEMORY;
    }
    return twi_column_prepare(&world->heap, &archetype->columns[column], 0, archetype->rows);
}

static tw_status find_route(twi_machine *machine, uint32_t number, const twi_reached_type *reached,
                            twi_column_route *route) {
    const twi_state *state = reached->is_own ? &machine->world->state : &machine->seen->state;
    const twi_member *member =
        twi_find_member(twi_archetype_at(state, number)->shape, reached->type->key);
    if (!member || !twi_has_column(member)) {
        *route =
            (twi_column_route){.blocks = member ? tag_blocks : no_blocks, .shift = TWI_ROW_BITS};
        return TW_OK;
    }
    size_t index = member->column;
    if (reached->is_written && machine->may_write && !route->is_writable) {
        TW_TRY(make_writable(machine->world, number, index));
    }
    const twi_column *column = twi_archetype_at(state, number)->columns[index];
    *route = (twi_column_route){
        column->blocks, column->format.item_size, column->mask, 0, column->format.shift, true};
    return TW_OK;
}

void *twi_follow_slowly(twi_machine *machine, tw_entity entity, twi_record record, uint32_t slot) {
    const twi_reached_type *reached = &machine->program->slots.items[slot];
    if (reached->type->storage != TW_CHUNKED) {
        return get_by_key(machine, entity, reached);
    }
    uint32_t number = twi_record_archetype(record);
    size_t at = number * machine->slot_count + slot;
    twi_column_route *route = &machine->routes[at];
    if (!twi_machine_check(machine, find_route(machine, number, reached, route))) {
        return NULL;
    }
    route->previous = machine->last_route;
    machine->last_route = (uint32_t)at + 1;
    return twi_end_of_route(route, twi_record_row(record));
}

bool twi_passes_over(const twi_machine *machine, const twi_needs *needs, twi_record record) {
    if (!machine->may_have_dormant || record == 0 || (needs && !needs->may_meet_dormant)) {
        return false;
    }
    const twi_state *state = &machine->seen->state;
    unsigned unnamed = twi_archetype_at(state, twi_record_archetype(record))->shape->dormancy;
    for (size_t i = 0; unnamed != 0 && needs && i < needs->query.term_count; i++) {
        unnamed &= ~twi_dormancy_of(needs->query.terms[i].key);
    }
    return unnamed != 0;
}

bool twi_meet_needs_slowly(twi_machine *machine, const twi_needs *needs, tw_entity entity) {
    twi_record record = twi_find(&machine->seen->state, entity);
    bool passes = record != 0 && !twi_passes_over(machine, needs, record);
    for (size_t i = 0; i < needs->list.count && passes; i++) {
        const twi_need *need = &needs->list.items[i];
        passes = twi_meet_need(machine->frame, need, twi_look_up(machine, entity, need->slot));
    }
    return passes;
}
