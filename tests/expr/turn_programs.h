/* Seeded random rules with loops, aggregates, picks and structural changes: as text for the engine,
 * and as a tree for a plain interpreter. */
#ifndef TESTS_EXPR_TURN_PROGRAMS_H
#define TESTS_EXPR_TURN_PROGRAMS_H

#include "support/check.h"

/* Every agent has a Core, and some have an Extra or a Mark. */
TW_COMPONENT(Core, (int32_t, a), (uint8_t, k), (tw_entity, mate));
TW_COMPONENT(Extra, (int64_t, v), (double, w));
TW_TAG(Mark);
TW_COMPONENT(Tally, (int64_t, t));

typedef enum part_kind {
    /* Integers. A field's operand is its entity, or NULL for the row's own. */
    NUMBER,
    LOCAL,
    FIELD,
    TALLY,
    ARITHMETIC,
    CHOICE,
    DRAW,
    AGGREGATE,
    /* Conditions. */
    LESS,
    EQUAL,
    BOTH,
    EITHER,
    NEGATION,
    HAS_MARK,
    IS_ALIVE,
    CAN_PICK,
    /* Entities. */
    SELF,
    MATE,
    HANDLE,
    ARGMAX,
    /* Statements, each of which leads to the next. */
    SET_FIELD,
    SET_MATE,
    SET_TALLY,
    LET,
    SET_LOCAL,
    IF,
    RANGE,
    WHILE,
    EACH,
    BREAK,
    CONTINUE,
    SPAWN,
    DESPAWN,
    ADD_MARK,
    REMOVE_MARK,
    ADD_EXTRA,
    REMOVE_EXTRA
} part_kind;

enum { CORE_A, CORE_K, EXTRA_V, EXTRA_W }; /* a FIELD's number; w is read and written in halves */
enum { COUNT_OF, SUM_OF, MIN_OF, MAX_OF, SUM_OF_HALVES }; /* an AGGREGATE's */
enum { MOST_LOCALS = 64 };

/* An aggregate, a pick or a loop has its condition, its value or body, and its key. */
typedef struct part {
    part_kind kind;
    int64_t number;
    bool needs_extra; /* its members, since it names a field of that */
    const struct part *a, *b, *c, *next;
} part;

typedef struct turn_program {
    part parts[8192];
    char text[1 << 16];
    const part *first;
} turn_program;

/* With `for_tiles`, it has only what entities that act at once can do on tiles. */
void write_turn_program(turn_program *program, uint64_t seed, bool for_tiles);

#endif
