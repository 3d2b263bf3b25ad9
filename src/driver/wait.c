/* How a blocked thread spends its time: it spins, yields now and then, and once nothing has moved
 * for spin_time, sleeps. */
#include <sched.h>
#include <sys/resource.h>

#include "driver/internal.h"

/* Polls between looks at the clock and at the rest of the process. */
#define POLLS_PER_ROUND 32

/* Nobody says whether the core is shared: a container's CPU limit is invisible to Open MPI. So a
 * spinner yields at this interval, and asks the kernel whether someone else ran. If so it yields
 * after every empty poll for a while, and asks again on the last few. */
#define YIELD_INTERVAL (20 * WEFT_MICROSECOND)
#define CROWDED_YIELDS 128
#define COUNTED_YIELDS 8
/* A task that computes without pause keeps the core for a whole time slice after each yield,
 * whereas a sleeper takes it back on waking. So when several of the last eight yields were that
 * long, a waiter spins for YIELD_INTERVAL and then sleeps, and tries yielding again only after a
 * while. */
#define TIME_SLICE_YIELD WEFT_MILLISECOND
#define TIME_SLICES_LOST 3
#define TIME_WITHOUT_YIELDS (100 * WEFT_MILLISECOND)
/* A caller that only polls may have work of its own between polls, so it yields less readily. */
#define POLLS_BEFORE_YIELD 1024
#define CROWDED_POLLS_BEFORE_YIELD 16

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

static bool is_crowded(struct weft_driver *driver)
{
    return atomic_load_explicit(&driver->crowding, memory_order_relaxed) > 0;
}

static void record_yield(struct weft_driver *driver, uint64_t start, uint64_t end)
{
    bool lost_slice = end - start > TIME_SLICE_YIELD;
    uint8_t history = (uint8_t)(weft_hint_read(&driver->lost_slices) << 1 | lost_slice);
    atomic_store_explicit(&driver->lost_slices, history, memory_order_relaxed);
    if (lost_slice && __builtin_popcount(history) >= TIME_SLICES_LOST) {
        atomic_store_explicit(&driver->no_yield_before, end + TIME_WITHOUT_YIELDS,
                              memory_order_relaxed);
    }
}

static long context_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

static void yield(struct weft_driver *driver)
{
    int left = atomic_load_explicit(&driver->crowding, memory_order_relaxed);
    long before = left <= COUNTED_YIELDS ? context_switches() : 0;
    uint64_t start = weft_clock_now();
    sched_yield();
    record_yield(driver, start, weft_clock_now());
    bool gave_way = left <= COUNTED_YIELDS && context_switches() != before;
    atomic_store_explicit(&driver->crowding, gave_way ? CROWDED_YIELDS : left - (left > 0),
                          memory_order_relaxed);
}

bool weft_driver_poll(struct weft_driver *driver)
{
    bool worked = weft_driver_progress(driver, WEFT_CALLER_POLLING);
    unsigned empty_polls = worked ? 0 : weft_hint_read(&driver->empty_polls) + 1;
    if (empty_polls >= (is_crowded(driver) ? CROWDED_POLLS_BEFORE_YIELD : POLLS_BEFORE_YIELD)) {
        empty_polls = 0;
        if (driver->setup.settings->wait_mode != WEFT_WAIT_SPIN) {
            yield(driver);
        }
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

static uint64_t time_to_spin(const struct weft_settings *settings, bool shuns_yields)
{
    uint64_t time =
        settings->wait_mode == WEFT_WAIT_BLOCK ? 0 : settings->spin_time * WEFT_MICROSECOND;
    return shuns_yields ? weft_min(time, YIELD_INTERVAL) : time;
}

static void rest(struct wait *wait, uint64_t now)
{
    uint64_t idle = now - wait->idle_since;
    bool shuns_yields =
        now < atomic_load_explicit(&wait->driver->no_yield_before, memory_order_relaxed) &&
        may_sleep(wait);
    wait->is_sleepy =
        idle >= time_to_spin(wait->driver->setup.settings, shuns_yields) && may_sleep(wait);
    if (wait->is_sleepy) {
        set_long(wait, true);
        uint64_t nap = weft_min(weft_max(idle / NAP_FRACTION, SHORTEST_NAP), LONGEST_NAP);
        enum weft_sleep_verdict verdict =
            weft_sleep_once(wait->driver, nap, wait->is_over, wait->argument);
        if (verdict == WEFT_SLEEP_READY || wait->activity != weft_driver_activity(wait->driver)) {
            return;
        }
    }
    if (!shuns_yields && (is_crowded(wait->driver) || now - wait->last_yield >= YIELD_INTERVAL)) {
        wait->last_yield = now;
        yield(wait->driver);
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

void weft_driver_wait(struct weft_driver *driver, enum weft_awaited awaited,
                      bool (*is_over)(void *), void *argument)
{
    struct wait wait = {
        .driver = driver, .awaited = awaited, .is_over = is_over, .argument = argument};
    for (unsigned polls = 1; !is_over(argument); polls++) {
        bool is_slow = wait.is_sleepy || is_crowded(driver);
        bool worked =
            weft_driver_progress(driver, is_slow ? WEFT_CALLER_BLOCKED : WEFT_CALLER_SPINNING);
        bool round_is_over = polls % POLLS_PER_ROUND == 0;
        if (round_is_over || wait.is_sleepy || awaited != WEFT_AWAIT_OURS) {
            unsigned activity = weft_driver_activity(driver);
            /* This comes back through weft_driver_poll, which must leave the yielding to us. */
            atomic_store_explicit(&driver->empty_polls, 0, memory_order_relaxed);
            driver->setup.progress_others();
            worked |= activity != weft_driver_activity(driver) || is_over(argument);
        }
        if (round_is_over || (is_slow && !worked)) {
            end_round(&wait, !worked);
        } else if (!worked && driver->locking) {
            weft_spin_hint();
        }
    }
    set_long(&wait, false);
}
