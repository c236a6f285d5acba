/* The public calls that make an import and feed it. They tell which format the table is in, and
 * pass it to that format's reader; importer.h describes the rest of its way. */
#include "format/parquet/read.h"
#include "table/import/arrow_table.h"
#include "table/import/batches.h"
#include "table/import/overwrite.h"

enum { SIGNATURE_SIZE = 5 };

static tw_status check_marks(const tw_import_options *options) {
    if (options->decimal && options->decimal != '.' && options->decimal != ',') {
        return tw_fail(TW_INVALID, "the decimal mark is \".\" or \",\"");
    }
    char delimiter = options->delimiter, letter = twi_lower(delimiter);
    if (delimiter && ((uint8_t)delimiter >= 0x80 || strchr("\"\r\n.+-", delimiter) ||
                      twi_is_digit(delimiter) || (letter >= 'a' && letter <= 'z'))) {
        return tw_fail(TW_INVALID, "the delimiter must be an ASCII character that is not a letter, "
                                   "a quote, a line end or part of a number");
    }
    return TW_OK;
}

static const char *find_csv_option(const tw_import *import, const tw_import_options *options) {
    return options->encoding     ? TWI_WORDING(import, "--encoding", "encoding=")
           : options->delimiter  ? TWI_WORDING(import, "--delimiter", "delimiter=")
           : options->header_row ? TWI_WORDING(import, "--header-row", "header_row=")
           : options->no_header  ? TWI_WORDING(import, "--no-header", "no_header=")
                                 : NULL;
}

static tw_status take_options(tw_import *import, const tw_import_options *options) {
    TW_TRY(check_marks(options));
    import->options =
        (tw_import_options){.dry_run = options->dry_run,
                            .decimal = options->decimal,
                            .max_size = options->max_size ? options->max_size : TW_MAX_IMPORT_SIZE,
                            .max_cell = options->max_cell ? options->max_cell : TW_MAX_IMPORT_CELL,
                            .header_row = options->header_row,
                            .delimiter = options->delimiter,
                            .no_header = options->no_header,
                            .keep_last_row = options->keep_last_row};
    import->csv_option = find_csv_option(import, options);
    import->decimal.point = options->decimal ? options->decimal : TWI_NO_POINT;
    import->decimal.is_sure = import->decimal.groups = options->decimal != 0;
    if (options->encoding) {
        TW_TRY(twi_set_encoding(&import->file.decoder, options->encoding));
    }
    if (options->network || options->key) {
        import->has_ids = true;
        TW_TRY(twi_prepare_edges(import, options));
        return twi_prepare_names(import, options);
    }
    TW_TRY(twi_prepare_names(import, options));
    for (size_t i = 0; i < options->with_count; i++) {
        const tw_type *type;
        size_t part;
        TW_TRY(twi_at(twi_find_component(import->world, options->with[i], &type),
                      TWI_WORDING(import, "--with", "components")));
        TW_TRY(twi_import_part(import, type, &part));
        import->parts.items[part].always = true;
    }
    return TW_OK;
}

static tw_status set_up(tw_import *import, const tw_world *world,
                        const tw_import_options *options) {
    static const tw_import_options defaults = {0};
    TW_TRY(tw_fork(world, NULL, &import->world));
    import->allocator = tw_world_allocator(import->world);
    import->held.allocator = import->scratch.allocator = import->allocator;
    return take_options(import, options ? options : &defaults);
}

static tw_status create(const tw_world *world, const tw_import_options *options, bool has_keywords,
                        tw_import **import) {
    *import = twi_alloc_zeroed(NULL, sizeof **import);
    if (!*import) {
        return TW_NO_MEMORY;
    }
    (*import)->has_keywords = (*import)->file.decoder.has_keywords = has_keywords;
    tw_status status = set_up(*import, world, options);
    if (status != TW_OK) {
        tw_import_destroy(import);
    }
    return status;
}

tw_status tw_import_create(const tw_world *world, const tw_import_options *options,
                           tw_import **import) {
    return create(world, options, false, import);
}

tw_status twi_import_create_with_keywords(const tw_world *world, const tw_import_options *options,
                                          tw_import **import) {
    return create(world, options, true, import);
}

const char *twi_import_unknown_header(const tw_import *import) {
    return import->unknown_header ? twi_import_string(import, import->unknown_header - 1) : NULL;
}

void tw_import_destroy(tw_import **import) {
    tw_import *doomed = *import;
    if (!doomed) {
        return;
    }
    for (size_t i = 0; i < doomed->batches.count; i++) {
        twi_free(doomed->allocator, doomed->batches.items[i].memory, doomed->batch_size);
    }
    for (size_t i = 0; i < doomed->columns.count; i++) {
        TWI_ARRAY_FREE(NULL, &doomed->columns.items[i].blank_rows);
    }
    TWI_ARRAY_FREE(NULL, &doomed->batches);
    TWI_ARRAY_FREE(NULL, &doomed->parts);
    TWI_ARRAY_FREE(NULL, &doomed->columns);
    TWI_ARRAY_FREE(NULL, &doomed->choices);
    TWI_ARRAY_FREE(NULL, &doomed->edges.node_types);
    tw_bytes_free(&doomed->strings);
    twi_map_free(&doomed->names);
    twi_free_csv(&doomed->file);
    tw_bytes_free(&doomed->held);
    tw_bytes_free(&doomed->scratch);
    tw_destroy(&doomed->world);
    twi_free(NULL, doomed, sizeof *doomed);
    *import = NULL;
}

size_t tw_import_rows(const tw_import *import) {
    return import->rows;
}

/* ---- Feeding ---- */

static bool is_text(uint8_t byte) {
    return byte >= ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* A CSV file may start with PAR1 or PARENT too, but text then goes on. */
static tw_status choose_format(tw_import *import) {
    const tw_bytes *start = &import->held;
    if (start->size == SIGNATURE_SIZE && twi_is_parquet(start->data, start->size) &&
        !is_text(start->data[4])) {
        import->format = TWI_FROM_PARQUET;
        return TW_OK;
    }
    import->format = TWI_FROM_CSV;
    TW_TRY(twi_start_csv(import));
    return twi_feed_csv(import, start->data, start->size);
}

static tw_status feed(tw_import *import, const uint8_t *bytes, size_t size) {
    if (import->format == TWI_FROM_ARROW) {
        return tw_fail(TW_INVALID, "an import reads one table, and this one has had its stream");
    }
    if (size > import->options.max_size - import->size) {
        return tw_fail(TW_LIMIT, "an imported file may have at most %llu bytes",
                       (unsigned long long)import->options.max_size);
    }
    import->size += size;
    for (; import->format == TWI_FORMAT_UNKNOWN && size > 0; size--) {
        TW_TRY(tw_bytes_append(&import->held, bytes++, 1));
        if (import->held.size == SIGNATURE_SIZE) {
            TW_TRY(choose_format(import));
        }
    }
    /* A Parquet file says at its end what it holds, so it waits for that. */
    return import->format == TWI_FROM_CSV ? twi_feed_csv(import, bytes, size)
                                          : tw_bytes_append(&import->held, bytes, size);
}

static tw_status feed_arrow(tw_import *import, struct ArrowArrayStream *stream) {
    if (import->size > 0 || import->format != TWI_FORMAT_UNKNOWN) {
        return tw_fail(TW_INVALID, "an import reads one table, and this one has been fed already");
    }
    if (!stream->release) {
        return tw_fail(TW_INVALID, "the stream has been released");
    }
    import->format = TWI_FROM_ARROW;
    return twi_read_arrow_table(import, stream);
}

static tw_status read_parquet(tw_import *import) {
    struct ArrowArrayStream stream;
    TW_TRY(twi_parquet_open(import->held.data, import->held.size, &stream));
    tw_status status = twi_read_arrow_table(import, &stream);
    stream.release(&stream);
    tw_bytes_free(&import->held);
    return status;
}

static tw_status finish(tw_import *import) {
    if (import->format == TWI_FORMAT_UNKNOWN) {
        TW_TRY(choose_format(import));
    }
    if (import->format == TWI_FROM_PARQUET) {
        return read_parquet(import);
    }
    return import->format == TWI_FROM_CSV ? twi_finish_csv(import) : TW_OK;
}

static tw_status require_open(const tw_import *import) {
    if (import->stage > TWI_READING) {
        return tw_fail(TW_INVALID, "the import has already %s",
                       import->stage == TWI_BROKEN ? "failed" : "ended");
    }
    return TW_OK;
}

tw_status tw_import_feed(tw_import *import, const void *bytes, size_t size) {
    TW_TRY(require_open(import));
    tw_status status = feed(import, bytes, size);
    import->stage = status == TW_OK ? import->stage : TWI_BROKEN;
    return status;
}

tw_status tw_import_feed_arrow(tw_import *import, struct ArrowArrayStream *stream) {
    tw_status status = require_open(import);
    if (status == TW_OK) {
        status = feed_arrow(import, stream);
        import->stage = status == TW_OK ? import->stage : TWI_BROKEN;
    }
    /* The producer may call this library as it lets go, and fail. */
    twi_error outcome;
    twi_keep_error(status, &outcome);
    if (stream->release) {
        stream->release(stream);
    }
    return twi_restore_error(&outcome);
}

tw_status tw_import_finish(tw_import *import) {
    TW_TRY(require_open(import));
    tw_status status = finish(import);
    if (status == TW_OK && import->edges.network && import->options.dry_run) {
        status = twi_link_edge_rows(import, import->world, NULL); /* to check the keys */
        import->first_entity = import->last_entity = 0;
    }
    import->stage = status == TW_OK ? TWI_FINISHED : TWI_BROKEN;
    return status;
}
