/* Seeded random programs give what a tree-walking evaluator gives, one entity at a time. */
#include <math.h>
#include <stdio.h>

#include "base/common.h"
#include "fixture.h"

TW_COMPONENT(Mixed, (float, single), (int16_t, small), (bool, flag), (int64_t, large));
TW_COMPONENT(Push, (float, a), (float, b));
TW_COMPONENT(Pull, (float, a), (float, b));

enum { ROWS = 301, MOST_NODES = 4096, MOST_TEXT = 32768 };

typedef struct row {
    Position position;
    Velocity velocity;
    Mixed mixed;
    Push push;
    Pull pull;
} row;

/* The fields. The first eight come in pairs that form vectors. */
static const struct {
    const char *name;
    char type;
    tw_kind kind;
    size_t offset;
} fields[] = {
    {"position.x", 'f', TW_F64, offsetof(row, position.x)},
    {"position.y", 'f', TW_F64, offsetof(row, position.y)},
    {"velocity.vx", 'f', TW_F64, offsetof(row, velocity.vx)},
    {"velocity.vy", 'f', TW_F64, offsetof(row, velocity.vy)},
    {"push.a", 'f', TW_F32, offsetof(row, push.a)},
    {"push.b", 'f', TW_F32, offsetof(row, push.b)},
    {"pull.a", 'f', TW_F32, offsetof(row, pull.a)},
    {"pull.b", 'f', TW_F32, offsetof(row, pull.b)},
    {"mixed.single", 'f', TW_F32, offsetof(row, mixed.single)},
    {"mixed.small", 'i', TW_I16, offsetof(row, mixed.small)},
    {"mixed.large", 'i', TW_I64, offsetof(row, mixed.large)},
    {"mixed.flag", 'b', TW_BOOL, offsetof(row, mixed.flag)},
};

typedef struct value {
    double f;
    int64_t i; /* also true or false */
} value;

static int64_t floor_divide(int64_t a, int64_t b) {
    if (b == 0 || (a == INT64_MIN && b == -1)) {
        return b ? a : 0;
    }
    return a / b - (a % b != 0 && (a ^ b) < 0);
}

#define WRAPPED(a, sign, b) ((int64_t)((uint64_t)(a)sign(uint64_t)(b)))

static int64_t to_integer(double x) {
    return isnan(x) ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t)x;
}

/* The result's type, the text with its operands' types in capitals, and the meaning. */
#define FORMS(X)                                                                                   \
    X(f, "(F + F)", a.f + b.f)                                                                     \
    X(f, "(F - F)", a.f - b.f)                                                                     \
    X(f, "(F * F)", (a.f * b.f))                                                                   \
    X(f, "(F * dt)", (a.f * 0.5))                                                                  \
    X(f, "(0.3 * F)", (0.3 * a.f))                                                                 \
    X(f, "(F / F)", a.f / b.f)                                                                     \
    X(f, "(F + F * F)", a.f + b.f * c.f)                                                           \
    X(f, "(F * F - F)", (a.f * b.f) - c.f)                                                         \
    X(f, "(F - F * F)", a.f - b.f * c.f)                                                           \
    X(f, "(F + I)", a.f + (double)b.i)                                                             \
    X(f, "(I / I)", (double)a.i / (double)b.i)                                                     \
    X(f, "(F // F)", floor(a.f / b.f))                                                             \
    X(f, "(-F)", -a.f)                                                                             \
    X(f, "(F ** 2)", (a.f * a.f))                                                                  \
    X(f, "abs(F)", fabs(a.f))                                                                      \
    X(f, "sqrt(F)", sqrt(a.f))                                                                     \
    X(f, "sin(F)", tw_sin(a.f))                                                                    \
    X(f, "min(F, F)", b.f < a.f ? b.f : a.f)                                                       \
    X(f, "max(F, F)", b.f > a.f ? b.f : a.f)                                                       \
    X(f, "(if B then F else F)", a.i ? b.f : c.f)                                                  \
    X(i, "(I + I)", WRAPPED(a.i, +, b.i))                                                          \
    X(i, "(I - I * I)", WRAPPED(a.i, -, WRAPPED(b.i, *, c.i)))                                     \
    X(i, "(I // I)", floor_divide(a.i, b.i))                                                       \
    X(i, "(I % I)", b.i ? WRAPPED(a.i, -, WRAPPED(floor_divide(a.i, b.i), *, b.i)) : 0)            \
    X(i, "(-I)", WRAPPED(0, -, a.i))                                                               \
    X(i, "min(I, I)", a.i < b.i ? a.i : b.i)                                                       \
    X(i, "max(I, I)", a.i > b.i ? a.i : b.i)                                                       \
    X(i, "floor(F)", to_integer(floor(a.f)))                                                       \
    X(i, "round(F)", to_integer(round(a.f)))                                                       \
    X(i, "int(B)", a.i)                                                                            \
    X(i, "(B ? I : I)", a.i ? b.i : c.i)                                                           \
    X(b, "(F < F)", a.f < b.f)                                                                     \
    X(b, "(F >= F)", a.f >= b.f)                                                                   \
    X(b, "(F != F)", a.f != b.f)                                                                   \
    X(b, "(I > I)", a.i > b.i)                                                                     \
    X(b, "(I <= F)", (double)a.i <= b.f)                                                           \
    X(b, "(I in (I, I))", a.i == b.i || a.i == c.i)                                                \
    X(b, "(B and B or B)", (a.i && b.i) || c.i)                                                    \
    X(b, "(B or not B)", a.i || !b.i)                                                              \
    X(b, "(B == B)", a.i == b.i)

#define FORM(type, text, meaning) {#type, text},
static const struct { const char *type, *text; } forms[] = {FORMS(FORM)};

static value meaning_of(size_t form, value a, value b, value c) {
    size_t at = 0;
#define MEMBER_f f
#define MEMBER_i i
#define MEMBER_b i
#define MEANING(type, text, meaning)                                                               \
    if (at++ == form) {                                                                            \
        return (value){.MEMBER_##type = (meaning)};                                                \
    }
    FORMS(MEANING)
    return (value){0};
}

/* ---- Making programs ---- */

typedef struct node {
    enum { CONSTANT, FIELD, COMPOUND } kind;
    size_t index; /* of the field or the form */
    value constant;
    const struct node *operands[3];
} node;

typedef struct author {
    tw_rng rng;
    int axis; /* 0 or 1 to name only that half of each vector; otherwise -1 */
    node nodes[MOST_NODES];
    size_t node_count;
    char text[MOST_TEXT];
    size_t size;
    bool takes_turns; /* where a field may not be compared with itself */
} author;

static uint32_t pick(author *a, size_t count) {
    return tw_random_below(&a->rng, (uint32_t)count);
}

static void append(author *a, const char *text) {
    assert_true(a->size + strlen(text) < MOST_TEXT);
    a->size += (size_t)sprintf(a->text + a->size, "%s", text);
}

static node *new_node(author *a, node made) {
    assert_true(a->node_count < MOST_NODES);
    a->nodes[a->node_count] = made;
    return &a->nodes[a->node_count++];
}

/* A `type` of 0 is any. */
static const node *make_field(author *a, char type) {
    size_t index;
    do {
        index = a->axis < 0 ? pick(a, TWI_LENGTH(fields)) : 2 * pick(a, 4) + (size_t)a->axis;
    } while (type && fields[index].type != type);
    append(a, fields[index].name);
    return new_node(a, (node){.kind = FIELD, .index = index});
}

static const node *make_constant(author *a, char type) {
    static const struct {
        char type;
        const char *text;
        value value;
    } constants[] = {{'f', "0.0", {.f = 0}},     {'f', "1.5", {.f = 1.5}},
                     {'f', "dt", {.f = 0.5}},    {'f', "(-0.3)", {.f = -0.3}},
                     {'f', "1e18", {.f = 1e18}}, {'i', "0", {.i = 0}},
                     {'i', "(-1)", {.i = -1}},   {'i', "n", {.i = 3}},
                     {'b', "true", {.i = 1}},    {'i', "9223372036854775807", {.i = INT64_MAX}},
                     {'b', "false", {.i = 0}}};
    size_t index;
    do {
        index = pick(a, TWI_LENGTH(constants));
    } while (constants[index].type != type);
    append(a, constants[index].text);
    return new_node(a, (node){.kind = CONSTANT, .constant = constants[index].value});
}

static bool are_one_field(const node *a, const node *b) {
    return a->kind == FIELD && b->kind == FIELD && a->index == b->index;
}

static const node *make_expression(author *a, char type, uint32_t depth) {
    if (depth == 0) {
        bool has_field = a->axis < 0 || type == 'f';
        return has_field && pick(a, 3) ? make_field(a, type) : make_constant(a, type);
    }
    node *made = new_node(a, (node){.kind = COMPOUND});
    do {
        made->index = pick(a, TWI_LENGTH(forms));
    } while (*forms[made->index].type != type);
    size_t count = 0;
    for (const char *at = forms[made->index].text; *at; at++) {
        if (strchr("FIB", *at)) {
            size_t size = a->size;
            do {
                a->size = size;
                made->operands[count] = make_expression(a, (char)(*at - 'A' + 'a'), pick(a, depth));
            } while (a->takes_turns && count > 0 &&
                     are_one_field(made->operands[count - 1], made->operands[count]));
            count++;
        } else {
            append(a, (char[]){*at, 0});
        }
    }
    return made;
}

typedef struct statement {
    const node *condition, *target, *value;
    int sign; /* 1 for +=, -1 for -= */
} statement;

static statement make_statement(author *a) {
    statement made = {0};
    if (pick(a, 3) == 0) {
        append(a, "if ");
        made.condition = make_expression(a, 'b', pick(a, 3));
        append(a, " then ");
    }
    made.target = make_field(a, 0);
    char type = fields[made.target->index].type;
    made.sign = type == 'f' ? (int)pick(a, 3) - 1 : 0;
    append(a, made.sign > 0 ? " += " : made.sign < 0 ? " -= " : " = ");
    made.value = make_expression(a, type, pick(a, 2) ? pick(a, 2) : pick(a, 6));
    append(a, "\n");
    return made;
}

/* One program in three treats both halves of its vectors alike, which the compiler makes use of. */
static size_t make_program(author *a, statement *statements) {
    bool is_symmetric = pick(a, 3) == 0;
    size_t count = 0;
    for (size_t left = 1 + pick(a, 4); left > 0; left--) {
        tw_rng start = a->rng;
        a->axis = is_symmetric ? 0 : -1;
        statements[count++] = make_statement(a);
        if (is_symmetric && pick(a, 8)) {
            a->rng = start;
            a->axis = 1;
            statements[count++] = make_statement(a);
        }
    }
    return count;
}

/* ---- The reference ---- */

static value read_field(const row *r, size_t index) {
    const void *at = (const char *)r + fields[index].offset;
    switch (fields[index].kind) {
    case TW_F64:
        return (value){.f = *(const double *)at};
    case TW_F32:
        return (value){.f = *(const float *)at};
    case TW_I16:
        return (value){.i = *(const int16_t *)at};
    case TW_I64:
        return (value){.i = *(const int64_t *)at};
    default:
        return (value){.i = *(const bool *)at};
    }
}

static void write_field(row *r, size_t index, value v) {
    void *at = (char *)r + fields[index].offset;
    switch (fields[index].kind) {
    case TW_F64:
        *(double *)at = v.f;
        break;
    case TW_F32:
        *(float *)at = (float)v.f;
        break;
    case TW_I16:
        *(int16_t *)at = (int16_t)(v.i > INT16_MAX ? INT16_MAX : v.i < INT16_MIN ? INT16_MIN : v.i);
        break;
    case TW_I64:
        *(int64_t *)at = v.i;
        break;
    default:
        *(bool *)at = v.i;
    }
}

static value walk(const node *n, const row *r) {
    if (!n || n->kind != COMPOUND) {
        return !n ? (value){0} : n->kind == FIELD ? read_field(r, n->index) : n->constant;
    }
    return meaning_of(n->index, walk(n->operands[0], r), walk(n->operands[1], r),
                      walk(n->operands[2], r));
}

static void execute(const statement *s, row *r) {
    if (!s->condition || walk(s->condition, r).i) {
        value v = walk(s->value, r);
        v.f = s->sign ? walk(s->target, r).f + s->sign * v.f : v.f;
        write_field(r, s->target->index, v);
    }
}

/* ---- Comparing ---- */

static row read_row(const tw_world *world, tw_entity e) {
    return (row){*tw_get(world, e, Position), *tw_get(world, e, Velocity), *tw_get(world, e, Mixed),
                 *tw_get(world, e, Push), *tw_get(world, e, Pull)};
}

static tw_world *random_world(const tw_world_options *options) {
    static const double odd[] = {0, -0.0, 1, -1, 2.5, INFINITY, NAN, 1e300, -0x1p63};
    static const int64_t odd_integers[] = {0, -1, 3, INT64_MIN, INT64_MAX};
    tw_world *world = new_world(options);
    for (tw_entity entity = 1; entity <= ROWS; entity++) {
        tw_rng rng = tw_rng_for(1, entity);
        row r = {0};
        for (size_t i = 0; i < TWI_LENGTH(fields); i++) {
            value v = {tw_uniform(&rng, -9, 9), (int64_t)tw_random_below(&rng, 41) - 20};
            if (tw_chance(&rng, 0.1)) {
                v = (value){odd[tw_random_below(&rng, TWI_LENGTH(odd))],
                            odd_integers[tw_random_below(&rng, TWI_LENGTH(odd_integers))]};
            }
            v.i = fields[i].type == 'b' ? v.i & 1 : v.i;
            write_field(&r, i, v);
        }
        assert_ok(tw_spawn(world, NULL, TW_VALUE(Position, &r.position),
                           TW_VALUE(Velocity, &r.velocity), TW_VALUE(Mixed, &r.mixed),
                           TW_VALUE(Push, &r.push), TW_VALUE(Pull, &r.pull)));
    }
    return world;
}

static void expect_same(const row *got, const row *wanted, const char *text) {
    for (size_t i = 0; i < TWI_LENGTH(fields); i++) {
        value a = read_field(got, i);
        value b = read_field(wanted, i);
        bool same = isnan(a.f) ? isnan(b.f) : a.f == b.f && !signbit(a.f) == !signbit(b.f);
        if (!same || a.i != b.i) {
            fail_msg("%s is %a or %lld, not %a or %lld, after\n%s", fields[i].name, a.f,
                     (long long)a.i, b.f, (long long)b.i, text);
        }
    }
}

TEST(random_programs) {
    tw_world *worlds[] = {random_world(NULL),
                          random_world(&(tw_world_options){.no_avx2 = true, .chunk_bytes = 1})};
    author *a = test_malloc(sizeof *a);
    for (uint64_t seed = 0; seed < 4000; seed++) {
        a->rng = tw_rng_for(2, seed);
        a->node_count = a->size = 0;
        a->takes_turns = seed % 5 == 0;
        statement statements[8];
        size_t count = make_program(a, statements);
        size_t where_at = ++a->size;
        const node *where = pick(a, 4) ? NULL : make_expression(a, 'b', 2);

        tw_world *fork;
        assert_ok(tw_fork(worlds[seed % 2], NULL, &fork));
        const char *order = a->takes_turns ? "random" : NULL; /* which the machine runs */
        assert_ok(add_turns(fork, "random", order, where ? a->text + where_at : NULL, a->text));
        assert_ok(tw_step(fork));
        for (tw_entity entity = 1; entity <= ROWS; entity++) {
            row wanted = read_row(worlds[0], entity);
            bool passes = !where || walk(where, &wanted).i;
            for (size_t i = 0; passes && i < count; i++) {
                execute(&statements[i], &wanted);
            }
            row got = read_row(fork, entity);
            expect_same(&got, &wanted, a->text);
        }
        tw_destroy(&fork);
    }
    test_free(a);
    tw_destroy(&worlds[0]);
    tw_destroy(&worlds[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_programs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
