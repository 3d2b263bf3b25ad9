/* A link's life: made by `connect`, attached at once or by later polls, retired by a sweep once its
 * peer has exited, and freed with the lane. A link that is still attaching can be read from, but
 * has no room to write. */
#ifndef WEFT_SHM_LINK_H
#define WEFT_SHM_LINK_H

#include "lane/shm/lane.h"

/* The lane's `connect` and `prepare`: see weft/lane.h. */
enum weft_reach weft_shm_connect(struct weft_lane *lane, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error);
void weft_shm_prepare(struct weft_link *base);

/* Connects, through the engine, to the writer of the greeting that is next in the inbox. NULL if
 * the engine has failed. */
struct weft_channel *weft_shm_introduce(struct weft_shm *shm, const struct weft_slot *greeting);

/* For a busy attacher. Returns the number of events stored: one if a link cannot be attached. */
int weft_shm_attach_step(struct weft_shm *shm, struct weft_event *event, bool *worked);

/* At most once a second: gives back idle rings, and retires the links of peers that have exited. */
void weft_shm_sweep(struct weft_shm *shm);

void weft_shm_free_links(struct weft_shm *shm);

#endif
