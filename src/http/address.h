/* server.json, by which the command line finds a server. The server holds a lock on it, so a file
 * that outlived its server never sends a token to whoever has the port now. */
#ifndef TWI_HTTP_ADDRESS_H
#define TWI_HTTP_ADDRESS_H

#include "tickwood/service.h"

enum { TWI_URL_SIZE = 320 };

/* Writes it in the open folder, with an owner's token. `file` holds the lock until withdrawn. */
tw_status twi_announce_address(tw_service *service, int folder, const char *url, int *file);
void twi_withdraw_address(int folder, int file);

/* Whether a living server holds the folder, and if so how to reach it. */
bool twi_find_address(const char *folder, char url[TWI_URL_SIZE], char token[TW_TOKEN_SIZE]);

#endif
