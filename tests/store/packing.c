#include "packing.h"

#include "support/check.h"

static tw_status append(const void *bytes, size_t size, void *pack) {
    return tw_bytes_append(pack, bytes, size);
}

tw_bytes pack_of(tw_store *store, const char *name) {
    tw_bytes pack = {0};
    assert_ok(tw_store_pack(store, name, append, &pack));
    return pack;
}

static tw_status give_some(void *bytes, size_t size, size_t *got, void *user) {
    twi_reader *left = user;
    *got = twi_min(twi_min(size, left->left), 1000);
    if (*got > 0) {
        memcpy(bytes, twi_take(left, *got), *got);
    }
    return TW_OK;
}

tw_status unpack(tw_store *store, const tw_bytes *pack, const tw_stored_options *options,
                 tw_stored_info *info) {
    return tw_store_unpack(store, give_some, &(twi_reader){pack->data, pack->size, false}, options,
                           info);
}

tw_status count_world(const tw_stored_info *info TW_I_UNUSED, void *count) {
    ++*(size_t *)count;
    return TW_OK;
}

size_t world_count(tw_store *store) {
    size_t count = 0;
    assert_ok(tw_store_list(store, true, count_world, &count));
    return count;
}

tw_bytes frame_all(const tw_bytes *content, size_t frame_size) {
    twi_frame_writer frames = {0};
    tw_bytes pack = {0}, frame = {0};
    assert_ok(twi_put_pack_header(&frames, &pack));
    for (size_t at = 0; at < content->size; at += frame_size) {
        size_t size = twi_min(frame_size, content->size - at);
        assert_ok(twi_put_frame(&frames, content->data + at, size, &frame));
        assert_ok(tw_bytes_append(&pack, frame.data, frame.size));
    }
    twi_free_frame_writer(&frames);
    tw_bytes_free(&frame);
    return pack;
}

tw_status unframe(const tw_bytes *pack, forgery *change, tw_bytes *content) {
    twi_reader input = {pack->data, pack->size, false};
    twi_frame_reader frames = {.read = give_some, .user = &input};
    tw_bytes body = {0};
    twi_pack_record record = {0};
    tw_status status = twi_take_pack_header(&frames);
    for (int place = 0; status == TW_OK && record.kind != TWI_PACK_PRESENT; place++) {
        status = twi_take_pack_record(&frames, &body, &record);
        twi_pack_record changed = record;
        if (status == TW_OK && (!change || change(&changed, place))) {
            status = twi_put_pack_record(content, &changed);
        }
    }
    twi_free_frame_reader(&frames);
    tw_bytes_free(&body);
    return status;
}
