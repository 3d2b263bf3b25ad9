/* Writing to a peer's queues, and moving between its inbox and its rings. */
#ifndef WEFT_SHM_SENDER_H
#define WEFT_SHM_SENDER_H

#include "lane/shm/queue/channel.h"

/* A message that does not fit one packet is cut to this length, so that the receiver copies one
 * fragment out while the sender copies the next in. One that fits stays whole, since it gains more
 * from the reply slot. */
#define WEFT_SHM_FRAGMENT_SIZE (16 * WEFT_KIB)

/* What this process's channels share for writing. */
struct weft_sender {
    uint64_t name;
    struct weft_list blocked_channels; /* that have found no room since the last sleep */
    struct weft_shm_identity identity;
    alignas(WEFT_CACHE_LINE) char staging[WEFT_QUEUE_PAYLOAD_LIMIT];
};

void weft_sender_init(struct weft_sender *sender, const struct weft_lane_setup *setup,
                      struct weft_shm_address address);
/* Asks the reader of each blocked channel to wake us when it makes room. True if any request is
 * new, so that WEFT_DOORBELL_GRACE applies. */
bool weft_sender_request_wakeups(struct weft_sender *sender, struct weft_sleep *sleep);

/* Each follows that change in the state of the peer. Only an attached channel has room. */
void weft_channel_attached(struct weft_channel *channel);
void weft_channel_detached(struct weft_channel *channel);

/* The lane's `send` and `write`: see weft/lane.h. */
bool weft_channel_send(struct weft_link *link, struct weft_header header, const void *payload,
                       size_t length, enum weft_urgency urgency);
enum weft_write_result weft_channel_write(struct weft_link *link, struct weft_header header,
                                          struct weft_payload *payload, enum weft_urgency urgency);
/* A slot of any type. False means no room. All three drop what is for a peer that has exited. */
bool weft_channel_write_slot(struct weft_channel *channel, enum weft_slot_type type,
                             struct weft_header header, const void *payload, size_t length);

/* Gives the channel's ring back if nothing has been written to it since the last call. */
void weft_channel_leave_idle_ring(struct weft_channel *channel);

#endif
