/* Grids. Each cell heads a list of its agents. It also has a byte that marks it as occupied,
 * and by whom, which in an exclusive grid lets a count take eight cells at a time. */
#include <stdlib.h>

#include "base/memory.h"
#include "tickwood/space.h"

typedef struct seat {
    uint32_t cell; /* TW_NOBODY while the agent is off the grid */
    uint32_t next, previous;
    int32_t species;
} seat;

struct tw_grid {
    tw_allocator allocator;
    tw_grid_options options;
    uint32_t cell_count;
    uint32_t empty_count;
    bool empties_listed; /* not until a crowded grid is first asked for one */
    TWI_ARRAY(seat) seats;

    /* These follow the struct, each with an entry per cell. */
    uint32_t *first;        /* set only where there is a mark */
    uint32_t *empties;      /* the empty cells, in no order */
    uint32_t *empty_places; /* an empty cell's place in that list */
    uint8_t *marks;         /* 0 for empty; in an exclusive grid, 1 + the species */
};

/* ---- Creating ---- */

/* A word read at the last mark stays inside. */
static size_t bytes_for(size_t cells) {
    return sizeof(tw_grid) + cells * (3 * sizeof(uint32_t) + 1) + sizeof(uint64_t);
}

static tw_status reserve_seats(tw_grid *grid, size_t count) {
    if (count > TW_MAX_POINTS) {
        return tw_fail(TW_LIMIT, "%zu agents on a grid are more than the limit of %d", count,
                       TW_MAX_POINTS);
    }
    size_t extra = count - grid->seats.count;
    TW_TRY(TWI_RESERVE(&grid->allocator, &grid->seats, extra));
    if (extra > 0) {
        memset(grid->seats.items + grid->seats.count, 0xff, extra * sizeof(seat));
    }
    grid->seats.count = count;
    return TW_OK;
}

tw_status tw_grid_create(const tw_allocator *allocator, const tw_grid_options *options,
                         tw_grid **grid) {
    *grid = NULL;
    if (!options || options->width < 1 || options->height < 1) {
        return tw_fail(TW_INVALID, "a grid's width and height must be at least 1");
    }
    if ((int64_t)options->width * options->height > TW_MAX_CELLS) {
        return tw_fail(TW_LIMIT, "a grid of %d by %d has more than the limit of %d cells",
                       options->width, options->height, TW_MAX_CELLS);
    }
    uint32_t cells = (uint32_t)(options->width * options->height);
    tw_grid *created = twi_alloc(allocator, bytes_for(cells));
    if (!created) {
        return TW_NO_MEMORY;
    }
    *created = (tw_grid){.options = *options, .cell_count = cells, .empty_count = cells};
    if (allocator) {
        created->allocator = *allocator;
    }
    created->first = (uint32_t *)(created + 1);
    created->empties = created->first + cells;
    created->empty_places = created->empties + cells;
    created->marks = memset(created->empty_places + cells, 0, cells + sizeof(uint64_t));
    tw_status status = reserve_seats(created, options->agents);
    if (status != TW_OK) {
        tw_grid_destroy(&created);
    }
    *grid = created;
    return status;
}

void tw_grid_destroy(tw_grid **grid) {
    if (grid && *grid) {
        tw_allocator allocator = (*grid)->allocator;
        TWI_ARRAY_FREE(&allocator, &(*grid)->seats);
        twi_free(&allocator, *grid, bytes_for((*grid)->cell_count));
        *grid = NULL;
    }
}

/* ---- Placing agents ---- */

static inline int64_t wrap(int64_t value, int32_t size) {
    if (TWI_LIKELY(value >= 0 && value < size)) {
        return value;
    }
    value %= size;
    return value < 0 ? value + size : value;
}

static inline bool inside(const tw_grid *grid, int64_t x, int64_t y) {
    return (uint64_t)x < (uint64_t)grid->options.width &&
           (uint64_t)y < (uint64_t)grid->options.height;
}

/* TW_NOBODY if it is off the grid. */
static inline uint32_t cell_at(const tw_grid *grid, int64_t x, int64_t y) {
    const tw_grid_options *shape = &grid->options;
    if (TWI_LIKELY(inside(grid, x, y))) {
        return (uint32_t)(y * shape->width + x);
    }
    return shape->periodic
               ? (uint32_t)(wrap(y, shape->height) * shape->width + wrap(x, shape->width))
               : TW_NOBODY;
}

static inline void enter(tw_grid *grid, uint32_t agent, uint32_t cell, int species) {
    uint32_t next = TW_NOBODY;
    if (grid->marks[cell]) {
        next = grid->first[cell];
        grid->seats.items[next].previous = agent;
    } else {
        grid->empty_count--;
        if (grid->empties_listed) {
            uint32_t last = grid->empties[grid->empty_count];
            grid->empties[grid->empty_places[cell]] = last;
            grid->empty_places[last] = grid->empty_places[cell];
        }
    }
    grid->seats.items[agent] = (seat){cell, next, TW_NOBODY, species};
    grid->first[cell] = agent;
    grid->marks[cell] = (uint8_t)(species + 1);
}

static void leave(tw_grid *grid, uint32_t agent) {
    seat *seats = grid->seats.items;
    seat left = seats[agent];
    seats[agent].cell = TW_NOBODY;
    if (left.next != TW_NOBODY) {
        seats[left.next].previous = left.previous;
    }
    if (left.previous != TW_NOBODY) {
        seats[left.previous].next = left.next;
    } else if (left.next != TW_NOBODY) {
        grid->first[left.cell] = left.next;
    } else {
        grid->marks[left.cell] = 0;
        grid->empties[grid->empty_count] = left.cell;
        grid->empty_places[left.cell] = grid->empty_count++;
    }
}

tw_status tw_grid_put(tw_grid *grid, uint32_t agent, int32_t x, int32_t y, int species) {
    uint32_t cell = cell_at(grid, x, y);
    if (TWI_UNLIKELY(cell == TW_NOBODY)) {
        return tw_fail(TW_INVALID, "cell (%d, %d) is off the grid, which is %d by %d", x, y,
                       grid->options.width, grid->options.height);
    }
    if (TWI_UNLIKELY(species < 0 || species >= TW_MAX_SPECIES)) {
        return tw_fail(TW_INVALID, "the agent in cell (%d, %d) is of species %d, not of 0 to %d", x,
                       y, species, TW_MAX_SPECIES - 1);
    }
    if (TWI_UNLIKELY(grid->options.exclusive && grid->marks[cell] && grid->first[cell] != agent)) {
        return tw_fail(TW_EXISTS, "cell (%d, %d) is taken, and holds only one agent", x, y);
    }
    if (TWI_UNLIKELY(agent >= grid->seats.count)) {
        TW_TRY(reserve_seats(grid, (size_t)twi_min(agent, TW_MAX_POINTS) + 1));
    } else if (grid->seats.items[agent].cell != TW_NOBODY) {
        leave(grid, agent);
    }
    enter(grid, agent, cell, species);
    return TW_OK;
}

void tw_grid_remove(tw_grid *grid, uint32_t agent) {
    if (agent < grid->seats.count && grid->seats.items[agent].cell != TW_NOBODY) {
        leave(grid, agent);
    }
}

/* ---- Neighbours ---- */

/* The offsets from a centre that reach each cell within a radius once. */
typedef struct offsets {
    int64_t low, high;
} offsets;

static inline offsets offsets_on(int64_t centre, int64_t radius, int32_t size, bool periodic) {
    int64_t low = periodic ? -((size - 1) / 2) : -centre;
    int64_t high = periodic ? size / 2 : size - 1 - centre;
    return (offsets){low > -radius ? low : -radius, high < radius ? high : radius};
}

/* Counts the agents of a species, and keeps `capacity` of them after passing over `skip`. */
typedef struct tally {
    int species;
    size_t skip;
    uint32_t *found;
    size_t capacity;
    size_t count;
} tally;

static inline void tally_cell(const tw_grid *grid, uint32_t cell, tally *t) {
    uint32_t agent = grid->marks[cell] ? grid->first[cell] : TW_NOBODY;
    for (; agent != TW_NOBODY; agent = grid->seats.items[agent].next) {
        if (t->species == TW_ANY_SPECIES || t->species == grid->seats.items[agent].species) {
            if (t->count - t->skip < t->capacity) {
                t->found[t->count - t->skip] = agent;
            }
            t->count++;
        }
    }
}

static TWI_NOINLINE size_t tally_around(const tw_grid *grid, int32_t x, int32_t y, int32_t radius,
                                        tally *t) {
    const tw_grid_options *shape = &grid->options;
    offsets rows = offsets_on(y, radius, shape->height, shape->periodic);
    for (int64_t dy = rows.low; dy <= rows.high; dy++) {
        int64_t reach = shape->von_neumann ? radius - llabs(dy) : radius;
        offsets columns = offsets_on(x, reach, shape->width, shape->periodic);
        for (int64_t dx = columns.low; dx <= columns.high; dx++) {
            tally_cell(grid, cell_at(grid, x + dx, y + dy), t);
        }
    }
    return t->count;
}

/* Counts the bytes that differ from `mark` in a box of at most 8 by 31. No byte is above 127, so
 * adding 127 carries into the top bit of just those that are not zero. */
static inline size_t count_others(const uint8_t *corner, int64_t stride, int64_t width,
                                  int64_t height, int mark) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t sums = 0;
    for (int64_t row = 0; row < height; row++) {
        uint64_t word;
        memcpy(&word, corner + row * stride, sizeof word);
        sums += ((word ^ ones * (uint64_t)mark) + ones * 127) >> 7 & ones;
    }
    return (size_t)((sums << (64 - 8 * width)) * ones >> 56);
}

size_t tw_grid_count(const tw_grid *grid, int32_t x, int32_t y, int32_t radius, int species) {
    const tw_grid_options *shape = &grid->options;
    if (shape->exclusive && !shape->von_neumann && (uint32_t)radius <= 3 &&
        species >= TW_ANY_SPECIES && species < TW_MAX_SPECIES && inside(grid, x, y)) {
        offsets columns = offsets_on(x, radius, shape->width, false);
        offsets rows = offsets_on(y, radius, shape->height, false);
        int64_t width = columns.high - columns.low + 1;
        int64_t height = rows.high - rows.low + 1;
        if (!shape->periodic || width + height == 4 * radius + 2) {
            const uint8_t *corner = grid->marks + (y + rows.low) * shape->width + x + columns.low;
            size_t others = count_others(corner, shape->width, width, height, species + 1);
            return species == TW_ANY_SPECIES ? others : (size_t)(width * height) - others;
        }
    }
    return tw_grid_near(grid, x, y, radius, species, NULL, 0);
}

static inline size_t collect(const tw_grid *grid, int32_t x, int32_t y, int32_t radius, tally *t) {
    if (radius != 0 || !inside(grid, x, y)) {
        return tally_around(grid, x, y, radius, t);
    }
    tally_cell(grid, cell_at(grid, x, y), t);
    return t->count;
}

size_t tw_grid_near(const tw_grid *grid, int32_t x, int32_t y, int32_t radius, int species,
                    uint32_t *found, size_t capacity) {
    return collect(grid, x, y, radius,
                   &(tally){.species = species, .found = found, .capacity = capacity});
}

/* ---- Random choices ---- */

uint32_t tw_grid_random_agent(const tw_grid *grid, tw_rng *rng, int32_t x, int32_t y,
                              int32_t radius, int species) {
    uint32_t agent = TW_NOBODY;
    tally t = {.species = species, .found = &agent, .capacity = 1};
    size_t count = collect(grid, x, y, radius, &t);
    if (count > 1) {
        t.skip = tw_random_below(rng, (uint32_t)count);
        t.count = 0;
        collect(grid, x, y, radius, &t);
    }
    return agent;
}

static void list_empties(tw_grid *grid) {
    uint32_t count = 0;
    for (uint32_t cell = 0; cell < grid->cell_count; cell++) {
        grid->empties[count] = cell;
        grid->empty_places[cell] = count;
        count += !grid->marks[cell];
    }
    grid->empties_listed = true;
}

bool tw_grid_random_empty(tw_grid *grid, tw_rng *rng, int32_t *x, int32_t *y) {
    if (grid->empty_count == 0) {
        return false;
    }
    /* Guessing is quicker than listing, until most guesses miss. */
    if (!grid->empties_listed && grid->empty_count < grid->cell_count / 4) {
        list_empties(grid);
    }
    uint32_t cell;
    do {
        cell = grid->empties_listed ? grid->empties[tw_random_below(rng, grid->empty_count)]
                                    : tw_random_below(rng, grid->cell_count);
    } while (grid->marks[cell]);
    *x = (int32_t)(cell % (uint32_t)grid->options.width);
    *y = (int32_t)(cell / (uint32_t)grid->options.width);
    return true;
}

bool tw_grid_random_step(const tw_grid *grid, tw_rng *rng, int32_t *x, int32_t *y) {
    static const int8_t steps[8][2] = {{1, 0}, {0, 1},  {-1, 0},  {0, -1},
                                       {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
    const tw_grid_options *shape = &grid->options;
    if (grid->cell_count == 1 || !(shape->periodic || inside(grid, *x, *y))) {
        return false;
    }
    int64_t to_x;
    int64_t to_y;
    do {
        const int8_t *step = steps[tw_random_bits(rng) >> (shape->von_neumann ? 62 : 61)];
        to_x = (int64_t)*x + step[0];
        to_y = (int64_t)*y + step[1];
    } while (!shape->periodic && !inside(grid, to_x, to_y));
    *x = (int32_t)wrap(to_x, shape->width);
    *y = (int32_t)wrap(to_y, shape->height);
    return true;
}
