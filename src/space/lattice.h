/* The geometry of a grid: its cells, how they wrap, and which lie within so many steps of one
 * another. Nothing here knows what is in them. */
#ifndef TWI_SPACE_LATTICE_H
#define TWI_SPACE_LATTICE_H

#include "base/common.h"

typedef struct twi_lattice {
    int64_t size[2]; /* the width and the height, from 1 to 2^30 */
    bool wraps[2];
    bool von_neumann; /* a step goes along one axis, and not diagonally */
} twi_lattice;

/* A cell on the grid, or 0 for none. Cells compare in the order of their indexes. */
typedef uint64_t twi_site;

static inline twi_site twi_site_of(int64_t x, int64_t y) {
    return (uint64_t)(y + 1) << 32 | (uint64_t)x;
}

static inline int64_t twi_site_x(twi_site site) {
    return (int64_t)(site & UINT32_MAX);
}

static inline int64_t twi_site_y(twi_site site) {
    return (int64_t)(site >> 32) - 1;
}

/* Cells are numbered row by row, from 0. */
static inline int64_t twi_site_index(const twi_lattice *lattice, twi_site site) {
    return twi_site_y(site) * lattice->size[0] + twi_site_x(site);
}

static inline int64_t twi_wrap_step(int64_t value, int64_t size) {
    if (TWI_LIKELY((uint64_t)value < (uint64_t)size)) {
        return value;
    }
    value %= size;
    return value < 0 ? value + size : value;
}

/* The cell that any two coordinates name; none past an edge that does not wrap. */
static inline twi_site twi_site_at(const twi_lattice *lattice, int64_t x, int64_t y) {
    if (TWI_LIKELY((uint64_t)x < (uint64_t)lattice->size[0] &&
                   (uint64_t)y < (uint64_t)lattice->size[1])) {
        return twi_site_of(x, y);
    }
    int64_t on_x = twi_wrap_step(x, lattice->size[0]), on_y = twi_wrap_step(y, lattice->size[1]);
    bool is_on = (on_x == x || lattice->wraps[0]) && (on_y == y || lattice->wraps[1]);
    return is_on ? twi_site_of(on_x, on_y) : 0;
}

/* The same, for a way from a cell that is shorter than the grid. It has no branch. */
static inline twi_site twi_site_near(const twi_lattice *lattice, twi_site from, int64_t dx,
                                     int64_t dy) {
    int64_t at[] = {twi_site_x(from) + dx, twi_site_y(from) + dy};
    uint64_t is_on = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = lattice->size[axis], period = size & -(int64_t)lattice->wraps[axis];
        at[axis] += (period & -(int64_t)(at[axis] < 0)) - (period & -(int64_t)(at[axis] >= size));
        is_on &= (uint64_t)at[axis] < (uint64_t)size;
    }
    return twi_site_of(at[0], at[1]) & (0 - is_on);
}

/* The way from one coordinate to another, the short way round. Half way round is positive. */
static inline int64_t twi_way_along(const twi_lattice *lattice, int axis, int64_t from,
                                    int64_t to) {
    int64_t way = to - from, size = lattice->size[axis];
    if (lattice->wraps[axis]) {
        way += way > size / 2 ? -size : way < -((size - 1) / 2) ? size : 0;
    }
    return way;
}

static inline int64_t twi_steps(const twi_lattice *lattice, int64_t dx, int64_t dy) {
    dx = dx < 0 ? -dx : dx;
    dy = dy < 0 ? -dy : dy;
    return lattice->von_neumann ? dx + dy : dx > dy ? dx : dy;
}

static inline int64_t twi_distance(const twi_lattice *lattice, twi_site a, twi_site b) {
    return twi_steps(lattice, twi_way_along(lattice, 0, twi_site_x(a), twi_site_x(b)),
                     twi_way_along(lattice, 1, twi_site_y(a), twi_site_y(b)));
}

/* ---- The cells around one ---- */

#define TWI_ANY_STEPS (INT64_C(1) << 31) /* reaches every cell of any grid */

/* A radius in whole steps; -1, which reaches nothing, if it is negative or not a number. */
static inline int64_t twi_whole_steps(double radius) {
    return !(radius >= 0) ? -1 : radius < (double)TWI_ANY_STEPS ? (int64_t)radius : TWI_ANY_STEPS;
}

/* The cells within a radius of a centre, which is among them. Each has one offset, even where the
 * radius goes round the grid and meets itself. */
typedef struct twi_vicinity {
    const twi_lattice *lattice;
    int64_t centre[2], radius;
    int64_t low[2], high[2]; /* the offsets of the box that holds them */
} twi_vicinity;

/* `centre` is not none, and `radius` is not negative. */
static inline twi_vicinity twi_vicinity_of(const twi_lattice *lattice, twi_site centre,
                                           int64_t radius) {
    twi_vicinity v = {lattice, {twi_site_x(centre), twi_site_y(centre)}, radius, {0}, {0}};
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = lattice->size[axis];
        int64_t back = lattice->wraps[axis] ? (size - 1) >> 1 : v.centre[axis];
        int64_t ahead = size - 1 - back;
        v.low[axis] = back < radius ? -back : -radius;
        v.high[axis] = ahead < radius ? ahead : radius;
    }
    return v;
}

/* How many cells its box has. */
static inline int64_t twi_vicinity_area(const twi_vicinity *v) {
    return (v->high[0] - v->low[0] + 1) * (v->high[1] - v->low[1] + 1);
}

/* The coordinate at an offset in the box. */
static inline int64_t twi_vicinity_along(const twi_vicinity *v, int axis, int64_t offset) {
    int64_t at = v->centre[axis] + offset, size = v->lattice->size[axis];
    at += at < 0 ? size : 0;
    return at - (at >= size ? size : 0);
}

/* One row of a vicinity: `length` cells from (x, y), which go on from x = 0 past the edge. */
typedef struct twi_strip {
    int64_t x, y, length;
    int64_t dx; /* of the first */
} twi_strip;

/* `dy` is from low[1] to high[1]. */
static inline twi_strip twi_strip_of(const twi_vicinity *v, int64_t dy) {
    int64_t reach = v->lattice->von_neumann ? v->radius - (dy < 0 ? -dy : dy) : v->radius;
    int64_t low = v->low[0] > -reach ? v->low[0] : -reach;
    int64_t high = v->high[0] < reach ? v->high[0] : reach;
    return (twi_strip){twi_vicinity_along(v, 0, low), twi_vicinity_along(v, 1, dy), high - low + 1,
                       low};
}

/* Its cell number `i`, whose offset is dx + i. */
static inline twi_site twi_strip_site(const twi_lattice *lattice, twi_strip strip, int64_t i) {
    int64_t x = strip.x + i;
    return twi_site_of(x < lattice->size[0] ? x : x - lattice->size[0], strip.y);
}

#endif
