/* The start and the end of a run on the machine, and its budget. */
#include <inttypes.h>

#include "expr/machine/route.h"

enum { VISITS_BETWEEN_CHECKS = 1024, VISITS_IN_ANY_WORLD = 1 << 28 };

/* The sanitizer could not tell the pieces of the stack apart. */
static size_t stack_size(const twi_machine *machine) {
#ifdef TWI_ADDRESS_SANITIZER
    return sizeof machine->stack / 64;
#else
    return sizeof machine->stack;
#endif
}

static void *take(void *user, size_t size, size_t align) {
    twi_machine *machine = user;
    size_t start = twi_round_up(machine->stack_used, align);
    if (align > TWI_LINE || start + size > stack_size(machine)) {
        return twi_alloc_aligned(twi_scratch(machine->seen), size, align);
    }
    machine->stack_used = start + size;
    return machine->stack + start;
}

static void give_back(void *user, void *memory, size_t size) {
    twi_machine *machine = user;
    if ((uintptr_t)memory - (uintptr_t)machine->stack >= sizeof machine->stack) {
        twi_free(twi_scratch(machine->seen), memory, size);
    }
}

/* The memory is the frame and its scratch, a pointer to each attachment's state, and the states. */
static size_t frame_bytes(const twi_program *program) {
    return twi_round_up(program->frame_cells * sizeof(twi_expr_cell) + program->scratch_bytes,
                        TWI_ALIGN);
}

static size_t pointer_bytes(const twi_program *program) {
    return twi_round_up(program->machine->attachments.count * sizeof(void *), TWI_ALIGN);
}

static size_t memory_bytes(const twi_program *program) {
    return frame_bytes(program) + pointer_bytes(program) + program->machine->attached_bytes;
}

static void lay_out(twi_machine *machine, char *memory) {
    const twi_program *whole = machine->unit_program;
    const twi_machine_program *program = machine->program;
    machine->frame = memcpy(memory, program->constants, whole->frame_cells * sizeof(twi_expr_cell));
    machine->attached = (void **)(void *)(memory + frame_bytes(whole));
    char *states =
        memset(memory + frame_bytes(whole) + pointer_bytes(whole), 0, program->attached_bytes);
    for (size_t i = 0; i < program->attachments.count; i++) {
        machine->attached[i] = states + program->attachments.items[i].offset;
    }
}

void twi_open_machine(twi_machine *machine, const twi_program *program,
                      const twi_expr_context *context, tw_world *world) {
    memset(machine, 0, offsetof(twi_machine, stack));
    machine->world = world;
    machine->seen = context->world;
    machine->is_live = program->machine->is_live;
    machine->may_write = !program->machine->waits_to_write;
    machine->stack_allocator = (tw_allocator){take, give_back, machine};
    machine->allocator = &machine->stack_allocator;
    machine->context = context;
    machine->unit_program = program;
    machine->program = program->machine;
    machine->slot_count = program->machine->slots.count;
    machine->fuel = VISITS_BETWEEN_CHECKS;
    machine->budget =
        VISITS_IN_ANY_WORLD + (int64_t)TWI_VISITS_PER_ENTITY * context->world->state.entity_count;
    char *memory = twi_alloc(machine->allocator, memory_bytes(program));
    if (!twi_machine_check(machine, memory ? TW_OK : TW_NO_MEMORY)) {
        return;
    }
    lay_out(machine, memory);
    twi_reset_routes(machine, true);
    twi_run_routine(machine, &machine->program->uniform, 0);
    for (size_t i = 0; i < machine->program->attachments.count && machine->status == TW_OK; i++) {
        const twi_attachment *attachment = &machine->program->attachments.items[i];
        if (attachment->kind->open) {
            twi_machine_check(
                machine, attachment->kind->open(machine, attachment->data, machine->attached[i]));
        }
    }
}

tw_status twi_close_machine(twi_machine *machine) {
    const twi_attachment *attachments = machine->program->attachments.items;
    size_t count = machine->frame ? machine->program->attachments.count : 0;
    for (size_t i = 0; i < count && machine->status == TW_OK; i++) {
        if (attachments[i].kind->finish) {
            twi_machine_check(machine, attachments[i].kind->finish(machine, attachments[i].data,
                                                                   machine->attached[i]));
        }
    }
    for (size_t i = count; i-- > 0;) {
        if (attachments[i].kind->close) {
            attachments[i].kind->close(machine, attachments[i].data, machine->attached[i]);
        }
    }
    twi_free_routes(machine);
    TWI_ARRAY_FREE(machine->allocator, &machine->found);
    twi_free(machine->allocator, machine->frame, memory_bytes(machine->unit_program));
    return machine->status;
}

/* A turn's loops may do less than the whole run, so that one that never ends is soon stopped. */
static int64_t most_loop_visits(const twi_machine *machine) {
    return machine->budget / 4;
}

void twi_refuse_loop(twi_machine *machine, const char *quote) {
    bool is_costly = machine->loop_visits > most_loop_visits(machine);
    twi_machine_check(machine,
                      tw_fail(TW_LIMIT, "this loop is past the limit of %" PRId64 " %s%s: %s",
                              is_costly ? most_loop_visits(machine) : TW_MAX_LOOP_PASSES,
                              is_costly ? "steps" : "passes",
                              machine->agent ? " for one entity" : "", quote));
}

bool twi_refuel(twi_machine *machine) {
    int64_t visits = VISITS_BETWEEN_CHECKS - machine->fuel;
    machine->spent += visits;
    machine->loop_visits += machine->loop_passes > 0 ? visits : 0;
    if (machine->loop_visits > most_loop_visits(machine)) {
        machine->loop_passes = TW_MAX_LOOP_PASSES; /* the next pass fails, and names its loop */
    }
    machine->fuel = VISITS_BETWEEN_CHECKS;
    if (machine->status == TW_OK && machine->spent > machine->budget) {
        machine->status = tw_fail(TW_LIMIT,
                                  "loops, picks and aggregates are past the limit of %" PRId64
                                  " steps for all entities together",
                                  machine->budget);
    }
    return machine->status == TW_OK && twi_machine_check(machine, tw_check_interrupt());
}

/* Whether one changed the world. Filling an index anew changes its order, and so what is drawn from
 * it, which an observer that only looks must not do. */
static bool tell_observers(tw_world *world) {
    twi_state before;
    twi_state_copy(&before, &world->state);
    twi_settle_now(world);
    bool has_changed = !twi_state_is_shared(&before, &world->state);
    twi_state_release(world->heap.pool, &before);
    return has_changed;
}

bool twi_end_restructuring(twi_machine *machine, tw_status status, tw_entity entity) {
    tw_world *world = machine->world;
    bool is_observed = --world->holds == 0 && world->first_event;
    if (is_observed && tell_observers(world)) {
        entity = 0;
    }
    if (!twi_machine_check(machine, status)) {
        return false;
    }
    machine->restructurings++;
    twi_reset_routes(machine, is_observed); /* it may have copied the world */
    for (size_t i = 0; i < machine->program->attachments.count && machine->status == TW_OK; i++) {
        const twi_attachment *told = &machine->program->attachments.items[i];
        if (told->kind->changed) {
            twi_machine_check(
                machine, told->kind->changed(machine, told->data, machine->attached[i], entity));
        }
    }
    return machine->status == TW_OK;
}

static bool find_messages(twi_machine *machine) {
    size_t count;
    tw_inbox(machine->world ? machine->world : machine->seen, &count);
    twi_found *found = twi_room_for_found(machine, count);
    for (size_t i = 0; found && i < count; i++) {
        found[i] = (twi_found){.who.u = i};
        machine->found.count++;
    }
    return found != NULL;
}

bool twi_find_candidates(twi_machine *machine, const twi_routine *routine) {
    if (routine->is_of_messages) {
        return find_messages(machine);
    }
    tw_iter iter;
    tw_iter_read(&iter, machine->seen, &routine->needs->query);
    while (machine->status == TW_OK && tw_iter_next(&iter)) {
        twi_found *found = twi_room_for_found(machine, iter.chunk.count);
        for (size_t i = 0; found && i < iter.chunk.count; i++) {
            found[i] = (twi_found){.who.u = iter.chunk.entities[i]};
        }
        machine->found.count += found ? iter.chunk.count : 0;
    }
    twi_machine_check(machine, tw_iter_close(&iter));
    return machine->status == TW_OK;
}
