/* Where a bucket is, and how to get in: a location such as s3://bucket/prefix, and the AWS
 * variables of the environment. Nothing else is consulted, neither a file nor a metadata service.
 * The variables' values are only ever held in memory, and no message repeats them. */
#ifndef TWI_STORE_S3_SETTINGS_H
#define TWI_STORE_S3_SETTINGS_H

#include "base/bytes.h"

enum { TWI_S3_BUCKET = 63, TWI_S3_PREFIX = 512 }; /* bytes, at most */
enum { TWI_S3_URL = sizeof "s3:///" + TWI_S3_BUCKET + TWI_S3_PREFIX };

typedef struct twi_s3_location {
    char bucket[TWI_S3_BUCKET + 1];
    char prefix[TWI_S3_PREFIX + 2]; /* empty, or it ends with a slash */
    char url[TWI_S3_URL];           /* which does not */
} twi_s3_location;

/* A prefix may have only characters that need no escape, since readers disagree on escapes. */
tw_status twi_parse_s3_location(const char *url, twi_s3_location *location);

/* What is not set is empty, but for the region. */
typedef struct twi_s3_settings {
    char key_id[256];
    char secret[256];
    char session_token[8192];
    char region[64];
    char endpoint[512];
    char ca_bundle[1024];
} twi_s3_settings;

/* Missing keys are TW_INVALID. Call it on one of the program's own threads, since only those know
 * when the environment is not being changed. */
tw_status twi_read_s3_settings(twi_s3_settings *settings);

/* Appends the bucket's web address, without a slash at the end. */
void twi_put_s3_address(twi_writer *out, const twi_s3_settings *settings, const char *bucket);

#endif
