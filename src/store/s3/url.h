/* The address of a web server, as someone typed it: Tickwood's own server, or an S3 endpoint. */
#ifndef TWI_STORE_S3_URL_H
#define TWI_STORE_S3_URL_H

#include "base/bytes.h"

typedef struct twi_url_facts {
    bool is_web;      /* it is http or https */
    bool has_extras;  /* a user, a password, a query or a fragment */
    bool is_loopback; /* so no proxy may be used; known only if it is web, without extras */
} twi_url_facts;

/* It may look the host's name up. */
tw_status twi_examine_url(const char *text, twi_url_facts *facts);

/* Appends text so that it stays one part of a path, or one value in a query. */
void twi_put_url_encoded(twi_writer *writer, const char *text);

#endif
