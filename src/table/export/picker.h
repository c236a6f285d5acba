/* Which ticks a selection asks for, and which entities it finds at each. */
#ifndef TWI_TABLE_EXPORT_PICKER_H
#define TWI_TABLE_EXPORT_PICKER_H

#include "base/memory.h"
#include "store/read/range.h"
#include "tickwood/archetype.h"
#include "tickwood/expr.h"
#include "tickwood/report.h"

typedef struct twi_report_term {
    char component[TW_MAX_NAME + 1];
    tw_match match;
} twi_report_term;

typedef struct twi_picker {
    tw_source source;
    twi_tick_walk range;
    int64_t first;    /* to visit */
    tw_world *newest; /* the last tick, whose types the selection was checked against */
    int64_t newest_tick;

    twi_report_term terms[TW_MAX_TERMS];
    size_t term_count;
    tw_entity only;
    const char *where;
    tw_expr_space space;
    tw_bytes texts;            /* that those two point into */
    tw_expr *filter;           /* compiled for `newest` */
    tw_expr *older_filter;     /* for ticks with other types, if it compiles there */
    tw_world *older_reference; /* the first such tick, or NULL */

    int64_t tick;
    tw_world *world;   /* that tick */
    tw_bytes entities; /* its matches */
    size_t taken;      /* how many of them were given out */
    tw_bytes spare;
} twi_picker;

/* Matches that lie side by side in one chunk. */
typedef struct twi_picked {
    const tw_archetype *archetype;
    const tw_entity *entities;
    size_t first_row;
    size_t count;
} twi_picked;

/* `picker` starts all zero, and is to be closed even after a failure. */
tw_status twi_picker_open(twi_picker *picker, tw_source *source, const tw_selection *selection);
void twi_picker_close(twi_picker *picker);

/* Lets the source leave out all but these columns from now on, as its `narrow` does. */
tw_status twi_picker_narrow(twi_picker *picker, const char *columns);

/* Reads a tick and finds its matches. */
tw_status twi_picker_visit(twi_picker *picker, int64_t tick, bool sorted);

/* The tick's next matches, `most` at most; false when none is left. */
bool twi_picker_take(twi_picker *picker, size_t most, twi_picked *picked);

/* Cuts the next name off a list with commas, and drops the spaces around it. False at the end. A
 * name that does not fit is cut short, so make `size` larger than any real name needs. */
bool twi_next_listed_name(const char **list, char *name, size_t size);

#endif
