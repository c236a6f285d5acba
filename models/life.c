/* Conway's Life, with an entity for each live cell. */
#include "pace.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Cell, (int32_t, x), (int32_t, y));

/* A square that is live or touches one. Unsigned, so that the plane's far edges join. */
typedef struct square {
    uint32_t x, y;
    uint8_t neighbours;
    bool alive;
} square;

/* A hash table of squares, never full. */
typedef struct board {
    square *squares;
    size_t size; /* a power of two */
} board;

static square *square_at(const board *b, uint32_t x, uint32_t y) {
    for (uint64_t i = ((uint64_t)x << 32 | y) * UINT64_C(0x9e3779b97f4a7c15) >> 32;; i++) {
        square *s = &b->squares[i & (b->size - 1)];
        if ((!s->alive && s->neighbours == 0) || (s->x == x && s->y == y)) {
            s->x = x;
            s->y = y;
            return s;
        }
    }
}

/* Two entities on one square count as one. */
static void mark_alive(const board *b, uint32_t x, uint32_t y) {
    square *centre = square_at(b, x, y);
    if (centre->alive) {
        return;
    }
    centre->alive = true;
    for (uint32_t i = 0; i < 9; i++) {
        if (i != 4) {
            square_at(b, x - 1 + i % 3, y - 1 + i / 3)->neighbours++;
        }
    }
}

TW_WORLD_PROCESSOR(generation) {
    const tw_query query = TW_QUERY((read, Cell, cell));
    const tw_allocator *scratch;
    tw_agents live;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(tw_read_agents(world, &query, scratch, &live));
    const Cell *cells = tw_agent_column(&live, Cell);

    board b = {.size = 1};
    while (b.size < 10 * live.count) {
        b.size *= 2;
    }
    b.squares = tw_scratch_array(scratch, square, b.size);
    Cell *newborn = tw_scratch_array(scratch, Cell, 3 * live.count);
    if (!b.squares || !newborn) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < live.count; i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        mark_alive(&b, (uint32_t)cells[i].x, (uint32_t)cells[i].y);
    }

    size_t born = 0;
    for (const square *s = b.squares; s < b.squares + b.size; s++) {
        if (!s->alive && s->neighbours == 3) {
            newborn[born++] = (Cell){(int32_t)s->x, (int32_t)s->y};
        }
    }
    for (size_t i = 0; i < live.count; i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        square *s = square_at(&b, (uint32_t)cells[i].x, (uint32_t)cells[i].y);
        if (s->neighbours != 2 && s->neighbours != 3) {
            TW_TRY(tw_despawn(world, live.entities[i]));
        }
        s->neighbours = 0; /* so that a second entity here dies */
    }
    const tw_value column = TW_VALUE(Cell, newborn);
    return tw_spawn_arrays(world, born, NULL, &column, 1);
}

const tw_native_model tw_life_model = {
    .name = "life",
    .description = "Conway's Game of Life on an unbounded plane; starts empty",
    .components = (const tw_type *const[]){TW_TYPE(Cell), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(generation), 10, false}, {0}},
    .metrics = (const tw_native_metric[]){{"population", "count(Cell)"}, {0}},
    .view = {.x = "cell__x", .y = "cell__y"},
};
