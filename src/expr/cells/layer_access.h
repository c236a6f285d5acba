/* Layers on the machine: their values at any cell, and walks over the cells around the asker. */
#ifndef TWI_EXPR_CELLS_LAYER_ACCESS_H
#define TWI_EXPR_CELLS_LAYER_ACCESS_H

#include "expr/machine/walk.h"
#include "expr/name.h"

/* For a reference that is TWI_OF_SITE. The cell `none` has no address. */
twi_value twi_layer_address(const twi_reference *layer, tw_access access, const twi_spot *spot);

/* Inside a search of cells, makes a bare name of what cells have the candidate's. */
twi_reference twi_prefer_candidate(twi_reference own);

/* The entity that a cell is. */
twi_value twi_entity_of_site(twi_value site);

/* Whether the entity that bare names speak of is a cell. */
bool twi_is_cell_asking(const twi_scope *scope);

/* A twi_reach_opener for the cells within a radius. A cell that asks is left out, but an agent's
 * cell is not. */
void twi_open_cells_around(twi_scope *scope, twi_walk *walk, const twi_node *within);

#endif
