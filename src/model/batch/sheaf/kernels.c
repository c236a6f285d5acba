#include "model/batch/sheaf/kernels.h"

#include "expr/operations.h"
#include "expr/statistics.h"
#include "expr/survey.h"
#include "sim/random.h"

static const twi_sheaf_run *in_sheaf(const twi_run *run) {
    return (const twi_sheaf_run *)run;
}

static void fail_run(twi_run *run, tw_status status) {
    if (status != TW_OK) {
        run->status = status;
        run->is_skipped = true;
    }
}

/* Where two NaNs meet, the C compiler chooses whose bits go on, and the hash would show its choice.
 * So where this file has its own code for a sum, it leaves that case to a real world. */
static bool nans_clash(double a, double b) {
    return isnan(a) && isnan(b) && (twi_expr_cell){.f = a}.u != (twi_expr_cell){.f = b}.u;
}

static void refuse_nans(twi_run *run) {
    fail_run(run, tw_fail(TW_UNSUPPORTED, "a world adds up values that are nan"));
}

static void check_not_nan(const twi_expr_step *step, twi_run *run) {
    twi_operand values = twi_operand_of(run, step->in[0]), mask = twi_operand_of(run, step->in[1]);
    for (size_t i = 0; i < run->count; i++) {
        if (TWI_UNLIKELY(isnan(twi_cell_at(values, i).f)) && twi_cell_at(mask, i).u) {
            fail_run(run, tw_fail(TW_UNSUPPORTED, "a rule that runs once writes nan"));
            return;
        }
    }
}

/* ---- Fields ---- */

#define ITEM(Type, offset) (*(Type *)((char *)stalks[i] + (offset)))

#define LOAD(name, Type, member, formula)                                                          \
    static void name(const twi_expr_step *step, twi_run *run) {                                    \
        twi_stalk *const *stalks = in_sheaf(run)->stalks;                                          \
        twi_expr_cell *restrict out = run->frame + step->out.offset;                               \
        size_t offset = step->detail.column.offset;                                                \
        TWI_UNROLLED for (size_t i = 0, count = run->count; i < count; i++) {                      \
            Type item = ITEM(Type, offset);                                                        \
            out[i].member = formula; /* NOLINT(bugprone-signed-char-misuse) */                     \
        }                                                                                          \
    }

#define STORE(name, Type, formula)                                                                 \
    static void name(const twi_expr_step *step, twi_run *run) {                                    \
        twi_stalk *const *stalks = in_sheaf(run)->stalks;                                          \
        twi_operand in = twi_operand_of(run, step->in[0]);                                         \
        size_t offset = step->detail.column.offset;                                                \
        TWI_UNROLLED for (size_t i = 0, count = run->count; i < count; i++) {                      \
            twi_expr_cell cell = twi_cell_at(in, i);                                               \
            ITEM(Type, offset) = formula;                                                          \
        }                                                                                          \
    }

#define LOAD_AND_STORE(KIND, Type, member)                                                         \
    LOAD(load_##KIND, Type, member, item) STORE(store_##KIND, Type, (Type)cell.member)
TWI_NUMBER_KINDS(LOAD_AND_STORE)
LOAD(load_bool, uint8_t, i, TWI_MASK(item != 0))
STORE(store_bool, bool, cell.u != 0)

static void load_text(const twi_expr_step *step, twi_run *run) {
    for (size_t i = 0; i < run->count; i++) {
        const char *item = (const char *)in_sheaf(run)->stalks[i] + step->detail.column.offset;
        run->frame[step->out.offset + i] = twi_read_cell(TW_TEXT, item);
    }
}

#define ADVANCE(KIND, Type)                                                                        \
    static void advance_##KIND(const twi_expr_step *step, twi_run *run) {                          \
        twi_stalk *const *stalks = in_sheaf(run)->stalks;                                          \
        twi_operand factors = twi_operand_of(run, step->in[0]);                                    \
        size_t offset = step->detail.column.offset, source = step->detail.source.offset;           \
        for (size_t i = 0, count = run->count; i < count; i++) {                                   \
            double old = ITEM(Type, offset), factor = twi_cell_at(factors, i).f;                   \
            double rate = source ? ITEM(Type, source) : 1;                                         \
            double sum = old + rate * factor;                                                      \
            if (TWI_UNLIKELY(isnan(sum)) &&                                                        \
                (nans_clash(rate, factor) || nans_clash(old, rate * factor))) {                    \
                refuse_nans(run);                                                                  \
            }                                                                                      \
            ITEM(Type, offset) = (Type)sum;                                                        \
        }                                                                                          \
    }
ADVANCE(F32, float)
ADVANCE(F64, double)

static void addresses(const twi_expr_step *step, twi_run *run) {
    for (size_t i = 0; i < run->count; i++) {
        const char *stalk = (const char *)in_sheaf(run)->stalks[i];
        run->frame[step->out.offset + i] = (twi_expr_cell){.p = stalk + step->detail.column.offset};
    }
}

static void look_up(const twi_expr_step *step, twi_run *run) {
    const twi_sheaf_run *self = in_sheaf(run);
    twi_operand handles = twi_operand_of(run, step->in[0]);
    const twi_map_entry *entry = NULL;
    for (size_t i = 0; i < run->count; i++) {
        tw_entity entity = twi_cell_at(handles, i).u;
        if (!entry || entry->key != entity) {
            entry = entity ? twi_map_find(step->detail.data, entity) : NULL;
        }
        twi_expr_cell address = {0};
        address.p = entry ? self->before + i * self->stalk_size + entry->number : NULL;
        run->frame[step->out.offset + i] = address;
    }
}

static void streams(const twi_expr_step *step, twi_run *run) {
    const twi_expr_cell *seeds = run->frame + step->in[0].offset;
    const twi_expr_cell *ticks = run->frame + step->in[1].offset;
    twi_expr_cell *restrict out = run->frame + step->out.offset;
    uint64_t name_hash = step->detail.number;
    for (size_t i = 0, count = run->count; i < count; i++) {
        out[i].u = twi_stream_at(seeds[i].u, ticks[i].i, name_hash);
    }
}

/* ---- Space ---- */

static void check_periods(const twi_expr_step *step, twi_run *run) {
    for (size_t axis = 0; axis < 2; axis++) {
        twi_operand periods = twi_operand_of(run, step->in[axis]);
        for (size_t i = 0; i < (periods.mask ? run->count : 1); i++) {
            double period = twi_cell_at(periods, i).f;
            if (!(period >= 0 && period < INFINITY)) {
                fail_run(run, tw_fail(TW_UNSUPPORTED, "a world's space has no valid size"));
                return;
            }
        }
    }
}

/* ---- Aggregates ---- */

static void keep_cells(twi_expr_cell *kept, twi_operand in, size_t count) {
    for (size_t i = 0; i < count; i += TWI_LANES) {
        memcpy(kept + i, in.cells + (i & in.mask), TWI_LANES * sizeof *kept);
    }
}

static void keep(const twi_expr_step *step, twi_run *run) {
    twi_kept_row *row = &in_sheaf(run)->kept[step->detail.number];
    keep_cells(row->first, twi_operand_of(run, step->in[0]), run->count);
    keep_cells(row->second, twi_operand_of(run, step->in[1]), run->count);
}

TW_INLINE void fold_members(twi_fold fold, const twi_expr_step *step, twi_run *run) {
    const twi_folding *folding = step->detail.data;
    const twi_kept_row *kept = in_sheaf(run)->kept;
    twi_operand if_empty = twi_operand_of(run, step->in[1]);
    for (size_t i = 0; i < run->count; i++) {
        twi_total total = {0};
        for (size_t m = 0; m < folding->members.count; m++) {
            if (kept[m].first[i].u) {
                twi_fold_in(fold, &total, kept[m].second[i], folding->members.items[m]);
            }
        }
        run->frame[step->out.offset + i] = twi_total_result(fold, &total, twi_cell_at(if_empty, i));
    }
}

/* All worlds at once, in vector code. A member that does not pass adds 0, which changes no bit. */
TW_INLINE void add_member(const twi_kept_row *restrict member, size_t count, double *restrict sums,
                          int64_t *restrict counts) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += (twi_expr_cell){.u = member->first[i].u & member->second[i].u}.f;
        counts[i] -= member->first[i].i;
    }
}

static tw_status sum_as_found(const twi_run *run, size_t count, size_t i, double *sum) {
    const twi_kept_row *kept = in_sheaf(run)->kept, *more = kept + count;
    tw_space_options options = {.radius = more[TWI_KEPT_RADIUS_AND_HINT].second[i].f,
                                .period_x = more[TWI_KEPT_PERIODS].first[i].f,
                                .period_y = more[TWI_KEPT_PERIODS].second[i].f};
    options.radius = options.radius > 0 && isfinite(options.radius) ? options.radius : 0;
    struct {
        double x, y;
        const twi_kept_row *offer;
    } points[TWI_MOST_STALK_ENTITIES];
    size_t point_count = 0;
    for (size_t m = 0; m < count; m++) {
        const twi_kept_row *member = more + TWI_KEPT_POINTS + 2 * m;
        points[point_count].x = member[0].first[i].f;
        points[point_count].y = member[0].second[i].f;
        points[point_count].offer = &kept[m];
        point_count += member[1].first[i].u != 0;
    }
    tw_space *space;
    TW_TRY(tw_space_create(NULL, &options, &space));
    tw_status status = tw_space_fill(space, &points->x, &points->y, sizeof *points, point_count);
    tw_neighbour found[TWI_MOST_STALK_ENTITIES];
    size_t found_count =
        tw_space_near(space, more[TWI_KEPT_CENTRE].first[i].f, more[TWI_KEPT_CENTRE].second[i].f,
                      more[TWI_KEPT_RADIUS_AND_HINT].first[i].f, found, count);
    *sum = 0;
    for (size_t n = 0; n < found_count; n++) {
        const twi_kept_row *offer = points[found[n].point].offer;
        if (offer->first[i].u) {
            *sum += offer->second[i].f;
        }
    }
    tw_space_destroy(&space);
    return status;
}

TW_INLINE void sum_floats(const twi_expr_step *step, twi_run *run) {
    const twi_folding *folding = step->detail.data;
    size_t count = run->count, members = folding->members.count;
    double sums[TWI_TILE_WORLDS] = {0}, earlier_runs[TWI_TILE_WORLDS] = {0};
    int64_t counts[TWI_TILE_WORLDS] = {0};
    for (size_t m = 0; m < members; m++) {
        for (size_t i = 0; folding->starts_run[m] && i < count; i++) {
            earlier_runs[i] += sums[i];
            sums[i] = 0;
        }
        add_member(&in_sheaf(run)->kept[m], count, sums, counts);
    }
    twi_operand if_empty = twi_operand_of(run, step->in[1]);
    twi_expr_cell *out = run->frame + step->out.offset;
    bool is_near = folding->reach == TWI_OVER_NEIGHBOURS;
    twi_fold fold = folding->fold == TWI_FOLD_MEAN ? TWI_FOLD_MEAN : TWI_FOLD_SUM_F;
    for (size_t i = 0; i < count; i++) {
        if (TWI_UNLIKELY(is_near && counts[i] > 2)) { /* two add up the same either way */
            fail_run(run, sum_as_found(run, members, i, &sums[i]));
        }
        twi_total total = {.value.f = sums[i] + earlier_runs[i], .count = counts[i]};
        if (TWI_UNLIKELY(isnan(total.value.f)) && counts[i] > 1) {
            refuse_nans(run);
        }
        out[i] = twi_total_result(fold, &total, twi_cell_at(if_empty, i));
    }
}
TWI_BOTH_KERNELS(sum_floats)

static void compute_statistics(const twi_expr_step *step, twi_run *run) {
    const twi_folding *folding = step->detail.data;
    const twi_kept_row *kept = in_sheaf(run)->kept;
    for (size_t i = 0; i < run->count; i++) {
        double values[TWI_MOST_STALK_ENTITIES];
        size_t count = 0;
        for (size_t m = 0; m < folding->members.count; m++) {
            values[count] = kept[m].second[i].f;
            count += kept[m].first[i].u && !isnan(values[count]);
        }
        twi_expr_cell if_empty = twi_cell_at(twi_operand_of(run, step->in[1]), i);
        double argument =
            step->in[2].offset ? twi_cell_at(twi_operand_of(run, step->in[2]), i).f : 0;
        twi_expr_cell *out = &run->frame[step->out.offset + i];
        if (count == 0) {
            *out = twi_statistic_of_nothing(folding->fold, argument, if_empty);
        } else {
            fail_run(run, twi_prepare_statistic(folding->fold, values, count));
            *out = twi_read_statistic(folding->fold, values, count, argument);
        }
    }
}

#define SIMPLE_FOLDS(X) X(SUM_I) X(MIN_I) X(MAX_I) X(MIN_F) X(MAX_F) X(ARGMIN) X(ARGMAX)
#define FOLD(NAME)                                                                                 \
    static void fold_##NAME(const twi_expr_step *step, twi_run *run) {                             \
        fold_members(TWI_FOLD_##NAME, step, run);                                                  \
    }
SIMPLE_FOLDS(FOLD)

static twi_kernel *aggregate_kernel(const twi_folding *folding, bool avx2) {
#define FOLDS(NAME) [TWI_FOLD_##NAME] = fold_##NAME,
    static twi_kernel *const folds[] = {SIMPLE_FOLDS(FOLDS)};
    if (twi_is_statistic(folding->fold)) {
        return compute_statistics;
    }
    return folds[folding->fold] ? folds[folding->fold] : TWI_KERNEL_OF(sum_floats, avx2);
}

twi_kernel *twi_sheaf_kernel(twi_op op, const twi_detail *detail, bool avx2) {
#define LOADS(KIND, Type, member) [TW_##KIND] = load_##KIND,
#define STORES(KIND, Type, member) [TW_##KIND] = store_##KIND,
    static twi_kernel *const loads[] = {
        [TW_BOOL] = load_bool, [TW_TEXT] = load_text, TWI_NUMBER_KINDS(LOADS)};
    static twi_kernel *const stores[] = {[TW_BOOL] = store_bool, TWI_NUMBER_KINDS(STORES)};
    switch (op) {
    case TWI_OP_LOAD:
        return loads[detail->column.kind];
    case TWI_OP_STORE:
        return stores[detail->column.kind];
    case TWI_OP_ADVANCE:
        return detail->column.kind == TW_F32 ? advance_F32 : advance_F64;
    case TWI_OP_ADDRESS:
        return addresses;
    case TWI_OP_STREAM:
        return streams;
    case TWI_OP_LOOKUP:
        return look_up;
    case TWI_OP_PERFORM:
        return check_periods;
    case TWI_OP_NOTIFY:
        return check_not_nan;
    case TWI_OP_KEEP:
        return keep;
    case TWI_OP_AGGREGATE:
        return aggregate_kernel(detail->data, avx2);
    default:
        return NULL;
    }
}
