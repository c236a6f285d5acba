/* Finding neighbours, on a plane or on a grid, and agents that act one by one.
 *
 * An index is a cache, not state. It numbers its points from 0, and its answers, order included,
 * depend only on the calls made since it was filled. Fill it from the world at the start of a
 * processor and tell it of each move, and it is right after any fork, rollback or load:
 *
 *     TW_WORLD_PROCESSOR(flock) {
 *         const tw_query query = TW_QUERY((write, Position, p));
 *         const tw_allocator *scratch;
 *         tw_agents birds;
 *         tw_space *sky;
 *         TW_TRY(tw_open_scratch(world, &scratch));
 *         TW_TRY(tw_read_agents(world, &query, scratch, &birds));
 *         Position *p = tw_agent_column(&birds, Position);
 *         TW_TRY(tw_space_create(scratch, &(tw_space_options){.radius = 5}, &sky));
 *         TW_TRY(tw_space_fill(sky, &p->x, &p->y, sizeof *p, birds.count));
 *         ...
 *         return tw_write_agents(world, &birds);
 *     }
 *
 * Any number of threads may call the functions that take a const index, while none changes it. */
#ifndef TICKWOOD_SPACE_H
#define TICKWOOD_SPACE_H

#include "query.h"
#include "random.h"

TW_BEGIN_C

#define TW_NOBODY UINT32_MAX /* in place of a point's or an agent's number */

enum {
    TW_MAX_POINTS = 1 << 28, /* points in a space, agents on a grid */
    TW_MAX_CELLS = 1 << 26   /* in a grid */
};

/* ---- Scratch memory ---- */

/* An allocator for the thread that holds the world. All that it gives is taken back by the world's
 * next tw_open_scratch, so nothing made with it needs destroying, and a steady tick allocates
 * nothing. It lives in the opaque resource "tickwood.scratch"; each fork has its own. */
TW_API tw_status tw_open_scratch(tw_world *world, const tw_allocator **scratch);

/* `count` items, all zero and 64-byte aligned; NULL, with the message set, when out of memory. */
#define tw_scratch_array(scratch, Type, count)                                                     \
    (TW_I_CAST(Type *, tw_scratch_items(scratch, count, sizeof(Type))))
TW_API void *tw_scratch_items(const tw_allocator *scratch, size_t count, size_t size);

/* ---- Agents ---- */

/* A query's matches, copied into one array per term: agent i is entities[i], in query order. */
typedef struct tw_agents {
    size_t count;
    const tw_entity *entities;
    const tw_query *query;
    void *columns[TW_MAX_TERMS]; /* NULL for filters; zero where an optional type is absent */
} tw_agents;

/* The arrays last as long as the scratch memory, and `query` must last as long as `agents`. */
TW_API tw_status tw_read_agents(const tw_world *world, const tw_query *query,
                                const tw_allocator *scratch, tw_agents *agents);

/* The array of a type that the query reads or writes, or else NULL. */
#define tw_agent_column(agents, Name)                                                              \
    TW_I_POINTER_TO(, Name, tw_agent_column_key(agents, TW_I_DATA_KEY(Name)))
TW_API void *tw_agent_column_key(const tw_agents *agents, tw_key key);

/* Copies the written terms back. Spawn and despawn afterwards: if the query's matches are no longer
 * those that were read, it is TW_MISMATCH. */
TW_API tw_status tw_write_agents(tw_world *world, const tw_agents *agents);

/* The numbers below `count` in random order, in scratch memory: whose turn it is. */
TW_API tw_status tw_random_order(tw_rng *rng, size_t count, const tw_allocator *scratch,
                                 const uint32_t **order);

/* ---- Continuous space ---- */

/* Points on a plane. Memory follows their number, however far apart they lie. A point with a
 * coordinate that is not finite is near nothing. */
typedef struct tw_space tw_space;

typedef struct tw_space_options {
    double radius;   /* the usual search radius: a hint for speed. 0 picks one from the density */
    double period_x; /* x wraps around in [0, period_x); 0 for no wrapping and no bounds */
    double period_y;
    uint64_t reserved[4];
} tw_space_options;

typedef struct tw_neighbour {
    double dx, dy; /* from the centre of the search to the point, the short way round */
    uint32_t point;
} tw_neighbour;

/* An empty space. `allocator` and `options` may be NULL. An option that is negative or not finite
 * is TW_INVALID. */
TW_API tw_status tw_space_create(const tw_allocator *allocator, const tw_space_options *options,
                                 tw_space **space);
TW_API void tw_space_destroy(tw_space **space);

/* Replaces the points with copies of these, reusing the memory. `stride` is the bytes from one
 * coordinate to the next, or 0 for plain arrays. A failure leaves the space empty. */
TW_API tw_status tw_space_fill(tw_space *space, const double *x, const double *y, size_t stride,
                               size_t count);

/* A new point takes the next number; `point` may be NULL. Removing a point renumbers none, and
 * moving it brings it back. An unknown number is TW_NOT_FOUND. */
TW_API tw_status tw_space_add(tw_space *space, double x, double y, uint32_t *point);
TW_API tw_status tw_space_move(tw_space *space, uint32_t point, double x, double y);
TW_API tw_status tw_space_remove(tw_space *space, uint32_t point);

/* How many points have dx * dx + dy * dy <= radius * radius, any at the centre included. Each
 * counts once, whatever the radius; a negative one finds nothing. tw_space_near also writes the
 * first `capacity` of them, and may scribble on the rest of `found`. */
TW_API size_t tw_space_count(const tw_space *space, double x, double y, double radius);
TW_API size_t tw_space_near(const tw_space *space, double x, double y, double radius,
                            tw_neighbour *found, size_t capacity);

/* `value` brought into [0, period), or unchanged if `period` is 0. */
TW_API double tw_wrap(double value, double period);

/* ---- Grids ---- */

/* Agents in the cells (0, 0) to (width - 1, height - 1). Each is of a numbered species. */
typedef struct tw_grid tw_grid;

enum { TW_MAX_SPECIES = 127, TW_ANY_SPECIES = -1 };

typedef struct tw_grid_options {
    int32_t width, height;
    uint32_t agents;  /* how many to make room for; the grid grows past it */
    bool periodic;    /* the edges join, and every coordinate names a cell */
    bool exclusive;   /* one agent to a cell */
    bool von_neumann; /* distance is |dx| + |dy|, not the larger of the two */
    uint64_t reserved[4];
} tw_grid_options;

/* An empty grid. `allocator` may be NULL. More than TW_MAX_CELLS is TW_LIMIT. */
TW_API tw_status tw_grid_create(const tw_allocator *allocator, const tw_grid_options *options,
                                tw_grid **grid);
TW_API void tw_grid_destroy(tw_grid **grid);

/* Puts an agent in a cell, taking it from where it was. You choose the numbers: keep them low, as
 * memory follows the highest. A cell off the grid, or a species outside [0, TW_MAX_SPECIES), is
 * TW_INVALID; another's cell in an exclusive grid is TW_EXISTS. */
TW_API tw_status tw_grid_put(tw_grid *grid, uint32_t agent, int32_t x, int32_t y, int species);

/* Removing an agent that is not on the grid does nothing. */
TW_API void tw_grid_remove(tw_grid *grid, uint32_t agent);

/* How many agents of a species, or of TW_ANY_SPECIES, are within `radius` cells, the centre
 * included: radius 0 is one cell. tw_grid_near also writes the first `capacity` of them, row by
 * row, and within a cell the latest arrival first. */
TW_API size_t tw_grid_count(const tw_grid *grid, int32_t x, int32_t y, int32_t radius, int species);
TW_API size_t tw_grid_near(const tw_grid *grid, int32_t x, int32_t y, int32_t radius, int species,
                           uint32_t *found, size_t capacity);

/* One of those agents at random, or TW_NOBODY. */
TW_API uint32_t tw_grid_random_agent(const tw_grid *grid, tw_rng *rng, int32_t x, int32_t y,
                                     int32_t radius, int species);

/* Sets (x, y) to an empty cell at random, in constant time on average. False if there is none. */
TW_API bool tw_grid_random_empty(tw_grid *grid, tw_rng *rng, int32_t *x, int32_t *y);

/* Moves (x, y) one cell, in a random one of the 8 directions (4 for von Neumann) that stay on the
 * grid, empty or not. False if there is none, or if (x, y) is off the grid. */
TW_API bool tw_grid_random_step(const tw_grid *grid, tw_rng *rng, int32_t *x, int32_t *y);

TW_END_C
#endif
