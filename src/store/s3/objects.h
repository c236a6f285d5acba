/* Reading, listing, writing and deleting a bucket's objects. A key is what follows the client's
 * prefix, and has only characters that need no escape. Failures are those of request.h. */
#ifndef TWI_STORE_S3_OBJECTS_H
#define TWI_STORE_S3_OBJECTS_H

#include "store/files/files.h"
#include "store/s3/request.h"

/* Replaces `bytes` with an object of no more than `most`. `etag` may be NULL. */
tw_status twi_get_object(twi_s3 *s3, const char *key, size_t most, tw_bytes *bytes,
                         twi_s3_label *etag);

/* The same for a part of one, which is TW_CORRUPT unless it is all there. */
tw_status twi_get_range(twi_s3 *s3, const char *key, uint64_t offset, size_t size, tw_bytes *bytes);

/* An object that was put without a mark has an empty one. */
tw_status twi_inspect_object(twi_s3 *s3, const char *key, twi_s3_label *etag, twi_s3_label *mark);

/* An object that is not there is success. */
tw_status twi_delete_object(twi_s3 *s3, const char *key);

typedef tw_status twi_object_visitor(const char *key, const twi_s3_label *etag, void *user);

/* Visits all objects under the prefix, until `visit` fails. */
tw_status twi_list_objects(twi_s3 *s3, twi_object_visitor *visit, void *user);

enum { TWI_S3_PART = 8 << 20 }; /* a larger object goes in parts of about this size */

typedef struct twi_upload {
    const char *key;
    const twi_file *file; /* the bytes are at the start of this; or, if it is NULL, */
    const void *data;
    uint64_t size;
    const char *mark;     /* which no other bytes for this key would have */
    const char *replaces; /* the ETag that the object must have; NULL if there must be none */
} twi_upload;

/* The object appears whole or not at all. If its condition fails it is TW_EXISTS, unless the object
 * has this mark: then an earlier try got through. */
tw_status twi_put_object(twi_s3 *s3, const twi_upload *upload, twi_s3_label *etag);

#endif
