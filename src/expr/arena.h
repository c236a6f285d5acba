/* Memory that is handed out piece by piece and given back all at once. */
#ifndef TWI_EXPR_ARENA_H
#define TWI_EXPR_ARENA_H

#include "base/memory.h"

typedef struct twi_expr_arena {
    tw_allocator allocator; /* gives zeroed pieces; releasing one does nothing */
    const tw_allocator *source;
    struct twi_expr_page *page;
} twi_expr_arena;

/* An open arena must not move. */
void twi_expr_open_arena(twi_expr_arena *arena, const tw_allocator *source);
void twi_expr_close_arena(twi_expr_arena *arena);

#endif
