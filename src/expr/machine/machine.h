/* The machine is the language's second driver. It runs one entity at a time, with jumps, and so
 * does what tiles cannot: turns, loops, picks, cells and links. This header is what an operation
 * sees while it runs; flow.h and walk.h are how the compiler asks for one.
 *
 * A machine lasts for one run of one unit, on one thread. */
#ifndef TWI_EXPR_MACHINE_MACHINE_H
#define TWI_EXPR_MACHINE_MACHINE_H

#include "ecs/change/buffer.h"
#include "expr/run.h"

typedef struct twi_machine twi_machine;
typedef struct twi_machine_step twi_machine_step;
typedef twi_expr_cell twi_operation_code(twi_machine *machine, const twi_machine_step *step);

/* The same operation for `count` members at once, with a column for each input; see batch.h. */
typedef void twi_batch_code(twi_machine *machine, const twi_machine_step *step,
                            const twi_expr_cell *const *in, twi_expr_cell *out, size_t count);

/* A value's register is the number of the instruction that defines it. */
struct twi_machine_step {
    uint32_t op;
    uint32_t offset; /* of a field; or a type's slot */
    uint32_t out;
    uint32_t in[TWI_OPERANDS];
    int32_t jump; /* in bytes, from this step */
    union {
        struct {
            const void *data;
            union {
                twi_operation_code *run;
                const struct twi_batch_plan *batch; /* of the walk that this step ends, or NULL */
            };
        };
        struct {
            uint64_t low, span; /* of the integers for which a test jumps, modulo 2^64 */
        };
    };
};

/* ---- Operations ---- */

/* What the compiler may assume of an operation. */
typedef enum twi_conduct {
    TWI_IS_PURE,     /* depends on its inputs alone, so it is hoisted out of the turn if they are */
    TWI_READS_NOTED, /* as the next, but only what the compiler has seen being read */
    TWI_READS,       /* the world or an attachment; it is dropped if its value is not used */
    TWI_ACTS,        /* changes registers, `found` or an attachment, but not the world */
    TWI_RESTRUCTURES /* may spawn, despawn, add or remove, so addresses are looked up again */
} twi_conduct;

/* An operation in C. It finds its `data` in the step, and fails through twi_machine_check. */
typedef struct twi_operation {
    twi_operation_code *run;
    twi_conduct conduct;
} twi_operation;

/* The code of an operation of rows.c, whose data is its twi_detail; or NULL. */
twi_operation_code *twi_row_operation(twi_op op);

/* ---- Attachments ---- */

/* State that operations keep for one run, such as an index. Each function may be NULL. */
typedef struct twi_attachment_kind {
    size_t size; /* of the state, which starts as zeros */

    /* Called before the first turn, in the order of attaching; uniform values are known by then.
     * `close` follows even if this fails or is never reached. */
    tw_status (*open)(twi_machine *machine, const void *data, void *state);
    void (*close)(twi_machine *machine, const void *data, void *state);

    /* Called in a live run after an entity was spawned or despawned, gained or lost a component, or
     * had a watched field written. With 0 for the entity, anything may have changed. */
    tw_status (*changed)(twi_machine *machine, const void *data, void *state, tw_entity entity);

    /* Called after the last turn, unless the run has failed. */
    tw_status (*finish)(twi_machine *machine, const void *data, void *state);

    /* May prefetch what the turns of these agents will read. It changes nothing. */
    void (*foresee)(const twi_machine *machine, const void *data, const void *state,
                    const tw_entity *agents, size_t count);
} twi_attachment_kind;

/* ---- The machine ---- */

/* One member of a walk: an entity or a cell, and two values of the supplier's own. */
typedef struct twi_found {
    twi_expr_cell who, a, b;
} twi_found;

struct twi_machine {
    twi_expr_cell *frame; /* the registers */
    tw_status status;

    /* In a live run these two are the same. When entities act at once, `seen` is the world as the
     * processor began. A metric or a filter has no `world`. */
    tw_world *world;
    const tw_world *seen;
    bool is_live;
    tw_buffer *later; /* for structural changes, when entities act at once */

    tw_entity agent;      /* whose turn it is, or 0 */
    uint32_t noted_links; /* those made less those cut, of which `changed` has been told */
    bool is_spawning;     /* the agent is new, and its spawn rule is still to finish with it */

    uint64_t restructurings; /* structural changes so far */

    const tw_allocator *allocator; /* for what lasts no longer than the run */
    void **attached;               /* each attachment's state */
    TWI_ARRAY(twi_found) found;    /* a stack of the members of the walks under way */

    /* The rest is the driver's own. */
    const twi_expr_context *context;
    const twi_program *unit_program;
    const struct twi_machine_program *program;
    struct twi_column_route *routes;
    size_t route_rows, slot_count;
    uint32_t last_route; /* that was found, plus one */
    uint64_t moves;      /* of the world's blocks, when they were last forgotten */
    const void *layout;  /* that the routes are for */
    bool is_error_placed;
    int64_t fuel; /* visits until the next look at the budget */
    int64_t spent, budget;
    uint64_t loop_passes; /* in this turn */
    int64_t loop_visits;  /* since the first of those, as of the last look at the budget */
    size_t index;
    bool may_write;
    bool may_have_dormant; /* entities that are disabled, or prefabs */
    struct {
        const struct twi_routine *routine; /* which goes on to each of these in turn */
        const tw_entity *next, *end;
    } queue;

    /* A small run takes all its memory from here. */
    tw_allocator stack_allocator;
    size_t stack_used;
    _Alignas(64) char stack[16 << 10];
};

enum { TWI_VISITS_PER_ENTITY = 4096 }; /* that each adds to a run's budget */

/* `context` has the world that is seen; `world` may be NULL. Opening computes the uniform values.
 * Close the machine even after a failure: that returns the first. */
void twi_open_machine(twi_machine *machine, const twi_program *program,
                      const twi_expr_context *context, tw_world *world);
tw_status twi_close_machine(twi_machine *machine);

static inline twi_expr_cell twi_input(const twi_machine *machine, const twi_machine_step *step,
                                      size_t index) {
    return machine->frame[step->in[index]];
}

/* Unless `status` is TW_OK, fails the run and gives false. The driver adds the statement's line to
 * the message. */
static inline bool twi_machine_check(twi_machine *machine, tw_status status) {
    if (TWI_UNLIKELY(status != TW_OK) && machine->status == TW_OK) {
        machine->status = status;
    }
    return status == TW_OK;
}

/* Room for so many more members, at the top of `found`; NULL after a failure. The supplier adds to
 * found.count the number that it writes. */
static inline twi_found *twi_room_for_found(twi_machine *machine, size_t count) {
    bool has_room =
        twi_machine_check(machine, TWI_RESERVE(machine->allocator, &machine->found, count + 1));
    return has_room ? machine->found.items + machine->found.count : NULL;
}

bool twi_refuel(twi_machine *machine);

/* Fails the run for a loop, of which this is the text, whose turn is past its limits. */
void twi_refuse_loop(twi_machine *machine, const char *quote);

/* Charges the run's budget for visiting so many things, and heeds an interrupt. False after a
 * failure. The members that a supplier finds are charged for it. */
static inline bool twi_spend(twi_machine *machine, size_t visits) {
    machine->fuel -= (int64_t)visits;
    return TWI_LIKELY(machine->fuel >= 0) || twi_refuel(machine);
}

/* False after a failure. */
static inline bool twi_begin_turn(twi_machine *machine, tw_entity agent) {
    machine->agent = agent;
    machine->loop_passes = 0;
    machine->loop_visits = 0;
    machine->found.count = 0; /* the last may have ended inside a loop */
    return twi_spend(machine, 1);
}

/* Code that C can run for one entity; see twi_open_routine. */
typedef struct twi_routine twi_routine;

/* False if the entity lacks a component that the routine needs, if a guard stopped it, or after a
 * failure. The values that it holds are then in the frame. */
bool twi_run_routine(twi_machine *machine, const twi_routine *routine, tw_entity entity);

/* Pushes the entities that have the components that a routine needs onto `found`, in the order of
 * a query. False after a failure. */
bool twi_find_candidates(twi_machine *machine, const twi_routine *routine);

/* In a live run, these go around the world's own calls that change an entity's structure. The
 * second takes their status, tells the observers and the attachments, and forgets addresses. 0
 * means any entity. It gives false after a failure. */
static inline void twi_begin_restructuring(twi_machine *machine) {
    machine->world->holds++;
}

bool twi_end_restructuring(twi_machine *machine, tw_status status, tw_entity entity);

#endif
