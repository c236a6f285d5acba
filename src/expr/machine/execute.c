/* The machine's inner loop. */
#include "base/error.h"
#include "expr/machine/batch.h"
#include "expr/machine/route.h"

/* twi_meet_needs after a structural change, when it is too late to refuse. */
static void refresh(twi_machine *machine, const twi_needs *needs) {
    for (size_t i = 0; i < needs->list.count; i++) {
        const twi_need *need = &needs->list.items[i];
        machine->frame[need->address].u =
            (uintptr_t)twi_look_up(machine, machine->frame[needs->who].u, need->slot);
    }
}

static void notify(twi_machine *machine, const twi_watchers *watchers, tw_entity entity) {
    for (size_t i = 0; i < watchers->count && machine->status == TW_OK; i++) {
        const twi_watcher *watcher = &watchers->items[i];
        const twi_attachment *told = &machine->program->attachments.items[watcher->attachment];
        if (entity || watcher->read.is_far) {
            twi_machine_check(machine, told->kind->changed(machine, told->data,
                                                           machine->attached[watcher->attachment],
                                                           watcher->read.is_far ? 0 : entity));
        }
    }
}

/* Names the innermost step that has a place. */
static TWI_NOINLINE bool fail_at(twi_machine *machine, const twi_machine_step *step) {
    const char *place = machine->program->places[step - machine->program->steps];
    if (place && !machine->is_error_placed && !twi_is_temporary(machine->status)) {
        machine->is_error_placed = true;
        twi_at(machine->status, "%s", place);
    }
    return false;
}

#define a (frame[step->in[0]])
#define b (frame[step->in[1]])
#define c (frame[step->in[2]])
#define d (frame[step->in[3]])
#define OUT (frame[step->out])
#define FIELD(Type) (*(Type *)(void *)((char *)a.p + step->offset))

/* Each cheap operation as a function of the frame, so that fused steps have the same formulas. */
#define FORMULA(NAME, member, formula)                                                             \
    TW_INLINE twi_expr_cell compute_##NAME(const twi_expr_cell *frame,                             \
                                           const twi_machine_step *step) {                         \
        return (twi_expr_cell){.member = formula};                                                 \
    }
TWI_CHEAP_OPERATIONS(FORMULA)

/* Where the compiler allows, each step jumps straight to the next one's code, which a processor
 * predicts far better than one switch. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#define STEP(NAME) step_##NAME:
#define DISPATCH goto *targets[step->op]
#define CHEAP_TARGET(NAME, member, formula) &&step_##NAME,
#define FIELD_TARGETS(KIND, Type, member)                                                          \
    &&step_FETCH_##KIND, &&step_PUT_##KIND, &&step_FIT_##KIND, &&step_TEST_##KIND,
#define JUMP_TARGETS(NAME) &&step_IF_##NAME, &&step_UNLESS_##NAME,
#define OTHER_TARGET(NAME) &&step_##NAME,
#define BEGIN_STEPS                                                                                \
    static const void *const targets[] = {TWI_CHEAP_OPERATIONS(CHEAP_TARGET) TWI_NUMBER_KINDS(     \
        FIELD_TARGETS) TWI_COMPARISONS(JUMP_TARGETS) TWI_OTHER_STEPS(OTHER_TARGET)};               \
    DISPATCH;
#else
#define STEP(NAME) case TWI_STEP_##NAME:
#define DISPATCH goto dispatch
#define BEGIN_STEPS                                                                                \
    dispatch:                                                                                      \
    switch (step->op)
#endif

#define GO_ON                                                                                      \
    step++;                                                                                        \
    DISPATCH
#define JUMP_WHEN(condition)                                                                       \
    if (condition) {                                                                               \
        step = twi_target_of(step);                                                                \
        DISPATCH;                                                                                  \
    }                                                                                              \
    GO_ON
#define CHECK                                                                                      \
    if (TWI_UNLIKELY(machine->status != TW_OK)) {                                                  \
        return fail_at(machine, step);                                                             \
    }

/* Goes to the walk's NEXT, which finds no member left if they have run in batches. */
#define BEGIN_WALK(walk)                                                                           \
    step = twi_target_of(step);                                                                    \
    if ((walk)[TWI_WALK_END].u - (walk)[TWI_WALK_AT].u >= TWI_FEWEST_FOR_BATCH && step->batch) {   \
        const twi_machine_step *failed = twi_run_batches(machine, step->batch);                    \
        if (failed) {                                                                              \
            return fail_at(machine, failed);                                                       \
        }                                                                                          \
    }                                                                                              \
    DISPATCH

#define CHEAP_STEP(NAME, member, formula)                                                          \
    STEP(NAME) {                                                                                   \
        OUT = compute_##NAME(frame, step);                                                         \
        GO_ON;                                                                                     \
    }

#define FIELD_STEPS(KIND, Type, member)                                                            \
    STEP(FETCH_##KIND) {                                                                           \
        OUT.member = TWI_LIKELY(a.p) ? FIELD(Type) : 0; /* NOLINT(bugprone-signed-char-misuse) */  \
        GO_ON;                                                                                     \
    }                                                                                              \
    STEP(TEST_##KIND) {                                                                            \
        JUMP_WHEN((uint64_t)(TWI_LIKELY(a.p) ? (int64_t)FIELD(Type) : 0) - step->low <=            \
                  step->span);                                                                     \
    }                                                                                              \
    STEP(PUT_##KIND) {                                                                             \
        if (TWI_LIKELY(a.p)) {                                                                     \
            FIELD(Type) = (Type)b.member;                                                          \
        }                                                                                          \
        GO_ON;                                                                                     \
    }                                                                                              \
    STEP(FIT_##KIND) {                                                                             \
        if (TWI_LIKELY(a.p)) {                                                                     \
            FIELD(Type) = (Type)twi_least(twi_greatest(b.i, c.i), d.i);                            \
        }                                                                                          \
        GO_ON;                                                                                     \
    }

#define JUMP_STEPS(NAME)                                                                           \
    STEP(IF_##NAME) {                                                                              \
        JUMP_WHEN(compute_##NAME(frame, step).u);                                                  \
    }                                                                                              \
    STEP(UNLESS_##NAME) {                                                                          \
        JUMP_WHEN(!compute_##NAME(frame, step).u);                                                 \
    }

/* NOLINTNEXTLINE(readability-function-*) */
bool twi_run_routine(twi_machine *machine, const twi_routine *routine, tw_entity entity) {
    if (TWI_UNLIKELY(machine->status != TW_OK)) {
        return false;
    }
    twi_expr_cell *frame = machine->frame;
    const twi_machine_step *step;
    bool passes;
start:
    step = routine->first_step;
    frame[routine->needs->who].u = entity;
    passes = !routine->needs->is_entity || twi_meet_needs(machine, frame, routine->needs, entity);
    if (!passes) {
        goto end;
    }
    BEGIN_STEPS {
        TWI_CHEAP_OPERATIONS(CHEAP_STEP)
        TWI_NUMBER_KINDS(FIELD_STEPS)
        TWI_COMPARISONS(JUMP_STEPS)
        STEP(FETCH_BOOL) {
            OUT.i = TWI_MASK(a.p && FIELD(uint8_t));
            GO_ON;
        }
        STEP(PUT_BOOL) {
            if (a.p) {
                FIELD(bool) = b.u != 0;
            }
            GO_ON;
        }
        STEP(FETCH_TEXT) {
            OUT = a.p ? twi_read_cell(TW_TEXT, &FIELD(char)) : (twi_expr_cell){0};
            GO_ON;
        }
        STEP(PUT_TEXT) {
            if (a.p) {
                twi_machine_check(machine,
                                  twi_write_cell(machine->world, TW_TEXT, &FIELD(char), b));
            }
            CHECK
            GO_ON;
        }
        STEP(LOOKUP) {
            OUT.u = (uintptr_t)twi_look_up(machine, a.u, step->offset);
            GO_ON;
        }
        STEP(RANDOM) {
            OUT.f = tw_random(&(tw_rng){a.u, step->low});
            GO_ON;
        }
        STEP(INDEX) {
            OUT.u = machine->index;
            GO_ON;
        }
        STEP(CALL) {
            twi_expr_cell result = step->run(machine, step);
            OUT = result;
            CHECK
            GO_ON;
        }
        STEP(MOVE) {
            OUT = a;
            GO_ON;
        }
        STEP(NOTIFY) {
            notify(machine, step->data, a.u);
            CHECK
            GO_ON;
        }
        STEP(JUMP) {
            step = twi_target_of(step);
            DISPATCH;
        }
        STEP(JUMP_IF) {
            JUMP_WHEN(a.u);
        }
        STEP(JUMP_UNLESS) {
            JUMP_WHEN(!a.u);
        }
        STEP(RETURN) {
            passes = step->offset;
            goto end;
        }
        STEP(REFRESH) {
            if (!twi_find(&machine->seen->state, machine->agent) && machine->agent) {
                passes = true; /* the turn ends with the agent */
                goto end;
            }
            refresh(machine, step->data);
            GO_ON;
        }
        STEP(ALLOW_WRITES) {
            if (TWI_UNLIKELY(!machine->may_write)) {
                machine->may_write = true;
                twi_reset_routes(machine, true);
                refresh(machine, routine->needs);
                CHECK
            }
            GO_ON;
        }
        STEP(PASS) {
            if (TWI_UNLIKELY(++machine->loop_passes > TW_MAX_LOOP_PASSES)) {
                twi_refuse_loop(machine, step->data);
            }
            twi_spend(machine, 1);
            CHECK
            GO_ON;
        }
        STEP(START_WALK) {
            twi_expr_cell *walk = &OUT;
            size_t first = machine->found.count;
            step->run(machine, step);
            twi_spend(machine, machine->found.count - first);
            CHECK
            walk[TWI_WALK_FIRST].u = walk[TWI_WALK_KEPT].u = walk[TWI_WALK_AT].u = first;
            walk[TWI_WALK_END].u = machine->found.count;
            BEGIN_WALK(walk);
        }
        STEP(REWIND) {
            twi_expr_cell *walk = &a;
            walk[TWI_WALK_END] = walk[TWI_WALK_KEPT];
            walk[TWI_WALK_KEPT] = walk[TWI_WALK_AT] = walk[TWI_WALK_FIRST];
            BEGIN_WALK(walk);
        }
        STEP(NEXT) {
            twi_expr_cell *walk = &a;
            const twi_needs *needs = step->data;
            for (uint64_t at = walk[TWI_WALK_AT].u, end = walk[TWI_WALK_END].u; at < end;) {
                const twi_found *member = &machine->found.items[at++];
                if (!needs->is_entity || twi_meet_needs(machine, frame, needs, member->who.u)) {
                    walk[TWI_WALK_AT].u = at;
                    memcpy(&walk[TWI_WALK_WHO], member, sizeof *member);
                    step = twi_target_of(step);
                    DISPATCH;
                }
            }
            GO_ON;
        }
        STEP(KEEP) {
            twi_expr_cell *walk = &a;
            machine->found.items[walk[TWI_WALK_KEPT].u++] = (twi_found){walk[TWI_WALK_WHO], b, c};
            GO_ON;
        }
        STEP(TRIM) {
            machine->found.count = (size_t)a.u;
            GO_ON;
        }
    }
end:
    if (routine != machine->queue.routine || TWI_UNLIKELY(machine->status != TW_OK)) {
        return passes && machine->status == TW_OK;
    }
    machine->index += passes;
    if (machine->queue.next == machine->queue.end) {
        return passes;
    }
    entity = *machine->queue.next++;
    if (TWI_LIKELY(twi_begin_turn(machine, entity))) {
        goto start;
    }
    return false;
}

#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC diagnostic pop
#endif
#undef a
#undef b
#undef c
#undef d
