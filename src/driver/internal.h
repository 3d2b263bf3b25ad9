/* The calls between the driver's parts. */
#ifndef WEFT_DRIVER_INTERNAL_H
#define WEFT_DRIVER_INTERNAL_H

#include <time.h>

#include "weft/driver.h"

static inline struct timespec weft_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / WEFT_SECOND), (long)(time % WEFT_SECOND)};
}

/* driver.c. Trying gives way to threads that have a call to make. */
bool weft_driver_try_lock(struct weft_driver *driver);
void weft_driver_release(struct weft_driver *driver);
/* Returns `worked`, or true if it ran a callback. A thread that has waited for the lock and finds
 * callbacks due must run them: several such threads can make every try fail for ever. */
bool weft_driver_unlock_and_complete(struct weft_driver *driver, bool worked);

/* crowding.c */
bool weft_is_crowded(struct weft_crowding *crowding);
bool weft_yields_are_suspended(struct weft_crowding *crowding, uint64_t now);
void weft_yield(struct weft_driver *driver, uint64_t now);
/* For a thread that cannot sleep. The first gives the second its last argument. */
uint64_t weft_time_since_look(struct weft_crowding *crowding, uint64_t now);
void weft_yield_unless_suspended(struct weft_driver *driver, uint64_t now, uint64_t since_look);
/* Yields with no look at the clock, unless a look is due. */
bool weft_try_untimed_yield(struct weft_crowding *crowding);
bool weft_should_try_short_spin(struct weft_crowding *crowding);
void weft_record_short_spin(struct weft_crowding *crowding, bool succeeded);

/* helper.c. The first two need the lock. */
void weft_helper_attend(struct weft_driver *driver);
void weft_helper_expect_connection(struct weft_driver *driver);
/* These two go round a wait by the only thread of a job on one host, outside the lock. */
void weft_helper_relieve(struct weft_driver *driver);
void weft_helper_recall(struct weft_driver *driver);
void weft_helper_stop(struct weft_driver *driver);

/* sleep.c. Sleeping does not happen, and says why, unless the verdict is READY. */
bool weft_sleepers_open(struct weft_sleepers *sleepers, struct weft_error *error);
void weft_sleepers_close(struct weft_sleepers *sleepers);
void weft_sleepers_stir(struct weft_driver *driver);
enum weft_sleep_verdict weft_sleep_once(struct weft_driver *driver, uint64_t timeout,
                                        bool (*is_over)(void *), void *argument);
void weft_sleep_on(struct weft_sleep *sleep);

#endif
