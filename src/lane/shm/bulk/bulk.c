/* See bulk.h. */
#include "lane/shm/bulk/bulk.h"

#include <stdlib.h>
#include <string.h>

#include "lane/shm/bulk/cross_copy.h"
#include "lane/shm/bulk/relay.h"
#include "lane/shm/bulk/shared_copy.h"
#include "lane/shm/queue/sender.h"

struct offer {
    struct weft_shm_copy copy;
    struct weft_list entry; /* in the link's invited offers, or in no list */
};

struct get {
    /* Used when the receiver copies alone. The sender is then not invited, nor the get timed. */
    struct weft_copy_descriptor private_descriptor;
    struct weft_shm_copy copy;
    struct weft_list entry;
    struct weft_method_choice choice;
};

static struct get *get_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct get, entry);
}

static struct weft_bulk_link *link_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_bulk_link, active_entry);
}

static bool is_attaching(const struct weft_bulk_link *link)
{
    return weft_shm_peer_is_attaching(&link->path.channel->peer);
}

static void activate(struct weft_bulk *bulk, struct weft_bulk_link *link)
{
    if (!weft_bulk_link_is_active(link)) {
        weft_list_append(&bulk->active_links, &link->active_entry);
    }
}

void weft_bulk_open(struct weft_bulk *bulk, struct weft_segment *segment,
                    const struct weft_lane_setup *setup, bool receiver_copies_alone)
{
    *bulk = (struct weft_bulk){.segment = segment,
                               .counters = setup->counters,
                               .is_enabled = setup->settings->cross_process_copy,
                               .receiver_copies_alone = receiver_copies_alone};
    weft_list_init(&bulk->active_links);
    for (int index = WEFT_SEGMENT_COPY_DESCRIPTORS - 1; index >= 0; index--) {
        bulk->free_descriptors[bulk->free_descriptor_count++] = (uint16_t)index;
    }
    if (bulk->is_enabled) {
        weft_cross_copy_permit();
    }
}

void weft_bulk_close(struct weft_bulk *bulk)
{
    uint64_t deadline = weft_clock_now() + WEFT_SECOND;
    WEFT_LIST_FOR_EACH (link_entry, &bulk->active_links) {
        WEFT_LIST_FOR_EACH (entry, &link_at(link_entry)->gets) {
            weft_shared_copy_abandon(&get_at(entry)->copy, deadline);
            free(get_at(entry));
        }
    }
    for (uint32_t index = 0; index < bulk->offers.capacity; index++) {
        free(weft_handles_at(&bulk->offers, index));
    }
    weft_handles_destroy(&bulk->offers);
}

void weft_bulk_link_init(const struct weft_bulk *bulk, struct weft_bulk_link *link,
                         struct weft_channel *channel)
{
    *link = (struct weft_bulk_link){
        .path = {.channel = channel, .counters = bulk->counters, .can_read = bulk->is_enabled}};
    weft_list_init(&link->gets);
    weft_list_init(&link->invited_offers);
    weft_list_init(&link->active_entry);
}

void weft_bulk_link_attached(const struct weft_bulk *bulk, struct weft_bulk_link *link)
{
    link->path.can_read &= link->path.channel->peer.process != 0;
    link->path.can_write = link->path.can_read && !bulk->receiver_copies_alone;
}

void weft_bulk_link_detached(struct weft_bulk_link *link)
{
    link->path.can_read = false;
    link->path.can_write = false;
}

/* The sender's end */

bool weft_bulk_offer(struct weft_bulk *bulk, struct weft_bulk_link *link,
                     struct weft_transfer *transfer, struct weft_remote_key *key)
{
    struct offer *offer = bulk->is_enabled ? malloc(sizeof(*offer)) : NULL;
    uint64_t handle = offer != NULL ? weft_handles_add(&bulk->offers, offer) : 0;
    if (handle == 0) {
        free(offer);
        return false;
    }
    offer->copy =
        (struct weft_shm_copy){.path = &link->path, .transfer = transfer, .terms.key = handle};
    weft_list_init(&offer->entry);
    transfer->state = offer;
    *key = (struct weft_remote_key){handle, (uintptr_t)transfer->base};
    return true;
}

void weft_bulk_withdraw(struct weft_bulk *bulk, struct weft_transfer *transfer)
{
    struct offer *offer = transfer->state;
    weft_handles_remove(&bulk->offers, offer->copy.terms.key);
    weft_list_remove(&offer->entry);
    free(offer);
}

void weft_bulk_on_invitation(struct weft_bulk *bulk, struct weft_bulk_link *link,
                             const void *payload)
{
    struct weft_invitation invitation;
    memcpy(&invitation, payload, sizeof(invitation));
    struct weft_segment *segment = link->path.channel->peer.segment;
    struct offer *offer = weft_handles_find(&bulk->offers, invitation.key);
    if (offer == NULL || offer->copy.path != &link->path || segment == NULL ||
        invitation.length > offer->copy.transfer->length ||
        invitation.descriptor >= WEFT_SEGMENT_COPY_DESCRIPTORS) {
        return;
    }
    offer->copy.terms = invitation;
    offer->copy.descriptor = &segment->copy_descriptors[invitation.descriptor];
    weft_list_move(&link->invited_offers, &offer->entry);
    activate(bulk, link);
}

static enum weft_step step_offer(struct weft_shm_copy *offer, enum weft_caller caller)
{
    /* The helper thread would take the core from the program, and the receiver can finish alone. */
    if (caller == WEFT_CALLER_HELPER) {
        return WEFT_STEP_RETIRED;
    }
    return offer->terms.is_relay ? weft_relay_send(offer) : weft_shared_copy_write(offer);
}

static enum weft_step step_offers(struct weft_bulk *bulk, struct weft_bulk_link *link,
                                  enum weft_caller caller, struct weft_event *event)
{
    if (weft_list_is_empty(&link->invited_offers)) {
        return WEFT_STEP_IDLE;
    }
    struct offer *offer = WEFT_CONTAINER(link->invited_offers.next, struct offer, entry);
    enum weft_step step = step_offer(&offer->copy, caller);
    if (step == WEFT_STEP_RETIRED) {
        weft_list_remove(&offer->entry);
    } else if (step == WEFT_STEP_DONE) {
        *event = (struct weft_event){.kind = WEFT_EVENT_OFFER_TAKEN,
                                     .link = &link->path.channel->base,
                                     .cookie = offer->copy.transfer->cookie};
        weft_bulk_withdraw(bulk, offer->copy.transfer);
    }
    return step;
}

/* The receiver's end */

static bool is_shared(const struct get *get)
{
    return get->copy.descriptor != &get->private_descriptor;
}

static void begin_sharing(struct weft_bulk *bulk, struct weft_bulk_link *link, struct get *get)
{
    uint16_t index = bulk->free_descriptors[--bulk->free_descriptor_count];
    bulk->get_by_descriptor[index] = &get->copy;
    get->choice = weft_method_choose(&link->chooser, get->copy.terms.length);
    get->copy.terms.is_relay = get->choice.method == WEFT_METHOD_RELAY;
    get->copy.terms.descriptor = index;
    get->copy.descriptor = &bulk->segment->copy_descriptors[index];
}

static void end_sharing(struct weft_bulk *bulk, struct weft_bulk_link *link, const struct get *get)
{
    uint16_t index = get->copy.terms.descriptor;
    bulk->get_by_descriptor[index] = NULL;
    bulk->free_descriptors[bulk->free_descriptor_count++] = index;
    weft_method_record(&link->chooser, get->choice, get->copy.terms.length, get->copy.start,
                       weft_clock_now());
}

/* If the queue has no room for the invitation, the receiver copies everything. */
static void invite(const struct weft_shm_copy *get)
{
    struct weft_invitation invitation = get->terms;
    invitation.address = (uintptr_t)get->transfer->base;
    weft_channel_write_slot(get->path->channel, WEFT_SLOT_INVITATION, (struct weft_header){0},
                            &invitation, sizeof(invitation));
}

bool weft_bulk_get(struct weft_bulk *bulk, struct weft_bulk_link *link,
                   struct weft_transfer *transfer, struct weft_remote_key key)
{
    struct get *get = link->path.can_read ? aligned_alloc(alignof(struct get), sizeof(*get)) : NULL;
    if (get == NULL) {
        return false;
    }
    *get = (struct get){
        .copy = {.path = &link->path,
                 .transfer = transfer,
                 .terms = {.key = key.key, .address = key.address, .length = transfer->length},
                 .descriptor = &get->private_descriptor,
                 .start = weft_clock_now()}};
    if (bulk->free_descriptor_count != 0 && !bulk->receiver_copies_alone) {
        begin_sharing(bulk, link, get);
    }
    struct weft_shm_copy *copy = &get->copy;
    copy->terms.generation =
        weft_copy_descriptor_begin(copy->descriptor, weft_chunk_count(&copy->terms));
    weft_list_append(&link->gets, &get->entry);
    activate(bulk, link);
    if (is_shared(get)) {
        invite(copy);
    }
    return true;
}

void weft_bulk_on_relay(struct weft_bulk *bulk, struct weft_bulk_link *link,
                        const struct weft_slot *slot, const void *payload)
{
    struct weft_relay_header header;
    memcpy(&header, &slot->header, sizeof(header));
    struct weft_shm_copy *get =
        bulk->get_by_descriptor[header.descriptor % WEFT_SEGMENT_COPY_DESCRIPTORS];
    if (get != NULL && get->path == &link->path) {
        weft_relay_receive(get, header, payload, slot->length);
    }
    link->path.last_relayed = weft_clock_now();
}

static struct weft_event event_for(const struct weft_shm_copy *get, bool succeeded,
                                   struct weft_error *failure)
{
    struct weft_channel *channel = get->path->channel;
    if (!succeeded && weft_shm_peer_has_left(&channel->peer)) {
        weft_error_set(failure, "%s ended in the middle of a message. Look for its own error.",
                       channel->peer.identity.label);
        return (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = failure->text};
    }
    return (struct weft_event){.kind = succeeded ? WEFT_EVENT_GET_DONE : WEFT_EVENT_GET_FAILED,
                               .link = &channel->base,
                               .cookie = get->transfer->cookie};
}

static enum weft_step step_gets(struct weft_bulk *bulk, struct weft_bulk_link *link,
                                struct weft_event *event, struct weft_error *failure)
{
    WEFT_LIST_FOR_EACH (entry, &link->gets) {
        struct get *get = get_at(entry);
        bool is_relay = get->copy.terms.is_relay;
        enum weft_step step = is_relay ? weft_relay_check(&get->copy, weft_clock_now())
                                       : weft_shared_copy_read(&get->copy, true);
        if (step == WEFT_STEP_DONE || step == WEFT_STEP_FAILED) {
            *event = event_for(&get->copy, step == WEFT_STEP_DONE, failure);
            if (is_shared(get)) {
                end_sharing(bulk, link, get);
            }
            weft_list_remove(entry);
            free(get);
            return WEFT_STEP_DONE;
        }
        /* Later gets wait behind a relay. It needs us to empty the queue, and time spent on them
         * would be counted as its cost. */
        if (step == WEFT_STEP_MOVED || is_relay) {
            return step;
        }
    }
    return WEFT_STEP_IDLE;
}

/* Progress */

static enum weft_step step_any_get(struct weft_bulk *bulk, struct weft_event *event,
                                   struct weft_error *failure)
{
    enum weft_step step = WEFT_STEP_IDLE;
    WEFT_LIST_FOR_EACH (entry, &bulk->active_links) {
        struct weft_bulk_link *link = link_at(entry);
        if (weft_list_is_empty(&link->gets) && weft_list_is_empty(&link->invited_offers)) {
            weft_list_remove(entry);
        } else if (!is_attaching(link) &&
                   (step = step_gets(bulk, link, event, failure)) != WEFT_STEP_IDLE) {
            break;
        }
    }
    return step;
}

/* Gets come before offers: when both ends send, each then reads, which is cheaper than writing. */
WEFT_OUT_OF_LINE bool weft_bulk_step(struct weft_bulk *bulk, enum weft_caller caller,
                                     struct weft_event *event, struct weft_error *failure,
                                     bool *worked)
{
    enum weft_step step = step_any_get(bulk, event, failure);
    for (struct weft_list *entry = bulk->active_links.next;
         entry != &bulk->active_links && step == WEFT_STEP_IDLE; entry = entry->next) {
        step = step_offers(bulk, link_at(entry), caller, event);
    }
    *worked |= step != WEFT_STEP_IDLE;
    return step == WEFT_STEP_DONE;
}

static bool may_have_relay(struct weft_bulk_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->gets) {
        if (get_at(entry)->copy.terms.is_relay) {
            return true;
        }
    }
    return link->path.can_write && !weft_list_is_empty(&link->invited_offers);
}

bool weft_bulk_needs_polling(struct weft_bulk *bulk)
{
    WEFT_LIST_FOR_EACH (entry, &bulk->active_links) {
        if (!is_attaching(link_at(entry)) && may_have_relay(link_at(entry))) {
            return true;
        }
    }
    return false;
}
