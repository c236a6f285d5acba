/* Worlds, runs and tables are named by UUIDs, which tw_make_id makes. */
#ifndef TWI_STORE_ID_H
#define TWI_STORE_ID_H

#include "tickwood/store.h"

/* Whether the text is a UUID in lower case. */
bool twi_is_id(const char *text);

#endif
