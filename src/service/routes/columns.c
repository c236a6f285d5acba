/* Columns as packed arrays, for drawing. docs/rest.md gives the layout.
 *
 * Most of what a picture needs is the same from tick to tick, and moving bytes into a browser is
 * slow. So with `drawing` each column is read twice: first for its digest, and then to be sent,
 * unless the caller says that it holds an array with that digest. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/names.h"
#include "service/routes/filter.h"
#include "service/routes/numbers.h"
#include "service/routes/shapes.h"

enum { MOST_COLUMNS = 32, DIGEST_SIZE = 17 };

typedef struct array {
    twi_number_column column;
    char name[TWI_COLUMN_NAME];
    bool is_single; /* f32 */
    bool is_held;
    char digest[DIGEST_SIZE]; /* empty unless it is for drawing */
} array;

typedef struct packing {
    twi_route_call *call;
    bool is_drawing, wants_singles;
    tw_bytes storage, entities;
    const tw_bytes *chosen; /* `entities`, or NULL for all */
    size_t count;           /* of entities */
    twi_strings names;
    array arrays[1 + MOST_COLUMNS]; /* the ids come first */
} packing;

/* "position.x", "position__x" or "Frozen". Cuts the name in two. */
static tw_status find_column(const tw_world *world, char *name, twi_number_column *found) {
    const char *field;
    name[twi_split_column_name(name, &field)] = '\0';
    TW_TRY(twi_component_named(world, name, &found->type));
    found->source = field ? TWI_OF_FIELD : TWI_OF_PRESENCE;
    found->field = field ? tw_find_field(found->type, field) : NULL;
    if (!found->field && field) {
        return tw_fail(TW_NOT_FOUND, "%s has no field \"%.100s\"", found->type->name, field);
    }
    if (found->field && (found->field->form != TW_SCALAR || found->field->kind == TW_TEXT)) {
        return tw_fail(TW_INVALID, "%s.%s is not a number", found->type->name, found->field->name);
    }
    return TW_OK;
}

/* A picture asks every tick for the same columns, though some were defined only later. */
static tw_status find_array(const packing *p, char *name, array *a) {
    a->is_single = p->wants_singles;
    (void)snprintf(a->name, sizeof a->name, "%s", strlen(name) < sizeof a->name ? name : "");
    tw_status status = find_column(p->call->view->world, name, &a->column);
    if (status == TW_NOT_FOUND && p->is_drawing) {
        a->column = (twi_number_column){.source = TWI_OF_NOTHING};
        return TW_OK;
    }
    TW_TRY(status);
    twi_field_column_name(a->column.type, a->column.field, a->name);
    return TW_OK;
}

/* ---- For drawing ---- */

typedef struct survey {
    uint64_t digest;
    double least, most; /* of those that are finite */
} survey;

static tw_status add_to_survey(void *user, const double *numbers, size_t count) {
    survey *s = user;
    s->digest = twi_mix(s->digest, twi_hash(numbers, count * sizeof *numbers));
    double least = s->least, most = s->most;
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < least && numbers[i] > -INFINITY) {
            least = numbers[i];
        }
        if (numbers[i] > most && numbers[i] < INFINITY) {
            most = numbers[i];
        }
    }
    s->least = least;
    s->most = most;
    return TW_OK;
}

/* Whole numbers must stay exact. Others may be rounded by far less than a pixel of their spread. */
static bool fits_singles(const twi_number_column *column, const survey *s) {
    double largest = fmax(fabs(s->least), fabs(s->most));
    if (s->least > s->most || largest == 0) {
        return true;
    }
    if (!column->field || column->field->kind != TW_F64) {
        return largest <= 1 << FLT_MANT_DIG || (column->field && column->field->kind == TW_F32);
    }
    return largest > 1e-30 && largest < FLT_MAX && s->most - s->least > largest / 256;
}

static tw_status survey_array(const packing *p, array *a) {
    survey s = {.digest = p->wants_singles, .least = INFINITY, .most = -INFINITY};
    TW_TRY(twi_read_numbers(p->call->view->world, p->chosen, &a->column, add_to_survey, &s));
    a->is_single = p->wants_singles && fits_singles(&a->column, &s);
    (void)snprintf(a->digest, sizeof a->digest, "%016" PRIx64, twi_mix(s.digest, a->is_single));
    const char *held = twi_text_member(p->call->args, "held");
    a->is_held = held && strstr(held, a->digest);
    return TW_OK;
}

/* ---- Sending ---- */

static tw_status send_doubles(void *call, const double *numbers, size_t count) {
    return twi_send_piece(call, numbers, count * sizeof *numbers);
}

static tw_status send_singles(void *call, const double *numbers, size_t count) {
    float singles[TWI_NUMBER_BATCH];
    for (size_t i = 0; i < count; i++) {
        singles[i] = (float)numbers[i];
    }
    return twi_send_piece(call, singles, count * sizeof *singles);
}

static size_t size_of(const packing *p, const array *a) {
    return a->is_held ? 0 : p->count * (a->is_single ? sizeof(float) : sizeof(double));
}

static tw_status send_array(const packing *p, const array *a) {
    if (a->is_held) {
        return TW_OK;
    }
    TW_TRY(twi_read_numbers(p->call->view->world, p->chosen, &a->column,
                            a->is_single ? send_singles : send_doubles, p->call));
    return twi_send_piece(p->call, "\0\0\0", size_of(p, a) % 8);
}

static void describe_array(twi_writer *out, const array *a, size_t offset) {
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "name", a->name);
    twi_put_text(out, "type", a->is_single ? "f32" : "f64");
    if (!a->is_held) {
        twi_put_int(out, "offset", (int64_t)offset);
    }
    if (a->digest[0]) {
        twi_put_text(out, "digest", a->digest);
    }
    twi_put_close(out, '}');
}

static tw_status put_header(const packing *p) {
    twi_writer *out = &p->call->out;
    twi_put_literal(out,
                    "   ["); /* the length goes here; the bracket keeps a comma from following */
    twi_begin_reply(p->call);
    twi_put_int(out, "count", (int64_t)p->count);
    twi_put_open(out, "columns", '[');
    size_t offset = 0;
    for (size_t i = 0; i <= p->names.count; i++) {
        describe_array(out, &p->arrays[i], offset);
        offset += twi_round_up(size_of(p, &p->arrays[i]), 8);
    }
    twi_put_literal(out, "]}");
    twi_put(out, "       ", twi_round_up(out->bytes->size, 8) - out->bytes->size);
    TW_TRY(out->status);
    uint32_t length = (uint32_t)(out->bytes->size - sizeof length);
    memcpy(out->bytes->data, &length, sizeof length);
    return TW_OK;
}

static tw_status choose_entities(packing *p) {
    for (const twi_json_shape *member = twi_filter_members; member->key; member++) {
        if (twi_given(p->call->args, member->key)) {
            TW_TRY(twi_select_entities(p->call, &p->entities));
            p->chosen = &p->entities;
            p->count = p->entities.size / sizeof(tw_entity);
            return TW_OK;
        }
    }
    tw_query all;
    TW_TRY(twi_filter_query(p->call, &all));
    return tw_count(p->call->view->world, &all, &p->count);
}

static tw_status pack(packing *p) {
    twi_route_call *call = p->call;
    TW_TRY(twi_load_view(call));
    TW_TRY(twi_split_names(twi_text_member(call->args, "columns"), &p->storage, &p->names));
    if (p->names.count > MOST_COLUMNS) {
        return tw_fail(TW_LIMIT, "at most %d columns can be read at once", MOST_COLUMNS);
    }
    for (size_t i = 0; i < p->names.count; i++) {
        TW_TRY(find_array(p, (char *)p->names.items[i], &p->arrays[i + 1]));
    }
    TW_TRY(choose_entities(p));
    for (size_t i = 0; p->is_drawing && i <= p->names.count; i++) {
        TW_TRY(survey_array(p, &p->arrays[i]));
    }
    call->reply->content_type = "application/octet-stream";
    TW_TRY(put_header(p));
    for (size_t i = 0; i <= p->names.count; i++) {
        TW_TRY(send_array(p, &p->arrays[i]));
    }
    return TW_OK;
}

static tw_status get_columns(twi_route_call *call) {
    const char *precision = twi_text_member(call->args, "precision");
    packing p = {.call = call,
                 .is_drawing = twi_flag_member(call->args, "drawing"),
                 .wants_singles = precision && strcmp(precision, "f32") == 0,
                 .entities.allocator = &call->scratch->allocator,
                 .arrays = {{.name = "entity_id"}}};
    tw_status status = pack(&p);
    TWI_ARRAY_FREE(NULL, &p.names);
    tw_bytes_free(&p.storage);
    tw_bytes_free(&p.entities);
    return status;
}

/* clang-format off */
const twi_route twi_column_routes[] = {
    {"GET", "/worlds/{world}/columns", "get_columns", "Columns as packed arrays", TWI_READ,
     .query = TWI_MEMBERS(
         TWI_AT_TICK, TWI_ALSO(twi_filter_members),
         TWI_MAY("columns", TWI_A_STRING, "Numeric fields and components, with commas between."),
         TWI_MAY("precision", TWI_A_STRING, "Of all but the ids: f64.", .choices = "f64|f32"),
         TWI_MAY("drawing", TWI_A_FLAG, "Give digests, f32 only where it fits, and NaN for unknown columns."),
         TWI_MAY("held", TWI_A_STRING, "With drawing: digests of arrays to leave out, with commas between.")),
     .media = "application/octet-stream", .handle = get_columns},

    {0}};
/* clang-format on */
