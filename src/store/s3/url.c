#include "store/s3/url.h"

#include <curl/curl.h>

#include "store/s3/loopback.h"

#ifndef CURLU_PUNYCODE /* before libcurl 7.88 */
#define CURLU_PUNYCODE 0
#endif

void twi_put_url_encoded(twi_writer *writer, const char *text) {
    char *encoded = curl_easy_escape(NULL, text, 0);
    if (encoded) {
        twi_print(writer, "%s", encoded);
    } else {
        writer->status = twi_no_memory();
    }
    curl_free(encoded);
}

static bool has_part(CURLU *url, CURLUPart part, const char *wanted) {
    char *text = NULL;
    bool has =
        curl_url_get(url, part, &text, 0) == CURLUE_OK && (!wanted || strcmp(text, wanted) == 0);
    curl_free(text);
    return has;
}

/* The host is taken as libcurl will look it up: decoded, and in ASCII if it can be. */
static bool leads_to_loopback(CURLU *url) {
    char *host = NULL;
    if (curl_url_get(url, CURLUPART_HOST, &host, CURLU_PUNYCODE) != CURLUE_OK) {
        curl_url_get(url, CURLUPART_HOST, &host, 0);
    }
    bool leads = !host || twi_leads_to_loopback(host);
    curl_free(host);
    return leads;
}

tw_status twi_examine_url(const char *text, twi_url_facts *facts) {
    *facts = (twi_url_facts){0};
    CURLU *url = curl_url();
    if (!url) {
        return twi_no_memory();
    }
    facts->is_web =
        curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        (has_part(url, CURLUPART_SCHEME, "http") || has_part(url, CURLUPART_SCHEME, "https"));
    facts->has_extras = has_part(url, CURLUPART_USER, NULL) || strpbrk(text, "?#");
    facts->is_loopback = facts->is_web && !facts->has_extras && leads_to_loopback(url);
    curl_url_cleanup(url);
    return TW_OK;
}
