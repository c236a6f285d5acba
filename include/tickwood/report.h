/* Reports: the rows that a query finds over a range of ticks, as Parquet, CSV or JSON. They are in
 * libtickwood-store, and hold one tick and at most 64 MiB of blocks however long the range is.
 *
 *     tw_source source;
 *     tw_source_history(world, &source);
 *     tw_export(&source, &(tw_selection){.with = "Position", .every = 10}, TW_CSV, write, file);
 *
 * The columns are `tick`, `entity_id`, and then by component name each field as `position__x` and
 * each tag as a bool `frozen`. A field is null where the entity lacks its component. Rows come by
 * tick, then by entity. */
#ifndef TICKWOOD_REPORT_H
#define TICKWOOD_REPORT_H

#include "expr.h"

TW_BEGIN_C

struct tw_store;

/* ---- Where the ticks come from ---- */

/* A call that takes a source takes it over, even if the call fails, and leaves it all zero. */
typedef struct tw_source {
    int64_t first, last; /* the ticks on offer; none if `last` is the lower */
    tw_status (*read)(void *user, int64_t tick, tw_world **snapshot); /* the caller destroys it */
    void (*release)(void *user);                                      /* optional */
    void *user;
    /* Optional. If that tick was dropped, moves on to the next that was not, which may be past
     * `last`. */
    tw_status (*skip)(void *user, int64_t *tick);
    /* Optional. Snapshots from now on may lack all but that entity, unless it is 0, and may have
     * zeros in all but those columns, such as "position__x,position__y", unless that is NULL. */
    tw_status (*narrow)(void *user, tw_entity entity, const char *columns);
    uint64_t reserved[2];
} tw_source;

/* The present state as one tick, numbered tw_tick(world) - 1; and the ticks that the world has in
 * memory. Both hold snapshots, so the world may go on or be destroyed, on any thread. */
TW_API tw_status tw_source_now(const tw_world *world, tw_source *source);
TW_API tw_status tw_source_history(const tw_world *world, tw_source *source);

/* The ticks that a store has of the world with that name or id, its ancestors' included. The store
 * must outlive the source. */
TW_API tw_status tw_source_stored(struct tw_store *store, const char *name, tw_source *source);

/* Lets go of a source that no call took. One that is all zero is ignored. */
TW_API void tw_source_release(tw_source *source);

/* ---- Which rows ---- */

/* Zero, or a NULL selection, means every entity at every tick from 0 on. Lists of names are
 * separated by commas and match in any case. Strings are read only while a report opens. */
typedef struct tw_selection {
    const char *with;           /* the entity has all of these components, */
    const char *any;            /* at least one of these, */
    const char *without;        /* and none of these */
    const char *where;          /* an expression that holds for it; see expr.h */
    const tw_expr_space *space; /* for `within` in that expression */
    tw_entity entity;           /* only this one: a trace */
    /* Components or columns to show. By default, all that the entities have: to find them, a CSV,
     * Parquet or Arrow report looks through the range before its first row. */
    const char *columns;
    int64_t from, to; /* both included */
    bool has_from, has_to;
    bool unsorted; /* rows of a tick in the world's own order, which is faster */
    int64_t
        every; /* counted from the first tick; 0 is 1. For a dropped one, the next that is kept */
    uint64_t reserved[4];
} tw_selection;

/* ---- Exporting ---- */

typedef enum tw_format {
    /* RFC 4180 with a header, and lines that end in LF. Null is an empty cell, and an array or a
     * list is a JSON array. Text is quoted, with a ' before a leading = + - @ ' tab or CR. */
    TW_CSV,
    /* An object a line, without what the entity lacks. Floats that JSON has no number for are
     * the strings "NaN", "Infinity" and "-Infinity". */
    TW_JSON_LINES,
    TW_JSON, /* the same objects, in one array */
    TW_PARQUET
} tw_format;

/* From "csv", "jsonl", "json" or "parquet", or a file name that ends in one. */
TW_API tw_status tw_find_format(const char *name, tw_format *format);
TW_API const char *tw_format_media_type(tw_format format);

typedef struct tw_report tw_report;

/* An unknown component, column or tick, and an entity that is alive at no tick of the range, are
 * TW_NOT_FOUND; a bad expression is TW_INVALID. A report belongs to one thread at a time. This and
 * tw_report_next fail with TW_STOPPED when the calling thread's interrupt is wanted. */
TW_API tw_status tw_report_open(tw_source *source, const tw_selection *selection, tw_format format,
                                tw_report **report);

/* The next piece, good until the next call; `size` is 0 only at the end. After a failure the bytes
 * so far are not a whole file, and every call fails. */
TW_API tw_status tw_report_next(tw_report *report, const void **bytes, size_t *size);

/* Rows in the pieces so far. */
TW_API uint64_t tw_report_rows(const tw_report *report);

/* Clears the pointer. A NULL report is ignored. */
TW_API void tw_report_close(tw_report **report);

/* A whole report, piece by piece, to `write`, whose failure ends it. */
typedef tw_status tw_write(const void *bytes, size_t size, void *user);
TW_API tw_status tw_export(tw_source *source, const tw_selection *selection, tw_format format,
                           tw_write *write, void *user);

/* ---- SQL ---- */

/* Appends a script, with a terminator that `size` does not count, which gives DuckDB the view
 * `worlds` and a view per component. It covers the sealed ticks, so flush the store first. */
TW_API tw_status tw_sql_views(struct tw_store *store, tw_bytes *sql);

TW_END_C
#endif
