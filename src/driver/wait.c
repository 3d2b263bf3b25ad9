/* How a blocked thread spends its time: it spins, yields now and then, and once nothing has moved
 * for spin_time, sleeps. */
#include "driver/internal.h"

/* Polls between looks at the clock and at the rest of the process. */
#define POLLS_PER_ROUND 32

/* A spinner yields at this interval, to find out whether the core is crowded. Where it is, it
 * yields after every empty poll. */
#define YIELD_INTERVAL (20 * WEFT_MICROSECOND)
/* Enough for the peer to switch to the thread that answers. */
#define SHORT_SPIN_POLLS 48
/* A caller that only polls yields less readily, and never if its polls are further apart than this:
 * it then has work of its own. */
#define POLLS_BEFORE_YIELD 1024
#define CROWDED_POLLS_BEFORE_YIELD 16
#define SLOWEST_IDLE_POLL (2 * WEFT_MICROSECOND)

/* A shorter spin saves less of this thread's share of the core than sleeping and waking take. */
#define SPIN_BESIDE_BUSY_TASK (100 * WEFT_MICROSECOND)

/* What wakes a wait without ending it, such as a peer's question about its link, earns it only this
 * fraction of the spin time. */
#define LATER_SPIN_FRACTION 10

/* Naps end in time for components that cannot wake us, at a delay that is small beside the wait so
 * far. */
#define NAP_FRACTION 4
#define SHORTEST_NAP (200 * WEFT_MICROSECOND)
#define LONGEST_NAP (20 * WEFT_MILLISECOND)

struct wait {
    struct weft_driver *driver;
    enum weft_awaited awaited;
    bool (*is_over)(void *);
    void *argument;
    unsigned activity;
    uint64_t start; /* 0 until the first round */
    uint64_t idle_since;
    uint64_t last_yield;
    bool is_long;
    bool is_sleepy;
    bool has_reported;
};

static WEFT_OUT_OF_LINE void yield_if_idle(struct weft_driver *driver, unsigned empty_polls)
{
    uint64_t now = weft_clock_now();
    uint64_t elapsed = weft_time_since_look(&driver->crowding, now);
    if (elapsed <= empty_polls * SLOWEST_IDLE_POLL) {
        weft_yield_unless_suspended(driver, now, elapsed);
    }
}

bool weft_driver_poll(struct weft_driver *driver)
{
    bool worked = weft_driver_progress(driver, WEFT_CALLER_POLLING);
    unsigned empty_polls = worked ? 0 : weft_hint_read(&driver->empty_polls) + 1;
    if (empty_polls >=
        (weft_is_crowded(&driver->crowding) ? CROWDED_POLLS_BEFORE_YIELD : POLLS_BEFORE_YIELD)) {
        if (driver->setup.settings->wait_mode != WEFT_WAIT_SPIN) {
            yield_if_idle(driver, empty_polls);
        }
        empty_polls = 0;
    }
    atomic_store_explicit(&driver->empty_polls, empty_polls, memory_order_relaxed);
    return worked;
}

static void set_long(struct wait *wait, bool is_long)
{
    if (wait->is_long == is_long) {
        return;
    }
    wait->is_long = is_long;
    weft_driver_enter(wait->driver);
    wait->driver->sleepers.long_waits += is_long ? 1 : -1;
    /* A thread that leaves may have been the watcher, so another must take over. */
    if (is_long) {
        weft_driver_leave_unchanged(wait->driver);
    } else {
        weft_driver_leave(wait->driver);
    }
}

static void report_if_stalled(struct wait *wait, uint64_t now)
{
    uint64_t seconds = wait->driver->setup.settings->stall_report_time;
    if (seconds == 0 || wait->has_reported || now - wait->start < seconds * WEFT_SECOND) {
        return;
    }
    wait->has_reported = true;
    weft_driver_enter(wait->driver);
    weft_engine_report_stall(wait->driver->engine, seconds);
    weft_driver_leave_unchanged(wait->driver);
}

static bool may_sleep(const struct wait *wait)
{
    return wait->awaited != WEFT_AWAIT_FOREIGN && wait->driver->setup.others_allow_sleep();
}

static uint64_t time_to_spin(const struct wait *wait, bool yields_are_suspended)
{
    const struct weft_settings *settings = wait->driver->setup.settings;
    uint64_t time =
        settings->wait_mode == WEFT_WAIT_BLOCK ? 0 : settings->spin_time * WEFT_MICROSECOND;
    if (yields_are_suspended) {
        return weft_min(time, SPIN_BESIDE_BUSY_TASK);
    }
    return wait->is_long ? time / LATER_SPIN_FRACTION : time;
}

static void rest(struct wait *wait, uint64_t now)
{
    uint64_t idle = now - wait->idle_since;
    struct weft_crowding *crowding = &wait->driver->crowding;
    bool yields_are_suspended = weft_yields_are_suspended(crowding, now) && may_sleep(wait);
    wait->is_sleepy = idle >= time_to_spin(wait, yields_are_suspended) && may_sleep(wait);
    if (wait->is_sleepy) {
        set_long(wait, true);
        uint64_t nap = weft_min(weft_max(idle / NAP_FRACTION, SHORTEST_NAP), LONGEST_NAP);
        enum weft_sleep_verdict verdict =
            weft_sleep_once(wait->driver, nap, wait->is_over, wait->argument);
        if (verdict == WEFT_SLEEP_READY || wait->activity != weft_driver_activity(wait->driver)) {
            return;
        }
    }
    if (!yields_are_suspended &&
        (weft_is_crowded(crowding) || now - wait->last_yield >= YIELD_INTERVAL)) {
        wait->last_yield = now;
        weft_yield_unless_suspended(wait->driver, now, weft_time_since_look(crowding, now));
    }
}

static WEFT_OUT_OF_LINE void end_round(struct wait *wait, bool is_idle)
{
    struct weft_driver *driver = wait->driver;
    uint64_t now = weft_clock_now();
    unsigned activity = weft_driver_activity(driver);
    if (wait->start == 0 || activity != wait->activity) {
        wait->start = wait->start != 0 ? wait->start : now;
        wait->activity = activity;
        wait->idle_since = now;
        wait->last_yield = now;
        wait->is_sleepy = false;
    }
    report_if_stalled(wait, now);
    if (is_idle && driver->setup.settings->wait_mode != WEFT_WAIT_SPIN) {
        rest(wait, now);
    }
}

/* Returns whether anything moved, or the wait is over. */
static bool poll_others(struct wait *wait)
{
    struct weft_driver *driver = wait->driver;
    unsigned activity = weft_driver_activity(driver);
    /* This comes back through weft_driver_poll, which must leave the yielding to us. */
    atomic_store_explicit(&driver->empty_polls, 0, memory_order_relaxed);
    atomic_store_explicit(&driver->is_polling_others, true, memory_order_relaxed);
    driver->setup.progress_others();
    atomic_store_explicit(&driver->is_polling_others, false, memory_order_relaxed);
    return activity != weft_driver_activity(driver) || wait->is_over(wait->argument);
}

/* Returns whether the wait is over. */
static WEFT_OUT_OF_LINE bool try_short_spin(struct wait *wait)
{
    struct weft_driver *driver = wait->driver;
    if (!weft_should_try_short_spin(&driver->crowding)) {
        return false;
    }
    int polls = 0;
    for (; polls < SHORT_SPIN_POLLS && !wait->is_over(wait->argument); polls++) {
        weft_driver_progress(driver, polls == 0 ? WEFT_CALLER_BLOCKED : WEFT_CALLER_SPINNING);
    }
    /* What the first poll finds was there already, so it does not show that spinning helps. */
    if (polls > 1) {
        weft_record_short_spin(&driver->crowding, polls < SHORT_SPIN_POLLS);
    }
    return polls < SHORT_SPIN_POLLS;
}

void weft_driver_wait(struct weft_driver *driver, enum weft_awaited awaited,
                      bool (*is_over)(void *), void *argument)
{
    struct wait wait = {
        .driver = driver, .awaited = awaited, .is_over = is_over, .argument = argument};
    /* Others are polled in every turn if the wait depends on them, or a peer may. */
    bool needs_only_weft = awaited == WEFT_AWAIT_OURS && driver->setup.others_allow_sleep();
    if (WEFT_UNLIKELY(weft_is_crowded(&driver->crowding)) && needs_only_weft &&
        driver->setup.multithreaded && try_short_spin(&wait)) {
        return;
    }
    bool takes_over_from_helper =
        driver->locking && !driver->setup.multithreaded && !driver->helper.serves_network;
    if (WEFT_UNLIKELY(takes_over_from_helper)) {
        weft_helper_relieve(driver);
    }
    for (unsigned polls = 1; !is_over(argument); polls++) {
        bool is_slow = wait.is_sleepy || weft_is_crowded(&driver->crowding);
        bool worked = weft_driver_progress(
            driver, is_slow || !needs_only_weft ? WEFT_CALLER_BLOCKED : WEFT_CALLER_SPINNING);
        bool round_is_over = polls % POLLS_PER_ROUND == 0;
        if (round_is_over || wait.is_sleepy || !needs_only_weft) {
            worked |= poll_others(&wait);
        }
        if (is_slow && !worked && !wait.is_sleepy && weft_try_untimed_yield(&driver->crowding)) {
            continue;
        }
        if (round_is_over || (is_slow && !worked)) {
            end_round(&wait, !worked);
        } else if (!worked && driver->locking) {
            weft_spin_hint();
        }
    }
    set_long(&wait, false);
    if (WEFT_UNLIKELY(takes_over_from_helper)) {
        weft_helper_recall(driver);
    }
}
