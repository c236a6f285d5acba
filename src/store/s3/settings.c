#include "store/s3/settings.h"

#include <stdio.h>
#include <stdlib.h>

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define UNRESERVED LOWER_CASE_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._~"

static const char blanks[] = " \t\r\n";

/* ---- Locations ---- */

static tw_status check_prefix(const char *prefix, size_t size) {
    if (size > TWI_S3_PREFIX) {
        return tw_fail(TW_LIMIT, "a prefix in a bucket may have %d bytes", TWI_S3_PREFIX);
    }
    for (const char *part = prefix; part < prefix + size; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");
        if (strspn(part, UNRESERVED) != length) {
            return tw_fail(TW_INVALID,
                           "a prefix in a bucket has only letters, digits, /, -, _, . and ~, and "
                           "its byte %zu is none of those",
                           (size_t)(part - prefix) + strspn(part, UNRESERVED) + 1);
        }
        if (length <= 2 && strspn(part, ".") == length) {
            return tw_fail(TW_INVALID, "no part of a prefix in a bucket may be empty, . or ..");
        }
    }
    return TW_OK;
}

/* A wrong URL is not quoted, as it may hold a key. */
tw_status twi_parse_s3_location(const char *url, twi_s3_location *location) {
    static const char scheme[] = "s3://";
    if (!url || strncmp(url, scheme, strlen(scheme)) != 0) {
        return tw_fail(TW_INVALID, "a place in a bucket is written s3://bucket/prefix");
    }
    if (strchr(url, '@')) {
        return tw_fail(TW_INVALID, "a bucket's URL has no @: give the keys in AWS_ACCESS_KEY_ID "
                                   "and AWS_SECRET_ACCESS_KEY");
    }
    const char *bucket = url + strlen(scheme);
    size_t length = strcspn(bucket, "/");
    if (length < 3 || length > TWI_S3_BUCKET || !strchr(LOWER_CASE_AND_DIGITS, bucket[0]) ||
        strspn(bucket, LOWER_CASE_AND_DIGITS ".-") != length) {
        return tw_fail(TW_INVALID,
                       "a bucket's name has 3 to %d lower-case letters, digits, dots and hyphens; "
                       "a server's address goes in AWS_ENDPOINT_URL",
                       TWI_S3_BUCKET);
    }
    const char *prefix = bucket[length] ? bucket + length + 1 : "";
    size_t size = strlen(prefix);
    while (size > 0 && prefix[size - 1] == '/') {
        size--;
    }
    TW_TRY(check_prefix(prefix, size));
    const char *slash = size > 0 ? "/" : "";
    snprintf(location->bucket, sizeof location->bucket, "%.*s", (int)length, bucket);
    snprintf(location->prefix, sizeof location->prefix, "%.*s%s", (int)size, prefix, slash);
    snprintf(location->url, sizeof location->url, "s3://%.*s%s%.*s", (int)length, bucket, slash,
             (int)size, prefix);
    return TW_OK;
}

/* ---- The environment ---- */

/* Leaves `value` as it is if the variable is unset or blank. Blanks at its ends are dropped, such
 * as the carriage return from a file of variables that was saved on Windows. */
static tw_status read_variable(const char *name, char *value, size_t room) {
    const char *text = getenv(name);
    if (!text) {
        return TW_OK;
    }
    text += strspn(text, blanks);
    size_t size = strlen(text);
    while (size > 0 && strchr(blanks, text[size - 1])) {
        size--;
    }
    if (size >= room) {
        return tw_fail(TW_LIMIT, "%s may have %zu bytes", name, room - 1);
    }
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)text[i] < ' ') {
            return tw_fail(TW_INVALID, "%s has a control character in it", name);
        }
    }
    if (size > 0) {
        snprintf(value, room, "%.*s", (int)size, text);
    }
    return TW_OK;
}

#define READ_VARIABLE(name, value) read_variable(name, value, sizeof(value))

/* Of two variables for one thing, the later wins. */
tw_status twi_read_s3_settings(twi_s3_settings *settings) {
    *settings = (twi_s3_settings){.region = "us-east-1"};
    TW_TRY(READ_VARIABLE("AWS_ACCESS_KEY_ID", settings->key_id));
    TW_TRY(READ_VARIABLE("AWS_SECRET_ACCESS_KEY", settings->secret));
    TW_TRY(READ_VARIABLE("AWS_SESSION_TOKEN", settings->session_token));
    TW_TRY(READ_VARIABLE("AWS_DEFAULT_REGION", settings->region));
    TW_TRY(READ_VARIABLE("AWS_REGION", settings->region));
    TW_TRY(READ_VARIABLE("AWS_ENDPOINT_URL", settings->endpoint));
    TW_TRY(READ_VARIABLE("AWS_ENDPOINT_URL_S3", settings->endpoint));
    TW_TRY(READ_VARIABLE("AWS_CA_BUNDLE", settings->ca_bundle));
    if (!settings->key_id[0] || !settings->secret[0]) {
        return tw_fail(
            TW_INVALID,
            "%s is not set, and Tickwood takes a bucket's keys only from the environment",
            settings->key_id[0] ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID");
    }
    if (settings->region[strspn(settings->region, LOWER_CASE_AND_DIGITS "-_")]) {
        return tw_fail(TW_INVALID, "AWS_REGION or AWS_DEFAULT_REGION is not the name of a region, "
                                   "such as eu-west-1");
    }
    return TW_OK;
}

void twi_put_s3_address(twi_writer *out, const twi_s3_settings *settings, const char *bucket) {
    const char *domain = strncmp(settings->region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
    size_t size = strlen(settings->endpoint);
    while (size > 0 && settings->endpoint[size - 1] == '/') {
        size--;
    }
    if (size > 0) {
        twi_print(out, "%.*s/%s", (int)size, settings->endpoint, bucket);
    } else if (strchr(bucket, '.')) { /* which Amazon's certificate does not cover as a host */
        twi_print(out, "https://s3.%s.%s/%s", settings->region, domain, bucket);
    } else {
        twi_print(out, "https://%s.s3.%s.%s", bucket, settings->region, domain);
    }
}
