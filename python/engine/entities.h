/* World's methods for one entity or resource at a time. A value comes as (type, {field: object}).
 */
#ifndef TWP_ENTITIES_H
#define TWP_ENTITIES_H

#include "binding.h"

extern PyMethodDef twp_entity_methods[];

/* TW_NOT_FOUND, saying why, unless the entity has the component. */
tw_status twp_expect_component(const tw_world *world, tw_entity entity, const tw_type *type);

/* A tuple of the fields. */
PyObject *twp_read_value(const tw_type *type, const char *data);

#endif
