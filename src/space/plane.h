/* How a tw_space holds its points.
 *
 * The plane is cut into cells about one search radius wide. A cell has a key, which rises by one
 * along a row, and falls in bucket key % bucket_count. Points are sorted by bucket, so a search
 * reads one run of memory per row of cells. While the points fill their bounding box, each cell has
 * a bucket to itself; when they are sparse, cells share buckets and the keys tell them apart.
 *
 * A point that moves a little keeps its slot, and searches reach further by as much. One that moves
 * far becomes a stray, on a list by its new bucket, until there are enough to sort afresh. */
#ifndef TWI_SPACE_PLANE_H
#define TWI_SPACE_PLANE_H

#include <math.h>

#include "base/memory.h"
#include "tickwood/space.h"

typedef struct twi_axis {
    double period; /* 0 if it does not wrap */
    double half;   /* of the period; infinite if there is none */
    double scale;  /* cells per unit */
    double first;  /* where cell 0 starts, in cells */
    double last;   /* the highest cell's number. The two end cells have no outer edge */
} twi_axis;

typedef struct twi_plane_slot {
    double x, y; /* x is NaN once the point has left */
} twi_plane_slot;

typedef struct twi_point {
    double x, y; /* where it was filed; x is NaN if it is nowhere */
    uint64_t key;
    uint32_t slot; /* TW_NOBODY for a stray */
    uint32_t next; /* the next stray in its bucket */
} twi_point;

struct tw_space {
    tw_allocator allocator;
    double radius;
    twi_axis x, y;
    bool sparse;
    uint64_t row_stride; /* in keys */
    uint32_t bucket_count;
    uint32_t slot_count;
    size_t stray_moves; /* since the last sort */
    double drift; /* the furthest that a point in a slot is, on an axis, from where it was filed */
    TWI_ARRAY(twi_point) points;

    /* These lie in `memory`. */
    twi_plane_slot *slots;
    uint64_t *slot_keys;
    uint32_t *slot_points;
    uint32_t *starts; /* a bucket's first slot, and one more for the end */
    uint32_t *strays; /* a bucket's first stray; not set up until stray_moves is */
    TWI_ARRAY(char) memory;
};

static inline twi_axis twi_axis_with(double period) {
    return (twi_axis){.period = period, .half = period > 0 ? period / 2 : INFINITY};
}

/* Searches rely only on this never falling as `value` rises. */
static inline int64_t twi_cell_on(const twi_axis *axis, double value) {
    double cell = value * axis->scale - axis->first;
    cell = cell > 0 ? cell : 0;
    return (int64_t)(cell < axis->last ? cell : axis->last);
}

/* Rows that are 2^30 apart share keys, but no search goes row by row over so many. */
static inline uint64_t twi_cell_key(const tw_space *space, int64_t column, int64_t row) {
    return (uint64_t)(row & ((1 << 30) - 1)) * space->row_stride + (uint64_t)column;
}

static inline uint32_t twi_bucket_of(const tw_space *space, uint64_t key) {
    return (uint32_t)(space->sparse ? key % space->bucket_count : key);
}

static inline double twi_wrap(double value, double period) {
    return period == 0 || (value >= 0 && value < period) ? value : tw_wrap(value, period);
}

/* The difference of two wrapped coordinates, taken the short way round. */
static inline double twi_shortest(const twi_axis *axis, double difference) {
    return fabs(difference) > axis->half ? difference - copysign(axis->period, difference)
                                         : difference;
}

#endif
