/* The engine's lock, and the progress call that runs callbacks outside it. */
#include <sched.h>

#include "driver/internal.h"

/* For operations that the program left open, which may have no receive. */
#define OPEN_WORK_PATIENCE (10 * WEFT_SECOND)
#define DRAIN_SPIN_TIME (50 * WEFT_MILLISECOND)
#define CONFIRM_PATIENCE (3 * WEFT_SECOND)
#define SPINS_BEFORE_YIELD 64

bool weft_driver_start(struct weft_driver *driver, const struct weft_driver_setup *setup,
                       struct weft_error *error)
{
    *driver = (struct weft_driver){.engine = setup->engine,
                                   .locking = setup->multithreaded,
                                   .event_count = (int)setup->settings->progress_event_count,
                                   .helper.is_allowed = setup->settings->helper_thread,
                                   .setup = *setup};
    return weft_sleepers_open(&driver->sleepers, error);
}

void weft_driver_admit_threads(struct weft_driver *driver)
{
    if (!driver->setup.multithreaded) {
        weft_driver_lock(driver); /* against the helper */
        driver->setup.multithreaded = true;
        driver->locking = true;
        weft_driver_release(driver);
    }
}

/* What has been sent is lost if we leave before a stopped or busy peer has read it. */
static uint64_t drain_patience(const struct weft_driver *driver)
{
    uint64_t for_peers = driver->setup.settings->connect_timeout * WEFT_SECOND;
    return weft_engine_has_open_work(driver->engine) ? OPEN_WORK_PATIENCE
                                                     : weft_max(OPEN_WORK_PATIENCE, for_peers);
}

void weft_driver_stop(struct weft_driver *driver)
{
    weft_helper_stop(driver);
    uint64_t waited = 0;
    while (!weft_engine_drain(driver->engine) && waited < drain_patience(driver)) {
        uint64_t before = weft_clock_now();
        bool worked = weft_engine_progress(driver->engine, WEFT_CALLER_BLOCKED);
        if (!worked && waited < DRAIN_SPIN_TIME) {
            sched_yield();
        } else if (!worked) {
            weft_sleep_on(&(struct weft_sleep){.timeout = WEFT_MILLISECOND});
        }
        /* The time for which we are stopped ourselves does not count. */
        waited += weft_min(weft_clock_now() - before, WEFT_SECOND);
    }
    weft_sleepers_close(&driver->sleepers);
}

static bool take(struct weft_driver *driver)
{
    return !atomic_load_explicit(&driver->locked, memory_order_relaxed) &&
           !atomic_exchange_explicit(&driver->locked, true, memory_order_acquire);
}

static WEFT_OUT_OF_LINE void contend(struct weft_driver *driver)
{
    atomic_fetch_add_explicit(&driver->contenders, 1, memory_order_relaxed);
    for (unsigned spins = 1; !take(driver); spins++) {
        if (spins % SPINS_BEFORE_YIELD == 0) {
            sched_yield();
        }
        weft_spin_hint();
    }
    atomic_fetch_sub_explicit(&driver->contenders, 1, memory_order_relaxed);
}

/* A spin lock, since a mutex's release is an atomic operation that would wait for each packet's
 * cache line to cross, and since a poller would take a mutex back before any sleeper woke. */
void weft_driver_lock(struct weft_driver *driver)
{
    if (WEFT_UNLIKELY(!take(driver))) {
        contend(driver);
    }
}

bool weft_driver_try_lock(struct weft_driver *driver)
{
    return atomic_load_explicit(&driver->contenders, memory_order_relaxed) == 0 && take(driver);
}

void weft_driver_release(struct weft_driver *driver)
{
    atomic_store_explicit(&driver->locked, false, memory_order_release);
}

WEFT_OUT_OF_LINE void weft_driver_unlock(struct weft_driver *driver, bool changed)
{
    weft_helper_attend(driver);
    weft_driver_release(driver);
    if (changed && atomic_load_explicit(&driver->sleepers.count, memory_order_relaxed) != 0) {
        weft_sleepers_stir(driver);
    }
}

/* The lock is in use from here until a call finds no unfinished send. */
WEFT_OUT_OF_LINE void weft_driver_call_helper(struct weft_driver *driver)
{
    if (driver->helper.is_allowed && !driver->helper.is_relieved) {
        weft_driver_lock(driver);
        driver->locking = true;
        weft_driver_unlock(driver, false);
    }
}

/* The lock is only tried, since a signal handler may have interrupted its holder. */
void weft_driver_confirm(struct weft_driver *driver)
{
    uint64_t deadline = weft_clock_now() + CONFIRM_PATIENCE;
    bool is_confirmed = false;
    while (!is_confirmed && weft_clock_now() < deadline) {
        if (take(driver)) {
            weft_engine_progress(driver->engine, WEFT_CALLER_HELPER);
            is_confirmed = weft_engine_confirm(driver->engine);
            weft_driver_unlock(driver, true);
        }
        weft_sleep_on(&(struct weft_sleep){.timeout = is_confirmed ? 0 : 50 * WEFT_MICROSECOND});
    }
}

struct weft_peer *weft_driver_peer(struct weft_driver *driver, const struct weft_listing *listing)
{
    weft_driver_enter(driver);
    struct weft_peer *peer = weft_engine_peer(driver->engine, listing);
    if (driver->helper.serves_network) {
        weft_helper_expect_connection(driver);
    }
    weft_driver_leave(driver);
    return peer;
}

WEFT_OUT_OF_LINE void weft_driver_flush_locked(struct weft_driver *driver)
{
    /* A packet is held only while the deadline is armed, or until the helper's next look. */
    if (atomic_load_explicit(&driver->helper.deadline_armed, memory_order_relaxed)) {
        weft_driver_lock(driver);
        weft_engine_flush(driver->engine);
        weft_driver_unlock(driver, false);
    }
}

void weft_driver_wake_waiters(struct weft_driver *driver)
{
    /* Either a sleeper's count is seen here, or it sees what was completed: both sides change the
     * same word, so one of them comes second. */
    if (driver->setup.multithreaded && atomic_fetch_add(&driver->sleepers.count, 0) != 0) {
        weft_sleepers_stir(driver);
    }
}

bool weft_driver_unlock_and_complete(struct weft_driver *driver, bool worked)
{
    struct weft_list ended;
    weft_list_init(&ended);
    for (int count = 0; count < driver->event_count && weft_engine_has_completed(driver->engine);
         count++) {
        weft_list_append(&ended, &weft_engine_next_completed(driver->engine)->link);
        worked = true;
    }
    weft_driver_unlock(driver, false);
    WEFT_LIST_FOR_EACH (entry, &ended) {
        struct weft_operation *operation = WEFT_CONTAINER(entry, struct weft_operation, link);
        operation->complete(operation);
    }
    if (worked) {
        weft_driver_wake_waiters(driver);
    }
    return worked;
}

static WEFT_FLAT WEFT_OUT_OF_LINE bool progress_with_lock(struct weft_driver *driver,
                                                          enum weft_caller caller)
{
    if (!weft_driver_try_lock(driver)) {
        return false;
    }
    weft_hint_bump(&driver->polls);
    return weft_driver_unlock_and_complete(driver, weft_engine_progress(driver->engine, caller));
}

static bool complete_without_lock(struct weft_driver *driver)
{
    struct weft_engine *engine = driver->engine;
    bool worked = !driver->locking && weft_engine_has_completed(engine);
    /* A callback may start a send that puts the helper on duty. */
    for (int left = driver->event_count;
         left != 0 && !driver->locking && weft_engine_has_completed(engine); left--) {
        struct weft_operation *operation = weft_engine_next_completed(engine);
        operation->complete(operation);
    }
    return worked;
}

static bool progress_without_lock(struct weft_driver *driver, enum weft_caller caller)
{
    bool worked = weft_engine_progress(driver->engine, caller);
    weft_driver_leave(driver);
    return complete_without_lock(driver) || worked;
}

WEFT_FLAT WEFT_OUT_OF_LINE bool weft_driver_progress(struct weft_driver *driver,
                                                     enum weft_caller caller)
{
    if (caller == WEFT_CALLER_POLLING &&
        atomic_load_explicit(&driver->is_polling_others, memory_order_relaxed)) {
        caller = WEFT_CALLER_BLOCKED;
    }
    bool worked = driver->locking ? progress_with_lock(driver, caller)
                                  : progress_without_lock(driver, caller);
    if (worked) {
        weft_hint_bump(&driver->activity);
    }
    return worked;
}

WEFT_OUT_OF_LINE void weft_driver_complete(struct weft_driver *driver)
{
    weft_driver_enter(driver);
    if (driver->locking ? weft_driver_unlock_and_complete(driver, false)
                        : complete_without_lock(driver)) {
        weft_hint_bump(&driver->activity);
    }
}

void weft_driver_settle(struct weft_driver *driver)
{
    for (;;) {
        weft_driver_enter(driver);
        bool is_due = weft_engine_self_has_completed(driver->engine);
        if (driver->locking) {
            weft_driver_release(driver);
        }
        if (WEFT_LIKELY(!is_due)) {
            return;
        }
        weft_driver_complete(driver);
    }
}
