#include "store/s3/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

#include "base/error.h"
#include "store/s3/url.h"
#include "tickwood/interrupt.h"

enum { MOST_PARTS = 10000, LONGEST_KEY = 1024, LONGEST_TOKEN = 4096, MOST_PAGE_BYTES = 16 << 20 };

#define CHECKSUM_HEADER "x-amz-checksum-crc32"

static tw_status strange_reply(const twi_s3 *s3) {
    return tw_fail(TW_IO, "the server of %s does not answer as S3 does", s3->location.url);
}

/* ---- Reading ---- */

tw_status twi_get_object(twi_s3 *s3, const char *key, size_t most, tw_bytes *bytes,
                         twi_s3_label *etag) {
    twi_s3_request request = {"GET", key, .most = most, .reply = bytes};
    TW_TRY(twi_send_to_s3(s3, &request));
    if (etag) {
        *etag = request.etag;
    }
    return request.etag.text[0] ? TW_OK : strange_reply(s3);
}

tw_status twi_get_range(twi_s3 *s3, const char *key, uint64_t offset, size_t size,
                        tw_bytes *bytes) {
    char range[64];
    snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    twi_s3_request request = {"GET", key, .headers = {{"range", range}}, .most = size,
                              .reply = bytes};
    TW_TRY(twi_send_to_s3(s3, &request));
    if (bytes->size != size) {
        return tw_fail(TW_CORRUPT, "%s/%s is cut short", s3->location.url, key);
    }
    return TW_OK;
}

tw_status twi_inspect_object(twi_s3 *s3, const char *key, twi_s3_label *etag, twi_s3_label *mark) {
    twi_s3_request request = {"HEAD", .key = key};
    TW_TRY(twi_send_to_s3(s3, &request));
    *etag = request.etag;
    *mark = request.mark;
    return etag->text[0] ? TW_OK : strange_reply(s3);
}

tw_status twi_delete_object(twi_s3 *s3, const char *key) {
    tw_status status = twi_send_to_s3(s3, &(twi_s3_request){"DELETE", .key = key});
    return status == TW_NOT_FOUND ? TW_OK : status;
}

/* ---- Listing ---- */

typedef struct listing {
    twi_s3 *s3;
    twi_object_visitor *visit;
    void *user;
    tw_bytes query;
    tw_bytes page;
    char token[LONGEST_TOKEN]; /* of the next page */
} listing;

static tw_status get_page(listing *l) {
    twi_writer query = {.bytes = &l->query};
    l->query.size = 0;
    if (l->token[0]) {
        twi_print(&query, "continuation-token=");
        twi_put_url_encoded(&query, l->token);
        twi_print(&query, "&");
    }
    twi_print(&query, "list-type=2&prefix=");
    twi_put_url_encoded(&query, l->s3->location.prefix);
    TW_TRY(query.status);
    return twi_send_to_s3(l->s3, &(twi_s3_request){"GET", .query = (const char *)l->query.data,
                                                   .most = MOST_PAGE_BYTES, .reply = &l->page});
}

/* An entry that cannot be read is someone else's. */
static tw_status visit_page(const listing *l) {
    const char *prefix = l->s3->location.prefix;
    for (const char *entry = (const char *)l->page.data; (entry = strstr(entry, "<Contents>"));
         entry++) {
        char key[LONGEST_KEY + 1];
        twi_s3_label etag;
        if (twi_take_xml(entry, "Key", key, sizeof key) &&
            twi_take_xml(entry, "ETag", etag.text, sizeof etag.text) &&
            strncmp(key, prefix, strlen(prefix)) == 0) {
            TW_TRY(l->visit(key + strlen(prefix), &etag, l->user));
        }
    }
    return TW_OK;
}

static tw_status visit_pages(listing *l) {
    for (;;) {
        TW_TRY(get_page(l));
        const char *page = (const char *)l->page.data;
        char has_more[8], next[LONGEST_TOKEN];
        if (!twi_take_xml(page, "IsTruncated", has_more, sizeof has_more)) {
            return strange_reply(l->s3);
        }
        TW_TRY(visit_page(l));
        if (strcmp(has_more, "true") != 0) {
            return TW_OK;
        }
        if (!twi_take_xml(page, "NextContinuationToken", next, sizeof next) || !next[0] ||
            strcmp(next, l->token) == 0) {
            return strange_reply(l->s3);
        }
        memcpy(l->token, next, strlen(next) + 1);
    }
}

tw_status twi_list_objects(twi_s3 *s3, twi_object_visitor *visit, void *user) {
    listing l = {s3, visit, .user = user};
    tw_status status = visit_pages(&l);
    tw_bytes_free(&l.query);
    tw_bytes_free(&l.page);
    return status;
}

/* ---- Writing ---- */

typedef struct uploading {
    twi_s3 *s3;
    const twi_upload *upload;
    twi_s3_label *etag;
    tw_bytes part;    /* as it was read from the file */
    char checksum[9]; /* of the part that was sent last */
    tw_bytes query;
    tw_bytes reply;
    tw_bytes parts; /* the XML that lists them */
    char id[LONGEST_TOKEN];
} uploading;

/* The CRC-32 in Base64. */
static void spell_checksum(const void *data, size_t size, char text[9]) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint64_t bits = (uint64_t)crc32_z(0, data, size) << 4;
    for (int i = 0; i < 6; i++) {
        text[i] = digits[bits >> (30 - 6 * i) & 63];
    }
    memcpy(text + 6, "==", 3);
}

static twi_s3_header condition_of(const twi_upload *upload) {
    if (upload->replaces) {
        return (twi_s3_header){"if-match", upload->replaces};
    }
    return (twi_s3_header){"if-none-match", "*"};
}

/* Sends some of the bytes as the body of a PUT, whose first header it sets. */
static tw_status send_bytes(uploading *u, uint64_t offset, size_t size, twi_s3_request *request) {
    if (u->upload->file) {
        TW_TRY(twi_read_part(u->upload->file, offset, size, &u->part));
        request->body = u->part.data;
    } else {
        request->body = (const uint8_t *)u->upload->data + offset;
    }
    request->body_size = size;
    spell_checksum(request->body, size, u->checksum);
    request->headers[0] = (twi_s3_header){CHECKSUM_HEADER, u->checksum};
    TW_TRY(twi_send_to_s3(u->s3, request));
    *u->etag = request->etag;
    return request->etag.text[0] ? TW_OK : strange_reply(u->s3);
}

static tw_status put_whole(uploading *u) {
    const twi_upload *upload = u->upload;
    twi_s3_request request = {
        "PUT", upload->key,
        .headers = {[1] = {TWI_S3_MARK_HEADER, upload->mark}, condition_of(upload)}};
    return send_bytes(u, 0, upload->size, &request);
}

/* Starts a request about one part of the upload or, given 0, about all of it. */
static tw_status address_part(uploading *u, const char *method, unsigned part,
                              twi_s3_request *request) {
    twi_writer query = {.bytes = &u->query};
    u->query.size = 0;
    if (part > 0) {
        twi_print(&query, "partNumber=%u&", part);
    }
    twi_print(&query, "uploadId=");
    twi_put_url_encoded(&query, u->id);
    *request = (twi_s3_request){method, u->upload->key, .query = (const char *)u->query.data};
    return query.status;
}

static tw_status send_parts(uploading *u) {
    uint64_t total = u->upload->size, step = twi_max(TWI_S3_PART, total / MOST_PARTS + 1);
    twi_writer parts = {.bytes = &u->parts};
    twi_s3_request request;
    twi_print(&parts, "<CompleteMultipartUpload>");
    unsigned number = 1;
    for (uint64_t offset = 0; offset < total; offset += step, number++) {
        TW_TRY(address_part(u, "PUT", number, &request));
        TW_TRY(send_bytes(u, offset, twi_min(step, total - offset), &request));
        twi_print(&parts,
                  "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag>"
                  "<ChecksumCRC32>%s</ChecksumCRC32></Part>",
                  number, u->etag->text, u->checksum);
    }
    twi_print(&parts, "</CompleteMultipartUpload>");
    TW_TRY(parts.status);
    TW_TRY(address_part(u, "POST", 0, &request));
    request.headers[0] = condition_of(u->upload);
    request.body = u->parts.data;
    request.body_size = u->parts.size;
    request.reply = &u->reply;
    TW_TRY(twi_send_to_s3(u->s3, &request));
    bool is_done = twi_take_xml((const char *)u->reply.data, "ETag", u->etag->text, TWI_S3_LABEL);
    return is_done ? TW_OK : strange_reply(u->s3);
}

/* Parts that are left behind cost money, so this makes one brief try even after an interrupt. */
static void abandon_parts(uploading *u) {
    bool was_hurried = u->s3->is_hurried;
    tw_interrupt outer;
    tw_set_interrupt(NULL, &outer);
    u->s3->is_hurried = true;
    twi_s3_request request;
    if (address_part(u, "DELETE", 0, &request) == TW_OK) {
        (void)twi_send_to_s3(u->s3, &request);
    }
    u->s3->is_hurried = was_hurried;
    tw_set_interrupt(&outer, NULL);
}

static tw_status put_in_parts(uploading *u) {
    twi_s3_request start = {
        "POST", u->upload->key, "uploads=",
        .headers = {{TWI_S3_MARK_HEADER, u->upload->mark}, {"x-amz-checksum-algorithm", "CRC32"}},
        .reply = &u->reply};
    TW_TRY(twi_send_to_s3(u->s3, &start));
    if (!twi_take_xml((const char *)u->reply.data, "UploadId", u->id, sizeof u->id)) {
        return strange_reply(u->s3);
    }
    twi_error outcome;
    if (twi_keep_error(send_parts(u), &outcome) != TW_OK) {
        abandon_parts(u);
    }
    return twi_restore_error(&outcome);
}

/* If a reply is lost, the next try finds its condition broken, or its upload in parts gone. */
static tw_status unless_it_arrived(uploading *u, tw_status status) {
    twi_error refusal;
    twi_keep_error(status, &refusal);
    twi_s3_label mark;
    status = twi_inspect_object(u->s3, u->upload->key, u->etag, &mark);
    if (status == TW_NOT_FOUND || (status == TW_OK && strcmp(mark.text, u->upload->mark) != 0)) {
        return twi_restore_error(&refusal);
    }
    return status;
}

tw_status twi_put_object(twi_s3 *s3, const twi_upload *upload, twi_s3_label *etag) {
    uploading u = {s3, upload, .etag = etag};
    tw_status status = upload->size > TWI_S3_PART ? put_in_parts(&u) : put_whole(&u);
    if (status == TW_EXISTS || status == TW_NOT_FOUND) {
        status = unless_it_arrived(&u, status);
    }
    tw_bytes_free(&u.part);
    tw_bytes_free(&u.query);
    tw_bytes_free(&u.reply);
    tw_bytes_free(&u.parts);
    return status;
}
