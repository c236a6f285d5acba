#include "ecs/query/runs.h"

#include "base/bits.h"
#include "ecs/query/bind.h"
#include "ecs/query/point.h"

/* A loop may be left early, so rows are marked only once that would cost no more than this
 * many times the rows looked at. */
enum { MOST_MARKING_AHEAD = 8 };

typedef struct twi_runs {
    size_t bytes;
    twi_join join;
    twi_window window;
    size_t next_hit;
    size_t next_row;
    size_t source_rows;
    size_t steady_end;         /* windows before this row differ from the bound one only in marks */
    size_t windows_to_marking; /* 0 if there is none to come */
    uint64_t unvisited;        /* of the window's matches */
    uint64_t run_starts;       /* rows that cannot share a chunk with the one before */
    void *columns[TW_MAX_TERMS]; /* for the window: values, or for a pointed term their addresses */
    void *addresses[][TWI_WINDOW];
} twi_runs;

tw_status twi_open_runs(twi_cursor *cursor, const twi_match *match) {
    const twi_state *state = &cursor->world->state;
    size_t bytes = sizeof(twi_runs) + match->term_count * sizeof(void *[TWI_WINDOW]);
    twi_runs *self = cursor->runs = twi_pool_take(cursor->world->heap.pool, bytes, TWI_LINE);
    if (!self) {
        return TW_NO_MEMORY;
    }
    twi_open_join(&self->join, cursor->world, match, cursor->changed_since);
    const tw_archetype *leader = self->join.leader ? twi_source(&self->join, NULL) : NULL;
    size_t marking = self->join.excluded_rows + self->join.varying_rows + match->number_count +
                     state->entity_count / TWI_WINDOW;
    self->bytes = bytes;
    self->window.hit = NULL;
    self->next_hit = self->join.leader ? match->count : 0;
    self->next_row = self->steady_end = 0;
    self->source_rows = leader ? leader->rows : 0;
    self->windows_to_marking = 1 + marking / MOST_MARKING_AHEAD / TWI_WINDOW;
    self->unvisited = 0;
    return TW_OK;
}

void twi_close_runs(twi_pool *pool, twi_cursor *cursor) {
    twi_close_join(&cursor->runs->join);
    twi_pool_give(pool, cursor->runs, cursor->runs->bytes);
    cursor->runs = NULL;
}

/* Passes over windows that are ruled out in full, but never a source's last. */
static void skip_ruled_out(twi_runs *self) {
    size_t row = self->next_row;
    while (self->window.hit && self->join.marks.count > 0 && row + TWI_WINDOW < self->source_rows &&
           twi_marks_at(&self->join, 0, self->window.hit, row) == UINT64_MAX) {
        row += TWI_WINDOW;
    }
    self->next_row = row;
}

/* Moves on to the next window that has a match. It has none at the end. */
static tw_status sift_next(twi_runs *self) {
    twi_window *window = &self->window;
    for (window->matches = 0; window->matches == 0; self->next_row += TWI_WINDOW) {
        while (self->next_row >= self->source_rows) {
            if (self->next_hit == self->join.match->count) {
                return TW_OK;
            }
            window->hit = twi_hit_at(self->join.match, self->next_hit++);
            self->source_rows = twi_source(&self->join, window->hit)->rows;
            self->next_row = 0;
        }
        if (self->windows_to_marking > 0 && --self->windows_to_marking == 0) {
            TW_TRY(twi_mark_members(&self->join));
        }
        skip_ruled_out(self);
        twi_sift(&self->join, window->hit, self->next_row, window);
    }
    return TW_OK;
}

/* Binds the chunk to the whole window: see `columns`. */
static tw_status bind_window(twi_runs *self, tw_chunk *chunk) {
    const twi_join *join = &self->join;
    const twi_window *window = &self->window;
    tw_world *world = join->world;
    if (window->hit) {
        tw_archetype *source = join->match->writes ? twi_own_archetype(world, window->hit->number)
                                                   : twi_source(join, window->hit);
        if (!source || !twi_bind_columns(&world->heap, source, join->match, window->hit,
                                         window->first_row >> source->shape->shift,
                                         window->first_row & source->columns[TWI_HANDLES]->mask,
                                         NULL, chunk)) {
            return TW_NO_MEMORY;
        }
    } else {
        memset((void *)chunk->columns, 0, join->match->term_count * sizeof(void *));
        chunk->entities = window->entities;
    }
    for (uint32_t terms = join->pointed; terms; terms &= terms - 1) {
        size_t i = tw_i_first_bit(terms);
        TW_TRY(twi_point_at_values(join, i, window, self->addresses[i]));
        chunk->columns[i] = (void *)self->addresses[i];
    }
    return TW_OK;
}

static size_t find_steady_end(const twi_runs *self) {
    if (!twi_needs_only_marks(&self->join)) {
        return 0;
    }
    const twi_column *handles = twi_source(&self->join, self->window.hit)->columns[TWI_HANDLES];
    size_t row = self->window.first_row;
    return row + twi_column_run(handles, row, self->source_rows - row);
}

/* For the next window, which is steady. */
TW_INLINE uint64_t steady_matches(const twi_runs *self) {
    uint64_t rows = twi_first_rows(twi_min(self->steady_end - self->next_row, TWI_WINDOW));
    return self->join.marks.count > 0
               ? rows & ~twi_marks_at(&self->join, 0, self->window.hit, self->next_row)
               : rows;
}

/* The next window's matches; 0 at the end, or after a failure. */
static TWI_NOINLINE uint64_t next_window(twi_cursor *cursor, tw_chunk *chunk) {
    twi_runs *self = cursor->runs;
    self->steady_end = 0;
    if (cursor->status == TW_OK) {
        cursor->status = sift_next(self);
    }
    if (cursor->status == TW_OK && self->window.matches != 0) {
        cursor->status = bind_window(self, chunk);
        self->steady_end = find_steady_end(self);
    }
    return cursor->status == TW_OK ? self->window.matches : 0;
}

uint64_t tw_i_next_window(tw_iter *iter) {
    twi_cursor *cursor = twi_cursor_of(iter);
    twi_runs *self = cursor->runs;
    tw_chunk *chunk = &iter->chunk;
    uint64_t matches = self && self->next_row < self->steady_end ? steady_matches(self) : 0;
    if (matches == 0) {
        return self ? next_window(cursor, chunk) : 0;
    }
    self->next_row += TWI_WINDOW;
    chunk->entities += TWI_WINDOW;
    for (size_t i = 0, count = self->join.match->term_count; i < count; i++) {
        if (chunk->columns[i]) {
            chunk->columns[i] =
                (char *)chunk->columns[i] + (size_t)self->join.sizes[i] * TWI_WINDOW;
        }
    }
    return matches;
}

size_t twi_count_runs(tw_iter *iter) {
    twi_runs *self = twi_cursor_of(iter)->runs;
    if (self->join.is_whole) {
        return self->source_rows;
    }
    self->windows_to_marking = 1; /* this will not be left early */
    size_t count = 0;
    for (uint64_t matches; (matches = tw_i_next_window(iter)) != 0;) {
        count += twi_count_bits(matches);
    }
    return count;
}

static uint64_t find_run_starts(const twi_runs *self) {
    const twi_window *window = &self->window;
    uint64_t starts = ~window->matches;
    for (uint32_t terms = self->join.varying; terms; terms &= terms - 1) {
        uint64_t has = window->has[tw_i_first_bit(terms)];
        starts |= has ^ has << 1;
    }
    for (uint32_t terms = self->join.pointed; terms; terms &= terms - 1) {
        void *const *addresses = self->addresses[tw_i_first_bit(terms)];
        size_t size = self->join.sizes[tw_i_first_bit(terms)];
        for (uint64_t rows = window->matches << 1 & ~starts; rows; rows &= rows - 1) {
            size_t i = tw_i_first_bit(rows);
            bool is_apart = addresses[i] && addresses[i] != (char *)addresses[i - 1] + size;
            starts |= (uint64_t)is_apart << i;
        }
    }
    return starts;
}

/* Lengthens a run that ends with its window by the steady windows after it that match in full. So a
 * query loses no speed to a set that is empty. */
static void extend_run(twi_runs *self, tw_chunk *chunk) {
    for (; self->next_row < self->steady_end; self->next_row += TWI_WINDOW) {
        size_t count = twi_min(self->steady_end - self->next_row, TWI_WINDOW);
        if (steady_matches(self) != twi_first_rows(count)) {
            return;
        }
        chunk->count += count;
    }
}

static bool next_of_leader(twi_cursor *cursor, tw_chunk *chunk) {
    twi_runs *self = cursor->runs;
    if (cursor->status != TW_OK || self->next_row == self->source_rows) {
        return false;
    }
    memset((void *)chunk->columns, 0, cursor->match->term_count * sizeof(void *));
    cursor->status = twi_bind_leader(&self->join, self->next_row, chunk);
    self->next_row += chunk->count;
    return cursor->status == TW_OK;
}

bool twi_next_run(twi_cursor *cursor, tw_chunk *chunk) {
    twi_runs *self = cursor->runs;
    const twi_join *join = &self->join;
    size_t term_count = cursor->match->term_count;
    if (join->is_whole) {
        return next_of_leader(cursor, chunk);
    }
    if (self->unvisited == 0) {
        if ((self->unvisited = next_window(cursor, chunk)) == 0) {
            return false;
        }
        memcpy((void *)self->columns, (void *)chunk->columns, term_count * sizeof(void *));
        self->run_starts = find_run_starts(self);
    }
    size_t first = tw_i_first_bit(self->unvisited);
    uint64_t later_starts = self->run_starts & UINT64_MAX << first << 1;
    size_t end = later_starts ? tw_i_first_bit(later_starts) : TWI_WINDOW;
    self->unvisited &= UINT64_MAX << (end - 1) << 1;
    chunk->first_row = self->window.first_row + first;
    chunk->count = end - first;
    chunk->entities = self->window.entities + first;
    for (size_t i = 0; i < term_count; i++) {
        if (join->pointed >> i & 1) {
            chunk->columns[i] = self->addresses[i][first];
        } else {
            chunk->columns[i] =
                self->columns[i] ? (char *)self->columns[i] + first * join->sizes[i] : NULL;
        }
    }
    if (end == TWI_WINDOW) {
        extend_run(self, chunk);
    }
    return true;
}
