#include "expr/statistics.h"

#include <math.h>

#include "tickwood/interrupt.h"
#include "tickwood/random.h"

enum { FEW_VALUES = 12, SMALL_SPAN = 256, VALUES_BETWEEN_CHECKS = 1 << 16 };

/* ---- Sorting ---- */

/* Whole numbers that lie close together, such as counts of coins, need only be counted. */
typedef struct value_counts {
    int32_t first, span;
    uint32_t of[SMALL_SPAN];
} value_counts;

static bool count_values(const double *values, size_t count, value_counts *counts) {
    double low = values[0], high = values[0];
    for (size_t i = 1; i < count; i++) {
        low = low < values[i] ? low : values[i];
        high = high > values[i] ? high : values[i];
    }
    if (count <= FEW_VALUES || !(high - low < SMALL_SPAN - 1 && fabs(low) < 0x1p30)) {
        return false;
    }
    int32_t first = counts->first = (int32_t)low;
    counts->span = (int32_t)high - first + 1;
    memset(counts->of, 0, (size_t)counts->span * sizeof *counts->of);
    for (size_t i = 0; i < count; i++) {
        int32_t whole = (int32_t)values[i];
        if (whole != values[i]) {
            return false;
        }
        counts->of[whole - first]++;
    }
    return true;
}

static void sort_few(double *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1] > value; at--) {
            values[at] = values[at - 1];
        }
        values[at] = value;
    }
}

/* Brings the smaller values to the front and counts them, with no branch to mispredict. */
TW_INLINE size_t partition(double *values, size_t count, double pivot, bool with_equals) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += with_equals ? value <= pivot : value < pivot;
    }
    return front;
}

/* A quicksort of the places from `start` up to `end`, which settles only those from `first` to
 * `last`. Its pivots are scattered, so that no usual order of values makes it slow. */
static tw_status sort_places(double *values, size_t start, size_t end, size_t first, size_t last) {
    while (start <= last && first < end) {
        size_t count = end - start;
        if (count <= FEW_VALUES) {
            sort_few(values + start, count);
            break;
        }
        if (count > VALUES_BETWEEN_CHECKS) {
            TW_TRY(tw_check_interrupt());
        }
        double pivot = values[start + tw_random_below(&(tw_rng){start, end}, (uint32_t)count)];
        size_t smaller = partition(values + start, count, pivot, false);
        if (smaller == 0) {
            start += partition(values + start, count, pivot, true);
        } else if (smaller < count / 2) {
            TW_TRY(sort_places(values, start, start + smaller, first, last));
            start += smaller;
        } else {
            TW_TRY(sort_places(values, start + smaller, end, first, last));
            end = start + smaller;
        }
    }
    return TW_OK;
}

static tw_status sort_values(double *values, size_t count, size_t first, size_t last) {
    value_counts counts;
    if (!count_values(values, count, &counts)) {
        return sort_places(values, 0, count, first, last);
    }
    for (int32_t i = 0; i < counts.span; i++) {
        for (uint32_t copies = counts.of[i]; copies > 0; copies--) {
            *values++ = counts.first + i;
        }
    }
    return TW_OK;
}

/* ---- The statistics ---- */

/* Measured from the first value, so that equal values give exactly 0. */
static double deviation_of(const double *values, size_t count) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i] - values[0];
    }
    double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++) {
        double off = values[i] - values[0] - mean;
        squares += off * off;
    }
    return sqrt(squares / (double)count);
}

double twi_gini(double differences, double sum, size_t count) {
    return differences == 0 ? 0 : differences / ((double)count * sum);
}

/* The gap after the ith value lies between i * (count - i) pairs. */
static double gini_of(const double *sorted, size_t count) {
    double differences = 0, sum = sorted[0];
    for (size_t i = 1; i < count; i++) {
        differences += (sorted[i] - sorted[i - 1]) * (double)((int64_t)i * (int64_t)(count - i));
        sum += sorted[i];
    }
    return twi_gini(differences, sum, count);
}

static double gini_of_counts(const value_counts *counts, size_t count) {
    double differences = 0, sum = 0, below = 0;
    for (int32_t i = 0; i < counts->span; i++) {
        differences += below * ((double)count - below);
        below += counts->of[i];
        sum += (double)counts->of[i] * (counts->first + i);
    }
    return twi_gini(differences, sum, count);
}

twi_quantile_place twi_place_quantile(double share, size_t count) {
    if (!(share >= 0 && share <= 1)) {
        return (twi_quantile_place){0, NAN};
    }
    double place = share * (double)(count - 1);
    return (twi_quantile_place){(size_t)place, place - floor(place)};
}

double twi_interpolate(double low, double high, double beyond) {
    if (beyond == 0 || (low == high && beyond > 0)) {
        return low + 0.0; /* never -0, which a sort leaves anywhere among the zeros */
    }
    double gap = high - low;
    return isfinite(gap) ? low + gap * beyond : low * (1 - beyond) + high * beyond;
}

static size_t count_smaller(const double *sorted, size_t count, double value) {
    const double *first = sorted;
    for (; count > 1; count -= count / 2) {
        first += first[count / 2] < value ? count / 2 : 0;
    }
    return (size_t)(first - sorted) + (*first < value);
}

static size_t count_distinct(const double *sorted, size_t count) {
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++) {
        distinct += sorted[i] != sorted[i - 1];
    }
    return distinct;
}

/* An answer that is the same for all who ask takes the place of the first value. */
tw_status twi_prepare_statistic(twi_fold fold, double *values, size_t count) {
    if (fold == TWI_FOLD_SD) {
        values[0] = deviation_of(values, count);
        return TW_OK;
    }
    if (fold == TWI_FOLD_DISTINCT) {
        TW_TRY(sort_places(values, 0, count, 0, count));
        values[0] = (double)count_distinct(values, count);
        return TW_OK;
    }
    if (fold != TWI_FOLD_GINI) {
        return sort_values(values, count, 0, count);
    }
    value_counts counts;
    if (count_values(values, count, &counts)) {
        values[0] = gini_of_counts(&counts, count);
        return TW_OK;
    }
    TW_TRY(sort_places(values, 0, count, 0, count));
    values[0] = gini_of(values, count);
    return TW_OK;
}

twi_expr_cell twi_read_statistic(twi_fold fold, const double *prepared, size_t count,
                                 double argument) {
    if (fold == TWI_FOLD_RANK) {
        return twi_rank(argument, count_smaller(prepared, count, argument));
    }
    if (fold == TWI_FOLD_DISTINCT) {
        return (twi_expr_cell){.i = (int64_t)prepared[0]};
    }
    if (fold != TWI_FOLD_QUANTILE) {
        return (twi_expr_cell){.f = prepared[0]};
    }
    twi_quantile_place place = twi_place_quantile(argument, count);
    double high = prepared[twi_min(place.below + 1, count - 1)];
    return (twi_expr_cell){.f = twi_interpolate(prepared[place.below], high, place.beyond)};
}

tw_status twi_compute_statistic(twi_fold fold, double *values, size_t count, double argument,
                                twi_expr_cell *result) {
    if (fold == TWI_FOLD_RANK) {
        *result = twi_rank(argument, partition(values, count, argument, false));
        return TW_OK;
    }
    size_t below = twi_place_quantile(argument, count).below;
    TW_TRY(fold == TWI_FOLD_QUANTILE ? sort_values(values, count, below, below + 1)
                                     : twi_prepare_statistic(fold, values, count));
    *result = twi_read_statistic(fold, values, count, argument);
    return TW_OK;
}
