/* Layers: values that a grid has in every cell.
 *
 * They are ordinary state. Each cell is an entity with a Cell {x, y}, and with a component for each
 * layer, whose one field is `value`. The cells are the rows of one archetype, in the order of their
 * indexes, so a layer is one column. A resource says which components are layers. */
#ifndef TWI_EXPR_CELLS_LAYERS_H
#define TWI_EXPR_CELLS_LAYERS_H

#include "ecs/storage/archetype.h"
#include "ecs/world.h"
#include "space/lattice.h"

#define TWI_CELL "Cell"
#define TWI_LAYER_FIELD "value"

enum { TWI_MAX_LAYERS = 256 };

/* Gives a world its cells, once. Each of the `count` layers is a defined type and an array with
 * a value for every cell, or NULL for zeros. */
tw_status twi_create_cells(tw_world *world, const int64_t size[2], const tw_value *layers,
                           size_t count);

/* The component that holds a cell's coordinates; NULL in a world without layers. */
const tw_type *twi_cell_type(const tw_world *world);

/* The layer of that name in any case, or NULL. */
const tw_type *twi_find_layer(const tw_world *world, const char *name);

/* Whether the language gives a name a meaning where a layer could be meant, so that none has it. */
bool twi_is_word_of_cells(const char *name);

/* Whether the type is a layer, or the cells' coordinates. */
bool twi_is_of_cells(const tw_world *world, const tw_type *type);

/* These fail for a cell, and for a type that is of cells. They guard what would change a shape. */
tw_status twi_refuse_cell(const tw_world *world, tw_entity entity);
tw_status twi_refuse_type_of_cells(const tw_world *world, const tw_type *type);

/* Fails if the world has layers of another size. */
tw_status twi_check_layer_size(const tw_world *world, const int64_t size[2]);

/* Where a world's cells are. It holds no pointer, so it outlasts writes, and serves for a copy of
 * the state as well. */
typedef struct twi_layers {
    int64_t size[2];
    uint32_t archetype;
} twi_layers;

/* Fails if the cells are no longer as they were made. It costs a little for each chunk of them. */
tw_status twi_find_cells(const tw_world *world, twi_layers *layers);

/* NULL if the cells have no such layer. */
static inline const twi_column *twi_layer_column(const tw_world *world, const twi_layers *layers,
                                                 const tw_type *layer) {
    const tw_archetype *cells = twi_archetype_at(&world->state, layers->archetype);
    const twi_member *member = twi_find_member(cells->shape, layer->key);
    return member && twi_has_column(member) ? cells->columns[member->column] : NULL;
}

/* Whether there is such a cell, and if so its row. */
static inline bool twi_row_of_site(const twi_layers *layers, twi_site site, size_t *row) {
    uint64_t x = (uint64_t)twi_site_x(site), y = (uint64_t)twi_site_y(site);
    *row = (size_t)(y * (uint64_t)layers->size[0] + x);
    return x < (uint64_t)layers->size[0] && y < (uint64_t)layers->size[1];
}

#endif
