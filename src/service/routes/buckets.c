#include "service/routes/buckets.h"

#include <inttypes.h>
#include <stdio.h>

#include "service/routes/packs.h"
#include "service/routes/shapes.h"
#include "store/bucket/fetch.h"
#include "store/bucket/follower.h"
#include "store/pack/pack.h"
#include "tickwood/bucket.h"

static bool is_admin(const twi_route_call *call) {
    return call->actor && twi_check_roles(call->actor, TWI_MANAGE) == TW_OK;
}

/* ---- Publishing ---- */

static tw_status choose_way(const twi_route_call *call, tw_publishing *how) {
    bool follows = twi_flag_member(call->args, "follow");
    bool stops = twi_flag_member(call->args, "stop");
    if (follows && stops) {
        return tw_fail(TW_INVALID, "give follow or stop, not both");
    }
    *how = follows ? TW_PUBLISH_AND_FOLLOW : stops ? TW_PUBLISH_NO_MORE : TW_PUBLISH_ONCE;
    return TW_OK;
}

/* It is audited before the first byte leaves, so that hanging up hides nothing. */
static tw_status publish(twi_route_call *call) {
    static const char *const actions[] = {[TW_PUBLISH_ONCE] = "publish",
                                          [TW_PUBLISH_AND_FOLLOW] = "follow_bucket",
                                          [TW_PUBLISH_NO_MORE] = "stop_following"};
    twi_s3_location location;
    tw_publishing how = TW_PUBLISH_ONCE;
    tw_published published;
    TW_TRY(twi_parse_s3_location(twi_text_member(call->args, "url"), &location));
    TW_TRY(choose_way(call, &how));
    twi_audit(call, actions[how], location.url, NULL);
    TW_TRY(twi_settle_call(call));
    TW_TRY(tw_store_publish(call->service->store, location.url, how, &published));
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "url", location.url);
    twi_put_int(&call->out, "objects_written", (int64_t)published.objects_written);
    twi_put_int(&call->out, "objects_deleted", (int64_t)published.objects_deleted);
    twi_put_int(&call->out, "bytes_sent", (int64_t)published.bytes_sent);
    twi_put_int(&call->out, "requests", (int64_t)published.requests);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status put_bucket(const tw_bucket_info *bucket, void *user) {
    twi_writer *out = user;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "url", bucket->url);
    twi_put_bool(out, "followed", bucket->is_followed);
    twi_put_bool(out, "behind", bucket->is_behind);
    twi_put_text(out, "problem", bucket->problem);
    if (bucket->published_at > 0) {
        twi_put_time(out, "published_at", bucket->published_at);
    } else {
        twi_put_text(out, "published_at", NULL);
    }
    twi_put_close(out, '}');
    return out->status;
}

static tw_status put_list(twi_route_call *call, const char *key) {
    twi_put_open(&call->out, key, '[');
    if (is_admin(call)) {
        TW_TRY(tw_store_buckets(call->service->store, put_bucket, &call->out));
    }
    twi_put_close(&call->out, ']');
    return TW_OK;
}

tw_status twi_put_buckets(twi_route_call *call) {
    return put_list(call, "buckets");
}

static tw_status get_buckets(twi_route_call *call) {
    return put_list(call, NULL);
}

/* A command that runs in process tells of it when it closes the folder. */
void twi_warn_of_buckets(twi_route_call *call) {
    twi_error failure;
    if (!call->reply->warning && !call->service->options.short_lived &&
        twi_is_following_failing(call->service->store, &failure) && is_admin(call)) {
        call->reply->warning = strdup(failure.message);
    }
}

/* ---- Fetching ---- */

static tw_status put_published_world(const tw_stored_info *info, void *user) {
    twi_writer *out = user;
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, info->hash);
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", info->id.text);
    twi_put_text(out, "name", info->name[0] ? info->name : info->id.text);
    twi_put_text(out, "parent_id", info->parent_id.text[0] ? info->parent_id.text : NULL);
    if (info->parent_id.text[0]) {
        twi_put_int(out, "forked_at", info->forked_at);
    } else {
        twi_put_text(out, "forked_at", NULL);
    }
    twi_put_text(out, "backend", tw_backend_name(info->backend));
    twi_put_text(out, "namespace", info->name_space);
    twi_put_int(out, "first_tick", info->first_tick);
    twi_put_int(out, "last_tick", info->last_tick);
    twi_put_int(out, "dropped_ticks", (int64_t)info->dropped_ticks);
    twi_put_int(out, "tick", info->tick);
    twi_put_int(out, "entity_count", (int64_t)info->entity_count);
    twi_put_text(out, "hash", hash);
    twi_put_close(out, '}');
    return out->status;
}

static tw_status list_published(twi_route_call *call) {
    twi_put_open(&call->out, NULL, '[');
    TW_TRY(tw_bucket_list(twi_text_member(call->args, "url"), put_published_world, &call->out));
    twi_put_close(&call->out, ']');
    return TW_OK;
}

static tw_status fetch(twi_route_call *call) {
    const char *world = twi_text_member(call->args, "world");
    twi_fetched fetched;
    twi_packer *packer = NULL;
    tw_status status = twi_download_world(call->service->store, twi_text_member(call->args, "url"),
                                          world, twi_text_member(call->args, "name"), &fetched);
    if (status == TW_OK) {
        status = twi_open_packer(fetched.annex.store, world, &packer);
    }
    if (status == TW_OK) {
        status = twi_receive_world(call, "fetch_world", twi_read_packer, packer);
    }
    twi_close_packer(&packer);
    return twi_end_fetch(&fetched, status);
}

/* clang-format off */
#define URL_MEMBER TWI_MUST("url", TWI_A_STRING, "Such as s3://bucket/prefix.")

const twi_json_shape twi_bucket_shape = {
    .kind = TWI_AN_OBJECT, .title = "Bucket", .of = TWI_MEMBERS(
        URL_MEMBER,
        TWI_MUST("followed", TWI_A_FLAG, "It is brought up to date after each seal."),
        TWI_MUST("behind", TWI_A_FLAG, "The data folder has changed since it last was."),
        TWI_MAY("problem", TWI_A_STRING, "Why the last try failed, if it did."),
        TWI_MAY("published_at", TWI_A_STRING, "When one last succeeded, in UTC."))};

const twi_route twi_bucket_routes[] = {
    {"POST", "/publish", "publish", "Copy the tables and the worlds to a bucket", TWI_MANAGE,
     .body = TWI_OBJECT_OF(
         URL_MEMBER,
         TWI_MAY("follow", TWI_A_FLAG, "And do so again after each seal, from now on."),
         TWI_MAY("stop", TWI_A_FLAG, "Instead, stop following it.")),
     .reply = TWI_OBJECT_OF(
         URL_MEMBER,
         TWI_MUST("objects_written", TWI_AN_INTEGER, "None if it was up to date."),
         TWI_MUST("objects_deleted", TWI_AN_INTEGER, "That the data folder no longer has."),
         TWI_MUST("bytes_sent", TWI_AN_INTEGER, "In the requests' bodies."),
         TWI_MUST("requests", TWI_AN_INTEGER, "To the bucket.")),
     .handle = publish},

    {"GET", "/buckets", "list_buckets", "The buckets that were published to", TWI_MANAGE,
     .reply = TWI_SHAPE(TWI_A_LIST, .of = &twi_bucket_shape), .handle = get_buckets},

    {"POST", "/published-worlds", "list_published_worlds", "The worlds in a bucket", TWI_MANAGE,
     .only_reads = true, .body = TWI_OBJECT_OF(URL_MEMBER),
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("name", TWI_A_STRING, "Or else its id."),
         TWI_MAY("parent_id", TWI_A_STRING, "If it is a fork."),
         TWI_MAY("forked_at", TWI_A_TICK, "If it is a fork."),
         TWI_MUST("backend", TWI_A_STRING, "", .choices = "lance|iceberg"),
         TWI_MUST("namespace", TWI_A_STRING, "The folder of its tables."),
         TWI_MUST("first_tick", TWI_A_TICK, "That can be read."),
         TWI_MUST("last_tick", TWI_AN_INTEGER, "Below first_tick if none can.", .least = -2),
         TWI_MUST("dropped_ticks", TWI_AN_INTEGER, "How many cannot."),
         TWI_MUST("tick", TWI_AN_INTEGER, "The next to run."),
         TWI_MUST("entity_count", TWI_AN_INTEGER, "In its present."),
         TWI_MUST("hash", TWI_A_STRING, "Of its present."))),
     .handle = list_published},

    {"POST", "/fetch", "fetch_world", "Add a world from a bucket", TWI_MANAGE, .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(
         URL_MEMBER,
         TWI_MUST("world", TWI_A_STRING, "Its name or id there."),
         TWI_ALSO(twi_arrival_members)),
     .reply = &twi_world_shape, .handle = fetch},

    {0}};
/* clang-format on */
