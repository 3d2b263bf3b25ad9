/* Yielding, and what it shows of the other tasks on this core. Nobody says whether the core is
 * shared: a container's CPU limit is invisible to Open MPI. All the state is hints, which threads
 * may overwrite. */
#include <sched.h>
#include <sys/resource.h>

#include "driver/internal.h"

/* Once a yield has let another task run, the core counts as crowded for this many. The kernel is
 * asked again on the last few. */
#define CROWDED_YIELDS 128
#define COUNTED_YIELDS 8
/* Reading the clock around every yield would add 7% to collectives with four ranks a core. */
#define YIELDS_PER_TIMED_ONE 8

/* A task that computes without pause keeps the core for a whole time slice after each yield,
 * whereas a sleeper takes it back on waking. So when several of the last eight yields were that
 * long, waiters do without them for a while, which doubles for as long as that stays so.
 * Without this, a barrier with four ranks a core takes half as long again. */
#define TIME_SLICE_YIELD WEFT_MILLISECOND
#define TIME_SLICES_LOST 3
#define TIME_WITHOUT_YIELDS (100 * WEFT_MILLISECOND)
#define MOST_DOUBLINGS 4

/* A thread that cannot sleep spins instead, unless that brings nothing for this long: the task that
 * keeps the core may then be the rank that it waits for, spinning for the same reason. */
#define LONGEST_FRUITLESS_SPIN (4 * WEFT_MILLISECOND)
/* A longer time between two looks was not spent spinning. */
#define LONGEST_LOOK_INTERVAL (100 * WEFT_MICROSECOND)

/* Threads that share a core gain from a short spin before they yield, if the peer's thread happens
 * to be running too: without it, latency with two threads a rank is 20 times as high. It is tried
 * for as long as it has been succeeding, and otherwise once in so many waits. */
#define MOST_SPIN_SUCCESSES 3
#define WAITS_BETWEEN_SHORT_SPINS 16

static void set(_Atomic unsigned *hint, unsigned value)
{
    atomic_store_explicit(hint, value, memory_order_relaxed);
}

bool weft_is_crowded(struct weft_crowding *crowding)
{
    return weft_hint_read(&crowding->yields_left) != 0;
}

bool weft_yields_are_suspended(struct weft_crowding *crowding, uint64_t now)
{
    return now < atomic_load_explicit(&crowding->no_yield_before, memory_order_relaxed);
}

static void record_length(struct weft_crowding *crowding, uint64_t start, uint64_t end)
{
    bool lost_slice = end - start > TIME_SLICE_YIELD;
    uint8_t history = (uint8_t)(weft_hint_read(&crowding->lost_slices) << 1 | lost_slice);
    set(&crowding->lost_slices, history);
    if (lost_slice && __builtin_popcount(history) >= TIME_SLICES_LOST) {
        unsigned doublings = weft_hint_read(&crowding->doublings);
        atomic_store_explicit(&crowding->no_yield_before, end + (TIME_WITHOUT_YIELDS << doublings),
                              memory_order_relaxed);
        set(&crowding->doublings, weft_min(doublings + 1, MOST_DOUBLINGS));
    } else if (__builtin_popcount(history) < TIME_SLICES_LOST) {
        set(&crowding->doublings, 0);
    }
}

static long context_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

/* Ignores a long yield during which no message arrived: it cost no latency, and the other task may
 * be a rank that will soon need quick turns with us. Worth 7% to ScaLAPACK with two ranks a core.
 */
static void forget_last_yield_if_idle(struct weft_crowding *crowding, unsigned activity)
{
    if (activity == weft_hint_read(&crowding->activity)) {
        set(&crowding->lost_slices, weft_hint_read(&crowding->lost_slices) & ~1U);
    }
    set(&crowding->activity, activity);
}

void weft_yield(struct weft_driver *driver, uint64_t now)
{
    struct weft_crowding *crowding = &driver->crowding;
    forget_last_yield_if_idle(crowding, weft_driver_activity(driver));
    unsigned left = weft_hint_read(&crowding->yields_left);
    long before = left <= COUNTED_YIELDS ? context_switches() : 0;
    sched_yield();
    uint64_t end = weft_clock_now();
    record_length(crowding, now, end);
    atomic_store_explicit(&crowding->looked_at, end, memory_order_relaxed);
    bool gave_way = left <= COUNTED_YIELDS && context_switches() != before;
    set(&crowding->yields_left, gave_way ? CROWDED_YIELDS : left - (left != 0));
}

uint64_t weft_time_since_look(struct weft_crowding *crowding, uint64_t now)
{
    uint64_t before = atomic_load_explicit(&crowding->looked_at, memory_order_relaxed);
    atomic_store_explicit(&crowding->looked_at, now, memory_order_relaxed);
    return now - before;
}

void weft_yield_unless_suspended(struct weft_driver *driver, uint64_t now, uint64_t since_look)
{
    struct weft_crowding *crowding = &driver->crowding;
    if (weft_yields_are_suspended(crowding, now)) {
        unsigned activity = weft_driver_activity(driver);
        unsigned spin = activity != weft_hint_read(&crowding->spin_activity)
                            ? 0
                            : weft_hint_read(&crowding->fruitless_spin) +
                                  weft_min(since_look, LONGEST_LOOK_INTERVAL);
        set(&crowding->spin_activity, activity);
        set(&crowding->fruitless_spin, spin);
        if (spin < LONGEST_FRUITLESS_SPIN) {
            return;
        }
        atomic_store_explicit(&crowding->no_yield_before, 0, memory_order_relaxed);
        set(&crowding->lost_slices, 0);
    }
    weft_yield(driver, now);
}

bool weft_try_untimed_yield(struct weft_crowding *crowding)
{
    unsigned left = weft_hint_read(&crowding->yields_left);
    if (left <= COUNTED_YIELDS || left % YIELDS_PER_TIMED_ONE == 0 ||
        weft_hint_read(&crowding->lost_slices) != 0) {
        return false;
    }
    set(&crowding->yields_left, left - 1);
    sched_yield();
    return true;
}

/* Many programs ask for threads, as mpi4py does, and then call MPI from one. */
static bool has_several_waiters(struct weft_crowding *crowding)
{
    pthread_t first = atomic_load_explicit(&crowding->first_waiter, memory_order_relaxed);
    if (first == 0) {
        atomic_store_explicit(&crowding->first_waiter, pthread_self(), memory_order_relaxed);
    } else if (!pthread_equal(first, pthread_self())) {
        atomic_store_explicit(&crowding->has_other_waiters, true, memory_order_relaxed);
    }
    return atomic_load_explicit(&crowding->has_other_waiters, memory_order_relaxed);
}

bool weft_should_try_short_spin(struct weft_crowding *crowding)
{
    if (!has_several_waiters(crowding)) {
        return false;
    }
    weft_hint_bump(&crowding->waits);
    return weft_hint_read(&crowding->spin_successes) != 0 ||
           weft_hint_read(&crowding->waits) % WAITS_BETWEEN_SHORT_SPINS == 0;
}

void weft_record_short_spin(struct weft_crowding *crowding, bool succeeded)
{
    unsigned successes = weft_hint_read(&crowding->spin_successes);
    set(&crowding->spin_successes,
        succeeded ? weft_min(successes + 1, MOST_SPIN_SUCCESSES) : successes / 2);
}
