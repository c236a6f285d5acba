/* Another end for an import: its rows are written over entities that exist, in place of making new
 * ones. Python's spawn_many and write use it, so that they read a table by the import's rules. */
#ifndef TWI_TABLE_IMPORT_OVERWRITE_H
#define TWI_TABLE_IMPORT_OVERWRITE_H

#include "tickwood/import.h"

/* As tw_import_create, but its errors name options as Python does: map= for --map. */
tw_status twi_import_create_with_keywords(const tw_world *world, const tw_import_options *options,
                                          tw_import **import);

/* The header for which the table was refused, if it named no column; otherwise NULL. It lives as
 * long as the import. */
const char *twi_import_unknown_header(const tw_import *import);

/* Call it before the table is read. */
tw_status twi_import_prepare_overwrite(tw_import *import);

/* Writes a finished import's rows into `count` entities, which must have the components whose
 * fields it holds. A tag is added or removed, a blank cell changes nothing, and references stay as
 * they are. A failure leaves it partly done, so call it within tw_atomically. */
tw_status twi_import_overwrite(const tw_import *import, tw_world *world, const tw_entity *entities,
                               size_t count);

#endif
