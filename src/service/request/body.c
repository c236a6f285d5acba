#include "service/request/body.h"

#include <inttypes.h>

#include "service/request/call.h"

enum { PIECE = 256 << 10 };

uint64_t twi_body_limit(const twi_route_call *call) {
    const tw_service_limits *limits = &call->service->options.limits;
    if (!call->actor || strcmp(call->route->method, "POST") != 0) {
        return 0;
    }
    bool is_confined = twi_is_confined(call->actor);
    if (call->route->is_import) {
        return twi_min(limits->import, is_confined ? TWI_CONFINED_TRANSFER : SIZE_MAX);
    }
    return twi_min(limits->body, is_confined ? TWI_CONFINED_BODY : SIZE_MAX);
}

static tw_status count_received(twi_route_call *call, const char *piece, size_t size) {
    call->received += size;
    if (call->received > call->body_limit) {
        call->http_status = 413;
        return tw_fail(TW_LIMIT, "the body is over the limit of %" PRIu64 " bytes",
                       call->body_limit);
    }
    if (call->key.claimed && size > 0) {
        crypto_generichash_update(&call->key.request, (const uint8_t *)piece, size);
    }
    return TW_OK;
}

/* Appends what the request's reader gives to `body`. */
static tw_status read_more(twi_route_call *call, size_t *size) {
    twi_writer writer = {.bytes = &call->body};
    char *space = (char *)twi_put_space(&writer, PIECE);
    TW_TRY(writer.status);
    *size = 0;
    TW_TRY(call->request->read(call->request->user, space, PIECE, size));
    call->body.size -= PIECE - *size;
    return count_received(call, space, *size);
}

bool twi_is_streamed(const twi_route_call *call) {
    return call->request->read && !call->request->body;
}

tw_status twi_next_piece(twi_route_call *call, const char **piece, size_t *size) {
    if (twi_is_streamed(call)) {
        call->body.size = 0;
        TW_TRY(read_more(call, size));
        *piece = (const char *)call->body.data;
        return TW_OK;
    }
    *size = twi_min(call->request->body_size - call->received, PIECE);
    *piece = *size > 0 ? (const char *)call->request->body + call->received : "";
    return count_received(call, *piece, *size);
}

/* Jansson's tree can be a hundred times the size of its text. This is a generous guess at it. */
static uint64_t parsed_size(const char *text, size_t size) {
    uint64_t containers = 0, commas = 0;
    for (size_t i = 0; i < size; i++) {
        containers += text[i] == '{' || text[i] == '[';
        commas += text[i] == ',';
    }
    return 4 * (uint64_t)size + 256 * containers + 96 * commas;
}

tw_status twi_whole_body(twi_route_call *call, const char **text, size_t *size) {
    if (twi_is_streamed(call)) {
        call->body.allocator = &call->scratch->allocator;
        do {
            TW_TRY(read_more(call, size));
        } while (*size > 0);
        *text = (const char *)call->body.data;
        *size = call->body.size;
    } else {
        *size = call->request->body_size;
        *text = *size > 0 ? call->request->body : "";
        TW_TRY(count_received(call, *text, *size));
    }
    uint64_t needed = parsed_size(*text, *size);
    if (!twi_account_take(call->scratch, needed)) {
        return tw_fail(TW_NO_MEMORY,
                       "out of memory: the bodies being parsed may take %" PRIu64 " bytes",
                       call->scratch->limit);
    }
    twi_account_give_back(call->scratch, call->parser_bytes); /* of an earlier attempt */
    call->parser_bytes = needed;
    return TW_OK;
}

tw_status twi_parse_body(twi_route_call *call) {
    const twi_route *route = call->route;
    if (route->upload || strcmp(route->method, "POST") != 0) {
        return TW_OK;
    }
    const char *text;
    size_t size;
    TW_TRY(twi_whole_body(call, &text, &size));
    json_decref(call->args);
    call->args = NULL;
    TW_TRY(size > 0 ? twi_json_parse(text, size, &call->args)
                    : twi_json_parse("{}", 2, &call->args));
    const twi_json_shape no_members = {.kind = TWI_AN_END};
    const twi_json_shape nothing = {.kind = TWI_AN_OBJECT, .of = &no_members};
    return twi_check_shape(route->body ? route->body : &nothing, call->args);
}

/* ---- Out ---- */

static tw_status check_sent(const twi_route_call *call, size_t more) {
    if (call->actor && twi_is_confined(call->actor) && call->sent + more > TWI_CONFINED_TRANSFER) {
        return tw_fail(TW_LIMIT, "a reply to a token confined to a world may have %d bytes",
                       TWI_CONFINED_TRANSFER);
    }
    return TW_OK;
}

static tw_status send_out(twi_route_call *call) {
    tw_bytes *body = &call->reply->body;
    TW_TRY(call->out.status);
    TW_TRY(check_sent(call, body->size));
    if (call->request->write && body->size > 0) {
        TW_TRY(call->request->write(call->request->user, body->data, body->size));
        call->sent += body->size;
        call->cannot_repeat = true;
        body->size = 0;
    }
    return TW_OK;
}

tw_status twi_send_if_large(twi_route_call *call) {
    if (call->reply->body.size < PIECE) {
        return call->out.status;
    }
    TW_TRY(tw_check_interrupt());
    return send_out(call);
}

tw_status twi_send_piece(twi_route_call *call, const void *data, size_t size) {
    twi_put(&call->out, data, size);
    return twi_send_if_large(call);
}

tw_status twi_send_rest(twi_route_call *call) {
    TW_TRY(send_out(call));
    return twi_end_json(&call->out, 0);
}
