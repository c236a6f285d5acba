/* One request to S3: signed by libcurl, tried again a few times if the failure may pass, and
 * stopped by the thread's interrupt. A client belongs to one thread, and keeps its connection. */
#ifndef TWI_STORE_S3_REQUEST_H
#define TWI_STORE_S3_REQUEST_H

#include "store/s3/settings.h"

enum { TWI_S3_LABEL = 96 };

/* An ETag, or the mark that an object was put with. */
typedef struct twi_s3_label {
    char text[TWI_S3_LABEL];
} twi_s3_label;

typedef struct twi_s3 {
    twi_s3_location location;
    const twi_s3_settings *settings;
    bool is_hurried; /* so a server that fails or is silent is soon given up */
    tw_bytes address;
    bool is_loopback;
    void *transfers; /* libcurl's */
    uint64_t requests;
    uint64_t sent; /* bytes of bodies */
    uint64_t received;
} twi_s3;

/* Sends nothing. The settings must outlive it. Close it even if this fails. */
tw_status twi_open_s3(twi_s3 *s3, const char *url, const twi_s3_settings *settings);
void twi_close_s3(twi_s3 *s3);

enum { TWI_S3_HEADERS = 4 };

typedef struct twi_s3_header {
    const char *name;
    const char *value; /* it is left out if this is NULL */
} twi_s3_header;

typedef struct twi_s3_request {
    const char *method;
    const char *key;   /* after the prefix; NULL for the bucket itself */
    const char *query; /* optional: sorted and encoded, since libcurl signs it as it is */
    twi_s3_header headers[TWI_S3_HEADERS];
    const void *body; /* of a PUT or a POST */
    size_t body_size;
    size_t most; /* bytes that a good reply may have, if that is more than a short message */

    /* The reply. */
    tw_bytes *reply; /* optional; a terminator follows it */
    twi_s3_label etag;
    twi_s3_label mark;
} twi_s3_request;

#define TWI_S3_MARK_HEADER "x-amz-meta-tickwood"

/* No such key is TW_NOT_FOUND, a condition that does not hold TW_EXISTS, and refused keys
 * TW_FORBIDDEN. No such bucket is TW_INVALID, too long a reply TW_CORRUPT, and the rest TW_IO. */
tw_status twi_send_to_s3(twi_s3 *s3, twi_s3_request *request);

/* Copies the text of the first element called `name`, and gives what follows it. NULL if there is
 * none, or if its text does not fit. */
const char *twi_take_xml(const char *xml, const char *name, char *text, size_t room);

#endif
