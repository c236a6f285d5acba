#include "turn_programs.h"

#include <stdio.h>

typedef struct writer {
    turn_program *program;
    size_t part_count, size;
    tw_rng rng;
    bool for_tiles;
    int64_t draws;
    int loops;
    char locals[MOST_LOCALS]; /* 'i' for an integer, 'c' for one that counts, 'e' for an entity */
    int local_count;
    part *members;   /* the aggregate whose brackets are open */
    bool sees_asker; /* so it may use locals */
} writer;

static uint32_t below(writer *w, uint32_t bound) {
    return tw_random_below(&w->rng, bound);
}

static void say(writer *w, const char *format, ...) TW_PRINTF(2, 3);
static void say(writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    w->size += (size_t)vsnprintf(w->program->text + w->size, 256, format, arguments);
    va_end(arguments);
    assert_true(w->size + 256 < sizeof w->program->text);
}

static part *new_part(writer *w, part_kind kind, int64_t number) {
    assert_true(w->part_count < sizeof w->program->parts / sizeof(part));
    part *made = &w->program->parts[w->part_count++];
    *made = (part){.kind = kind, .number = number};
    return made;
}

/* -1 if there is none. */
static int some_local(writer *w, const char *kinds) {
    int local = w->local_count && w->sees_asker ? (int)below(w, (uint32_t)w->local_count) : -1;
    return local >= 0 && strchr(kinds, w->locals[local]) ? local : -1;
}

/* ---- Expressions ---- */

static const char *const field_names[] = {"core.a", "core.k", "extra.v", "extra.w"};

static const part *integer(writer *w, int depth);
static const part *condition(writer *w, int depth);

/* It has a value if there is an `opening` to come before that. */
static part *over_members(writer *w, part *made, int depth, const char *opening) {
    writer outer = *w;
    w->members = made;
    w->sees_asker &= made->kind == CAN_PICK || made->kind == EACH;
    if (opening) {
        say(w, "%s", opening);
        made->b = integer(w, depth);
        say(w, " where ");
    }
    made->a = condition(w, depth);
    w->members = outer.members;
    w->sees_asker = outer.sees_asker;
    if (below(w, 2)) {
        say(w, " by core.k for (");
        made->c = integer(w, 0);
        say(w, ") %% 3");
    }
    say(w, ")");
    return made;
}

static const part *entity(writer *w, int depth) {
    int local = some_local(w, "e");
    if (local >= 0) {
        say(w, "x%d", local);
        return new_part(w, LOCAL, local);
    }
    part *made = new_part(w, (part_kind)(SELF + below(w, depth > 0 ? 4 : 3)), 1 + below(w, 12));
    if (made->kind == ARGMAX) {
        return over_members(w, made, depth - 1, "argmax(");
    }
    say(w,
        made->kind == SELF   ? "entity_id"
        : made->kind == MATE ? "core.mate"
                             : "entity(%d)",
        (int)made->number);
    return made;
}

static const part *field(writer *w, int depth) {
    part *made = new_part(w, FIELD, below(w, 4));
    say(w, made->number == EXTRA_W ? "int(2 * " : "(");
    if (below(w, 4) == 0 || (made->number >= EXTRA_V && !w->members)) {
        made->a = entity(w, depth - 1);
        say(w, ".");
    } else if (made->number >= EXTRA_V) {
        w->members->needs_extra = true;
    }
    say(w, "%s)", field_names[made->number]);
    return made;
}

static const part *aggregate(writer *w, int depth) {
    static const char *const openings[] = {NULL, "sum(", "min(", "max(", "sum(0.5 * "};
    part *made = new_part(w, AGGREGATE, below(w, 5));
    say(w, made->number == COUNT_OF ? "(count(" : made->number == SUM_OF_HALVES ? "int(2 * " : "(");
    over_members(w, made, depth - 1, openings[made->number]);
    say(w, ")");
    return made;
}

/* Each is small enough for a float to hold exactly. */
static const part *integer(writer *w, int depth) {
    uint32_t way = below(w, depth > 0 ? 12 : 6);
    int local = way < 2 ? some_local(w, "ic") : -1;
    if (local >= 0) {
        say(w, "x%d", local);
        return new_part(w, LOCAL, local);
    }
    if (way == 0) {
        part *made = new_part(w, NUMBER, below(w, 7));
        say(w, "%d", (int)made->number);
        return made;
    }
    if (way == 1 && !w->members) {
        say(w, "random_int(0, 9)");
        return new_part(w, DRAW, w->draws++);
    }
    if (way == 2 && below(w, 2)) {
        say(w, "tally.t");
        return new_part(w, TALLY, 0);
    }
    if (way < 6 || way > 8) {
        return way < 6 ? field(w, depth) : aggregate(w, depth);
    }
    part *made = new_part(w, way == 6 ? CHOICE : ARITHMETIC, "+-*"[below(w, 3)]);
    say(w, "((");
    if (made->kind == CHOICE) {
        made->c = condition(w, depth - 1);
        say(w, " ? ");
    }
    made->a = integer(w, depth - 1);
    say(w, " %c +", made->kind == CHOICE ? ':' : (char)made->number);
    made->b = integer(w, depth - 1);
    say(w, ") %% 17)");
    return made;
}

static const part *condition(writer *w, int depth) {
    static const part_kind kinds[] = {LESS, LESS,   EQUAL,    HAS_MARK, IS_ALIVE,
                                      BOTH, EITHER, NEGATION, CAN_PICK};
    part *made = new_part(w,
                          kinds[below(w, depth <= 0                   ? 5
                                         : w->for_tiles || w->members ? 8
                                                                      : 9)],
                          0);
    say(w, made->kind == NEGATION ? "(not " : made->kind == IS_ALIVE ? "alive(" : "(");
    if (made->kind == LESS || made->kind == EQUAL) {
        made->a = integer(w, depth - 1);
        say(w, made->kind == LESS ? " < +" : " == +"); /* the same field twice would be refused */
        made->b = integer(w, depth - 1);
    } else if (made->kind == IS_ALIVE || (made->kind == HAS_MARK && below(w, 2))) {
        made->a = entity(w, depth - 1);
        say(w, made->kind == HAS_MARK ? ".Mark" : "");
    } else if (made->kind == HAS_MARK) {
        say(w, w->members && below(w, 2) ? "Mark" : "has(Mark)");
    } else if (made->kind == CAN_PICK) {
        say(w, "none != pick(");
        over_members(w, made, depth - 1, NULL);
        w->draws += 2;
    } else {
        made->a = condition(w, depth - 1);
        if (made->kind != NEGATION) {
            say(w, made->kind == BOTH ? " and " : " or ");
            made->b = condition(w, depth - 1);
        }
    }
    say(w, ")");
    return made;
}

/* ---- Statements ---- */

static const part *block(writer *w, int depth);

static int declare(writer *w, char kind) {
    assert_true(w->local_count < MOST_LOCALS);
    w->locals[w->local_count] = kind;
    return w->local_count++;
}

static void write_loop(writer *w, part *made, int depth) {
    if (made->kind == WHILE) {
        say(w, "let x%d = 0; while x%d < 3 { x%d += 1", w->local_count, w->local_count,
            w->local_count);
    } else if (made->kind == RANGE) {
        say(w, "for x%d in range(", w->local_count);
        made->a = integer(w, 1);
        say(w, " %% 4) {");
    } else {
        say(w, "for x%d in each(", w->local_count);
        over_members(w, made, 1, NULL);
        say(w, " {");
    }
    made->number = declare(w, made->kind == EACH ? 'e' : 'c');
    w->loops++;
    made->b = block(w, depth - 1);
    w->loops--;
    w->local_count -= made->kind != WHILE;
    say(w, "}");
}

static void write_assignment(writer *w, part *made) {
    made->number = below(w, w->for_tiles ? 2 : 4);
    if (made->kind == SET_FIELD && !w->for_tiles && (made->number >= EXTRA_V || below(w, 2))) {
        made->a = entity(w, 0);
        say(w, ".");
    }
    if (made->kind == SET_MATE) {
        say(w, "core.mate = ");
        made->b = entity(w, 1);
        return;
    }
    say(w, "%s = %s", made->kind == SET_TALLY ? "tally.t" : field_names[made->number],
        made->kind == SET_FIELD && made->number == EXTRA_W ? "0.5 * (" : "(");
    made->b = integer(w, 2);
    say(w, made->kind == SET_FIELD && made->number == CORE_K ? " %% 3)" : " %% 1000)");
}

static void write_change(writer *w, part *made) {
    static const char *const texts[] = {"despawn ", "add Mark to ", "remove Mark from ",
                                        "add Extra(v = 5) to ", "remove Extra from "};
    if (made->kind == SPAWN) {
        say(w, "if count() < 14 then spawn Core(a = core.a, mate = self)");
        return;
    }
    say(w, "%s", texts[made->kind - DESPAWN]);
    made->a = entity(w, 0);
}

static part_kind some_statement(writer *w, int depth) {
    part_kind kind =
        below(w, 3) ? (part_kind)(SET_FIELD + below(w, REMOVE_EXTRA - SET_FIELD + 1)) : SET_FIELD;
    bool needs_machine = kind == SET_TALLY || (kind >= RANGE && kind <= CONTINUE);
    bool is_out_of_place = (kind >= IF && kind <= EACH && depth == 0) ||
                           ((kind == BREAK || kind == CONTINUE) && w->loops == 0);
    return (needs_machine && w->for_tiles) || is_out_of_place ? LET : kind;
}

static part *statement(writer *w, int depth) {
    part *made = new_part(w, some_statement(w, depth), 0);
    if (made->kind == SET_LOCAL && (made->number = some_local(w, "i")) < 0) {
        made->kind = LET;
    }
    if (made->kind == LET) {
        bool is_entity = below(w, 3) == 0;
        say(w, "let x%d = ", w->local_count);
        made->b = is_entity ? entity(w, 1) : integer(w, 2);
        made->number = declare(w, is_entity ? 'e' : 'i');
    } else if (made->kind == SET_LOCAL) {
        say(w, "x%d = ", (int)made->number);
        made->b = integer(w, 2);
    } else if (made->kind <= SET_TALLY) {
        write_assignment(w, made);
    } else if (made->kind == IF) {
        say(w, "if ");
        made->a = condition(w, 2);
        say(w, " {");
        made->b = block(w, depth - 1);
        say(w, "} else {");
        made->c = block(w, depth - 1);
        say(w, "}");
    } else if (made->kind <= EACH) {
        write_loop(w, made, depth);
    } else if (made->kind <= CONTINUE) {
        say(w, "if ");
        made->a = condition(w, 1);
        say(w, made->kind == BREAK ? " then break" : " then continue");
    } else {
        write_change(w, made);
    }
    return made;
}

static const part *block(writer *w, int depth) {
    int local_count = w->local_count;
    const part *first = NULL;
    const part **next = &first;
    for (uint32_t left = 1 + below(w, 3) + 2 * (depth == 2); left > 0; left--) {
        say(w, "\n");
        part *made = statement(w, depth);
        *next = made;
        next = &made->next;
    }
    w->local_count = local_count;
    return first;
}

void write_turn_program(turn_program *program, uint64_t seed, bool for_tiles) {
    writer w = {
        .program = program, .rng = tw_rng_for(3, seed), .for_tiles = for_tiles, .sees_asker = true};
    program->first = block(&w, 2);
}
