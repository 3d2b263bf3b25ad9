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
    sched_yield();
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

static bool is_time_to_sleep(const struct wait *wait, uint64_t idle)
{
    const struct weft_driver_setup *setup = &wait->driver->setup;
    return (setup->settings->wait_mode == WEFT_WAIT_BLOCK ||
            idle >= setup->settings->spin_time * WEFT_MICROSECOND) &&
           wait->awaited != WEFT_AWAIT_FOREIGN && setup->others_allow_sleep();
}

static void rest(struct wait *wait, uint64_t now)
{
    uint64_t idle = now - wait->idle_since;
    wait->is_sleepy = is_time_to_sleep(wait, idle);
    if (wait->is_sleepy) {
        set_long(wait, true);
        uint64_t nap = weft_min(weft_max(idle / NAP_FRACTION, SHORTEST_NAP), LONGEST_NAP);
        enum weft_sleep_verdict verdict =
            weft_sleep_once(wait->driver, nap, wait->is_over, wait->argument);
        if (verdict == WEFT_SLEEP_READY || wait->activity != weft_driver_activity(wait->driver)) {
            return;
        }
    }
    if (is_crowded(wait->driver) || now - wait->last_yield >= YIELD_INTERVAL) {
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
