/* One nap of a blocked thread, and waking it. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "driver/internal.h"

bool weft_sleepers_open(struct weft_sleepers *sleepers, struct weft_error *error)
{
    sleepers->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (sleepers->wakeup < 0) {
        return weft_error_from_errno(error, "create an event descriptor");
    }
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sleepers->stirred, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&sleepers->mutex, NULL);
    return true;
}

void weft_sleepers_close(struct weft_sleepers *sleepers)
{
    close(sleepers->wakeup);
    pthread_cond_destroy(&sleepers->stirred);
    pthread_mutex_destroy(&sleepers->mutex);
}

/* It counts as activity, so the sleepers spin again and a run of calls pays for one wake-up. */
WEFT_OUT_OF_LINE void weft_sleepers_stir(struct weft_driver *driver)
{
    struct weft_sleepers *sleepers = &driver->sleepers;
    weft_hint_bump(&driver->activity);
    pthread_mutex_lock(&sleepers->mutex);
    sleepers->stirs++;
    pthread_cond_broadcast(&sleepers->stirred);
    pthread_mutex_unlock(&sleepers->mutex);
    eventfd_write(sleepers->wakeup, 1);
}

void weft_sleep_on(struct weft_sleep *sleep)
{
    struct timespec timeout = weft_timespec(sleep->timeout);
    ppoll(sleep->descriptors, (nfds_t)sleep->count, sleep->timeout == UINT64_MAX ? NULL : &timeout,
          NULL);
}

static unsigned stirs_so_far(struct weft_sleepers *sleepers)
{
    pthread_mutex_lock(&sleepers->mutex);
    unsigned stirs = sleepers->stirs;
    pthread_mutex_unlock(&sleepers->mutex);
    return stirs;
}

static void await_stir(struct weft_sleepers *sleepers, unsigned stirs, uint64_t timeout)
{
    struct timespec until = weft_timespec(weft_clock_now() + timeout);
    pthread_mutex_lock(&sleepers->mutex);
    if (sleepers->stirs == stirs) {
        pthread_cond_timedwait(&sleepers->stirred, &sleepers->mutex, &until);
    }
    pthread_mutex_unlock(&sleepers->mutex);
}

static enum weft_sleep_verdict prepare_to_watch(struct weft_driver *driver,
                                                struct weft_sleep *sleep)
{
    enum weft_sleep_verdict verdict =
        weft_engine_prepare_sleep(driver->engine, WEFT_CALLER_BLOCKED, sleep);
    if (verdict == WEFT_SLEEP_READY && driver->setup.multithreaded) {
        eventfd_t stale = 0;
        eventfd_read(driver->sleepers.wakeup, &stale);
        sleep->descriptors[sleep->count++] = (struct pollfd){driver->sleepers.wakeup, POLLIN, 0};
    }
    return verdict;
}

static void stop_sleeping(struct weft_driver *driver, bool watched)
{
    atomic_fetch_sub(&driver->sleepers.count, 1);
    if (watched) {
        weft_driver_enter(driver);
        driver->sleepers.has_watcher = false;
        weft_driver_leave_unchanged(driver);
    }
}

/* The last poll and the preparation share one hold of the lock, so that nothing that came between
 * them can be slept through. */
enum weft_sleep_verdict weft_sleep_once(struct weft_driver *driver, uint64_t timeout,
                                        bool (*is_over)(void *), void *argument)
{
    struct weft_sleepers *sleepers = &driver->sleepers;
    struct weft_sleep sleep = {.timeout = timeout};
    enum weft_sleep_verdict verdict = WEFT_SLEEP_READY;
    weft_driver_enter(driver);
    bool watches = !sleepers->has_watcher;
    bool worked = weft_engine_progress(driver->engine, WEFT_CALLER_BLOCKED) ||
                  weft_engine_has_completed(driver->engine);
    if (worked) {
        weft_hint_bump(&driver->activity);
        if (driver->locking) {
            weft_driver_unlock_and_complete(driver, true);
        } else {
            weft_driver_leave(driver);
        }
        return WEFT_SLEEP_NOT_YET;
    }
    if (watches && (verdict = prepare_to_watch(driver, &sleep)) != WEFT_SLEEP_READY) {
        weft_driver_leave_unchanged(driver);
        return verdict;
    }
    unsigned stirs = stirs_so_far(sleepers);
    sleepers->has_watcher = true;
    atomic_fetch_add(&sleepers->count, 1);
    driver->setup.counters->sleeps++;
    weft_driver_leave_unchanged(driver);

    if (!is_over(argument)) {
        if (watches) {
            weft_sleep_on(&sleep);
        } else {
            await_stir(sleepers, stirs, timeout);
        }
    }
    stop_sleeping(driver, watches);
    return WEFT_SLEEP_READY;
}
