/* The driver under ThreadSanitizer: its lock, its sleepers and its helper thread. */
#include <sched.h>

#include "driven_rank.h"
#include "driver/internal.h"
#include "random.h"
#include "unit.h"

enum {
    THREADS = 3,
    ROUNDS = 150,
    MOST_WORDS = 3000,
    SHARED_TAG = 100
};

struct worker {
    struct rank *rank;
    int number;
    uint64_t random;
    uint64_t sum;
    pthread_t thread;
};

static struct worker workers[2][THREADS];

static void use_settings(enum weft_wait_mode mode)
{
    weft_settings_set_defaults(&rank_settings);
    rank_settings.wait_mode = mode;
    rank_settings.spin_time = 30;
    rank_settings.progress_event_count = 4;
    rank_settings.shm_eager_limit = 4 * WEFT_KIB;
}

static void run_workers(int threads, void *(*body)(void *))
{
    for (int index = 0; index < 2 * threads; index++) {
        struct worker *worker = &workers[index % 2][index / 2];
        *worker = (struct worker){.rank = &ranks[index % 2], .number = index / 2, .random = index};
        ck_assert_int_eq(pthread_create(&worker->thread, NULL, body, worker), 0);
    }
    for (int index = 0; index < 2 * threads; index++) {
        pthread_join(workers[index % 2][index / 2].thread, NULL);
    }
}

static size_t random_words(struct worker *worker)
{
    static const size_t limits[] = {4, 4, 4, 4, 200, 200, MOST_WORDS};
    return 1 + random_below(&worker->random, RANDOM_CHOICE(&worker->random, limits));
}

/* For about as long as a peer takes to fall asleep, so that packets meet it at every step. */
static void pause_briefly(struct worker *worker)
{
    uint64_t until = weft_clock_now() + random_below(&worker->random, 80 * WEFT_MICROSECOND);
    while (weft_clock_now() < until) {
        sched_yield();
    }
}

static void send_and_finish(struct worker *worker, int peer, int32_t tag, uint32_t number)
{
    struct request send = {0};
    size_t words = random_words(worker);
    request_send(&send, worker->rank, peer, tag, number, words,
                 random_percent(&worker->random, 25));
    request_finish(&send);
}

static void *play_ping_pong(void *argument)
{
    struct worker *worker = argument;
    int peer = 1 - worker->rank->number;
    for (uint32_t round = 0; round < 2 * ROUNDS; round++) {
        struct request receive = {0};
        if ((int)round % 2 == peer) {
            pause_briefly(worker);
            send_and_finish(worker, peer, worker->number, round);
        } else {
            request_receive(&receive, worker->rank, peer, worker->number, MOST_WORDS);
            UNIT_REQUIRE(request_finish(&receive) == round, "round %u is out of order", round);
        }
    }
    return NULL;
}

static void run_in_every_mode(int threads, void *(*body)(void *), void (*check)(void))
{
    static const struct {
        enum weft_wait_mode wait;
        bool helper;
    } modes[] = {{WEFT_WAIT_BLOCK, false},
                 {WEFT_WAIT_ADAPTIVE, false},
                 {WEFT_WAIT_BLOCK, true},
                 {WEFT_WAIT_ADAPTIVE, true}};
    for (size_t index = 0; index < WEFT_COUNT_OF(modes); index++) {
        use_settings(modes[index].wait);
        ranks_start(threads > 1, modes[index].helper);
        run_workers(threads, body);
        ranks_stop();
        if (check != NULL) {
            check();
        }
    }
}

START_TEST(a_lone_thread_sleeps_through_no_packet)
{
    run_in_every_mode(1, play_ping_pong, NULL);
}
END_TEST

START_TEST(threads_exchange_messages_side_by_side)
{
    run_in_every_mode(THREADS, play_ping_pong, NULL);
}
END_TEST

/* Every thread sends to both ranks with one tag, and takes as many messages as it sends, from
 * anyone: by a claim, or by a receive that it first tries to cancel. */
static void *compete_for_messages(void *argument)
{
    struct worker *worker = argument;
    struct request sends[ROUNDS] = {0};
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        struct request receive = {0};
        uint32_t number = round * THREADS + (uint32_t)worker->number;
        request_send(&sends[round - 1], worker->rank, (worker->rank->number + (int)round) % 2,
                     SHARED_TAG, number, random_words(worker), false);
        request_receive(&receive, worker->rank, WEFT_ANY_SOURCE, SHARED_TAG, MOST_WORDS);
        if (random_percent(&worker->random, 60)) {
            request_cancel(&receive);
        }
        worker->sum += request_finish(&receive);
        if (receive.operation.outcome == WEFT_CANCELLED) {
            request_claim(&receive, worker->rank, WEFT_ANY_SOURCE, WEFT_ANY_TAG);
            worker->sum += request_finish(&receive);
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        request_finish(&sends[round]);
    }
    return NULL;
}

static void check_sums(void)
{
    for (int rank = 0; rank < 2; rank++) {
        uint64_t missing = 0;
        for (uint64_t number = THREADS; number < (uint64_t)(ROUNDS + 1) * THREADS; number++) {
            missing += number;
        }
        for (int thread = 0; thread < THREADS; thread++) {
            missing -= workers[rank][thread].sum;
        }
        ck_assert_uint_eq(missing, 0);
    }
}

START_TEST(claims_cancels_and_receives_take_each_message_once)
{
    run_in_every_mode(THREADS, compete_for_messages, check_sums);
}
END_TEST

static void *finish_request(void *request)
{
    request_finish(request);
    return NULL;
}

static void await_sleepers(int count)
{
    while (atomic_load(&ranks[0].driver.sleepers.count) != count) {
        sched_yield();
    }
}

enum waker {
    SELF_SEND,
    PEER_SEND,
    CANCEL,
    WAKERS
};

static void wake(struct request *receive, int32_t tag, enum waker waker)
{
    if (waker == CANCEL) {
        request_cancel(receive);
        return;
    }
    struct request send = {0};
    request_send(&send, &ranks[waker == PEER_SEND], 0, tag, 1, 1, false);
    request_finish(&send);
}

/* Whichever goes first, the watcher or another, those that remain must still hear the peer. */
START_TEST(sleepers_are_woken_by_a_self_send_a_cancel_or_the_peer)
{
    use_settings(WEFT_WAIT_BLOCK);
    ranks_start(true, false);
    for (int round = 0; round < THREADS * WAKERS * WAKERS; round++) {
        int first_waker = round / THREADS % WAKERS;
        int waker_step = round / THREADS / WAKERS;
        struct request receives[THREADS] = {0};
        pthread_t threads[THREADS];
        for (int tag = 0; tag < THREADS; tag++) {
            request_receive(&receives[tag], &ranks[0], WEFT_ANY_SOURCE, tag, 1);
            ck_assert_int_eq(pthread_create(&threads[tag], NULL, finish_request, &receives[tag]),
                             0);
            await_sleepers(tag + 1);
        }
        for (int turn = 0; turn < THREADS; turn++) {
            int tag = (round + turn) % THREADS;
            wake(&receives[tag], tag, (first_waker + turn * waker_step) % WAKERS);
            pthread_join(threads[tag], NULL);
            await_sleepers(THREADS - 1 - turn);
        }
    }
    ranks_stop();
}
END_TEST

/* One thread plays both ranks, so while it waits for one the other computes. */
START_TEST(the_helper_moves_data_for_a_rank_that_computes)
{
    use_settings(WEFT_WAIT_ADAPTIVE);
    rank_settings.cross_process_copy = false;
    ranks_start(false, true);
    for (uint32_t round = 0; round < 24; round++) {
        size_t words = round % 3 == 0 ? WEFT_MIB / 8 : 1;
        bool receiver_computes = round % 2 == 0;
        struct request send = {0};
        struct request receive = {0};
        request_receive(&receive, &ranks[0], 1, 0, words);
        request_send(&send, &ranks[1], 0, 0, round, words, receiver_computes);
        ck_assert_uint_eq(request_finish(receiver_computes ? &send : &receive), round);
        ck_assert_uint_eq(request_finish(receiver_computes ? &receive : &send), round);
    }
    ranks_stop();
}
END_TEST

/* Rank 1 has one thread and no network, so it takes the lock only while it has a backlog. */
START_TEST(the_helper_comes_and_goes_with_a_backlog_on_one_host)
{
    enum {
        BURST = 100
    };
    use_settings(WEFT_WAIT_ADAPTIVE);
    rank_settings.cross_process_copy = false;
    ranks_start(false, false);
    ck_assert(!ranks[1].driver.helper.running);
    for (uint32_t round = 0; round < 20; round++) {
        struct request sends[BURST] = {0};
        size_t words = round % 2 == 0 ? WEFT_KIB : 4 * WEFT_KIB;
        for (int index = 0; index < BURST; index++) {
            request_send(&sends[index], &ranks[1], 0, 0, round, words, false);
        }
        ck_assert(ranks[1].driver.locking);
        for (int index = 0; index < BURST; index++) {
            struct request receive = {0};
            request_receive(&receive, &ranks[0], 1, 0, words);
            ck_assert_uint_eq(request_finish(&receive), round);
        }
        for (int index = 0; index < BURST; index++) {
            request_finish(&sends[index]);
        }
        ck_assert(!ranks[1].driver.locking);
    }
    ranks_stop();
}
END_TEST

/* Threads on their way to sleep can keep the lock contended without end, as it seems to be here. */
START_TEST(callbacks_run_while_the_lock_is_always_contended)
{
    use_settings(WEFT_WAIT_BLOCK);
    ranks_start(true, false);
    atomic_fetch_add(&ranks[0].driver.contenders, 1);
    for (int sender = 0; sender < 2; sender++) {
        struct request send = {0};
        struct request receive = {0};
        request_receive(&receive, &ranks[0], sender, 0, 1);
        request_send(&send, &ranks[sender], 0, 0, 7, 1, false);
        request_finish(&send);
        if (sender == 0) {
            weft_driver_settle(&ranks[0].driver);
            ck_assert(atomic_load(&receive.ended));
        }
        ck_assert_uint_eq(request_finish(&receive), 7);
    }
    atomic_fetch_sub(&ranks[0].driver.contenders, 1);
    ranks_stop();
}
END_TEST

static int callbacks;

static void enter_again(struct request *request)
{
    callbacks++;
    weft_driver_enter(&request->rank->driver);
    weft_driver_leave(&request->rank->driver);
}

START_TEST(callbacks_run_outside_the_lock_and_within_the_event_count)
{
    enum {
        WAITING = 64
    };
    for (int locking = 0; locking < 2; locking++) {
        struct request receives[WAITING];
        use_settings(WEFT_WAIT_SPIN);
        ranks_start(locking, false);
        for (int index = 0; index < WAITING; index++) {
            struct request send = {0};
            receives[index].then = enter_again;
            request_receive(&receives[index], &ranks[0], 0, 0, 1);
            request_send(&send, &ranks[0], 0, 0, (uint32_t)index, 1, false);
            request_finish(&send);
        }
        callbacks = 0;
        ck_assert(weft_driver_progress(&ranks[0].driver, WEFT_CALLER_POLLING));
        ck_assert_int_eq(callbacks, (int)rank_settings.progress_event_count);
        for (int index = 0; index < WAITING; index++) {
            ck_assert_uint_eq(request_finish(&receives[index]), index);
        }
        ranks_stop();
    }
}
END_TEST

START_TEST(long_yields_are_suspended_only_if_they_kept_something_waiting)
{
    for (int has_traffic = 0; has_traffic < 2; has_traffic++) {
        struct weft_driver driver = {0};
        uint64_t long_ago = weft_clock_now() - 5 * WEFT_MILLISECOND;
        for (int yields = 0; yields < 8; yields++) {
            weft_yield(&driver, long_ago);
            driver.activity += (unsigned)has_traffic;
        }
        ck_assert(weft_yields_are_suspended(&driver.crowding, long_ago) == has_traffic);
    }
}
END_TEST

UNIT_SUITE("driver", a_lone_thread_sleeps_through_no_packet, threads_exchange_messages_side_by_side,
           claims_cancels_and_receives_take_each_message_once,
           sleepers_are_woken_by_a_self_send_a_cancel_or_the_peer,
           the_helper_moves_data_for_a_rank_that_computes,
           the_helper_comes_and_goes_with_a_backlog_on_one_host,
           callbacks_run_while_the_lock_is_always_contended,
           callbacks_run_outside_the_lock_and_within_the_event_count,
           long_yields_are_suspended_only_if_they_kept_something_waiting)
