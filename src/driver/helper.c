/* The helper thread keeps the network, and unfinished sends, moving while the program computes or
 * is blocked outside Weft. In a job on one host it is started by the first of those.
 *
 * While the program makes progress calls the helper only ticks, to see that it still does. When
 * they stop, it takes over and sleeps on the network. While a thread is in a long wait it sleeps
 * altogether. The program's next call starts the ticking again, so a quiet process is never woken.
 */
#include <sys/timerfd.h>
#include <unistd.h>

#include "driver/internal.h"

/* A tick takes the core from the program for some microseconds, so ticks slow down while they keep
 * finding it busy. */
#define FIRST_TICK WEFT_MILLISECOND
#define LONGEST_TICK (4 * WEFT_MILLISECOND)
/* For a provider with nothing to sleep on, and a new connection. */
#define SHORTEST_POLL_INTERVAL (100 * WEFT_MICROSECOND)
#define LONGEST_POLL_INTERVAL (20 * WEFT_MILLISECOND)
/* How often to poll again at once when a lane says "not yet" and nothing comes of it. */
#define PROMPT_RETRIES 8
/* The doorbell of shared memory has no fence, so a sleep on it must end by itself. */
#define LONGEST_SLEEP_WITH_BACKLOG WEFT_SECOND

struct pace {
    uint64_t tick;
    uint64_t poll_interval;
    int retries;
    uint64_t idle_tick;
    uint64_t program_seen_at;
};

static void wake_after(struct weft_helper *helper, uint64_t delay)
{
    struct itimerspec setting = {.it_value = weft_timespec(delay)};
    timerfd_settime(helper->timer, 0, &setting, NULL);
}

/* The timer is left to run out rather than cancelled, so a stream of bursts sets it only once per
 * deadline. */
static void arm_deadline(struct weft_helper *helper, uint64_t delay)
{
    atomic_store_explicit(&helper->deadline_armed, true, memory_order_relaxed);
    helper->is_ticking = true;
    wake_after(helper, delay);
}

void weft_helper_expect_connection(struct weft_driver *driver)
{
    atomic_store_explicit(&driver->helper.polls_seen, weft_hint_read(&driver->polls),
                          memory_order_relaxed);
    arm_deadline(&driver->helper, SHORTEST_POLL_INTERVAL);
}

static bool program_has_polled(struct weft_driver *driver)
{
    unsigned polls = weft_hint_read(&driver->polls);
    return atomic_exchange_explicit(&driver->helper.polls_seen, polls, memory_order_relaxed) !=
           polls;
}

/* A helper that sleeps on the network is woken by the answer to the program's next message, which
 * delays that by 20 us. So it keeps ticking until the program has been away for far longer. */
static bool may_be_back_soon(const struct weft_driver *driver, const struct pace *pace)
{
    return weft_clock_now() - pace->program_seen_at <
           driver->setup.settings->spin_time * WEFT_MICROSECOND;
}

static void take_over(struct weft_driver *driver, struct pace *pace, struct weft_sleep *sleep)
{
    if (weft_engine_progress(driver->engine, WEFT_CALLER_HELPER)) {
        pace->poll_interval = SHORTEST_POLL_INTERVAL;
        pace->idle_tick = SHORTEST_POLL_INTERVAL;
        pace->retries = 0;
        sleep->timeout = 0;
        return;
    }
    sleep->timeout =
        weft_engine_has_unfinished_sends(driver->engine) ? LONGEST_SLEEP_WITH_BACKLOG : UINT64_MAX;
    enum weft_sleep_verdict verdict =
        weft_engine_prepare_sleep(driver->engine, WEFT_CALLER_HELPER, sleep);
    if (verdict == WEFT_SLEEP_READY && !sleep->is_under_way && may_be_back_soon(driver, pace)) {
        sleep->count = 1;
        sleep->timeout = weft_min(sleep->timeout, pace->idle_tick);
        pace->idle_tick = weft_min(2 * pace->idle_tick, LONGEST_TICK);
        return;
    }
    if (verdict == WEFT_SLEEP_READY) {
        pace->retries = 0;
    } else if (verdict == WEFT_SLEEP_NOT_YET && pace->retries++ < PROMPT_RETRIES) {
        sleep->timeout = 0;
    } else {
        sleep->count = 1;
        sleep->timeout = weft_min(sleep->timeout, pace->poll_interval);
        pace->poll_interval = weft_min(2 * pace->poll_interval, LONGEST_POLL_INTERVAL);
    }
    driver->helper.is_ticking = false;
}

static bool has_duty(const struct weft_driver *driver)
{
    return driver->helper.serves_network || weft_engine_has_unfinished_sends(driver->engine);
}

/* Decides what to sleep on next. Off duty, it must not look at the engine at all. */
static void look(struct weft_driver *driver, struct pace *pace, struct weft_sleep *sleep)
{
    bool program_is_active = program_has_polled(driver);
    if (program_is_active) {
        pace->tick = weft_min(2 * pace->tick, LONGEST_TICK);
        pace->poll_interval = SHORTEST_POLL_INTERVAL;
        pace->idle_tick = LONGEST_TICK;
        pace->program_seen_at = weft_clock_now();
    } else {
        pace->tick = FIRST_TICK;
    }
    sleep->timeout = pace->tick;
    if (!weft_driver_try_lock(driver)) {
        return;
    }
    bool is_needed = driver->helper.is_on_duty && has_duty(driver);
    if (is_needed) {
        weft_engine_flush(driver->engine);
    }
    /* A program that has had an unfinished send since the last tick will soon have another. */
    driver->helper.is_ticking = is_needed ? driver->sleepers.long_waits == 0 : program_is_active;
    if (!driver->helper.is_ticking) {
        sleep->timeout = UINT64_MAX;
    } else if (!program_is_active) {
        take_over(driver, pace, sleep);
    }
    weft_driver_release(driver);
}

static void *run(void *argument)
{
    struct weft_driver *driver = argument;
    struct weft_helper *helper = &driver->helper;
    struct pace pace = {.tick = FIRST_TICK, .poll_interval = SHORTEST_POLL_INTERVAL};
    while (!atomic_load(&helper->stopping)) {
        struct weft_sleep sleep = {.descriptors = {{helper->timer, POLLIN, 0}}, .count = 1};
        look(driver, &pace, &sleep);
        weft_sleep_on(&sleep);
        uint64_t expiries = 0;
        if (sleep.descriptors[0].revents != 0 &&
            read(helper->timer, &expiries, sizeof(expiries)) > 0) {
            atomic_store_explicit(&helper->deadline_armed, false, memory_order_relaxed);
        }
    }
    return NULL;
}

static bool start(struct weft_driver *driver, struct weft_error *error)
{
    struct weft_helper *helper = &driver->helper;
    helper->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (helper->timer < 0) {
        return weft_error_from_errno(error, "create a timer");
    }
    helper->running = weft_thread_start(&helper->thread, "weft-helper", run, driver, error);
    if (!helper->running) {
        close(helper->timer);
    }
    return helper->running;
}

static WEFT_OUT_OF_LINE bool start_for_unfinished_sends(struct weft_driver *driver)
{
    struct weft_error error;
    driver->helper.is_allowed = start(driver, &error);
    if (!driver->helper.is_allowed) {
        weft_log("warning: open sends will move only during MPI calls: %s", error.text);
    }
    return driver->helper.is_allowed;
}

void weft_helper_attend(struct weft_driver *driver)
{
    struct weft_helper *helper = &driver->helper;
    helper->is_on_duty = has_duty(driver) && helper->is_allowed &&
                         (helper->running || start_for_unfinished_sends(driver));
    if (!helper->is_on_duty) {
        if (!driver->setup.multithreaded) {
            driver->locking = false;
        }
        return;
    }
    if (atomic_load_explicit(&helper->deadline_armed, memory_order_relaxed)) {
        return;
    }
    if (weft_engine_is_holding(driver->engine) ||
        (!helper->is_ticking && driver->sleepers.long_waits == 0)) {
        uint64_t deadline = driver->setup.settings->coalesce_deadline * WEFT_MICROSECOND;
        arm_deadline(helper, helper->serves_network && deadline != 0 ? deadline : FIRST_TICK);
    }
}

/* Taking the lock waits for the packets just written to reach the other core, which would slow a
 * stream by a fifth. */
WEFT_OUT_OF_LINE void weft_helper_relieve(struct weft_driver *driver)
{
    weft_driver_lock(driver);
    driver->helper.is_on_duty = false;
    driver->helper.is_relieved = true;
    driver->locking = false;
    weft_driver_release(driver);
}

WEFT_OUT_OF_LINE void weft_helper_recall(struct weft_driver *driver)
{
    driver->helper.is_relieved = false;
    weft_hint_bump(&driver->polls);
    if (!driver->locking) {
        weft_driver_leave(driver);
    }
}

bool weft_driver_serve_network(struct weft_driver *driver, struct weft_error *error)
{
    struct weft_helper *helper = &driver->helper;
    weft_driver_lock(driver);
    bool is_running = helper->running || start(driver, error);
    if (is_running) {
        helper->is_allowed = true;
        helper->serves_network = true;
        helper->is_on_duty = true;
        if (!driver->locking) {
            driver->locking = true;
        }
        weft_engine_rely_on_helper(driver->engine);
    }
    weft_driver_release(driver);
    return is_running;
}

void weft_helper_stop(struct weft_driver *driver)
{
    struct weft_helper *helper = &driver->helper;
    if (!helper->running) {
        return;
    }
    atomic_store(&helper->stopping, true);
    wake_after(helper, 1);
    pthread_join(helper->thread, NULL);
    close(helper->timer);
    helper->running = false;
    helper->serves_network = false;
}
