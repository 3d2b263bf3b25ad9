/* What happens once data may have been lost. MPI has no way to go on without a peer, and any
 * receive might be waiting for the lost message, so everything ends in an error and nothing hangs.
 */
#include <stdarg.h>
#include <stdio.h>

#include "proto/state.h"

void weft_fail(struct weft_engine *engine, const char *format, ...)
{
    if (engine->failed) {
        return;
    }
    __atomic_store_n(&engine->failed, true, __ATOMIC_RELAXED);
    char text[2 * sizeof(struct weft_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    weft_log("%s: %s", engine->label, text);
    WEFT_LIST_FOR_EACH (entry, &engine->peers) {
        WEFT_CONTAINER(entry, struct weft_peer, entry)->direct_limit = 0;
    }
}

WEFT_OUT_OF_LINE void weft_fail_for_memory(struct weft_engine *engine)
{
    weft_fail(engine,
              "out of memory, with %llu MiB in messages that wait for a receive. Raise the memory "
              "limit, or post receives earlier.",
              (unsigned long long)(engine->counters->unexpected_bytes / WEFT_MIB));
}

void weft_fail_for_packet(struct weft_engine *engine, const struct weft_peer *peer)
{
    engine->counters->rejected_packets++;
    weft_fail(engine,
              "%s sent a malformed packet. Check that program for stray writes, and that every "
              "host has the same Weft.",
              peer->label);
}

bool weft_engine_has_failed(const struct weft_engine *engine)
{
    return __atomic_load_n(&engine->failed, __ATOMIC_RELAXED);
}

static void fail_operations(struct weft_engine *engine, struct weft_list *operations)
{
    WEFT_LIST_FOR_EACH (entry, operations) {
        struct weft_operation *operation = WEFT_CONTAINER(entry, struct weft_operation, link);
        weft_list_remove(entry);
        operation->outcome = WEFT_FAILED;
        weft_complete(engine, operation);
    }
}

static void gather_receive(struct weft_match_receive *match, void *list)
{
    weft_list_append(list, &WEFT_CONTAINER(match, struct weft_receive, match)->operation.link);
}

static void fail_posted_receives(struct weft_engine *engine, struct weft_context *context)
{
    struct weft_list receives;
    weft_list_init(&receives);
    weft_match_visit_receives(&context->matcher, gather_receive, &receives);
    WEFT_LIST_FOR_EACH (entry, &receives) {
        struct weft_receive *receive = WEFT_CONTAINER(entry, struct weft_receive, operation.link);
        weft_match_remove_receive(&context->matcher, &receive->match);
        receive->posted_in = NULL;
    }
    fail_operations(engine, &receives);
}

WEFT_OUT_OF_LINE void weft_abandon_everything(struct weft_engine *engine)
{
    if (engine->abandoned) {
        return;
    }
    engine->abandoned = true;
    engine->unfinished_sends = 0;
    weft_close_lanes(engine);
    WEFT_LIST_FOR_EACH (entry, &engine->peers) {
        struct weft_peer *peer = WEFT_CONTAINER(entry, struct weft_peer, entry);
        fail_operations(engine, &peer->backlog);
        fail_operations(engine, &peer->serving);
        fail_operations(engine, &peer->serving_short);
        fail_operations(engine, &peer->settling);
    }
    fail_operations(engine, &engine->waiting_sends);
    fail_operations(engine, &engine->open_receives);
    for (uint32_t id = 0; id < engine->context_capacity; id++) {
        if (engine->contexts[id] != NULL) {
            fail_posted_receives(engine, engine->contexts[id]);
        }
    }
    engine->counters->posted_receives = engine->posted_receives = 0;
}
