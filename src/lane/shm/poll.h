/* The lane's `poll`, `release` and `prepare_sleep`: see weft/lane.h. */
#ifndef WEFT_SHM_POLL_H
#define WEFT_SHM_POLL_H

#include "weft/lane.h"

int weft_shm_poll(struct weft_lane *lane, struct weft_event *events, int capacity, bool *worked);
void weft_shm_release(struct weft_lane *lane);
enum weft_sleep_verdict weft_shm_prepare_sleep(struct weft_lane *lane, struct weft_sleep *sleep);

#endif
