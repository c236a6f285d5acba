#include "table/import/columns.h"

#include <stdio.h>

#include "base/hash.h"
#include "ecs/types/as_text.h"
#include "format/json_write.h"
#include "format/model_resource.h"
#include "table/import/batches.h"

enum { LONGEST_HEADER = 256 };

/* ---- Names ---- */

/* The ways to spell a column, best first. */
typedef enum spelling {
    EXACT, /* position__x or Position.x, in any case */
    LOOSE, /* the same letters and digits, however they are separated */
    BARE,  /* just the field */
    CHOSEN /* a header that an option names, loosely */
} spelling;

/* `names` maps a spelling's hash to a column, as the type's place << 16 | the field's. */
#define AMBIGUOUS (UINT64_C(1) << 63)

/* In place of a type's place, for the ends of an edge list's links. */
#define ENDS UINT64_C(0xffffffff)

static bool is_separator(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '.' || c == '_' || c == '-' ||
           c == '/' || c == ':';
}

static uint64_t spelling_key(spelling how, const char *text, size_t size) {
    char plain[2 * LONGEST_HEADER];
    size_t length = 0;
    for (size_t i = 0; i < twi_min(size, LONGEST_HEADER); i++) {
        if (how == EXACT && text[i] == '.') {
            plain[length++] = '_';
            plain[length++] = '_';
        } else if (how == EXACT || !is_separator(text[i])) {
            plain[length++] = twi_lower(text[i]);
        }
    }
    return twi_mix(twi_hash(plain, length), how) | 1;
}

static uint64_t loose_key(const char *text) {
    return spelling_key(CHOSEN, text, strlen(text));
}

static tw_status index_name(twi_map *index, spelling how, const char *name, uint64_t column) {
    uint64_t key = spelling_key(how, name, strlen(name));
    bool is_taken = twi_map_find(index, key) != NULL;
    twi_map_entry *slot = twi_map_insert(index, key);
    if (!slot) {
        return twi_no_memory();
    }
    slot->number = is_taken ? slot->number | AMBIGUOUS : column;
    return TW_OK;
}

/* How many columns a table may have for that type. An edge list has only those of its network. */
static size_t columns_for(const tw_import *import, const tw_type *type) {
    if (import->edges.network) {
        return type == import->edges.network ? type->field_count : 0;
    }
    return twi_is_component(import->world, type) ? twi_max(type->field_count, 1) : 0;
}

static tw_status index_ends(tw_import *import) {
    static const char *const names[][2] = {{"source", "target"},
                                           {"from", "to"},
                                           {"src", "dst"},
                                           {"node1", "node2"},
                                           {"id1", "id2"},
                                           {"source_id", "target_id"},
                                           {"FromNodeId", "ToNodeId"},
                                           {"twlink__source", "twlink__target"}};
    for (size_t i = 0; i < 2 * TWI_LENGTH(names); i++) {
        const char *name = names[i / 2][i % 2];
        if (!tw_find_field(import->edges.network, name)) {
            TW_TRY(index_name(&import->names, BARE, name, ENDS << 16 | i % 2));
        }
    }
    return TW_OK;
}

static tw_status index_columns(tw_import *import) {
    twi_map *index = &import->names;
    for (size_t t = 0; t < tw_type_count(import->world); t++) {
        const tw_type *type = tw_type_at(import->world, t);
        for (size_t f = 0; f < columns_for(import, type); f++) {
            const tw_field *field = type->field_count > 0 ? &type->fields[f] : NULL;
            char name[TWI_COLUMN_NAME];
            twi_field_column_name(type, field, name);
            TW_TRY(index_name(index, EXACT, name, t << 16 | f));
            TW_TRY(index_name(index, LOOSE, name, t << 16 | f));
            if (field) {
                TW_TRY(index_name(index, BARE, field->name, t << 16 | f));
            } else {
                twi_column_name(type->name, TWI_TAG_FIELD, name);
                TW_TRY(index_name(index, EXACT, name, t << 16));
            }
        }
    }
    return import->edges.network ? index_ends(import) : TW_OK;
}

tw_status twi_index_resources(tw_import *import) {
    for (size_t t = 0; t < tw_type_count(import->world); t++) {
        const tw_type *type = tw_type_at(import->world, t);
        if (twi_is_component(import->world, type) || strcmp(type->name, "Params") == 0 ||
            twi_is_model_resource(type->name)) {
            continue;
        }
        for (size_t f = 0; f < twi_max(type->field_count, 1); f++) {
            char name[TWI_COLUMN_NAME];
            twi_field_column_name(type, type->field_count > 0 ? &type->fields[f] : NULL, name);
            TW_TRY(index_name(&import->names, EXACT, name, t << 16 | f));
        }
    }
    return TW_OK;
}

static const twi_map_entry *look_up_plain(const twi_map *index, const char *text, size_t size) {
    const twi_map_entry *found = NULL;
    for (spelling how = EXACT; how <= BARE && !found && size <= LONGEST_HEADER; how++) {
        found = twi_map_find(index, spelling_key(how, text, size));
    }
    return found;
}

/* NumPy writes a header as a comment, and SQL puts a name in brackets. */
static const twi_map_entry *look_up(const twi_map *index, const char *text, size_t size) {
    if (size > 1 && text[0] == '#') {
        twi_csv_cell rest = {text + 1, size - 1, false};
        twi_trim_cell(&rest);
        text = rest.text;
        size = rest.size;
    }
    bool has_brackets = size > 2 && text[0] == '[' && text[size - 1] == ']';
    return has_brackets ? look_up_plain(index, text + 1, size - 2)
                        : look_up_plain(index, text, size);
}

static bool is_entity_id(const char *text, size_t size) {
    return size == strlen("entity_id") && twi_is_among(text, size, " entity_id ");
}

twi_name_match twi_match_name(const tw_import *import, const char *text, size_t size) {
    if (is_entity_id(text, size) ||
        (import->choices.count > 0 &&
         twi_map_find(&import->names, spelling_key(CHOSEN, text, size)))) {
        return TWI_MATCH;
    }
    if (!look_up(&import->names, text, size)) {
        return TWI_NO_MATCH;
    }
    return text[0] == '#' || text[0] == '[' ? TWI_MATCH_INSIDE : TWI_MATCH;
}

/* ---- Options ---- */

static tw_status keep_string(tw_import *import, const char *text, size_t size, size_t *place) {
    twi_writer writer = {.bytes = &import->strings};
    *place = import->strings.size;
    twi_put(&writer, text, size);
    twi_put_u8(&writer, 0);
    return writer.status;
}

static tw_status add_choice(tw_import *import, const char *text, bool is_map) {
    const char *equals = is_map ? strrchr(text, '=') : text + strlen(text);
    if (!equals) {
        return tw_fail(TW_INVALID, "--map needs HEADER=COLUMN, not \"%.100s\"", text);
    }
    twi_choice choice = {0};
    TW_TRY(keep_string(import, text, (size_t)(equals - text), &choice.header));
    if (is_map) {
        TW_TRY(keep_string(import, equals + 1, strlen(equals + 1), &choice.column));
    }
    const char *header = twi_import_string(import, choice.header);
    choice.key = loose_key(header);
    TW_TRY(index_name(&import->names, CHOSEN, header, 0));
    TW_TRY(TWI_RESERVE(NULL, &import->choices, 1));
    import->choices.items[import->choices.count++] = choice;
    return TW_OK;
}

tw_status twi_prepare_names(tw_import *import, const tw_import_options *options) {
    if (options->map_count + options->ignore_count > TWI_MAX_COLUMNS) {
        return tw_fail(TW_LIMIT, "a file may have at most %d columns", TWI_MAX_COLUMNS);
    }
    for (size_t i = 0; i < options->map_count; i++) {
        TW_TRY(add_choice(import, options->map[i], true));
    }
    for (size_t i = 0; i < options->ignore_count; i++) {
        TW_TRY(add_choice(import, options->ignore[i], false));
    }
    return index_columns(import);
}

static const char *numbered_label(const tw_import *import, const twi_import_column *column,
                                  char label[TWI_COLUMN_LABEL]) {
    snprintf(label, TWI_COLUMN_LABEL, "column%td", column - import->columns.items + 1);
    return label;
}

const char *twi_column_label(const tw_import *import, const twi_import_column *column,
                             char label[TWI_COLUMN_LABEL]) {
    const char *header = twi_import_string(import, column->header);
    return header[0] && !column->is_numbered ? header : numbered_label(import, column, label);
}

/* The one spelt exactly so, or else nearly. */
static twi_choice *find_choice(const tw_import *import, const char *header) {
    twi_choice *near = NULL;
    uint64_t key = loose_key(header);
    for (size_t i = 0; i < import->choices.count; i++) {
        twi_choice *choice = &import->choices.items[i];
        if (choice->key == key && strcmp(twi_import_string(import, choice->header), header) == 0) {
            return choice;
        }
        near = !near && choice->key == key ? choice : near;
    }
    return near;
}

/* "column3" means the third, unless some column has that for its header. */
static twi_choice *choice_for(const tw_import *import, twi_import_column *column) {
    char label[TWI_COLUMN_LABEL];
    twi_choice *choice = find_choice(import, numbered_label(import, column, label));
    for (size_t i = 0; choice && i < import->columns.count; i++) {
        choice = import->columns.items[i].key == choice->key ? NULL : choice;
    }
    column->is_numbered = choice != NULL;
    return choice ? choice : find_choice(import, twi_import_string(import, column->header));
}

static tw_status check_choices_used(const tw_import *import) {
    for (size_t i = 0; i < import->choices.count; i++) {
        const twi_choice *choice = &import->choices.items[i];
        twi_nearest nearest = {.wanted = twi_import_string(import, choice->header)};
        if (choice->used) {
            continue;
        }
        for (size_t c = 0; c < import->columns.count; c++) {
            twi_nearest_offer(&nearest, twi_import_string(import, import->columns.items[c].header));
        }
        const char *option = choice->column ? TWI_WORDING(import, "--map", "map=")
                                            : TWI_WORDING(import, "--ignore", "ignore=");
        if (nearest.best && nearest.distance == 0) {
            return tw_fail(TW_INVALID, "%s: the header \"%.100s\" is named twice", option,
                           nearest.wanted);
        }
        return twi_at(twi_fail_unknown(TW_INVALID, "header", &nearest), "%s", option);
    }
    return TW_OK;
}

/* ---- Roles ---- */

static void keep_nearest(twi_nearest *nearest, const char *candidate, const char *column,
                         char best[TWI_COLUMN_NAME]) {
    twi_nearest before = *nearest;
    twi_nearest_offer(nearest, candidate);
    if (nearest->best && (!before.best || nearest->distance < before.distance)) {
        memcpy(best, column, TWI_COLUMN_NAME);
    }
}

static tw_status fail_unknown_column(const tw_import *import, const char *name) {
    const tw_world *world = import->world;
    if (import->edges.network) {
        return tw_fail(TW_INVALID, "\"%.100s\" is not source, target or a field of %s", name,
                       import->edges.network->name);
    }
    twi_nearest nearest = {.wanted = name};
    char best[TWI_COLUMN_NAME], column[TWI_COLUMN_NAME] = "";
    for (size_t t = 0; t < tw_type_count(world); t++) {
        const tw_type *type = tw_type_at(world, t);
        for (size_t f = 0; f < twi_max(type->field_count, 1) && twi_is_component(world, type);
             f++) {
            const tw_field *field = type->field_count > 0 ? &type->fields[f] : NULL;
            twi_field_column_name(type, field, column);
            keep_nearest(&nearest, column, column, best);
            if (field && strlen(field->name) > 2) {
                keep_nearest(&nearest, field->name, column, best);
            }
        }
    }
    if (nearest.best) {
        return tw_fail(TW_INVALID, "the world has no column \"%.100s\" (did you mean %s?)", name,
                       best);
    }
    return tw_fail(TW_INVALID, "the world has no column \"%.100s\"", name);
}

static tw_status attach(tw_import *import, const char *name, twi_import_column *column) {
    const twi_map_entry *found = look_up(&import->names, name, strlen(name));
    if (!found) {
        return fail_unknown_column(import, name);
    }
    uint64_t place = (found->number & ~AMBIGUOUS) >> 16;
    const tw_type *type = place == ENDS ? &import->edges.ends : tw_type_at(import->world, place);
    const tw_field *field = type->field_count > 0 ? &type->fields[found->number & 0xffff] : NULL;
    if (found->number & AMBIGUOUS) {
        char first[TWI_COLUMN_NAME];
        twi_field_column_name(type, field, first);
        return tw_fail(TW_INVALID, "\"%.100s\" could be %s or another column", name, first);
    }
    column->field = field;
    column->role = !field                     ? TWI_TAG
                   : twi_shows_as_text(field) ? TWI_STRING
                   : field->form != TW_SCALAR ? TWI_ITEMS
                   : field->kind == TW_TEXT   ? TWI_STRING
                                              : TWI_NUMBER;
    TW_TRY(twi_import_part(import, type, &column->part));
    /* An export leaves blank the components that an entity lacks. */
    import->parts.items[column->part].always |= field && !import->is_export;
    return TW_OK;
}

/* Without a header, an edge list has the two ends, and then the network's fields in order. */
static tw_status attach_by_place(tw_import *import, twi_import_column *column) {
    const tw_type *network = import->edges.network;
    size_t place = 0;
    for (const twi_import_column *other = import->columns.items; other < column; other++) {
        place += other->role != TWI_IGNORED || import->edges.has_attributes;
    }
    if (place >= 2 + network->field_count) {
        column->role = TWI_UNNAMED;
        return TW_OK;
    }
    char name[TWI_COLUMN_NAME];
    twi_field_column_name(
        place < 2 ? &import->edges.ends : network,
        place < 2 ? &import->edges.end_fields[place] : &network->fields[place - 2], name);
    return attach(import, name, column);
}

/* A field of the network that has no column, and that could hold what `taken` can; or NULL. */
static const tw_field *find_rival(const tw_import *import, const tw_field *taken) {
    const tw_type *network = import->edges.network;
    for (size_t f = 0; f < network->field_count; f++) {
        const tw_field *field = &network->fields[f];
        bool is_rival = field->kind != TW_TEXT || taken->kind == TW_TEXT;
        for (size_t i = 0; i < import->columns.count; i++) {
            is_rival &= import->columns.items[i].field != field;
        }
        if (is_rival) {
            return field;
        }
    }
    return NULL;
}

/* Places alone do not tell which fields a list with too few columns has. */
static tw_status check_places(tw_import *import) {
    for (size_t i = 0; i < import->columns.count; i++) {
        twi_import_column *column = &import->columns.items[i];
        bool is_by_place =
            column->field && column->part == TWI_DATA_PART && !choice_for(import, column);
        const tw_field *rival = is_by_place ? find_rival(import, column->field) : NULL;
        if (rival) {
            return tw_fail(TW_INVALID,
                           TWI_WORDING(import,
                                       "column %zu has no header, and may be %s or %s; name it, as "
                                       "in --map column%zu=%s",
                                       "column %zu has no header, and may be %s or %s; name it, as "
                                       "in map={\"column%zu\": \"%s\"}"),
                           i + 1, column->field->name, rival->name, i + 1, rival->name);
        }
    }
    return TW_OK;
}

tw_status twi_find_attribute(tw_import *import, const char *name, size_t size,
                             const tw_field **field) {
    char text[LONGEST_HEADER];
    snprintf(text, sizeof text, "%.*s", (int)twi_min(size, sizeof text), name);
    const twi_choice *choice = find_choice(import, text);
    *field = NULL;
    if (choice && !choice->column) {
        return TW_OK;
    }
    *field = tw_find_field(import->edges.network,
                           choice ? twi_import_string(import, choice->column) : text);
    if (*field) {
        return TW_OK;
    }
    return tw_fail(TW_INVALID,
                   TWI_WORDING(import, "%s has no field \"%.100s\"; use --map or --ignore",
                               "%s has no field \"%.100s\"; use map= or ignore="),
                   import->edges.network->name, text);
}

static bool has_engine_role(const char *header, twi_role *role) {
    static const struct {
        const char *name;
        twi_role role;
    } columns[] = {{"entity_id", TWI_SOURCE_ID},
                   {"tick", TWI_SOURCE_TICK},
                   {"is_active", TWI_SOURCE_ACTIVE},
                   {"world_id", TWI_IGNORED},
                   {"run_id", TWI_IGNORED}};
    for (size_t i = 0; i < TWI_LENGTH(columns); i++) {
        if (twi_compare_names(header, columns[i].name) == 0) {
            *role = columns[i].role;
            return true;
        }
    }
    return false;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* pandas and R write an index first, under an empty header. The others are the names that such a
 * column gets from pandas, pyarrow and readr. */
static bool is_unnamed_index(const tw_import *import, const twi_import_column *column) {
    const char *header = twi_import_string(import, column->header);
    if (!header[0]) {
        return column == import->columns.items && !import->options.no_header;
    }
    return column->key == loose_key("Unnamed: 0") || starts_with(header, "Unnamed: 0.") ||
           starts_with(header, "__index_level_") || strcmp(header, "...1") == 0;
}

/* Rows that are written over entities keep their references as they are, so have no use for ids. */
static bool maps_to_ids(const tw_import *import, const twi_choice *choice) {
    const char *target = twi_import_string(import, choice->column);
    return choice->column && !import->keeps_blanks && !import->edges.network &&
           is_entity_id(target, strlen(target));
}

static tw_status assign_role(tw_import *import, twi_import_column *column, bool *is_unknown) {
    const char *header = twi_import_string(import, column->header);
    twi_choice *choice = choice_for(import, column);
    if (choice && maps_to_ids(import, choice)) {
        choice->used = true;
        import->has_ids = true;
        import->has_mapped_ids = true;
        column->role = TWI_SOURCE_ID;
        return TW_OK;
    }
    if (choice) {
        choice->used = true;
        const char *target = twi_import_string(import, choice->column);
        return choice->column
                   ? twi_at(attach(import, target, column), TWI_WORDING(import, "--map", "map="))
                   : TW_OK;
    }
    if (import->edges.network && import->options.no_header) {
        return attach_by_place(import, column);
    }
    if (import->is_export && has_engine_role(header, &column->role)) {
        import->has_ids |= column->role == TWI_SOURCE_ID;
        return TW_OK;
    }
    bool is_known = header[0] && look_up(&import->names, header, strlen(header));
    if (!is_known && (column->is_index || is_unnamed_index(import, column))) {
        column->role = TWI_ROW_NAMES;
        return TW_OK;
    }
    if (!is_known && (!header[0] || starts_with(header, "Unnamed: "))) {
        column->role = TWI_UNNAMED;
        return TW_OK;
    }
    *is_unknown = !is_known;
    tw_status status = attach(import, header, column);
    if (status == TW_INVALID) {
        tw_fail(status,
                TWI_WORDING(import, "%s; use --map \"%.100s=COLUMN\" or --ignore \"%.100s\"",
                            "%s; use map={\"%.100s\": COLUMN} or ignore=\"%.100s\""),
                tw_error(), header, header);
    }
    return status;
}

static tw_status check_distinct(const tw_import *import, const twi_import_column *column) {
    for (const twi_import_column *other = import->columns.items; other < column; other++) {
        if ((twi_is_imported(column) || column->role >= TWI_SOURCE_ID) &&
            other->role == column->role && other->part == column->part &&
            other->field == column->field) {
            return tw_fail(TW_INVALID,
                           TWI_WORDING(import,
                                       "\"%.100s\" repeats column %td, \"%.100s\"; use --map "
                                       "column%td=COLUMN or --ignore column%td",
                                       "\"%.100s\" repeats column %td, \"%.100s\"; use "
                                       "map={\"column%td\": COLUMN} or ignore=\"column%td\""),
                           twi_import_string(import, column->header),
                           other - import->columns.items + 1,
                           twi_import_string(import, other->header),
                           column - import->columns.items + 1, column - import->columns.items + 1);
        }
    }
    return TW_OK;
}

tw_status twi_add_column(tw_import *import, const char *header, size_t size, bool is_index) {
    twi_csv_cell name = {header, size, false};
    twi_trim_cell(&name);
    twi_import_column column = {.is_index = is_index};
    TW_TRY(keep_string(import, name.text, name.size, &column.header));
    column.key = loose_key(twi_import_string(import, column.header));
    TW_TRY(TWI_RESERVE(NULL, &import->columns, 1));
    import->columns.items[import->columns.count++] = column;
    return TW_OK;
}

tw_status twi_assign_roles(tw_import *import, size_t *unknown) {
    *unknown = SIZE_MAX;
    for (size_t i = 0; i < import->choices.count; i++) {
        import->is_export |= maps_to_ids(import, &import->choices.items[i]);
    }
    for (size_t i = 0; i < import->columns.count; i++) {
        const char *header = twi_import_string(import, import->columns.items[i].header);
        if (is_entity_id(header, strlen(header)) && !import->edges.network) {
            const twi_choice *choice = choice_for(import, &import->columns.items[i]);
            import->is_export |= !(choice && choice->column);
        }
    }
    for (size_t i = 0; i < import->columns.count; i++) {
        bool is_unknown = false;
        tw_status status = assign_role(import, &import->columns.items[i], &is_unknown);
        if (status == TW_OK) {
            status = check_distinct(import, &import->columns.items[i]);
        }
        if (status != TW_OK) {
            *unknown = is_unknown ? i : SIZE_MAX;
            import->unknown_header = is_unknown ? import->columns.items[i].header + 1 : 0;
            return import->row > 0 ? twi_at(status, "row %zu, column %zu", import->row, i + 1)
                                   : twi_at(status, "column %zu", i + 1);
        }
    }
    twi_lay_out_batches(import);
    if (!import->edges.has_attributes) { /* whose names may come in any row */
        TW_TRY(check_choices_used(import));
    }
    if (import->edges.network && import->options.no_header && !import->edges.has_attributes) {
        TW_TRY(check_places(import));
    }
    return import->edges.network ? twi_check_end_columns(import) : TW_OK;
}

/* Options could not tell it from another by its header. */
static bool needs_number(const tw_import *import, const twi_import_column *column) {
    size_t alike = 0;
    for (size_t i = 0; i < import->columns.count; i++) {
        alike += import->columns.items[i].key == column->key;
    }
    return alike > 1;
}

bool twi_has_columns(const tw_import *import) {
    return import->columns.count > 0;
}

void twi_put_import_columns(twi_writer *out, tw_import *import) {
    twi_put_open(out, "columns", '[');
    for (size_t i = 0; i < import->columns.count; i++) {
        twi_import_column *column = &import->columns.items[i];
        char label[TWI_COLUMN_LABEL], name[TWI_COLUMN_NAME];
        bool is_unknown;
        /* Again, since twi_assign_roles stops at the first that it cannot place. */
        bool is_placed = assign_role(import, column, &is_unknown) == TW_OK &&
                         check_distinct(import, column) == TW_OK &&
                         !(column->role == TWI_UNNAMED && import->options.no_header);
        bool has_field = is_placed && twi_is_imported(column);
        if (has_field) {
            twi_field_column_name(import->parts.items[column->part].type, column->field, name);
        }
        column->is_numbered = needs_number(import, column);
        twi_put_open(out, NULL, '{');
        twi_put_text(out, "header", twi_column_label(import, column, label));
        twi_put_text(out, "column", has_field ? name : NULL);
        twi_put_bool(out, "needs_choice", !is_placed);
        twi_put_close(out, '}');
    }
    twi_put_close(out, ']');
}

/* ---- Cells ---- */

tw_status twi_at_cell(const tw_import *import, size_t index, tw_status status) {
    const twi_import_column *column =
        index < import->columns.count ? &import->columns.items[index] : NULL;
    const char *header = column ? twi_import_string(import, column->header) : "";
    return header[0]
               ? twi_at(status, "row %zu, column %zu (%.100s)", import->row, index + 1, header)
               : twi_at(status, "row %zu, column %zu", import->row, index + 1);
}

tw_status twi_fail_unnamed(const tw_import *import, const twi_import_column *column) {
    char label[TWI_COLUMN_LABEL];
    numbered_label(import, column, label);
    return tw_fail(
        TW_INVALID,
        TWI_WORDING(import, "the value is under no header; use --map %s=COLUMN or --ignore %s",
                    "the value is under no header; use map={\"%s\": COLUMN} or ignore=\"%s\""),
        label, label);
}

tw_status twi_check_source_id(const tw_import *import, tw_entity id) {
    for (size_t i = 0; id == 0 && i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        if (twi_holds_references(column)) {
            return tw_fail(TW_INVALID,
                           "an id cannot be 0, since 0 in \"%.100s\" means no entity; number the "
                           "rows and their references from 1",
                           twi_import_string(import, column->header));
        }
    }
    return TW_OK;
}

tw_status twi_check_source_tick(tw_import *import, int64_t tick, bool is_first) {
    if (!is_first && tick != import->source_tick) {
        return tw_fail(TW_INVALID,
                       "the file holds ticks %lld and %lld; export just one, or use %s to make an "
                       "entity of every row",
                       (long long)import->source_tick, (long long)tick,
                       TWI_WORDING(import, "--ignore tick --ignore entity_id",
                                   "ignore=[\"tick\", \"entity_id\"]"));
    }
    import->source_tick = tick;
    return TW_OK;
}
