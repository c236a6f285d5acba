#include "expr/grid/census.h"

#include <math.h>

#include "expr/grid/nearby.h"

enum { MOST_MARKED_KEYS = 8 };

typedef enum standing { UNKNOWN, OUTSIDER, MEMBER } standing;

typedef struct census_entry {
    uint64_t key;
    uint8_t standing;
    uint8_t *marks; /* those of its key, if it is a member and they are kept */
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

static void flip(const twi_board *board, const twi_census *census, uint32_t number, twi_site site) {
    const census_entry *entry = &census->entries.items[number];
    if (site && entry->standing == MEMBER) {
        twi_flip_mark(board, census->marks, site);
        if (entry->marks) {
            twi_flip_mark(board, entry->marks, site);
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
    twi_free(census->allocator, census->marks, twi_mark_bytes(board));
    for (; census->key_count > 0; census->key_count--) {
        twi_free(census->allocator, census->key_marks[census->key_count - 1],
                 twi_mark_bytes(board));
    }
    census->marks = NULL;
    census->backlog.count = 0;
}

/* NULL if no member has had the key. It looks at all, since where it stops could not be predicted.
 */
static inline uint8_t *marks_of_key(const twi_census *census, uint64_t key) {
    uint8_t *marks = NULL;
    for (size_t i = 0; i < census->key_count; i++) {
        marks = census->keys[i] == key ? census->key_marks[i] : marks;
    }
    return marks;
}

/* Marks a new member, unless its key is one too many: the census then goes on without marks. */
static tw_status mark_member(const twi_board *board, twi_census *census, uint32_t number) {
    census_entry *entry = &census->entries.items[number];
    entry->marks = marks_of_key(census, entry->key);
    if (census->plan->key && !entry->marks) {
        if (census->key_count == MOST_MARKED_KEYS) {
            census->has_many_keys = true;
            drop_marks(board, census);
            return TW_OK;
        }
        entry->marks = twi_alloc_zeroed(census->allocator, twi_mark_bytes(board));
        if (!entry->marks) {
            return TW_NO_MEMORY;
        }
        census->keys[census->key_count] = entry->key;
        census->key_marks[census->key_count++] = entry->marks;
    }
    flip(board, census, number, twi_board_site(board, number));
    return TW_OK;
}

/* ---- Entries ---- */

static inline const census_entry *entry_of(twi_machine *machine, const twi_occupancy *grid,
                                           twi_census *census, uint32_t number) {
    census_entry *entry = &census->entries.items[number];
    if (entry->standing == UNKNOWN) {
        tw_entity entity = grid->roster.entities.items[number];
        entry->standing =
            twi_run_routine(machine, census->plan->condition, entity) ? MEMBER : OUTSIDER;
        entry->key = census->plan->key ? machine->frame[census->plan->key].u : 0;
    }
    return entry;
}

static void enter_and_mark(twi_machine *machine, const twi_occupancy *grid, twi_census *census,
                           uint32_t number) {
    if (census->marks && twi_board_site(&grid->board, number) &&
        entry_of(machine, grid, census, number)->standing == MEMBER) {
        twi_machine_check(machine, mark_member(&grid->board, census, number));
    }
}

static TWI_NOINLINE bool start_marking(twi_machine *machine, const twi_occupancy *grid,
                                       twi_census *census) {
    census->marks = twi_alloc_zeroed(census->allocator, twi_mark_bytes(&grid->board));
    twi_machine_check(machine, census->marks ? TW_OK : TW_NO_MEMORY);
    for (uint32_t number = 1; number < census->entries.count && twi_spend(machine, 1); number++) {
        enter_and_mark(machine, grid, census, number);
    }
    if (machine->is_spawning) {
        twi_machine_check(machine,
                          twi_add_to_backlog(census->allocator, &census->backlog, machine->agent));
    }
    return machine->status == TW_OK;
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

const twi_attachment_kind twi_census_kind = {.size = sizeof(twi_census), .changed = census_changed};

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

static head_count count_agents(twi_machine *machine, const twi_machine_step *step,
                               twi_occupancy *grid, twi_census *census, uint32_t asker) {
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

/* Counts only what is wanted, where that saves time. */
TW_INLINE head_count count_heads(twi_machine *machine, const twi_machine_step *step,
                                 bool wants_members) {
    const twi_census_plan *plan = step->data;
    twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    twi_census *census = update_census(machine, grid, plan);
    head_count count = {0};
    if (!census) {
        return count;
    }
    uint32_t asker = twi_number_of(&grid->roster, twi_input(machine, step, 2).u);
    bool wants_marks = twi_input(machine, step, 1).f >= 1 && !census->has_many_keys &&
                       twi_board_can_use_marks(&grid->board);
    if (!wants_marks ||
        !(census->marks || (start_marking(machine, grid, census) && census->marks))) {
        return count_agents(machine, step, grid, census, asker);
    }
    twi_vicinity vicinity;
    if (!twi_find_vicinity(machine, step, grid, &vicinity)) {
        return count;
    }
    const census_entry *own = &census->entries.items[asker];
    twi_site seat = twi_board_site(&grid->board, asker);
    bool is_counted =
        seat == twi_input(machine, step, 0).u || (seat && twi_is_in_vicinity(&vicinity, seat));
    size_t itself = is_counted & (own->standing == MEMBER);
    uint64_t key = twi_input(machine, step, 3).u;
    const uint8_t *marks = plan->key ? marks_of_key(census, key) : census->marks;
    if (marks) {
        count.with_key = twi_count_marks(marks, &vicinity) - (itself & (own->key == key));
    }
    if (wants_members) {
        count.members = twi_count_marks(census->marks, &vicinity) - itself;
    }
    twi_spend(machine, twi_search_cost(&grid->board, &vicinity));
    return count;
}

twi_expr_cell twi_count_in_census(twi_machine *machine, const twi_machine_step *step) {
    return (twi_expr_cell){count_heads(machine, step, false).with_key};
}

twi_expr_cell twi_share_in_census(twi_machine *machine, const twi_machine_step *step) {
    head_count count = count_heads(machine, step, true);
    return (twi_expr_cell){.f = count.members ? (double)count.with_key / (double)count.members
                                              : NAN};
}

twi_expr_cell twi_pick_in_census(twi_machine *machine, const twi_machine_step *step) {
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
