#include "expr/grid/census.h"

#include <math.h>

#include "expr/grid/nearby.h"
#include "expr/machine/route.h"

enum {
    MOST_MARKED_KEYS = 8,
    SMALL_RADIUS = 8 /* up to it, a count is charged as any other step is */
};

typedef enum standing { UNKNOWN, OUTSIDER, MEMBER } standing;

typedef struct census_entry {
    uint64_t key;
    uint8_t standing;
    uint8_t key_number; /* in the census's keys, if it is a member and marks are kept */
} census_entry;

typedef struct twi_census {
    struct twi_census *next;
    const twi_census_plan *plan; /* NULL until it is in use */
    const tw_allocator *allocator;
    TWI_ARRAY(census_entry) entries; /* by number */

    /* With marks, an agent is unknown only while it is in the backlog or off the board. */
    uint8_t *marks; /* of all members; NULL if none are kept */
    uint8_t *key_marks[MOST_MARKED_KEYS];
    uint64_t keys[MOST_MARKED_KEYS];
    size_t key_count;
    bool has_many_keys;
    twi_backlog backlog;
} twi_census;

/* ---- Marks ---- */

TW_INLINE void flip(const twi_board *board, const twi_census *census, uint32_t number,
                    twi_site site) {
    const census_entry *entry = &census->entries.items[number];
    if (site && entry->standing == MEMBER) {
        uint8_t *key_marks = census->key_count > 0 ? census->key_marks[entry->key_number] : NULL;
        size_t index = (size_t)twi_site_index(&board->lattice, site);
        twi_flip_mark_at(census->marks, index);
        if (key_marks) {
            twi_flip_mark_at(key_marks, index);
        }
    }
}

void twi_move_marks(const twi_occupancy *grid, uint32_t number, twi_site to) {
    for (const twi_census *census = grid->censuses; census; census = census->next) {
        if (census->marks && number < census->entries.count) {
            flip(&grid->board, census, number, twi_board_site(&grid->board, number));
            flip(&grid->board, census, number, to);
        }
    }
}

static void drop_marks(const twi_board *board, twi_census *census) {
    twi_free(census->allocator, census->marks, twi_bit_bytes(board));
    for (; census->key_count > 0; census->key_count--) {
        twi_free(census->allocator, census->key_marks[census->key_count - 1], twi_bit_bytes(board));
    }
    census->marks = NULL;
    census->backlog.count = 0;
}

/* The key's number, or key_count. It looks at all with no branch, which could not be predicted. */
static inline size_t find_key(const twi_census *census, uint64_t key) {
    size_t found = census->key_count;
    for (size_t i = 0; i < census->key_count; i++) {
        found -= (census->key_count - i) & (0 - (size_t)(census->keys[i] == key));
    }
    return found;
}

/* If the key is one too many, the census goes on without marks. */
static TWI_NOINLINE tw_status add_key(const twi_board *board, twi_census *census, uint64_t key) {
    if (census->key_count == MOST_MARKED_KEYS) {
        census->has_many_keys = true;
        drop_marks(board, census);
        return TW_OK;
    }
    uint8_t *marks = twi_alloc_zeroed(census->allocator, twi_bit_bytes(board));
    if (!marks) {
        return TW_NO_MEMORY;
    }
    census->keys[census->key_count] = key;
    census->key_marks[census->key_count++] = marks;
    return TW_OK;
}

/* ---- Entries ---- */

TW_INLINE census_entry examine(twi_machine *machine, const twi_census_plan *plan,
                               tw_entity entity) {
    twi_expr_cell *frame = machine->frame;
    if (!(plan->is_plain ? twi_meet_needs(machine, frame, plan->condition->needs, entity)
                         : twi_run_routine(machine, plan->condition, entity))) {
        return (census_entry){.standing = OUTSIDER};
    }
    if (!plan->is_plain || !plan->key) {
        return (census_entry){plan->key ? frame[plan->key].u : 0, MEMBER, 0};
    }
    const char *holder = frame[plan->key_address].p;
    const twi_expr_column *field = &plan->key_field;
    return (census_entry){holder ? twi_read_cell(field->kind, holder + field->offset).u : 0, MEMBER,
                          0};
}

static inline const census_entry *entry_of(twi_machine *machine, const twi_occupancy *grid,
                                           twi_census *census, uint32_t number) {
    census_entry *entry = &census->entries.items[number];
    if (entry->standing == UNKNOWN) {
        *entry = examine(machine, census->plan, grid->roster.entities.items[number]);
    }
    return entry;
}

TW_INLINE void enter_and_mark(twi_machine *machine, const twi_occupancy *grid, twi_census *census,
                              uint32_t number) {
    twi_site site = twi_board_site(&grid->board, number);
    if (!census->marks || !site || entry_of(machine, grid, census, number)->standing != MEMBER) {
        return;
    }
    census_entry *entry = &census->entries.items[number];
    entry->key_number = (uint8_t)find_key(census, entry->key);
    if (census->plan->key && entry->key_number == census->key_count &&
        !(twi_machine_check(machine, add_key(&grid->board, census, entry->key)) && census->marks)) {
        return;
    }
    flip(&grid->board, census, number, site);
}

/* Marks the agents from `number` on, up to one whose key is new, and returns where it stopped. It
 * takes copies, which no write of a mark can change. */
TW_INLINE uint32_t mark_known_keys(const twi_board board, const twi_census census, uint32_t number,
                                   uint32_t end) {
    for (bool has_keys = census.plan->key != 0; number < end; number++) {
        census_entry *entry = &census.entries.items[number];
        if (entry->standing == MEMBER) {
            size_t key_number = find_key(&census, entry->key);
            if (has_keys && key_number == census.key_count) {
                break;
            }
            entry->key_number = (uint8_t)key_number;
            flip(&board, &census, number, board.seats.items[number].site);
        }
    }
    return number;
}

static TWI_NOINLINE void start_marking(twi_machine *machine, twi_occupancy *grid,
                                       twi_census *census) {
    grid->has_marks = true;
    census->marks = twi_alloc_zeroed(census->allocator, twi_bit_bytes(&grid->board));
    twi_machine_check(machine, census->marks ? TW_OK : TW_NO_MEMORY);
    uint32_t end = twi_spend(machine, census->entries.count) ? (uint32_t)census->entries.count : 0;
    for (uint32_t number = 1; number < end; number++) { /* apart, so that the loads overlap */
        if (grid->board.seats.items[number].site) {
            entry_of(machine, grid, census, number);
        }
    }
    for (uint32_t number = 1; number < end && machine->status == TW_OK; number++) {
        number = census->marks ? mark_known_keys(grid->board, *census, number, end) : end;
        if (number < end) {
            enter_and_mark(machine, grid, census, number);
        }
    }
    if (machine->is_spawning) {
        twi_machine_check(machine,
                          twi_add_to_backlog(census->allocator, &census->backlog, machine->agent));
    }
}

static TWI_NOINLINE bool catch_up(twi_machine *machine, twi_occupancy *grid, twi_census *census,
                                  const twi_census_plan *plan) {
    if (!census->plan) {
        census->plan = plan;
        census->allocator = machine->allocator;
        census->next = grid->censuses;
        grid->censuses = census;
    }
    size_t extra = grid->board.seats.count - census->entries.count;
    if (extra > 0) {
        if (!twi_machine_check(machine, TWI_RESERVE(census->allocator, &census->entries, extra))) {
            return false;
        }
        memset(census->entries.items + census->entries.count, 0, extra * sizeof(census_entry));
        census->entries.count += extra;
    }
    for (size_t i = 0; i < census->backlog.count; i++) {
        uint32_t number = twi_number_of(&grid->roster, census->backlog.items[i]);
        if (census->entries.items[number].standing == UNKNOWN) {
            enter_and_mark(machine, grid, census, number);
        }
    }
    twi_clear_backlog(machine, &census->backlog);
    return machine->status == TW_OK;
}

/* Brings the board and the census up to date. NULL after a failure. */
static inline twi_census *update_census(twi_machine *machine, twi_occupancy *grid,
                                        const twi_census_plan *plan) {
    twi_census *census = machine->attached[plan->attachment];
    if (!twi_update_board(machine, grid)) {
        return NULL;
    }
    bool is_ready = census->entries.count == grid->board.seats.count && census->backlog.count == 0;
    return is_ready || catch_up(machine, grid, census, plan) ? census : NULL;
}

/* The grid hears of every change first, and clears its censuses if it must. */
static tw_status census_changed(twi_machine *machine, const void *data, void *state,
                                tw_entity entity) {
    twi_census *census = state;
    if (!census->plan) {
        return TW_OK;
    }
    const twi_occupancy *grid = twi_grid_of(machine, ((const twi_census_plan *)data)->grid);
    uint32_t number = twi_number_of(&grid->roster, entity);
    if (number < census->entries.count) {
        if (census->marks) {
            flip(&grid->board, census, number, twi_board_site(&grid->board, number));
        }
        census->entries.items[number].standing = UNKNOWN;
    }
    return census->marks ? twi_add_to_backlog(census->allocator, &census->backlog, entity) : TW_OK;
}

static void foresee_entries(const twi_machine *machine, const void *data, const void *state,
                            const tw_entity *agents, size_t count) {
    const twi_census *census = state;
    const twi_occupancy *grid = twi_grid_of(machine, ((const twi_census_plan *)data)->grid);
    for (size_t i = 0; census->marks && i < count; i++) {
        size_t number = (size_t)twi_place_in_window(&grid->roster, agents[i]) + 1;
        TWI_PREFETCH(&census->entries.items[number < census->entries.count ? number : 0]);
    }
}

const twi_attachment_kind twi_census_kind = {
    .size = sizeof(twi_census), .changed = census_changed, .foresee = foresee_entries};

void twi_clear_censuses(twi_occupancy *grid) {
    while (grid->censuses) {
        twi_census *census = grid->censuses;
        grid->censuses = census->next;
        drop_marks(&grid->board, census);
        TWI_ARRAY_FREE(census->allocator, &census->entries);
        TWI_ARRAY_FREE(census->allocator, &census->backlog);
        *census = (twi_census){0};
    }
}

/* ---- Questions ---- */

typedef struct head_count {
    size_t members, with_key;
} head_count;

static TWI_NOINLINE head_count count_agents(twi_machine *machine, const twi_machine_step *step,
                                            twi_occupancy *grid, twi_census *census,
                                            uint32_t asker) {
    head_count count = {0};
    twi_listing near;
    twi_list_agents(machine, step, grid, &near);
    for (size_t i = 0; i < near.count; i++) {
        if (near.numbers[i] != asker) {
            const census_entry *entry = entry_of(machine, grid, census, near.numbers[i]);
            count.members += entry->standing == MEMBER;
            count.with_key +=
                (entry->standing == MEMBER) & (entry->key == twi_input(machine, step, 3).u);
        }
    }
    twi_spend(machine, near.count);
    twi_close_listing(machine, &near);
    return count;
}

TW_INLINE head_count count_by_marks(twi_machine *machine, const twi_machine_step *step,
                                    const twi_occupancy *grid, const twi_census *census,
                                    uint32_t asker, bool wants_members) {
    twi_site centre = twi_input(machine, step, 0).u, seat = twi_board_site(&grid->board, asker);
    int64_t radius = twi_whole_steps(twi_input(machine, step, 1).f);
    uint64_t key = twi_input(machine, step, 3).u;
    size_t key_number = find_key(census, key), counts[2];
    bool has_key = key_number < census->key_count;
    const uint8_t *marks[] = {has_key ? census->key_marks[key_number] : census->marks,
                              wants_members ? census->marks : NULL};
    twi_count_marks(&grid->lattice, centre, radius, marks, counts);
    if (radius > SMALL_RADIUS) {
        twi_spend(machine, twi_search_cost(&grid->board, radius));
    }
    const census_entry *own = &census->entries.items[asker];
    size_t itself =
        (seat == centre || (seat && twi_distance(&grid->lattice, centre, seat) <= radius)) &
        (own->standing == MEMBER);
    size_t with_key = counts[0] - (itself & (own->key == key));
    return (head_count){counts[1] - itself, has_key || !census->plan->key ? with_key : 0};
}

/* Whether one look at a cell shows that a step finds nobody. */
TW_INLINE bool is_surely_alone(const twi_machine *machine, const twi_machine_step *step,
                               const twi_occupancy *grid) {
    twi_site centre = twi_input(machine, step, 0).u;
    if (!centre || twi_input(machine, step, 1).f != 0 || !grid->board.bits || grid->backlog.count) {
        return !centre;
    }
    twi_square square = twi_square_at(&grid->board, (size_t)twi_site_index(&grid->lattice, centre));
    return twi_has_only(grid, square, twi_input(machine, step, 2).u);
}

/* The number of members means nothing unless it is wanted. */
TW_INLINE head_count count_heads(twi_machine *machine, const twi_machine_step *step,
                                 bool wants_members) {
    const twi_census_plan *plan = step->data;
    twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    twi_census *census =
        is_surely_alone(machine, step, grid) ? NULL : update_census(machine, grid, plan);
    if (!census) {
        return (head_count){0};
    }
    uint32_t asker = twi_number_of(&grid->roster, twi_input(machine, step, 2).u);
    bool wants_marks = twi_input(machine, step, 1).f >= 1 && twi_board_can_use_marks(&grid->board);
    if (wants_marks && !census->marks && !census->has_many_keys) {
        start_marking(machine, grid, census);
    }
    return wants_marks && census->marks && machine->status == TW_OK
               ? count_by_marks(machine, step, grid, census, asker, wants_members)
               : count_agents(machine, step, grid, census, asker);
}

twi_expr_cell twi_count_in_census(twi_machine *machine, const twi_machine_step *step) {
    return (twi_expr_cell){count_heads(machine, step, false).with_key};
}

twi_expr_cell twi_share_in_census(twi_machine *machine, const twi_machine_step *step) {
    head_count count = count_heads(machine, step, true);
    return (twi_expr_cell){.f = count.members ? (double)count.with_key / (double)count.members
                                              : NAN};
}

static TWI_NOINLINE twi_expr_cell pick_from_list(twi_machine *machine,
                                                 const twi_machine_step *step) {
    const twi_census_plan *plan = step->data;
    twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    twi_census *census = update_census(machine, grid, plan);
    if (!census) {
        return (twi_expr_cell){0};
    }
    uint32_t asker = twi_number_of(&grid->roster, twi_input(machine, step, 2).u), count = 0;
    twi_listing near;
    twi_list_agents(machine, step, grid, &near);
    for (size_t i = 0; i < near.count; i++) {
        uint32_t number = near.numbers[i];
        if (number != asker) {
            near.numbers[count] = number;
            count += entry_of(machine, grid, census, number)->standing == MEMBER;
        }
    }
    tw_rng rng = {twi_input(machine, step, 3).u, plan->draw};
    uint32_t picked = count ? near.numbers[tw_random_below(&rng, count)] : 0;
    twi_spend(machine, near.count);
    twi_close_listing(machine, &near);
    return (twi_expr_cell){picked ? grid->roster.entities.items[picked] : 0};
}

/* In one cell, the first try is any of the others, which usually will do. If it does, it is as fair
 * as a draw from the list. */
twi_expr_cell twi_pick_in_census(twi_machine *machine, const twi_machine_step *step) {
    const twi_census_plan *plan = step->data;
    const twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    twi_site centre = twi_input(machine, step, 0).u;
    if (!centre || twi_input(machine, step, 1).f != 0 || !twi_is_up_to_date(grid)) {
        return pick_from_list(machine, step);
    }
    const twi_seat *seats = grid->board.seats.items;
    twi_square square = twi_board_square(&grid->board, centre);
    uint32_t asker = twi_number_of(&grid->roster, twi_input(machine, step, 2).u);
    uint32_t others = square.count - (twi_board_site(&grid->board, asker) == centre);
    if (others == 0) {
        return (twi_expr_cell){0};
    }
    if (others > TWI_USUAL_AGENTS) {
        return pick_from_list(machine, step);
    }
    tw_rng rng = {twi_input(machine, step, 3).u, plan->draw + 1};
    uint32_t at = square.first == asker ? seats[asker].next : square.first;
    for (uint32_t left = tw_random_below(&rng, others); left > 0; left--) {
        at = seats[at].next == asker ? seats[asker].next : seats[at].next;
    }
    tw_entity tried = grid->roster.entities.items[at];
    if (examine(machine, plan, tried).standing == MEMBER) {
        return (twi_expr_cell){tried};
    }
    return others > 1 ? pick_from_list(machine, step) : (twi_expr_cell){0};
}
