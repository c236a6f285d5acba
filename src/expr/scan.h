/* Running a program that only reads over every match of a query. Sparse types break the matches
 * into short runs, often of one row, and a tile costs nearly as much for one row as for dozens. So
 * a scan copies short runs side by side until they fill a tile. */
#ifndef TWI_EXPR_SCAN_H
#define TWI_EXPR_SCAN_H

#include "expr/run.h"

/* twi_run_query, for a visitor that keeps no value's address beyond its tile. A row whose number is
 * a multiple of TW_CHUNK_ROWS still starts a tile, and no other tile claims to start at one. */
tw_status twi_scan_query(const twi_program *program, const twi_expr_context *context,
                         const tw_query *query, twi_tile_visitor *visit, void *user);

#endif
