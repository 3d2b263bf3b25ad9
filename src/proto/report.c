/* The account that a stalled rank gives of what it waits for. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/state.h"

/* For each kind of entry; a deadlock with a million is no clearer for listing them. */
#define LINE_LIMIT 16

struct section {
    FILE *text;
    uint32_t context;
    uint64_t count;
};

static WEFT_PRINTF(2) void add_line(struct section *section, const char *format, ...)
{
    if (++section->count > LINE_LIMIT) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    fputs("\n  ", section->text);
    vfprintf(section->text, format, arguments);
    va_end(arguments);
}

static void end_section(struct section *section)
{
    if (section->count > LINE_LIMIT) {
        fprintf(section->text, "\n  and %llu more",
                (unsigned long long)section->count - LINE_LIMIT);
    }
    section->count = 0;
}

struct number_text {
    char text[48];
};

static struct number_text source_text(int32_t source)
{
    struct number_text result = {"any rank"};
    if (source != WEFT_ANY_SOURCE) {
        snprintf(result.text, sizeof(result.text), "rank %d", source);
    }
    return result;
}

static struct number_text tag_text(int32_t tag)
{
    struct number_text result = {"any tag"};
    if (tag != WEFT_ANY_TAG) {
        snprintf(result.text, sizeof(result.text), "tag %d%s", tag,
                 tag < 0 ? " (a collective)" : "");
    }
    return result;
}

static void list_receive(struct weft_match_receive *match, void *argument)
{
    struct section *section = argument;
    add_line(section, "posted receive: from %s, %s, communicator %u",
             source_text(match->source).text, tag_text(match->tag).text, section->context);
}

static void list_message(struct weft_match_message *match, void *argument)
{
    struct section *section = argument;
    add_line(section, "unmatched message: from %s, %s, communicator %u, %zu bytes",
             source_text(match->source).text, tag_text(match->tag).text, section->context,
             weft_message_length(WEFT_CONTAINER(match, struct weft_message, match)));
}

static void list_sends(struct section *section, struct weft_list *sends, const char *reason)
{
    WEFT_LIST_FOR_EACH (entry, sends) {
        const struct weft_send *send = WEFT_CONTAINER(entry, struct weft_send, operation.link);
        bool awaits_zero_copy =
            send->state == WEFT_SEND_WAITING && send->handle == 0 && send->zero_copies != 0;
        add_line(section, "send %s: to %s, %s, communicator %u, %zu bytes",
                 awaits_zero_copy ? "under way" : reason, send->peer->label,
                 tag_text(send->envelope.tag).text, send->envelope.context, send->buffer.length);
    }
}

static void list_queues(struct weft_engine *engine, FILE *text)
{
    struct section receives = {.text = text};
    struct section messages = {.text = text};
    for (uint32_t id = 0; id < engine->context_capacity; id++) {
        if (engine->contexts[id] != NULL) {
            receives.context = id;
            weft_match_visit_receives(&engine->contexts[id]->matcher, list_receive, &receives);
        }
    }
    end_section(&receives);
    for (uint32_t id = 0; id < engine->context_capacity; id++) {
        if (engine->contexts[id] != NULL) {
            messages.context = id;
            weft_match_visit_messages(&engine->contexts[id]->matcher, list_message, &messages);
        }
    }
    end_section(&messages);
}

static void list_transfers(struct weft_engine *engine, FILE *text)
{
    struct section section = {.text = text};
    list_sends(&section, &engine->waiting_sends, "waiting for its receive");
    WEFT_LIST_FOR_EACH (entry, &engine->peers) {
        struct weft_peer *peer = WEFT_CONTAINER(entry, struct weft_peer, entry);
        list_sends(&section, &peer->backlog,
                   peer->rts_credit != 0 ? "waiting for room" : "starved of credit");
        list_sends(&section, &peer->serving, "under way");
        list_sends(&section, &peer->serving_short, "under way");
        list_sends(&section, &peer->settling, "under way");
    }
    WEFT_LIST_FOR_EACH (entry, &engine->open_receives) {
        const struct weft_receive *receive =
            WEFT_CONTAINER(entry, struct weft_receive, operation.link);
        add_line(&section, "receive under way: from %s, %s, %zu bytes", receive->peer->label,
                 tag_text(receive->match.tag).text, receive->length);
    }
    end_section(&section);
}

void weft_engine_report_stall(struct weft_engine *engine, uint64_t seconds)
{
    char *lines = NULL;
    size_t length = 0;
    FILE *text = engine->failed ? NULL : open_memstream(&lines, &length);
    if (text == NULL) {
        return;
    }
    list_queues(engine, text);
    list_transfers(engine, text);
    fclose(text);
    weft_log("%s has been blocked for %llu s:%s", engine->label, (unsigned long long)seconds,
             length != 0 ? lines : " no send or receive is open");
    free(lines);
}
