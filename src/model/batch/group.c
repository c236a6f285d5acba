#include "model/batch/group.h"

#include <stdlib.h>

#include "base/error.h"
#include "expr/cells/layers.h"
#include "expr/each.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "format/values.h"
#include "model/metrics.h"
#include "model/params.h"
#include "tickwood/link.h"
#include "tickwood/resource.h"
#include "tickwood/tree.h"

enum { MOST_COLUMNS = 1 << 14, MOST_ITEMS = 1 << 28 /* for one world */ };

/* ---- Kinds ---- */

static bool is_unsigned(tw_kind kind) {
    return kind >= TW_U8 && kind <= TW_U64;
}

bool twi_kind_covers(tw_kind kind, tw_kind other) {
    if (kind == other || other == TW_BOOL) {
        return true;
    }
    if (tw_kind_size(kind) <= tw_kind_size(other)) {
        return false;
    }
    return twi_is_float(kind) ||
           (!twi_is_float(other) && (is_unsigned(other) || !is_unsigned(kind)));
}

static tw_kind common_kind(const twi_batch_group *group) {
    static const tw_kind kinds[] = {TW_BOOL, TW_U8,  TW_I8,  TW_U16, TW_I16,
                                    TW_U32,  TW_I32, TW_U64, TW_I64, TW_F32};
    for (size_t k = 0; k < TWI_LENGTH(kinds); k++) {
        uint64_t item;
        bool holds = twi_item_from_float(group->fill, kinds[k], &item) == TWI_PARSED;
        for (size_t c = 0; holds && c < group->shape.columns; c++) {
            holds = twi_kind_covers(kinds[k], group->columns[c].kind);
        }
        if (holds) {
            return kinds[k];
        }
    }
    return TW_F64;
}

/* ---- Finding what a name means ---- */

typedef struct compiling {
    const tw_world *world;
    twi_batch_group *group;
    TWI_ARRAY(twi_group_column) columns;
} compiling;

static tw_status add_column(compiling *self, const char *name, twi_group_column column) {
    if (self->columns.count == MOST_COLUMNS) {
        return tw_fail(TW_LIMIT, "a group has at most %d columns", MOST_COLUMNS);
    }
    TW_TRY(TWI_RESERVE(NULL, &self->columns, 1));
    if (!(column.name = twi_alloc(NULL, strlen(name) + 1))) {
        return TW_NO_MEMORY;
    }
    memcpy(column.name, name, strlen(name) + 1);
    column.kind = column.kind == TW_ENTITY ? TW_U64 : column.kind;
    column.size = tw_kind_size(column.kind);
    self->columns.items[self->columns.count++] = column;
    return TW_OK;
}

/* Finds a field by its whole name, a parameter or a layer. NULL if the name is none of them. */
static const tw_field *find_field(const tw_world *world, const char *name, const tw_type **type) {
    const char *field;
    size_t size = twi_split_column_name(name, &field);
    if (field && size <= TW_MAX_NAME) {
        char type_name[TW_MAX_NAME + 1] = {0};
        memcpy(type_name, name, size);
        if ((*type = tw_find_type(world, type_name))) {
            return tw_find_field(*type, field);
        }
    }
    if ((*type = twi_find_layer(world, name))) {
        return (*type)->fields;
    }
    *type = tw_find_type(world, TWI_PARAMS);
    return *type && !twi_is_component(world, *type) ? tw_find_field(*type, name) : NULL;
}

static tw_status require_component(twi_batch_group *group, const tw_type *type, size_t *term) {
    for (*term = 0; *term < group->query.term_count; ++*term) {
        if (group->query.terms[*term].key == type->key) {
            return TW_OK;
        }
    }
    bool is_tag = type->size == 0;
    TW_TRY(tw_query_add(&group->writing, type, TW_ALL, is_tag ? TW_FILTER : TW_WRITE));
    return tw_query_add(&group->query, type, TW_ALL, is_tag ? TW_FILTER : TW_READ);
}

static tw_status add_field(compiling *self, const char *name, const tw_type *type,
                           const tw_field *field) {
    if (field->form == TW_LIST || field->kind > TW_ENTITY) {
        return tw_fail(TW_INVALID, "an array cannot hold %s",
                       field->form == TW_LIST ? "a list" : "text");
    }
    twi_group_column column = {TWI_FROM_RESOURCE, field->kind, .type = type, .field = field};
    if (twi_is_component(self->world, type)) {
        column.source = TWI_FROM_COMPONENT;
        TW_TRY(require_component(self->group, type, &column.term));
    } else if (strcmp(type->name, TWI_PARAMS) == 0) {
        self->group->has_params = true;
    }
    for (size_t i = 0; i < (field->form == TW_ARRAY ? field->length : 1); i++) {
        column.offset = field->offset + i * tw_kind_size(field->kind);
        TW_TRY(add_column(self, name, column));
    }
    return TW_OK;
}

static tw_status require_components_of(twi_batch_group *group, const tw_expr *each) {
    const tw_query *needs = twi_query_of_each(each);
    for (size_t i = 0, term; i < needs->term_count; i++) {
        if (needs->terms[i].match == TW_ALL) {
            TW_TRY(require_component(group, needs->terms[i].type, &term));
        }
    }
    group->has_each = true;
    return TW_OK;
}

/* What is wrong for a whole world may be right for each entity. */
static tw_status add_expression(compiling *self, const char *text) {
    twi_group_column column = {.source = TWI_FROM_EXPRESSION};
    tw_status status = tw_model_compile(self->world, text, TW_EXPR_SCALAR, &column.expr);
    if (status == TW_INVALID) {
        column.source = TWI_FROM_EACH;
        TW_TRY(twi_compile_in_model(self->world, text, TWI_EXPR_EACH, &column.expr));
        status = require_components_of(self->group, column.expr);
    }
    if (status == TW_OK) {
        column.kind = tw_expr_kind(column.expr);
        status = add_column(self, text, column);
    }
    if (status != TW_OK) {
        tw_expr_destroy(&column.expr);
    }
    return status;
}

static tw_status add_name(compiling *self, const char *name) {
    if (strcmp(name, "tick") == 0) {
        return add_column(self, name, (twi_group_column){.source = TWI_FROM_TICK, .kind = TW_I64});
    }
    const tw_type *type;
    const tw_field *field = find_field(self->world, name, &type);
    if (field) {
        return add_field(self, name, type, field);
    }
    if (strcmp(name, "seed") == 0 || strcmp(name, "entity_id") == 0) {
        twi_column_source source = name[0] == 's' ? TWI_FROM_SEED : TWI_FROM_ID;
        return add_column(self, name, (twi_group_column){.source = source, .kind = TW_U64});
    }
    return add_expression(self, name);
}

/* ---- Rows ---- */

static int compare_entities(const void *a, const void *b) {
    tw_entity first = *(const tw_entity *)a, second = *(const tw_entity *)b;
    return (first > second) - (first < second);
}

static tw_status list_matches(const twi_batch_group *group, const tw_world *world,
                              tw_bytes *entities) {
    tw_iter iter;
    tw_status status = tw_iter_read(&iter, world, &group->query);
    while (status == TW_OK && tw_iter_next(&iter)) {
        status =
            tw_bytes_append(entities, iter.chunk.entities, iter.chunk.count * sizeof(tw_entity));
    }
    tw_status closed = tw_iter_close(&iter);
    return status == TW_OK ? closed : status;
}

tw_status twi_list_rows(const twi_batch_group *group, const tw_world *world, tw_bytes *entities) {
    TW_TRY(group->filter ? tw_expr_select(group->filter, world, &group->query, entities)
                         : list_matches(group, world, entities));
    tw_entity *items = (tw_entity *)(void *)entities->data;
    size_t count = entities->size / sizeof *items;
    for (size_t i = 1; i < count; i++) {
        if (items[i - 1] > items[i]) {
            qsort(items, count, sizeof *items, compare_entities);
            break;
        }
    }
    return TW_OK;
}

static tw_status count_rows(twi_batch_group *group, const tw_world *world) {
    tw_bytes entities = {0};
    tw_status status = twi_list_rows(group, world, &entities);
    group->shape.rows = entities.size / sizeof(tw_entity);
    tw_bytes_free(&entities);
    if (status == TW_OK && group->shape.rows == 0) {
        return tw_fail(TW_INVALID,
                       "no entity has a row of %s at the start; say how many rows "
                       "there may be",
                       group->columns->name);
    }
    return status;
}

static tw_status measure_rows(twi_batch_group *group, const tw_world *world, size_t rows) {
    tw_batch_group *shape = &group->shape;
    shape->rows = rows > 0 ? rows : 1;
    group->is_padded = rows > 0;
    if (!shape->has_entities) {
        return rows > 0 ? tw_fail(TW_INVALID, "only the fields of entities have rows") : TW_OK;
    }
    if (rows > 0) {
        return TW_OK;
    }
    TW_TRY(count_rows(group, world));
    if (!group->filter && group->query.term_count > 0 &&
        twi_is_of_cells(world, group->query.terms[0].type)) {
        twi_layers layers;
        TW_TRY(twi_find_cells(world, &layers));
        shape->width = (size_t)layers.size[0];
    }
    return TW_OK;
}

/* ---- The whole ---- */

/* NULL if it can be written. */
static const char *why_unwritable(const twi_batch_group *group, const tw_world *world,
                                  const twi_group_column *column) {
    const tw_type *type = column->type;
    if (!type) {
        return "it is not a field, a parameter or a layer";
    }
    if (type == twi_cell_type(world) || twi_is_model_resource(type->name) ||
        type->key == TW_KEY(TwLink) || type->key == TW_KEY(TwChildOf)) {
        return "only the engine sets it";
    }
    if (column->source == TWI_FROM_RESOURCE && (group->shape.rows > 1 || group->is_padded)) {
        return "a world has one, but the group has a row for each entity; give it its own group";
    }
    for (const twi_group_column *other = group->columns; other < column; other++) {
        if (other->type == type && other->offset == column->offset) {
            return "it is in the group twice";
        }
    }
    return NULL;
}

static tw_status add_names(compiling *self, const tw_batch_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        if (!columns->names[i]) {
            return tw_fail(TW_INVALID, "column %zu has no name", i);
        }
        TW_TRY(twi_at(add_name(self, columns->names[i]), "column \"%.100s\"", columns->names[i]));
    }
    return TW_OK;
}

static tw_status compile(twi_batch_group *group, const tw_world *world,
                         const tw_batch_columns *columns) {
    compiling self = {.world = world, .group = group};
    tw_batch_group *shape = &group->shape;
    tw_status status = add_names(&self, columns);
    group->columns = self.columns.items;
    group->capacity = self.columns.capacity;
    shape->columns = self.columns.count;
    TW_TRY(status);
    if (columns->where) {
        TW_TRY(twi_at(tw_model_compile(world, columns->where, TW_EXPR_FILTER, &group->filter),
                      "where"));
    }
    shape->has_entities = group->query.term_count > 0 || group->has_each;
    for (size_t c = 0; c < shape->columns; c++) {
        shape->has_entities |= group->columns[c].source == TWI_FROM_ID;
    }
    if (group->filter && !shape->has_entities) {
        return tw_fail(TW_INVALID, "`where` chooses entities, but no column is an entity's");
    }
    TW_TRY(measure_rows(group, world, columns->rows));
    if (shape->rows > MOST_ITEMS / shape->columns) {
        return tw_fail(TW_LIMIT, "a group has at most %d values for each world", MOST_ITEMS);
    }
    for (size_t c = 0; c < shape->columns && !group->unwritable; c++) {
        group->why_unwritable = why_unwritable(group, world, &group->columns[c]);
        group->unwritable = group->why_unwritable ? &group->columns[c] : NULL;
    }
    shape->is_writable = !group->unwritable;
    group->fill = group->is_padded ? columns->fill : 0;
    shape->kind = common_kind(group);
    return TW_OK;
}

tw_status twi_compile_group(const tw_world *world, const tw_batch_columns *columns,
                            twi_batch_group **group) {
    if (!columns->names || columns->count == 0) {
        return tw_fail(TW_INVALID, "a group needs at least one column");
    }
    if (!(*group = twi_alloc_zeroed(NULL, sizeof **group))) {
        return TW_NO_MEMORY;
    }
    tw_status status = compile(*group, world, columns);
    if (status != TW_OK) {
        twi_free_batch_group(*group);
    }
    return status;
}

void twi_free_batch_group(twi_batch_group *group) {
    for (size_t c = 0; c < group->shape.columns; c++) {
        twi_free(NULL, group->columns[c].name, strlen(group->columns[c].name) + 1);
        tw_expr_destroy(&group->columns[c].expr);
    }
    twi_free(NULL, group->columns, group->capacity * sizeof *group->columns);
    tw_expr_destroy(&group->filter);
    twi_free(NULL, group, sizeof *group);
}
