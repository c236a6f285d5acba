/* Cells as values of the language. In the code one is a twi_site, because a twi_expr_cell is any
 * value in a register. */
#ifndef TWI_EXPR_GRID_SITE_H
#define TWI_EXPR_GRID_SITE_H

#include "expr/name.h"

/* `here`: the cell of the entity that bare names speak of. */
twi_value twi_here(twi_scope *scope, const twi_spot *spot);

/* The candidate of the search that is being compiled; its id is 0 outside one. */
twi_value twi_candidate(twi_scope *scope);

/* What `within` is measured from: the candidate, or else `here`. */
twi_value twi_centre(twi_scope *scope, const twi_spot *spot);

/* `other.here`, which is none for an entity without a position, and `self.here`. */
twi_value twi_site_of_entity(twi_value entity, const twi_spot *spot);
twi_value twi_site_of_self(twi_scope *scope, struct twi_subject *self, const twi_spot *spot);

/* Compiles a cell, or an entity that stands for its cell. */
twi_value twi_compile_site(twi_scope *scope, const twi_node *node);

/* The value of `here`, `cell` or `empty`; false if the name means none of them in this place. */
bool twi_name_site(twi_scope *scope, const twi_node *name, twi_value *value);

/* The member `x`, `y` or `empty` of a cell. */
twi_value twi_site_member(twi_value site, const twi_node *member);

/* The field that is the x or the y of the entity that bare names speak of. */
twi_reference twi_own_coordinate(twi_scope *scope, size_t axis);

/* The cell that an entity has been given; none if it is off the grid, or is still being made. */
twi_value twi_settled_site(twi_value entity, const twi_spot *spot);

/* cell_at(x, y). */
twi_value twi_site_from(twi_value x, twi_value y, const twi_spot *spot);

#endif
