/* The driver runs an engine for a real program: it adds the lock, completion callbacks, waiting
 * and the helper thread.
 *
 * Engine calls go between weft_driver_enter and weft_driver_leave. A program with one thread and no
 * network takes the lock, and has a helper, only while the engine has unfinished sends. Callbacks
 * run only on the program's threads, outside the lock, and may call the driver again. */
#ifndef WEFT_DRIVER_H
#define WEFT_DRIVER_H

#include <stdatomic.h>

#include "weft/engine.h"
#include "weft/thread.h"

struct weft_driver_setup {
    struct weft_engine *engine; /* still the caller's to destroy, after the driver has stopped */
    const struct weft_settings *settings;
    struct weft_counters *counters;
    bool multithreaded;
    /* Advances whatever else the process must keep moving while it waits. It may call
     * weft_driver_progress. */
    void (*progress_others)(void);
    /* False while that includes something that cannot wake us. */
    bool (*others_allow_sleep)(void);
};

struct weft_helper {
    bool is_allowed;
    bool running;
    bool serves_network;
    bool is_on_duty;  /* it may use the engine: always with a network, otherwise while sends are
                         unfinished */
    bool is_relieved; /* by the only thread of a job on one host, while that is blocked in Weft */
    bool is_ticking;  /* it will look at the engine soon without being told */
    atomic_bool deadline_armed;
    atomic_bool stopping;
    _Atomic unsigned polls_seen;
    int timer;
    pthread_t thread;
};

/* One blocked thread, the watcher, sleeps on the lanes; any others sleep until they are stirred. */
struct weft_sleepers {
    _Atomic int count;
    int long_waits; /* threads whose wait has reached sleeping, and will keep the engine going */
    bool has_watcher;
    int wakeup; /* an eventfd, for the watcher */
    unsigned stirs;
    pthread_mutex_t mutex; /* over `stirs` */
    pthread_cond_t stirred;
};

/* What is known of the other tasks on this core. */
struct weft_crowding {
    _Atomic unsigned yields_left; /* above zero while they want it */
    _Atomic unsigned lost_slices; /* a bit for each recent yield */
    _Atomic unsigned activity;    /* the driver's, at the last of those */
    _Atomic uint64_t no_yield_before;
    _Atomic unsigned doublings;      /* of the next time without yields */
    _Atomic uint64_t looked_at;      /* when a spinning thread last thought of yielding */
    _Atomic unsigned spin_activity;  /* the driver's, at that time */
    _Atomic unsigned fruitless_spin; /* time spent spinning since that changed */
    _Atomic unsigned spin_successes; /* of recent short spins */
    _Atomic unsigned waits;
    _Atomic pthread_t first_waiter;
    atomic_bool has_other_waiters;
};

/* The fields are the driver's own; they stand here for the inline functions. */
struct weft_driver {
    struct weft_engine *engine;
    bool locking;
    int event_count;
    atomic_bool locked;
    _Atomic int contenders;
    /* Hints that threads read without the lock. */
    _Atomic unsigned polls;    /* progress calls by the program's threads */
    _Atomic unsigned activity; /* changes whenever anything moves */
    _Atomic unsigned empty_polls;
    atomic_bool
        is_polling_others; /* from a wait, so that a poll which comes back is no new caller */
    struct weft_crowding crowding;
    struct weft_helper helper;
    struct weft_sleepers sleepers;
    struct weft_driver_setup setup;
};

static inline unsigned weft_hint_read(_Atomic unsigned *hint)
{
    return atomic_load_explicit(hint, memory_order_relaxed);
}

/* Not one atomic step: a lost increment still changes the value, which is all that readers ask. */
static inline void weft_hint_bump(_Atomic unsigned *hint)
{
    atomic_store_explicit(hint, weft_hint_read(hint) + 1, memory_order_relaxed);
}

bool weft_driver_start(struct weft_driver *driver, const struct weft_driver_setup *setup,
                       struct weft_error *error);
/* Puts the helper on duty for good, before a network lane has a peer. Call it outside the lock. */
bool weft_driver_serve_network(struct weft_driver *driver, struct weft_error *error);
/* Makes it `multithreaded` from now on. Call it outside the lock, while only one thread uses it. */
void weft_driver_admit_threads(struct weft_driver *driver);
/* For a process that may be about to die, from any thread: waits, for a limited time, until the
 * sends that have ended are with their receivers. The driver can go on afterwards. */
void weft_driver_confirm(struct weft_driver *driver);
/* Ends the helper and drains the engine, for a limited time. It runs no callback: Open MPI has by
 * then destroyed what requests refer to, however many of them hold it. */
void weft_driver_stop(struct weft_driver *driver);

void weft_driver_lock(struct weft_driver *driver);
void weft_driver_unlock(struct weft_driver *driver, bool changed);
void weft_driver_call_helper(struct weft_driver *driver);

static inline void weft_driver_enter(struct weft_driver *driver)
{
    if (driver->locking) {
        weft_driver_lock(driver);
    }
}

/* Sees to it that whatever the call left undone gets done, and that sleepers look again. */
static inline void weft_driver_leave(struct weft_driver *driver)
{
    if (driver->locking) {
        weft_driver_unlock(driver, true);
    } else if (WEFT_UNLIKELY(weft_engine_has_unfinished_sends(driver->engine))) {
        weft_driver_call_helper(driver);
    }
}

/* After a call that only looked. */
static inline void weft_driver_leave_unchanged(struct weft_driver *driver)
{
    if (driver->locking) {
        weft_driver_unlock(driver, false);
    }
}

/* weft_engine_peer, from outside the lock. It has the helper see a new connection through. */
struct weft_peer *weft_driver_peer(struct weft_driver *driver, const struct weft_listing *listing);

/* Sends held packets. Call it wherever the program shows that its burst is over. */
void weft_driver_flush_locked(struct weft_driver *driver);

static inline void weft_driver_flush(struct weft_driver *driver)
{
    if (driver->helper.serves_network) {
        weft_driver_flush_locked(driver);
    }
}

/* One step of the engine, then at most progress_event_count callbacks. It never sleeps, and does
 * nothing while another thread is inside. Returns whether anything moved. */
bool weft_driver_progress(struct weft_driver *driver, enum weft_caller caller);

/* The same for a caller that may be spinning without saying so, as communicator creation does: it
 * also yields the core, when nothing moves and others may want it. */
bool weft_driver_poll(struct weft_driver *driver);

/* Only the callbacks of a progress call. */
void weft_driver_complete(struct weft_driver *driver);

/* Runs callbacks until every operation that a message to self has ended has had its own.
 * What the helper has ended is left to progress calls, which take event_count at a time. */
void weft_driver_settle(struct weft_driver *driver);

/* Changes whenever a progress call has moved anything. */
static inline unsigned weft_driver_activity(struct weft_driver *driver)
{
    return weft_hint_read(&driver->activity);
}

/* After completing, outside any callback, something that another thread may be waiting for. */
void weft_driver_wake_waiters(struct weft_driver *driver);

enum weft_awaited {
    WEFT_AWAIT_OURS,    /* an operation of the engine's */
    WEFT_AWAIT_LAYERED, /* another component's, which advances only when the engine's do */
    WEFT_AWAIT_FOREIGN  /* something that can end without us, so the thread must not sleep */
};

/* Makes progress until `is_over` says so: spinning, then yielding, then sleeping. */
void weft_driver_wait(struct weft_driver *driver, enum weft_awaited awaited,
                      bool (*is_over)(void *), void *argument);

#endif
